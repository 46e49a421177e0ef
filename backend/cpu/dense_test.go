package cpu

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/gpumat/gpumat/backend"
	"github.com/gpumat/gpumat/internal/base/scalar"
	"github.com/gpumat/gpumat/internal/base/slice"
	"github.com/gpumat/gpumat/internal/numeric/gen"
	"github.com/gpumat/gpumat/matrix"
)

// denseOperation is one way to call the backend on a batch.
type denseOperation struct {
	name    string
	kind    gen.Kind
	columns int
	call    func(ctx context.Context, be backend.Backend, a matrix.AnyBatch, x matrix.AnyDense) (backend.Result, error)
}

// unswapped returns pivots that make any batch a batch of factors.
func unswapped(a matrix.AnyBatch) (pivots []int32) {
	for _, run := range a.Runs() {
		for i := range run.Count * run.Order {
			pivots = append(pivots, int32(i%run.Order+1))
		}
	}
	return pivots
}

func denseOperations[T matrix.Scalar]() (all []denseOperation) {
	type (
		ctx   = context.Context
		be    = backend.Backend
		batch = matrix.AnyBatch
		sides = matrix.AnyDense
	)
	add := func(name string, kind gen.Kind, columns int, call func(ctx, be, batch, sides) (backend.Result, error)) {
		if columns > 0 {
			name += fmt.Sprint("-", columns)
		}
		all = append(all, denseOperation{name, kind, columns, call})
	}
	for uplo, name := range []string{backend.Lower: "lower", backend.Upper: "upper"} {
		opts := backend.CholeskyOptions{Uplo: backend.Uplo(uplo)}
		add("cholesky-"+name, gen.Definite, 0, func(c ctx, be be, a batch, _ sides) (backend.Result, error) { return be.Cholesky(c, a, opts) })
		for _, columns := range []int{1, 16} {
			add("solve-"+name, gen.Definite, columns, func(c ctx, be be, a batch, x sides) (backend.Result, error) { return be.SolveCholesky(c, a, x, opts) })
		}
	}
	if !scalar.IsComplex[T]() {
		return all
	}
	for _, form := range []struct {
		name string
		kind gen.Kind
	}{{"general", gen.General}, {"hessenberg", gen.Hessenberg}, {"factors", gen.General}} {
		opts := func(a batch) backend.GeneralOptions {
			if form.name == "factors" {
				return backend.GeneralOptions{Pivots: unswapped(a)}
			}
			return backend.GeneralOptions{Hessenberg: form.kind == gen.Hessenberg}
		}
		add("invert-"+form.name, form.kind, 0, func(c ctx, be be, a batch, _ sides) (backend.Result, error) { return be.Invert(c, a, opts(a)) })
		if form.name != "factors" {
			add("lu-"+form.name, form.kind, 0, func(c ctx, be be, a batch, _ sides) (backend.Result, error) { return be.LU(c, a, opts(a)) })
		}
		for _, columns := range []int{1, 16} {
			add("solve-"+form.name, form.kind, columns, func(c ctx, be be, a batch, x sides) (backend.Result, error) { return be.Solve(c, a, x, x, opts(a)) })
		}
	}
	return all
}

// denseInput returns random matrices of the given orders, with right-hand sides. Those for a set of
// factors are scaled to stay well conditioned.
func denseInput[T matrix.Scalar](op denseOperation, orders ...int) (*matrix.Batch[T], matrix.Dense[T]) {
	a, rows := new(matrix.Batch[T]), 0
	for i, n := range orders {
		m := a.Append(n)
		gen.Uniform(m.Data, uint64(i))
		for j := range n {
			switch column := m.Col(j); {
			case op.kind == gen.Definite:
				column[j] = scalar.From[T](complex(float64(2*n), 0))
			case op.kind == gen.Hessenberg:
				clear(column[min(n, j+2):])
				column[j]++
			case strings.Contains(op.name, "factors"):
				for i := range column {
					column[i] /= scalar.From[T](complex(float64(n), 0))
				}
				column[j]++
			}
		}
		rows += n
	}
	x := matrix.NewDense[T](rows, op.columns)
	gen.Uniform(x.Data, 1)
	return a, x
}

