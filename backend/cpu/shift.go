package cpu

import (
	"context"

	"github.com/gpumat/gpumat/backend"
	"github.com/gpumat/gpumat/internal/scalar"
	"github.com/gpumat/gpumat/matrix"
)

// shiftsOf returns the shifts as T. Having none is having the one shift 0, which changes no bit.
func shiftsOf[T matrix.Scalar](opts backend.GeneralOptions) []T {
	shifts := make([]T, max(1, len(opts.Shifts)))
	for s, z := range opts.Shifts {
		shifts[s] = scalar.From[T](z)
	}
	return shifts
}

// copyShifted sets to to a - shift·I.
func copyShifted[T matrix.Scalar](to, a matrix.Dense[T], shift T) {
	copy(to.Data, a.Data)
	for e := 0; e < len(to.Data); e += to.Rows + 1 {
		to.Data[e] -= shift
	}
}

// forEachShifted has solve, which returns info, overwrite each matrix m with result i. With shifts,
// the batch first gains a place for each shifted matrix.
func forEachShifted[T matrix.Scalar](ctx context.Context, d device, a *matrix.Batch[T], opts backend.GeneralOptions,
	solve func(w *worker[T], i int, m matrix.Dense[T]) int,
) (backend.Result, error) {
	if len(opts.Shifts) == 0 {
		return forEach(ctx, d, a.Len(), [][]T{a.Data()}, opts.Repeat, func(w *worker[T], i int) int { return solve(w, i, a.At(i)) })
	}
	input, shifts := a.Clone(), shiftsOf[T](opts)
	a.Reset()
	for _, run := range input.Runs() {
		a.Grow(run.Order, run.Count*len(shifts))
	}
	return forEach(ctx, d, a.Len(), nil, opts.Repeat, func(w *worker[T], i int) int {
		m := a.At(i)
		copyShifted(m, input.At(i/len(shifts)), shifts[i%len(shifts)])
		return solve(w, i, m)
	})
}
