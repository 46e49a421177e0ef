package conformance

import (
	"bytes"
	"flag"
	"math"
	"os"
	"slices"
	"sync"
	"testing"

	"github.com/gpumat/gpumat/backend"
	"github.com/gpumat/gpumat/backend/cpu"
	"github.com/gpumat/gpumat/backend/cuda"
	"github.com/gpumat/gpumat/internal/base/scalar"
	"github.com/gpumat/gpumat/internal/conformance/gputest"
	"github.com/gpumat/gpumat/internal/numeric/gen"
	"github.com/gpumat/gpumat/internal/numeric/verify"
	"github.com/gpumat/gpumat/matrix"
)

// TestMain seeds the properties. Pass -rapid.seed=0 for a fresh seed.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "20261225", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

var (
	nan = math.NaN()
	inf = math.Inf(1)

	// The thread count is fixed so that the parallel paths run on any machine.
	onCPU    = cpu.New(3)
	openCUDA = sync.OnceValues(func() (backend.Backend, error) { return cuda.Open(0) })
)

func onGPU(t testing.TB) backend.Backend {
	t.Helper()
	gputest.Require(t)
	be, err := openCUDA()
	if err != nil {
		t.Fatal(err)
	}
	return be
}

type check func(*testing.T, backend.Backend)

// run gives each backend each check, beside the other tests. Several checks are one generic check
// in several number types.
func run(t *testing.T, checks ...check) {
	t.Parallel()
	each := func(t *testing.T, be backend.Backend) {
		t.Parallel()
		letters := map[int][]string{2: {"c", "z"}, 4: {"s", "d", "c", "z"}}[len(checks)]
		if len(checks) == 1 {
			checks[0](t, be)
			return
		}
		for i, c := range checks {
			t.Run(letters[i], func(t *testing.T) {
				t.Parallel()
				c(t, be)
			})
		}
	}
	t.Run("cpu", func(t *testing.T) { each(t, onCPU) })
	t.Run("cuda", func(t *testing.T) { each(t, onGPU(t)) })
}

// failer is a *testing.T or a *rapid.T.
type failer interface {
	Helper()
	Errorf(string, ...any)
	Fatalf(string, ...any)
}

// reach returns the orders of the short suite. The full suite adds more, and on a GPU also those
// that only its kernels tell apart.
func reach(be backend.Backend, short, more, gpu []int) []int {
	switch {
	case testing.Short():
		return short
	case be.Name() == "cuda":
		return slices.Concat(short, more, gpu)
	}
	return slices.Concat(short, more)
}

// everyOrder has all the small orders, and those around the panel, tile and thread block sizes.
func everyOrder[T matrix.Scalar](be backend.Backend) []int {
	short, gpu := []int{49, 65, 81, 97, 129, 257}, []int{36, 37, 38, 39, 255, 256, 320, 321, 384, 385, 512}
	for n := range 34 {
		short = append(short, n)
	}
	if scalar.Bits[T]() == 64 {
		short = append(short, 513)
	} else {
		gpu = append(gpu, 513)
	}
	for n := 40; n < 256; n += 8 * (1 + n/128) {
		gpu = append(gpu, n, n+1)
	}
	orders := slices.Clone(reach(be, short, []int{34, 35, 53, 63, 64, 95, 96, 127, 128, 161, 290}, gpu))
	slices.Sort(orders)
	return slices.Compact(orders)
}

// someOrders has an order from each kind of kernel.
var someOrders = []int{1, 2, 3, 5, 8, 10, 16, 23, 32, 33, 70}

// fromRows makes a matrix from rows written as one would on paper.
func fromRows[T matrix.Scalar](rows ...[]complex128) matrix.Dense[T] {
	d := matrix.NewDense[T](len(rows), len(rows[0]))
	for i, row := range rows {
		for j, z := range row {
			d.Set(i, j, scalar.From[T](z))
		}
	}
	return d
}

type row = []complex128

func number[T matrix.Scalar](x float64) T { return scalar.From[T](complex(x, 0)) }

func batchOf[T matrix.Scalar](matrices ...matrix.Dense[T]) *matrix.Batch[T] {
	elements := 0
	for _, m := range matrices {
		elements += len(m.Data)
	}
	b := matrix.NewBatch[T](1, elements) // only for its room
	b.Reset()
	for _, m := range matrices {
		copy(b.Append(m.Rows).Data, m.Data)
	}
	return b
}

func randomMatrix[T matrix.Scalar](kind gen.Kind, n int, cond float64, seed int) matrix.Dense[T] {
	m := matrix.NewDense[T](n, n)
	gen.FillOne(gen.Dense{Kind: kind, Seed: uint64(seed), Cond: cond}, m, 0)
	return m
}

