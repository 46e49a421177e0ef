package cpu

import (
	"context"

	"github.com/gpumat/gpumat/backend"
	"github.com/gpumat/gpumat/backend/internal/check"
	"github.com/gpumat/gpumat/internal/scalar"
	"github.com/gpumat/gpumat/internal/slice"
	"github.com/gpumat/gpumat/matrix"
)

func (d device) Solve(ctx context.Context, a matrix.AnyBatch, b, x matrix.AnyDense, opts backend.GeneralOptions) (backend.Result, error) {
	if err := check.General(a, opts); err != nil {
		return backend.Result{}, err
	}
	switch a := a.(type) {
	case *matrix.Batch[complex64]:
		return solveGeneral(ctx, d, a, b, x, opts)
	case *matrix.Batch[complex128]:
		return solveGeneral(ctx, d, a, b, x, opts)
	}
	return backend.Result{}, check.Unsupported("Solve", a)
}

func solveGeneral[T matrix.Scalar](ctx context.Context, d device, a *matrix.Batch[T], b, x matrix.AnyDense, opts backend.GeneralOptions) (backend.Result, error) {
	rhs, solution, err := check.Systems(a, b, x, opts)
	if err != nil {
		return backend.Result{}, err
	}
	rows, shifts := newRowIndex(a), shiftsOf[T](opts)
	each := len(shifts)
	// Restoring the solution restores the right-hand side, where they are one matrix.
	return forEach(ctx, d, a.Len()*each, [][]T{solution.Data}, opts.Repeat, func(w *worker[T], i int) (info int) {
		m, shift := a.At(i/each), shifts[i%each]
		b, x := sides[T]{rhs, rows.first(i/each, 1), m.Rows}, sides[T]{solution, rows.first(i, each), m.Rows}
		for j := range x.columns() {
			copy(x.col(j), b.col(j))
		}
		switch {
		case opts.Pivots != nil:
			if info = factorsInfo(m); info == 0 {
				w.solveFactors(m, opts.Pivots[b.top:][:b.n], x)
			}
		case opts.Hessenberg:
			info = w.solveHessenberg(m, shift, x)
		default:
			f := w.square(m.Rows)
			copyShifted(f, m, shift)
			w.pivots = slice.Resized(w.pivots, m.Rows)
			if info = w.factor(f, w.pivots); info == 0 {
				w.solveFactors(f, w.pivots, x)
			}
		}
		if info != 0 {
			x.fill(scalar.NaN[T]())
		}
		return info
	})
}
