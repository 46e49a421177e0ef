package cpu

import (
	"github.com/gpumat/gpumat/internal/slice"
	"github.com/gpumat/gpumat/matrix"
)

// hessenbergSteps is the elimination of an upper Hessenberg matrix by rows. Step k may swap rows k
// and k+1, and then subtracts a multiple of the first from the second.
type hessenbergSteps[T matrix.Scalar] struct {
	*worker[T]
	multipliers []T
	swapped     []int // 1 or 0
	exact       bool  // choose pivots by arith.largest, not by arith.rank
}

// advance does the earlier steps to column j, and then the interchange of step j. It leaves the
// pivot on the diagonal, and the element that is to be eliminated in multipliers[j].
func (s *hessenbergSteps[T]) advance(column []T, j int) {
	for k := range j {
		if s.swapped[k] == 1 {
			column[k], column[k+1] = column[k+1], column[k]
		}
		s.subMul(column[k+1:k+2], s.multipliers[k:], 0, column[k:k+1])
	}
	s.swapped[j], s.multipliers[j] = 0, 0
	if j+1 == len(column) {
		return
	}
	s.multipliers[j] = column[j+1]
	if s.exact && s.largest(column[j:j+2]) == 1 || !s.exact && s.rank(column[j+1]) > s.rank(column[j]) {
		s.swapped[j], column[j], s.multipliers[j] = 1, column[j+1], column[j]
	}
}

// factorHessenberg is factor in O(n²) time, for an upper Hessenberg matrix.
func (w *worker[T]) factorHessenberg(a matrix.Dense[T], pivots []int32) (info int) {
	n := a.Rows
	w.scratch, w.indices = slice.Resized(w.scratch, n), slice.Resized(w.indices, n)
	s := hessenbergSteps[T]{worker: w, multipliers: w.scratch, swapped: w.indices, exact: true}
	for j := range n {
		column := a.Col(j)
		s.advance(column, j)
		if info == 0 && !usablePivot(column[j]) {
			info = j + 1
		}
		if column[j] != 0 {
			w.divide(s.multipliers[j:j+1], column[j])
		}
		clear(column[j+1:])
		pivots[j] = int32(j + 1 + s.swapped[j])
	}
	// A multiplier sinks with its row, as far as the next step that does not swap.
	for j, row := n-2, n-1; j >= 0; j-- {
		if s.swapped[j+1] == 0 {
			row = j + 1
		}
		a.Set(row, j, s.multipliers[j])
	}
	return info
}

// hessenbergLU is the factorization from which a Hessenberg matrix is inverted.
type hessenbergLU[T matrix.Scalar] struct {
	hessenbergSteps[T]
	u          matrix.Dense[T]
	overPivots []T
}

// invertHessenberg overwrites a with its inverse, after an O(n²) factorization. It stops at the
// first bad pivot, and returns info.
func (w *worker[T]) invertHessenberg(a matrix.Dense[T]) int {
	n := a.Rows
	w.scratch, w.indices = slice.Resized(w.scratch, n*(n+2)), slice.Resized(w.indices, n)
	f := hessenbergLU[T]{
		hessenbergSteps: hessenbergSteps[T]{worker: w, multipliers: w.scratch[n*n+n:], swapped: w.indices},
		u:               matrix.Dense[T]{Rows: n, Cols: n, Data: w.scratch[:n*n]},
		overPivots:      w.scratch[n*n:][:n],
	}
	copy(f.u.Data, a.Data)
	if info := f.factor(); info != 0 {
		return info
	}
	clear(a.Data)
	w.eachBand(n, n*n*n/6, func(top, bottom int) { f.invertRows(a, top, bottom) })
	return 0
}

func (f *hessenbergLU[T]) factor() int {
	for j := range f.u.Cols {
		column := f.u.Col(j)
		f.advance(column, j)
		if !usablePivot(column[j]) {
			return j + 1
		}
		f.overPivots[j] = f.reciprocal(column[j])
		f.multipliers[j] = f.mul(f.multipliers[j], f.overPivots[j])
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
			exchange(left, right)
		}
	}
}
