package cpu

import (
	"context"

	"github.com/gpumat/gpumat/backend"
	"github.com/gpumat/gpumat/backend/internal/check"
	"github.com/gpumat/gpumat/internal/scalar"
	"github.com/gpumat/gpumat/internal/slice"
	"github.com/gpumat/gpumat/matrix"
)

func (d device) Cholesky(ctx context.Context, a matrix.AnyBatch, opts backend.CholeskyOptions) (backend.Result, error) {
	if err := check.Cholesky(a, opts); err != nil {
		return backend.Result{}, err
	}
	switch a := a.(type) {
	case *matrix.Batch[float32]:
		return cholesky(ctx, d, a, opts)
	case *matrix.Batch[float64]:
		return cholesky(ctx, d, a, opts)
	case *matrix.Batch[complex64]:
		return cholesky(ctx, d, a, opts)
	case *matrix.Batch[complex128]:
		return cholesky(ctx, d, a, opts)
	}
	return backend.Result{}, check.Unsupported("Cholesky", a)
}

func cholesky[T matrix.Scalar](ctx context.Context, d device, a *matrix.Batch[T], opts backend.CholeskyOptions) (backend.Result, error) {
	return forEach(ctx, d, a.Len(), [][]T{a.Data()}, opts.Repeat, func(w *worker[T], i int) int { return w.cholesky(a.At(i), opts.Uplo) })
}

// cholesky overwrites a triangle of a with its factor, and returns info.
func (w *worker[T]) cholesky(a matrix.Dense[T], uplo backend.Uplo) int {
	// Aᵀ = Uᵀ·(Uᵀ)ᴴ, so U is the transposed lower factor of the transpose.
	if uplo == backend.Upper {
		transpose(a)
		defer transpose(a)
	}
	info := w.factorLower(a)
	if info != 0 {
		for j := range a.Cols {
			fill(a.Col(j)[max(j, info-1):], scalar.NaN[T]())
		}
	}
	return info
}

// factorLower computes A = L·Lᴴ, left-looking within a panel and right-looking between panels.
// It stops at the first bad pivot, and returns info.
func (w *worker[T]) factorLower(a matrix.Dense[T]) int {
	n := a.Rows
	w.scratch = slice.Resized(w.scratch, panelWidth)
	for first := 0; first < n; first += panelWidth {
		end := min(n, first+panelWidth)
		for j := first; j < end; j++ {
			w.subtractColumns(a, j, first, w.scratch[:j-first])
			if !w.normalize(a.Col(j)[j:]) {
				return j + 1
			}
		}
		if end < n {
			w.eachColumn(end, n, (n-end)/2, func(j int, row []T) { w.subtractColumns(a, j, first, row) })
		}
	}
	return 0
}

// subtractColumns takes the share of len(row) finished columns, from first on, out of column j.
// row is scratch space.
func (w *worker[T]) subtractColumns(a matrix.Dense[T], j, first int, row []T) {
	for k := range row {
		row[k] = scalar.Conj(a.At(j, first+k))
	}
	w.subMul(a.Col(j)[j:], a.Data[first*a.Rows+j:], a.Rows, row)
}

func transpose[T matrix.Scalar](a matrix.Dense[T]) {
	n := a.Rows
	for j := range n {
		for i := range j {
			a.Data[j*n+i], a.Data[i*n+j] = a.Data[i*n+j], a.Data[j*n+i]
		}
	}
}

func fill[T any](s []T, x T) {
	for i := range s {
		s[i] = x
	}
}
