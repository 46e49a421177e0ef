package cpu

import (
	"github.com/gpumat/gpumat/internal/slice"
	"github.com/gpumat/gpumat/matrix"
)

// shiftedColumn copies column j of H - shift·I into to, down to the subdiagonal.
func shiftedColumn[T matrix.Scalar](to []T, h matrix.Dense[T], j int, shift T) {
	copy(to, h.Col(j)[:min(h.Rows, j+2)])
	to[j] -= shift
}

// solveHessenberg overwrites B, in x, with the solution of (H - shift·I)·X = B, and returns info.
//
// Column operations clear the subdiagonal from the last column to the first. Each leaves one column
// of a triangular factor in just the order that back substitution needs it, so none is stored.
// Undoing the operations then turns the solution for that factor into X.
func (w *worker[T]) solveHessenberg(h matrix.Dense[T], shift T, x sides[T]) int {
	n := h.Rows
	if n == 0 {
		return 0
	}
	w.scratch, w.indices = slice.Resized(w.scratch, 3*n), slice.Resized(w.indices, n)
	winner, loser, multipliers, swapped := w.scratch[:n], w.scratch[n:2*n], w.scratch[2*n:], w.indices
	shiftedColumn(winner, h, n-1, shift)
	for k := n - 1; k >= 0; k-- {
		if k > 0 {
			shiftedColumn(loser, h, k-1, shift)
			if swapped[k] = 0; w.rank(loser[k]) > w.rank(winner[k]) {
				swapped[k], winner, loser = 1, loser, winner
			}
		}
		if !usablePivot(winner[k]) {
			return w.hessenbergInfo(h, shift)
		}
		for j := range x.columns() {
			y := x.col(j)
			w.divide(y[k:k+1], winner[k])
			w.subMul(y[:k], winner, 0, y[k:k+1])
		}
		if k > 0 {
			multipliers[k] = loser[k]
			w.divide(multipliers[k:k+1], winner[k])
			w.subMul(loser[:k], winner, 0, multipliers[k:k+1])
			winner, loser = loser, winner
		}
	}
	for j := range x.columns() {
		y := x.col(j)
		for k := 1; k < n; k++ {
			w.subMul(y[k:k+1], multipliers[k:], 0, y[k-1:k])
			if swapped[k] == 1 {
				y[k-1], y[k] = y[k], y[k-1]
			}
		}
	}
	return 0
}

// hessenbergInfo returns the info of a matrix that column operations found singular. That is the
// first bad pivot of the elimination by rows, or n if rounding leaves it none.
func (w *worker[T]) hessenbergInfo(h matrix.Dense[T], shift T) int {
	n := h.Rows
	w.scratch, w.indices = slice.Resized(w.scratch, 2*n), slice.Resized(w.indices, n)
	column, s := w.scratch[:n], hessenbergSteps[T]{worker: w, multipliers: w.scratch[n:], swapped: w.indices}
	for j := range n {
		shiftedColumn(column, h, j, shift)
		s.advance(column, j)
		if !usablePivot(column[j]) {
			return j + 1
		}
		w.divide(s.multipliers[j:j+1], column[j])
	}
	return n
}
