package cpu

import (
	"context"

	"github.com/gpumat/gpumat/backend"
	"github.com/gpumat/gpumat/backend/internal/check"
	"github.com/gpumat/gpumat/internal/scalar"
	"github.com/gpumat/gpumat/internal/slice"
	"github.com/gpumat/gpumat/matrix"
)

func (d device) Invert(ctx context.Context, a matrix.AnyBatch, opts backend.GeneralOptions) (backend.Result, error) {
	if err := check.General(a, opts); err != nil {
		return backend.Result{}, err
	}
	switch a := a.(type) {
	case *matrix.Batch[complex64]:
		return invert(ctx, d, a, opts)
	case *matrix.Batch[complex128]:
		return invert(ctx, d, a, opts)
	}
	return backend.Result{}, check.Unsupported("Invert", a)
}

func invert[T matrix.Scalar](ctx context.Context, d device, a *matrix.Batch[T], opts backend.GeneralOptions) (backend.Result, error) {
	rows := newRowIndex(a)
	return forEachShifted(ctx, d, a, opts, func(w *worker[T], i int, m matrix.Dense[T]) (info int) {
		switch {
		case opts.Pivots != nil:
			info = w.invertFactors(m, opts.Pivots[rows.first(i, 1):][:m.Rows])
		case opts.Hessenberg:
			info = w.invertHessenberg(m)
		default:
			info = w.gaussJordan(m)
		}
		if info != 0 {
			fill(m.Data, scalar.NaN[T]())
		}
		return info
	})
}

// elimination is the state of one Gauss-Jordan inversion.
//
// Step k subtracts multiples of one row from all the others, to clear column k, and then puts
// that row's column of the identity in its place. Rows never move and pivot rows are not
// scaled until the end.
type elimination[T matrix.Scalar] struct {
	*worker[T]
	work        matrix.Dense[T]
	multipliers matrix.Dense[T] // of the current panel; zero where a step meets its own pivot row
	overPivots  []T
	rowOfStep   []int
	stepOfRow   []int // -1 until the row has been a pivot row
}

// gaussJordan overwrites a with its inverse. It stops at the first bad pivot, and returns info.
func (w *worker[T]) gaussJordan(a matrix.Dense[T]) int {
	n, width := a.Rows, min(a.Rows, panelWidth)
	w.scratch, w.indices = slice.Resized(w.scratch, n*(n+width+1)+width), slice.Resized(w.indices, 2*n)
	e := elimination[T]{
		worker:      w,
		work:        matrix.Dense[T]{Rows: n, Cols: n, Data: w.scratch[:n*n]},
		multipliers: matrix.Dense[T]{Rows: n, Cols: width, Data: w.scratch[n*n:][:n*width]},
		overPivots:  w.scratch[n*(n+width):][:n],
		rowOfStep:   w.indices[:n],
		stepOfRow:   w.indices[n:],
	}
	coefficients := w.scratch[n*(n+width+1):]
	copy(e.work.Data, a.Data)
	fill(e.stepOfRow, -1)

	for first := 0; first < n; first += panelWidth {
		end := min(n, first+panelWidth)
		for k := first; k < end; k++ {
			e.apply(k, first, k, coefficients)
			if !e.step(k) {
				return k + 1
			}
		}
		for k := first; k < end; k++ {
			e.apply(k, k, end, coefficients)
		}
		if n > panelWidth {
			e.applyOutside(first, end)
		}
	}

	for j := range n {
		from, to := e.work.Col(e.stepOfRow[j]), a.Col(j)
		for i, row := range e.rowOfStep {
			to[i] = w.mul(from[row], e.overPivots[i])
		}
	}
	return 0
}

// step chooses the pivot of column k, the lowest row in a tie, and reports whether it is usable.
func (e *elimination[T]) step(k int) bool {
	column := e.work.Col(k)
	p, best := -1, uint32(0)
	for i, x := range column {
		if e.stepOfRow[i] >= 0 {
			continue
		}
		if r := e.rank(x); p < 0 || r > best {
			p, best = i, r
		}
	}
	if !usablePivot(column[p]) {
		return false
	}
	e.rowOfStep[k], e.stepOfRow[p], e.overPivots[k] = p, k, e.reciprocal(column[p])
	multipliers := e.multipliers.Col(k % panelWidth)
	for i, x := range column {
		multipliers[i] = e.mul(x, e.overPivots[k])
	}
	clear(column)
	multipliers[p], column[p] = 0, 1
	return true
}

// apply does steps [from, to) of the current panel to column j. u is scratch space.
func (e *elimination[T]) apply(j, from, to int, u []T) {
	column, n := e.work.Col(j), e.work.Rows
	for k := from; k < to; k++ {
		u[0] = column[e.rowOfStep[k]]
		e.subMul(column, e.multipliers.Col(k%panelWidth), n, u[:1])
	}
}

// applyOutside does the steps of a panel to all the other columns. It takes e by value so that
// only matrices of several panels put it on the heap.
func (e elimination[T]) applyOutside(first, end int) {
	e.eachColumn(0, e.work.Cols, e.work.Rows, func(j int, u []T) {
		if j < first || j >= end {
			e.apply(j, first, end, u)
		}
	})
}
