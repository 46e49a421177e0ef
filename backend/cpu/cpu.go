// Package cpu runs the solvers on the processor's cores, in pure Go.
package cpu

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"time"

	"github.com/gpumat/gpumat/backend"
	"github.com/gpumat/gpumat/internal/parallel"
	"github.com/gpumat/gpumat/internal/slice"
	"github.com/gpumat/gpumat/matrix"
)

const (
	// panelWidth is how many columns are eliminated between updates of the rest of a matrix.
	panelWidth = 32
	// parallelWork is the fewest multiply-adds that repay starting goroutines.
	parallelWork = 1 << 16
)

type device struct {
	threads int
}

// New returns a backend that uses up to the given number of threads, or every available core
// if that is 0.
func New(threads int) backend.Backend { return device{parallel.Threads(threads)} }

func (device) Name() string { return "cpu" }

func (d device) Device() string { return fmt.Sprintf("%s CPU, threads: %d", runtime.GOARCH, d.threads) }

func (device) Close() error { return nil }

// threadsFor returns the threads worth using on so many multiply-adds.
func threadsFor(threads, work int) int { return max(1, min(threads, work/parallelWork)) }

// measure times compute, which overwrites data, as backend.Timings describes.
func measure[T any](data [][]T, repeat int, compute func() error) (backend.Timings, error) {
	var timings backend.Timings
	var inputs [][]T
	if repeat > 0 {
		for _, part := range data {
			inputs = append(inputs, slices.Clone(part))
		}
		if err := compute(); err != nil {
			return timings, err
		}
	}
	for range max(1, repeat) {
		for i, input := range inputs {
			copy(data[i], input)
		}
		start := time.Now()
		if err := compute(); err != nil {
			return timings, err
		}
		timings.Compute = append(timings.Compute, time.Since(start))
	}
	return timings, nil
}

// worker is what one goroutine needs to process matrices.
type worker[T matrix.Scalar] struct {
	arith[T]
	ctx     context.Context
	threads int // for use within one matrix

	scratch []T
	indices []int
	pivots  []int32
}

// eachColumn calls visit on columns [from, to), on several threads if they are enough work.
// visit gets room for one panel's coefficients.
func (w *worker[T]) eachColumn(from, to, rows int, visit func(j int, coefficients []T)) {
	// A cancelled loop leaves garbage, which forEach reports by returning ctx's error.
	_ = parallel.For(w.ctx, threadsFor(w.threads, (to-from)*rows*panelWidth), to-from, func(a, b int) {
		coefficients := make([]T, panelWidth)
		for j := a; j < b; j++ {
			visit(from+j, coefficients)
		}
	})
}

// eachBand calls visit on bands that cover n rows, on several threads if they are enough work.
func (w *worker[T]) eachBand(n, work int, visit func(top, bottom int)) {
	// A cancelled loop leaves garbage, which forEach reports by returning ctx's error.
	_ = parallel.For(w.ctx, threadsFor(w.threads, work), (n+panelWidth-1)/panelWidth, func(from, to int) {
		for band := from; band < to; band++ {
			visit(band*panelWidth, min(n, (band+1)*panelWidth))
		}
	})
}

// eachSide calls visit on each column of x, on several threads if substitution is enough work.
func (w *worker[T]) eachSide(x sides[T], visit func(column []T)) {
	threads := threadsFor(w.threads, x.n*x.n*x.columns())
	if threads == 1 {
		for j := range x.columns() {
			visit(x.col(j))
		}
		return
	}
	// A cancelled loop leaves garbage, which forEach reports by returning ctx's error.
	_ = parallel.For(w.ctx, threads, x.columns(), func(from, to int) {
		for j := from; j < to; j++ {
			visit(x.col(j))
		}
	})
}

// square returns a matrix of order n in the worker's scratch space. The contents are arbitrary.
func (w *worker[T]) square(n int) matrix.Dense[T] {
	w.scratch = slice.Resized(w.scratch, n*n)
	return matrix.Dense[T]{Rows: n, Cols: n, Data: w.scratch}
}

// forEach has solve, which returns info, make so many results. data is the input that it
// overwrites. Threads that a short batch leaves idle work within its matrices.
func forEach[T matrix.Scalar](ctx context.Context, d device, count int, data [][]T, repeat int,
	solve func(w *worker[T], i int) int,
) (backend.Result, error) {
	info := make([]int32, count)
	threadsEach := (d.threads + count - 1) / max(1, count)
	timings, err := measure(data, repeat, func() error {
		return parallel.For(ctx, d.threads, count, func(from, to int) {
			w := &worker[T]{arith: arithOf[T](), ctx: ctx, threads: threadsEach}
			for i := from; i < to; i++ {
				info[i] = int32(solve(w, i))
			}
		})
	})
	if err != nil {
		return backend.Result{}, err
	}
	return backend.Result{Info: info, Timings: timings}, nil
}
