package cpu

import (
	"context"

	"github.com/gpumat/gpumat/backend"
	"github.com/gpumat/gpumat/backend/internal/check"
	"github.com/gpumat/gpumat/internal/scalar"
	"github.com/gpumat/gpumat/matrix"
)

func (d device) SolveCholesky(ctx context.Context, a matrix.AnyBatch, x matrix.AnyDense, opts backend.CholeskyOptions) (backend.Result, error) {
	if err := check.Cholesky(a, opts); err != nil {
		return backend.Result{}, err
	}
	switch a := a.(type) {
	case *matrix.Batch[float32]:
		return solveCholesky(ctx, d, a, x, opts)
	case *matrix.Batch[float64]:
		return solveCholesky(ctx, d, a, x, opts)
	case *matrix.Batch[complex64]:
		return solveCholesky(ctx, d, a, x, opts)
	case *matrix.Batch[complex128]:
		return solveCholesky(ctx, d, a, x, opts)
	}
	return backend.Result{}, check.Unsupported("SolveCholesky", a)
}

func solveCholesky[T matrix.Scalar](ctx context.Context, d device, a *matrix.Batch[T], x matrix.AnyDense, opts backend.CholeskyOptions) (backend.Result, error) {
	solution, err := check.Sides[T]("right-hand side", x, check.Rows(a))
	if err != nil {
		return backend.Result{}, err
	}
	rows := newRowIndex(a)
	return forEach(ctx, d, a.Len(), [][]T{a.Data(), solution.Data}, opts.Repeat, func(w *worker[T], i int) int {
		m := a.At(i)
		info, x := w.cholesky(m, opts.Uplo), sides[T]{solution, rows.first(i, 1), m.Rows}
		if info != 0 {
			x.fill(scalar.NaN[T]())
			return info
		}
		f := w.bothFactors(m, opts.Uplo)
		w.eachSide(x, func(column []T) {
			for k := range column {
				w.divide(column[k:k+1], f.At(k, k))
				w.eliminate(f, column, k, k+1)
			}
			w.backward(f, column)
		})
		return 0
	})
}

// bothFactors returns L and Lᴴ in one matrix, in scratch space, so that both are read by columns.
func (w *worker[T]) bothFactors(factor matrix.Dense[T], uplo backend.Uplo) matrix.Dense[T] {
	f := w.square(factor.Rows)
	for j := range f.Cols {
		from, to := j, f.Rows
		if uplo == backend.Upper {
			from, to = 0, j+1
		}
		for i := from; i < to; i++ {
			f.Set(j, i, scalar.Conj(factor.At(i, j)))
			f.Set(i, j, factor.At(i, j))
		}
	}
	return f
}
