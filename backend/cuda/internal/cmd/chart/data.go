package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
)

// report is the part of the benchmark's JSON that the chart uses.
type report struct {
	Device string
	MiB    int `json:"batch_mib"`
	Copy   timing
	Cases  []struct {
		Name    string
		Results int
		Floor   float64 `json:"floor_ms"`
		Gpumat  timing
		Rivals  []timing
	}
}

type timing struct {
	Median float64 `json:"median_ms"`
}

// curve is the time in copies at each order.
type curve map[int]float64

// The curves of a panel, in the order of drawing.
const (
	floor = iota
	rival
	ours
	curves
)

type panel struct {
	title, rivalName string
	prefix           string // of its cases' names, which end in the order
	curves           [curves]curve
}

type chart struct {
	devices, sizes []string
	panels         []panel
}

// read merges reports, each in units of its own copy. Where they overlap, the later one counts.
func read(paths []string) (*chart, error) {
	c := &chart{panels: []panel{
		{"Cholesky, real double, lower", "cuSOLVER", "potrf/d/lower/", [curves]curve{{}, {}, {}}},
		{"Inverse, complex double", "cuBLAS, best routine", "inverse/z/", [curves]curve{{}, {}, {}}},
	}}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		var r report
		if err := json.Unmarshal(text, &r); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		if r.Copy.Median <= 0 {
			return nil, fmt.Errorf("%s has no time for the copy; is it from the benchmark?", path)
		}
		c.devices, c.sizes = including(c.devices, r.Device), including(c.sizes, strconv.Itoa(r.MiB))
		for _, p := range c.panels {
			p.add(r)
		}
	}
	if c.panels = slices.DeleteFunc(c.panels, func(p panel) bool { return len(p.curves[ours]) == 0 }); len(c.panels) == 0 {
		return nil, errors.New("there is no potrf/d/lower or inverse/z batch to draw")
	}
	return c, nil
}

func including(list []string, s string) []string {
	if slices.Contains(list, s) {
		return list
	}
	return append(list, s)
}

// add takes the panel's cases from a report, but for single matrices, which are not batches.
func (p panel) add(r report) {
	for _, c := range r.Cases {
		order, found := strings.CutPrefix(c.Name, p.prefix)
		n, err := strconv.Atoi(order)
		if !found || err != nil || n < 1 || c.Results == 1 {
			continue
		}
		times := [curves]float64{floor: c.Floor, ours: c.Gpumat.Median}
		for i, t := range c.Rivals {
			if i == 0 || t.Median < times[rival] {
				times[rival] = t.Median
			}
		}
		for i, ms := range times {
			if ms > 0 {
				p.curves[i][n] = ms / r.Copy.Median
			}
		}
	}
}
