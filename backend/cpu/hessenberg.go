package cpu

import (
	"github.com/gpumat/gpumat/internal/parallel"
	"github.com/gpumat/gpumat/matrix"
)

// hessenbergLU is the factorization of an upper Hessenberg matrix. Step k may swap rows k and
// k+1, and then subtracts a multiple of the first from the second.
type hessenbergLU[T matrix.Scalar] struct {
	*worker[T]
	u           matrix.Dense[T]
	overPivots  []T
	multipliers []T
	swapped     []int // 1 or 0
}

// invertHessenberg overwrites a with its inverse, after an O(n²) factorization. It stops at the
// first bad pivot, and returns info.
func (w *worker[T]) invertHessenberg(a matrix.Dense[T]) int {
	n := a.Rows
	w.scratch, w.indices = resized(w.scratch, n*(n+2)), resized(w.indices, n)
	f := hessenbergLU[T]{
		worker:      w,
		u:           matrix.Dense[T]{Rows: n, Cols: n, Data: w.scratch[:n*n]},
		overPivots:  w.scratch[n*n:][:n],
		multipliers: w.scratch[n*n+n:],
		swapped:     w.indices,
	}
	copy(f.u.Data, a.Data)
	if info := f.factor(); info != 0 {
		return info
	}
	clear(a.Data)
	// A cancelled loop leaves garbage, which forEachMatrix reports by returning ctx's error.
	_ = parallel.For(w.ctx, threadsFor(w.threads, n*n*n/6), (n+panelWidth-1)/panelWidth, func(from, to int) {
		for band := from; band < to; band++ {
			f.invertRows(a, band*panelWidth, min(n, (band+1)*panelWidth))
		}
	})
	return 0
}

// factor works a column at a time, applying the earlier steps before choosing the next.
func (f *hessenbergLU[T]) factor() int {
	n := f.u.Rows
	for j := range n {
		column := f.u.Col(j)
		for k := range j {
			if f.swapped[k] == 1 {
				column[k], column[k+1] = column[k+1], column[k]
			}
			f.subMul(column[k+1:k+2], f.multipliers[k:], 0, column[k:k+1])
		}
		var other T
		if j+1 < n {
			other = column[j+1]
		}
		f.swapped[j] = 0
		if f.rank(other) > f.rank(column[j]) {
			f.swapped[j], column[j], other = 1, other, column[j]
		}
		if !usablePivot(column[j]) {
			return j + 1
		}
		f.overPivots[j] = f.reciprocal(column[j])
		f.multipliers[j] = f.mul(other, f.overPivots[j])
	}
	return 0
}

// invertRows fills rows [top, bottom) of the zero matrix x: it solves Y·U = I, then applies the
// steps to Y's columns in reverse. Working by rows keeps I - X·A small.
func (f *hessenbergLU[T]) invertRows(x matrix.Dense[T], top, bottom int) {
	n := x.Rows
	band := func(j int) []T { return x.Col(j)[top:bottom] }
	for j := top; j < n; j++ {
		y := band(j)
		if j < bottom {
			y[j-top] = 1
		}
		f.subMul(y, x.Data[top*n+top:], n, f.u.Col(j)[top:j])
		for i := range y {
			y[i] = f.mul(y[i], f.overPivots[j])
		}
	}
	for k := n - 2; k >= 0; k-- {
		left, right := band(k), band(k+1)
		f.subMul(left, right, 0, f.multipliers[k:k+1])
		if f.swapped[k] == 1 {
			for i := range left {
				left[i], right[i] = right[i], left[i]
			}
		}
	}
}
