//go:build cgo && linux

package main

import (
	"testing"

	"github.com/gpumat/gpumat/internal/numeric/verify"
	"github.com/gpumat/gpumat/matrix"
)

func TestProbesTellRightFromWrong(t *testing.T) {
	square := func(values ...float64) matrix.Dense[float64] {
		return matrix.Dense[float64]{Rows: 2, Cols: 2, Data: values}
	}
	a := square(4, 2, 2, 2)
	for _, off := range []float64{0, 1e-9} {
		for name, ratio := range map[string]float64{
			"factor":  probeCholesky(a, square(2, 1+off, 99, 1)),
			"inverse": probeInverse(a, square(0.5, -0.5+off, -0.5, 1)),
		} {
			if verify.Passes(ratio) != (off == 0) {
				t.Errorf("the %s that is off by %g has the ratio %g", name, off, ratio)
			}
		}
	}
}
