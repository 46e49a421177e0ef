//go:build cgo && linux

// Bench times the CUDA backend beside NVIDIA's libraries and a plain copy, on the same inputs.
// Every result is verified before its time counts. docs/performance.md describes the method.
package main

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"time"

	"github.com/gpumat/gpumat/backend"
	"github.com/gpumat/gpumat/backend/cuda"
	"github.com/gpumat/gpumat/backend/cuda/internal/driver"
	"github.com/gpumat/gpumat/backend/cuda/internal/gpu"
	"github.com/gpumat/gpumat/backend/cuda/internal/peer"
)

// batchBytes is the size of every dense batch, and of the copy that they are compared with.
const batchBytes = 512 << 20

// bench is what the cases run on.
type bench struct {
	ctx    context.Context
	ours   backend.Backend
	peers  *gpu.Device
	repeat int
}

// benchCase measures gpumat first and then its rivals.
type benchCase struct {
	name string
	run  func(*bench) ([]measurement, error)
}

func main() {
	filter := flag.String("filter", "", "run only the cases whose names match this regular expression")
	sweep := flag.Bool("sweep", false, "run every order from 1 to 32 instead of the usual cases")
	list := flag.Bool("list", false, "print the names of the cases and stop")
	repeat := flag.Int("repeat", 9, "timed runs after the warm-up")
	ordinal := flag.Int("device", 0, "which GPU to use")
	jsonPath := flag.String("json", "bench.json", "where to write every sample")
	flag.Parse()

	cases := append(denseCases(), sparseCases()...)
	if *sweep {
		cases = sweepCases()
	}
	pattern, err := regexp.Compile(*filter)
	if err == nil {
		cases = slices.DeleteFunc(cases, func(c benchCase) bool { return !pattern.MatchString(c.name) })
		switch {
		case len(cases) == 0:
			err = fmt.Errorf("no case matches %q; -list names them", *filter)
		case *list:
			for _, c := range cases {
				fmt.Println(c.name)
			}
		default:
			err = run(cases, *ordinal, max(1, *repeat), *jsonPath)
		}
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
}

func open(ordinal, repeat int) (*bench, error) {
	ours, err := cuda.Open(ordinal)
	if err != nil {
		return nil, err
	}
	d, err := driver.Open()
	if err != nil {
		return nil, err
	}
	peers, err := gpu.Open(d, ordinal)
	return &bench{context.Background(), ours, peers, repeat}, err
}

// begin describes the machine and times the copy.
func (b *bench) begin() (report, error) {
	system, err := cuda.Describe()
	if err != nil {
		return report{}, err
	}
	r := report{Date: time.Now().UTC().Format(time.DateOnly), Device: b.ours.Device(), Driver: system.DriverVersion}
	input, _, err := uniformBatch[float64](b, general, 32)
	if err != nil {
		return r, err
	}
	timings, err := b.peers.Do(b.ctx, func(j *gpu.Job) {
		r.Libraries = peer.Versions(j)
		from, to := gpu.Put(j, input.Data()), j.Alloc(batchBytes)
		j.Measure(from, batchBytes, max(b.repeat, 21), func() { j.Copy(to, from, batchBytes) })
	})
	r.Copy = newMeasurement("copy", timings, 0)
	return r, err
}

func run(cases []benchCase, ordinal, repeat int, jsonPath string) error {
	b, err := open(ordinal, repeat)
	if err != nil {
		return err
	}
	r, err := b.begin()
	if err != nil {
		return err
	}
	r.printHeading()
	failed := 0
	for _, c := range cases {
		measured, err := c.run(b)
		if err != nil {
			fmt.Fprintf(os.Stderr, "error: %s: %v\n", c.name, err)
			failed++
			continue
		}
		r.Cases = append(r.Cases, result{Name: c.name, Ours: measured[0], Rivals: measured[1:]})
		r.printLast()
		// Saving after each case keeps the results of an interrupted run.
		text, err := json.MarshalIndent(r, "", " ")
		if err != nil {
			return err
		}
		if err := os.WriteFile(jsonPath, append(text, '\n'), 0o666); err != nil {
			return err
		}
	}
	if failed > 0 {
		return fmt.Errorf("%d of %d cases failed, and have no time", failed, len(cases))
	}
	return nil
}