// randomMatrices has enough matrices of each order to leave a thread block partly filled.
func randomMatrices[T matrix.Scalar](kind gen.Kind, orders []int) (matrices []matrix.Dense[T]) {
	for _, n := range orders {
		count := 1 + 600/(4*n+9)
		if testing.Short() {
			count = 1 + 32/max(1, n)
		}
		for range count {
			matrices = append(matrices, randomMatrix[T](kind, n, 0, len(matrices)))
		}
	}
	return matrices
}

// changed returns a copy of m with f applied to each element.
func changed[T matrix.Scalar](m matrix.Dense[T], f func(i, j int, x T) T) matrix.Dense[T] {
	m = m.Clone()
	for j := range m.Cols {
		for i, x := range m.Col(j) {
			m.Set(i, j, f(i, j, x))
		}
	}
	return m
}

// only returns a copy of m with zeros where keep is false.
func only[T matrix.Scalar](m matrix.Dense[T], keep func(i, j int) bool) matrix.Dense[T] {
	return changed(m, func(i, j int, x T) T {
		if keep(i, j) {
			return x
		}
		return 0
	})
}

func converted[To, From matrix.Scalar](m matrix.Dense[From]) matrix.Dense[To] {
	return changed(matrix.NewDense[To](m.Rows, m.Cols), func(i, j int, _ To) To { return scalar.From[To](scalar.Widen(m.At(i, j))) })
}

func transposed[T matrix.Scalar](m matrix.Dense[T]) matrix.Dense[T] {
	return changed(m, func(i, j int, _ T) T { return m.At(j, i) })
}

func leading[T matrix.Scalar](m matrix.Dense[T], n int) matrix.Dense[T] {
	return changed(matrix.NewDense[T](n, n), func(i, j int, _ T) T { return m.At(i, j) })
}

func product[T matrix.Scalar](a, b matrix.Dense[T]) matrix.Dense[T] {
	c := matrix.NewDense[T](a.Rows, b.Cols)
	for j := range b.Cols {
		sum := c.Col(j)
		for k, y := range b.Col(j) {
			if y != 0 {
				for i, x := range a.Col(k) {
					sum[i] += x * y
				}
			}
		}
	}
	return c
}

func times[T matrix.Scalar](m matrix.Dense[T], s float64) matrix.Dense[T] {
	return changed(m, func(_, _ int, x T) T { return x * number[T](s) })
}

// extremes returns scales near underflow and overflow, as LAPACK's tests choose them.
func extremes[T matrix.Scalar]() []float64 {
	if scalar.Bits[T]() == 32 {
		return []float64{0x1p-104, 0x1p104}
	}
	return []float64{0x1p-971, 0x1p971, 1e-300, 1e300}
}

// conditions returns the condition numbers of LAPACK's tests.
func conditions[T matrix.Scalar]() []float64 {
	worst := 0.1 / (2 * scalar.Roundoff[T]()) // LAPACK's tests take ε as the spacing above 1
	return []float64{2, math.Sqrt(worst), worst}
}

func sameBits[T matrix.Scalar](a, b []T) bool {
	return bytes.Equal(scalar.Reinterpret[byte](a), scalar.Reinterpret[byte](b))
}

func isNaN[T matrix.Scalar](x T) bool {
	z := scalar.Widen(x)
	return math.IsNaN(real(z)) && (math.IsNaN(imag(z)) || !scalar.IsComplex[T]())
}

// wantClose fails unless got is within so many roundoffs of want, relative to want's largest
// element. NaN fails.
func wantClose[T matrix.Scalar](t failer, what string, got, want []T, roundoffs float64) {
	t.Helper()
	if len(got) != len(want) {
		t.Fatalf("%s: %d elements, want %d", what, len(got), len(want))
	}
	largest := 0.0
	for _, x := range want {
		largest = max(largest, scalar.Abs(x))
	}
	for e := range want {
		if !(scalar.Abs(got[e]-want[e]) <= roundoffs*scalar.Roundoff[T]()*largest) {
			t.Fatalf("%s: element %d is %v, want %v", what, e, got[e], want[e])
		}
	}
}

func wantRatio(t failer, ratio float64, format string, args ...any) {
	t.Helper()
	if !verify.Passes(ratio) {
		t.Errorf(format+": verification ratio %g", append(args, ratio)...)
	}
}

func wantInfo(t failer, got []int32, want ...int32) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Fatalf("info is %v, want %v", got, want)
	}
}
