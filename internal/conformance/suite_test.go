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
	"github.com/gpumat/gpumat/internal/gen"
	"github.com/gpumat/gpumat/internal/gputest"
	"github.com/gpumat/gpumat/internal/scalar"
	"github.com/gpumat/gpumat/internal/verify"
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

func onGPU(t *testing.T) backend.Backend {
	t.Helper()
	gputest.Require(t)
	be, err := openCUDA()
	if err != nil {
		t.Fatal(err)
	}
	return be
}

type check func(*testing.T, backend.Backend)

// run gives each backend each check. Several checks are one generic check in several number types.
func run(t *testing.T, checks ...check) {
	each := func(t *testing.T, be backend.Backend) {
		letters := map[int][]string{2: {"c", "z"}, 4: {"s", "d", "c", "z"}}[len(checks)]
		if len(checks) == 1 {
			checks[0](t, be)
			return
		}
		for i, c := range checks {
			t.Run(letters[i], func(t *testing.T) { c(t, be) })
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

// everyOrder has all the small orders, and those around the panel, tile and thread block sizes.
func everyOrder() (orders []int) {
	for n := range 36 {
		orders = append(orders, n)
	}
	if testing.Short() {
		return append(orders, 65, 97)
	}
	return append(orders, 53, 63, 64, 65, 95, 96, 97, 128, 129, 161, 257, 290)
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

func batchOf[T matrix.Scalar](members ...matrix.Dense[T]) *matrix.Batch[T] {
	var b matrix.Batch[T]
	for _, m := range members {
		copy(b.Append(m.Rows).Data, m.Data)
	}
	return &b
}

func randomMatrix[T matrix.Scalar](kind gen.Kind, n int, cond float64, seed int) matrix.Dense[T] {
	m := matrix.NewDense[T](n, n)
	gen.FillOne(gen.Dense{Kind: kind, Seed: uint64(seed), Cond: cond}, m, 0)
	return m
}

// randomBatch has enough matrices of each order to leave a thread block partly filled.
func randomBatch[T matrix.Scalar](kind gen.Kind, orders []int) *matrix.Batch[T] {
	var b matrix.Batch[T]
	for _, n := range orders {
		count := 1 + 600/(4*n+9)
		if testing.Short() && n > 32 {
			count = 2
		}
		for range count {
			gen.FillOne(gen.Dense{Kind: kind, Seed: 7}, b.Append(n), b.Len())
		}
	}
	return &b
}

// changed returns a copy of m with f applied to each element.
func changed[T matrix.Scalar](m matrix.Dense[T], f func(i, j int, x T) T) matrix.Dense[T] {
	m = m.Clone()
	for e, x := range m.Data {
		m.Data[e] = f(e%m.Rows, e/m.Rows, x)
	}
	return m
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
