//go:build cgo && linux

package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gpumat/gpumat/backend"
	"github.com/gpumat/gpumat/internal/verify"
)

type report struct {
	Date      string      `json:"date"`
	Device    string      `json:"device"`
	Driver    string      `json:"driver_cuda_version"`
	Libraries []string    `json:"libraries"`
	Copy      measurement `json:"copy"`
	Cases     []result    `json:"cases"`
}

type result struct {
	Name   string        `json:"name"`
	Ours   measurement   `json:"gpumat"`
	Rivals []measurement `json:"rivals"`
}

// measurement is one routine's verified time, in milliseconds.
type measurement struct {
	Routine  string    `json:"routine"`
	Median   float64   `json:"median_ms"`
	Samples  []float64 `json:"samples_ms"`
	Analysis float64   `json:"analysis_ms,omitempty"`
	Ratio    float64   `json:"verify_ratio"`
}

func milliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

func newMeasurement(routine string, t backend.Timings, ratio float64) measurement {
	m := measurement{Routine: routine, Median: milliseconds(t.MedianCompute()), Analysis: milliseconds(t.Analysis), Ratio: ratio}
	for _, sample := range t.Compute {
		m.Samples = append(m.Samples, milliseconds(sample))
	}
	return m
}

// contender is one routine on one input.
type contender struct {
	routine string
	// run computes, and returns the verification ratio.
	run func() (backend.Timings, float64, error)
}

// race measures each contender. A wrong result is an error, whoever gave it.
func race(contenders ...contender) ([]measurement, error) {
	var measured []measurement
	for _, c := range contenders {
		timings, ratio, err := c.run()
		if err == nil && !verify.Passes(ratio) {
			err = fmt.Errorf("wrong result, with a verification ratio of %g", ratio)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", c.routine, err)
		}
		measured = append(measured, newMeasurement(c.routine, timings, ratio))
	}
	return measured, nil
}

func (r *report) printHeading() {
	fmt.Printf("%s, driver for CUDA %s, %s. Copy: %.3f ms.\n\n", r.Device, r.Driver, strings.Join(r.Libraries, ", "), r.Copy.Median)
	fmt.Println("| Case | gpumat, ms | Copies | Best rival | Rival, ms | Speed-up | Analysis + solve: gpumat, best rival, ms |")
	fmt.Println("|---|---|---|---|---|---|---|")
}

// printLast prints the newest case as a row of a Markdown table.
func (r *report) printLast() {
	c := r.Cases[len(r.Cases)-1]
	cells := []string{c.Name, fmt.Sprintf("%.3f", c.Ours.Median), fmt.Sprintf("%.2f", c.Ours.Median/r.Copy.Median), "", "", "", ""}
	if len(c.Rivals) > 0 {
		best := slices.MinFunc(c.Rivals, func(a, b measurement) int { return cmp.Compare(a.Median, b.Median) })
		cells[3], cells[4], cells[5] = best.Routine, fmt.Sprintf("%.3f", best.Median), fmt.Sprintf("%.2f", best.Median/c.Ours.Median)
	}
	if c.Ours.Analysis > 0 {
		total := func(m measurement) float64 { return m.Analysis + m.Median }
		best := slices.MinFunc(c.Rivals, func(a, b measurement) int { return cmp.Compare(total(a), total(b)) })
		cells[2], cells[6] = "", fmt.Sprintf("%.1f, %.1f", total(c.Ours), total(best))
	}
	fmt.Printf("| %s |\n", strings.Join(cells, " | "))
}
