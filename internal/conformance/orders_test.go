package conformance

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/gpumat/gpumat/backend"
	"github.com/gpumat/gpumat/internal/base/scalar"
	"github.com/gpumat/gpumat/internal/numeric/gen"
	"github.com/gpumat/gpumat/matrix"
)

func TestEveryOrder(t *testing.T) {
	run(t, allOrders[float32], allOrders[float64], allOrders[complex64], allOrders[complex128])
}

func allOrders[T matrix.Scalar](t *testing.T, be backend.Backend) {
	eachOperation[T](t, operation.always, func(t *testing.T, op operation) {
		wantInfos(t, checked(t, be, op, pose(t, op, 1, randomMatrices[T](op.kind, everyOrder[T](be))...)...))
	})
}

func TestColumnsAtEveryOrder(t *testing.T) {
	run(t, manyColumns[float32], manyColumns[float64], manyColumns[complex64], manyColumns[complex128])
}

// manyColumns interleaves the orders, so that each member's rows must be found on their own.
func manyColumns[T matrix.Scalar](t *testing.T, be backend.Backend) {
	eachOperation[T](t, operation.solves, func(t *testing.T, op operation) {
		for _, columns := range []int{0, 1, 3, 4, 5, 9, 37} {
			orders := []int{0, 3, 33, 8, 0, 3, 3, 20, 1, 32, 8, 13, 0}
			switch {
			case columns == 5:
				orders = append(orders, reach(be, []int{65, 129}, []int{33, 70}, everyOrder[T](be))...)
			case !testing.Short():
				orders = append(orders, reach(be, nil, []int{64, 33, 130, 70}, []int{128, 257, 64, 513})...)
			}
			matrices, want := make([]matrix.Dense[T], len(orders)), make([]int32, len(orders))
			for i, n := range orders {
				matrices[i] = randomMatrix[T](op.kind, n, 0, i)
			}
			for _, i := range []int{5, 7} {
				matrices[i], want[i] = withoutColumn(op, matrices[i], 1), 2
			}
			problems := pose(t, op, columns, matrices...)
			answers := checked(t, be, op, problems...)
			wantInfos(t, answers, want...)
			if op.method == bySolve && columns == 3 {
				wantSame(t, "in place", attempt(t, be, op, extras{inPlace: true, repeat: 1}, problems...), answers)
			}
		}
	})
}

func TestBitsAtEveryOrderIgnoreTheBatch(t *testing.T) {
	run(t, anyBatch[float32], anyBatch[float64], anyBatch[complex64], anyBatch[complex128])
}

// anyBatch compares each matrix alone, in a uniform batch, and shuffled among other orders.
func anyBatch[T matrix.Scalar](t *testing.T, be backend.Backend) {
	eachOperation[T](t, operation.always, func(t *testing.T, op operation) {
		var matrices []matrix.Dense[T]
		orders := reach(be, []int{3, 8, 13, 23, 32, 33, 65}, []int{0, 1, 2, 129}, everyOrder[T](be))
		for _, n := range orders {
			matrices = append(matrices, randomMatrix[T](op.kind, n, 0, 1), randomMatrix[T](op.kind, n, 0, 2))
		}
		problems := pose(t, op, 1, matrices...)
		places := rand.New(rand.NewPCG(1, 1)).Perm(len(problems))
		shuffled := make([]problem[T], len(problems))
		for i, place := range places {
			shuffled[place] = problems[i]
		}
		mixed := checked(t, be, op, shuffled...)

		for i, n := range orders {
			pair, want := problems[2*i:][:2], []answer[T]{mixed[places[2*i]], mixed[places[2*i+1]]}
			wantSame(t, "alone", attempt(t, be, op, extras{}, pair[0]), want[:1])
			pairs := 1
			if be.Name() == "cuda" && !testing.Short() && (n <= 33 || n%64 == 1) {
				pairs = min(150, 5_000_000/max(1, n*n)) // up to order 257, more matrices than multiprocessors
			}
			wantSame(t, "uniform", attempt(t, be, op, extras{}, slices.Repeat(pair, pairs)...), slices.Repeat(want, pairs))
		}
	})
}

func TestLargestKernelsOnGPU(t *testing.T) {
	if testing.Short() {
		t.Skip("long")
	}
	be := onGPU(t)
	t.Parallel()
	t.Run("d", func(t *testing.T) { largest[float64](t, be) })
	t.Run("z", func(t *testing.T) { largest[complex128](t, be) })
}

func largest[T matrix.Scalar](t *testing.T, be backend.Backend) {
	t.Parallel()
	const n = 1061 // several panels, and a narrow last one
	eachOperation[T](t, operation.always, func(t *testing.T, op operation) {
		m := randomMatrix[T](op.kind, n, 0, 1)
		wantInfos(t, checked(t, be, op, pose(t, op, 2, m)...))
		wantInfos(t, attempt(t, be, op, extras{}, pose(t, op, 2, withoutColumn(op, m, n-40))...), n-39)
	})
}

