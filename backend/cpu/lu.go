package cpu

import (
	"context"

	"github.com/gpumat/gpumat/backend"
	"github.com/gpumat/gpumat/backend/internal/check"
	"github.com/gpumat/gpumat/matrix"
)

func (d device) LU(ctx context.Context, a matrix.AnyBatch, opts backend.GeneralOptions) (backend.Result, error) {
	if err := check.LU(a, opts); err != nil {
		return backend.Result{}, err
	}
	switch a := a.(type) {
	case *matrix.Batch[complex64]:
		return lu(ctx, d, a, opts)
	case *matrix.Batch[complex128]:
		return lu(ctx, d, a, opts)
	}
	return backend.Result{}, check.Unsupported("LU", a)
}

func lu[T matrix.Scalar](ctx context.Context, d device, a *matrix.Batch[T], opts backend.GeneralOptions) (backend.Result, error) {
	method := (*worker[T]).factor
	if opts.Hessenberg {
		method = (*worker[T]).factorHessenberg
	}
	rows, each := newRowIndex(a), max(1, len(opts.Shifts))
	pivots := make([]int32, check.Rows(a)*each)
	result, err := forEachShifted(ctx, d, a, opts, func(w *worker[T], i int, m matrix.Dense[T]) int {
		return method(w, m, pivots[rows.first(i, each):][:m.Rows])
	})
	if err == nil {
		result.Pivots = pivots
	}
	return result, err
}

// factor overwrites a with the packed factors of A = P·L·U, and returns info. It is
// left-looking within a panel and right-looking between panels.
func (w *worker[T]) factor(a matrix.Dense[T], pivots []int32) (info int) {
	n := a.Rows
	for first := 0; first < n; first += panelWidth {
		end := min(n, first+panelWidth)
		for k := first; k < end; k++ {
			column := a.Col(k)
			interchange(column, pivots, first, k)
			w.eliminate(a, column, first, k)
			pivots[k] = int32(k + 1 + w.largest(column[k:]))
			for j := first; j <= k; j++ {
				interchange(a.Col(j), pivots, k, k+1)
			}
			if info == 0 && !usablePivot(column[k]) {
				info = k + 1
			}
			if column[k] != 0 {
				w.divide(column[k+1:], column[k])
			}
		}
		for j := range first {
			interchange(a.Col(j), pivots, first, end)
		}
		if end < n {
			w.eachColumn(end, n, n-first, func(j int, _ []T) {
				interchange(a.Col(j), pivots, first, end)
				w.eliminate(a, a.Col(j), first, end)
			})
		}
	}
	return info
}

// interchange does the row interchanges of steps [from, to) to a column.
func interchange[T any](column []T, pivots []int32, from, to int) {
	for k := from; k < to; k++ {
		column[k], column[pivots[k]-1] = column[pivots[k]-1], column[k]
	}
}

// eliminate does steps [from, to) of forward substitution with the unit lower triangle of l.
func (w *worker[T]) eliminate(l matrix.Dense[T], column []T, from, to int) {
	for k := from; k < to; k++ {
		w.subMul(column[k+1:], l.Col(k)[k+1:], 0, column[k:k+1])
	}
}
