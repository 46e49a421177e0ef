//go:build cgo && linux

package main

import (
	"github.com/gpumat/gpumat/internal/base/scalar"
	"github.com/gpumat/gpumat/internal/numeric/gen"
	"github.com/gpumat/gpumat/internal/numeric/verify"
	"github.com/gpumat/gpumat/matrix"
)

// Above singleOrder, a whole residual would take minutes. These checks take its product with a random vector.

func probe[T matrix.Scalar](n int) []T {
	v := make([]T, n)
	gen.Uniform(v, 7)
	return v
}

func product[T matrix.Scalar](a matrix.Dense[T], v []T) []T {
	sum := make([]T, a.Rows)
	for j, factor := range v {
		for i, x := range a.Col(j) {
			sum[i] += x * factor
		}
	}
	return sum
}

// probeRatio is the distance of two products of v, in units of n·scale·‖v‖·ε. It overwrites the first.
func probeRatio[T matrix.Scalar](got, want, v []T, scale float64) float64 {
	for i := range got {
		got[i] -= want[i]
	}
	return scalar.AbsSum(got) / (float64(len(v)) * scale * scalar.AbsSum(v) * scalar.Roundoff[T]())
}

// probeCholesky takes a lower factor.
func probeCholesky[T matrix.Scalar](a, factor matrix.Dense[T]) float64 {
	v, got := probe[T](a.Rows), make([]T, a.Rows)
	for j := range v {
		var inner T
		column := factor.Col(j)[j:]
		for i, x := range column {
			inner += scalar.Conj(x) * v[j+i]
		}
		for i, x := range column {
			got[j+i] += x * inner
		}
	}
	return probeRatio(got, product(a, v), v, verify.Norm(a))
}

func probeInverse[T matrix.Scalar](a, inverse matrix.Dense[T]) float64 {
	v := probe[T](a.Rows)
	return probeRatio(product(inverse, product(a, v)), v, v, verify.Norm(a)*verify.Norm(inverse))
}