// outputs returns the bytes of all that an operation produces from copies of its input.
func outputs[T matrix.Scalar](t *testing.T, be backend.Backend, op denseOperation, a *matrix.Batch[T], x matrix.Dense[T]) []byte {
	t.Helper()
	a, x = a.Clone(), x.Clone()
	result, err := op.call(t.Context(), be, a, x)
	if err != nil || slices.Max(result.Info) != 0 {
		t.Fatalf("%s: info %v, error %v", op.name, result.Info, err)
	}
	return slices.Concat(scalar.Reinterpret[byte](a.Data()), scalar.Reinterpret[byte](x.Data), scalar.Reinterpret[byte](result.Pivots))
}

func TestThreadsChangeNoBit(t *testing.T) {
	t.Run("s", anyThreads[float32])
	t.Run("z", anyThreads[complex128])
}

// anyThreads uses orders at which products are blocked, and shared between threads.
func anyThreads[T matrix.Scalar](t *testing.T) {
	for _, op := range denseOperations[T]() {
		for _, orders := range [][]int{{5, 0, 150, 150, 33}, {wideInverseOrder + 13}} {
			a, x := denseInput[T](op, orders...)
			if !bytes.Equal(outputs(t, New(1), op, a, x), outputs(t, New(7), op, a, x)) {
				t.Errorf("%s at orders %v: one thread and seven disagree", op.name, orders)
			}
		}
	}
}

func TestLargeOrdersSolve(t *testing.T) {
	t.Run("s", largeOrder[float32])
	t.Run("z", largeOrder[complex128])
}

// largeOrder checks a solution at an order past every block size. An inverse is checked as the
// solution that it gives.
func largeOrder[T matrix.Scalar](t *testing.T) {
	n := max(blockBands*fitting[T](bandBytes), 2*blockWidth) + choleskyPanel + 7
	for _, op := range denseOperations[T]() {
		if !slices.Contains([]string{"solve-lower-16", "solve-general-16", "invert-general"}, op.name) {
			continue
		}
		a, x := denseInput[T](op, n)
		m, b := a.At(0).Clone(), x.Clone()
		if _, err := op.call(t.Context(), New(3), a, x); err != nil {
			t.Fatal(err)
		}
		if op.columns == 0 {
			x, b = a.At(0), matrix.NewDense[T](n, n)
			for k := range n {
				b.Set(k, k, 1)
			}
		}
		for _, c := range []int{0, x.Cols / 2, x.Cols - 1} {
			for i := range n {
				residual, size := scalar.Widen(b.At(i, c)), 0.0
				for j := range n {
					aij := m.At(i, j)
					if op.kind == gen.Definite && i < j {
						aij = scalar.Conj(m.At(j, i))
					}
					residual -= scalar.Widen(aij) * scalar.Widen(x.At(j, c))
					size += scalar.Abs(aij) * scalar.Abs(x.At(j, c))
				}
				if !(scalar.Abs(residual) <= float64(n)*scalar.Roundoff[T]()*size) {
					t.Fatalf("%s: residual (%d, %d) is %v, of %v", op.name, i, c, residual, size)
				}
			}
		}
	}
}