// A GPU factors these in groups of tiles, whose loads depend on the layout and its alignment.
func TestLargeCholesky(t *testing.T) { run(t, largeCholesky) }

func largeCholesky(t *testing.T, be backend.Backend) {
	op, s := named("cholesky-lower"), closing(be.NewStream())(t)
	for _, n := range reach(be, []int{2050}, nil, []int{2049, 2112, 2143}) {
		m := randomMatrix[float64](op.kind, n, 0, 1)
		good, bad := pose(t, op, 1, m), pose(t, op, 1, withoutColumn(op, m, n-700))
		failed := attempt(t, be, op, extras{}, bad...)
		wantInfos(t, failed, int32(n-699))
		problems, answers := slices.Concat(good, bad), slices.Concat(checked(t, be, op, good...), failed)
		for _, i := range reach(be, []int{1}, nil, []int{2, 3, 5, 8}) {
			arrange(op, arrangements[i], nil, problems, answers).check(t, be, s, "in a view")
		}
	}
}

// On a GPU these share launches. They end in the first or the second panel of a pair, and the largest takes several strips of rows.
func TestLargeElimination(t *testing.T) {
	run(t, largeElimination[float32], largeElimination[float64], largeElimination[complex64], largeElimination[complex128])
}

func largeElimination[T matrix.Scalar](t *testing.T, be backend.Backend) {
	orders := reach(be, []int{530, 600}, nil, []int{576, 640, 641})
	if !scalar.IsComplex[T]() {
		orders = append(orders, reach(be, nil, nil, []int{2130})...)
	}
	for _, op := range []operation{named("invert"), named("lu")} {
		problems := pose(t, op, 1, randomMatrices[T](op.kind, orders)...)
		answers := checked(t, be, op, problems...)
		wantInfos(t, answers)
		wantSame(t, "alone", attempt(t, be, op, extras{}, problems[0]), answers[:1])
	}
}

func TestFailuresInLatePanels(t *testing.T) {
	run(t, lateFailures[float32], lateFailures[float64], lateFailures[complex64], lateFailures[complex128])
}

// lateFailures spoils every other matrix. Wherever in a column a NaN or an infinity stands, it stops
// the elimination at that column.
func lateFailures[T matrix.Scalar](t *testing.T, be backend.Backend) {
	eachOperation[T](t, operation.always, func(t *testing.T, op operation) {
		var clean, planted []matrix.Dense[T]
		var want []int32
		poisons := []complex128{0, complex(nan, 0), complex(inf, 0), complex(-inf, 1), complex(1, nan), complex(1, -inf)}
		for index, n := range reach(be, []int{2, 5, 16, 23, 32, 33, 70}, []int{97, 129}, []int{64, 128, 256, 257, 513}) {
			ways := len(poisons)
			if n > 129 || testing.Short() {
				ways = 2
			}
			for way := range ways {
				good, m := randomMatrix[T](op.kind, n, 0, 2*way), randomMatrix[T](op.kind, n, 0, 2*way+1)
				j := n - 1 - way*9%n
				bad := poisoned(op, m, index*5+way*31, j, poisons[(index+way)%len(poisons)])
				clean, planted, want = append(clean, good, m), append(planted, good, bad), append(want, 0, int32(j+1))
			}
		}
		answers := checked(t, be, op, pose(t, op, 2, planted...)...)
		wantInfos(t, answers, want...)
		wantSameSuccesses(t, answers, attempt(t, be, op, extras{}, pose(t, op, 2, clean...)...))
	})
}

// withoutColumn returns m with zeros in column j, and in row j too if it is to be Hermitian.
func withoutColumn[T matrix.Scalar](op operation, m matrix.Dense[T], j int) matrix.Dense[T] {
	return only(m, func(row, col int) bool { return col != j && (row != j || !op.definite()) })
}

// poisoned returns m with poison in column j, in a row that follows from seed. Zero takes the whole column.
func poisoned[T matrix.Scalar](op operation, m matrix.Dense[T], seed, j int, poison complex128) matrix.Dense[T] {
	if poison == 0 {
		return withoutColumn(op, m, j)
	}
	if real(poison) == 1 && !scalar.IsComplex[T]() && !op.definite() {
		poison = complex(imag(poison), 0)
	}
	m = m.Clone()
	switch x := scalar.From[T](poison); op.kind {
	case gen.Definite:
		i := seed % (j + 1)
		if real(poison) == 1 && (i == j || !scalar.IsComplex[T]()) { // the imaginary part would not count
			i, x = j, -1
		}
		m.Set(i, j, x)
		m.Set(j, i, x)
	case gen.Hessenberg:
		m.Set(seed%min(m.Rows, j+2), j, x)
	default:
		m.Set(seed%m.Rows, j, x)
	}
	return m
}