// A matrix that is inverted where it lies has its rows and columns put in order there too. This one is a
// shuffled bidiagonal matrix, whose inverse is exact.
func TestInverseInPlace(t *testing.T) {
	const n = 1027 // with no whole number of vectors in a column
	if n*n < fitting[complex128](slice.Large) {
		t.Fatal("the matrix would be copied")
	}
	rows, batch := rand.New(rand.NewPCG(1, 2)).Perm(n), matrix.NewBatch[complex128](n, 1)
	a := batch.At(0)
	for i, row := range rows {
		if a.Set(row, i, 2i); i > 0 {
			a.Set(row, i-1, -2i)
		}
	}
	if result, err := New(3).Invert(t.Context(), batch, backend.GeneralOptions{}); err != nil || result.Info[0] != 0 {
		t.Fatal(result.Info, err)
	}
	for j, row := range rows {
		for i, got := range a.Col(row) {
			if want := map[bool]complex128{true: -0.5i}[i >= j]; got != want {
				t.Fatalf("element (%d, %d) is %v, want %v", i, row, got, want)
			}
		}
	}
}

// countdown is a context that ends after it has been asked so many times.
type countdown struct {
	context.Context
	left *atomic.Int64
}

func (c countdown) Err() error {
	if c.left.Add(-1) < 0 {
		return context.Canceled
	}
	return nil
}

func TestSmallMatricesAllocateNothing(t *testing.T) {
	for _, op := range denseOperations[complex128]() {
		if strings.Contains(op.name, "factors") {
			continue // unswapped allocates
		}
		const count = 300
		a, x := denseInput[complex128](op, slices.Repeat([]int{2, 8, smallOrder}, count)...)
		if allocations := testing.AllocsPerRun(1, func() { _, _ = op.call(t.Context(), New(1), a.Clone(), x) }); allocations >= count {
			t.Errorf("%s allocates %v times for %d matrices", op.name, allocations, a.Len())
		}
	}
}

func TestCancellingWithinAMatrix(t *testing.T) {
	for _, op := range denseOperations[complex128]() {
		whole, solution := denseInput[complex128](op, 200)
		if _, err := op.call(t.Context(), New(3), whole, solution); err != nil {
			t.Fatal(err)
		}
		for checks := int64(2); ; checks *= 2 {
			a, x := denseInput[complex128](op, 200)
			ctx := countdown{t.Context(), new(atomic.Int64)}
			ctx.left.Store(checks)
			_, err := op.call(ctx, New(3), a, x)
			if ctx.left.Load() >= 0 {
				break
			}
			if !errors.Is(err, context.Canceled) {
				t.Fatalf("%s, cancelled after %d checks: %v", op.name, checks, err)
			}
			// Three checks come before a matrix begins. One pass over small factors has none.
			if checks == 4 && op.name != "solve-factors-1" && slices.Equal(a.Data(), whole.Data()) && slices.Equal(x.Data, solution.Data) {
				t.Errorf("%s went on to the end", op.name)
			}
		}
	}
}

// BenchmarkDense times one thread on batches of 2 MiB, or all threads on a single large matrix.
func BenchmarkDense(b *testing.B) {
	b.Run("s", benchmarkDense[float32])
	b.Run("d", benchmarkDense[float64])
	b.Run("c", benchmarkDense[complex64])
	b.Run("z", benchmarkDense[complex128])
}

func benchmarkDense[T matrix.Scalar](b *testing.B) {
	for _, op := range denseOperations[T]() {
		for n := 2; n <= 2048; n *= 2 {
			b.Run(fmt.Sprint(op.name, "/", n), func(b *testing.B) {
				be, count := New(1), max(1, fitting[T](2<<20)/(n*n))
				if n >= 1024 {
					be = New(0)
				}
				input, rhs := denseInput[T](op, slices.Repeat([]int{n}, count)...)
				a, x, seconds := input.Clone(), rhs.Clone(), 0.0
				for b.Loop() {
					copy(a.Data(), input.Data())
					copy(x.Data, rhs.Data)
					result, err := op.call(b.Context(), be, a, x)
					if err != nil {
						b.Fatal(err)
					}
					seconds += result.Timings.Compute[0].Seconds()
				}
				b.ReportMetric(seconds*1e6/float64(b.N*count), "µs/matrix")
			})
		}
	}
}
