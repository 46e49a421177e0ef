package conformance

import (
	"context"
	"fmt"
	"math"
	"math/cmplx"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/gpumat/gpumat/backend"
	"github.com/gpumat/gpumat/internal/gen"
	"github.com/gpumat/gpumat/internal/scalar"
	"github.com/gpumat/gpumat/internal/verify"
	"github.com/gpumat/gpumat/matrix"
)

// shapes are the two forms of input, each with its own method.
var shapes = []gen.Kind{gen.General, gen.Hessenberg}

// invert returns the inverses of a copy of a, and checks the residual of each success and the NaN
// of each failure.
func invert[T matrix.Scalar](t failer, be backend.Backend, a *matrix.Batch[T], shape gen.Kind) (*matrix.Batch[T], []int32) {
	t.Helper()
	out := a.Clone()
	result, err := be.Invert(context.Background(), out, backend.GeneralOptions{Hessenberg: shape == gen.Hessenberg})
	if err != nil {
		t.Fatalf("Invert: %v", err)
	}
	var w verify.Workspace
	for index, info := range result.Info {
		x := out.At(index)
		if info == 0 {
			wantRatio(t, verify.Inverse(&w, a.At(index), x), "matrix %d of order %d", index, x.Rows)
		} else if slices.ContainsFunc(x.Data, func(x T) bool { return !isNaN(x) }) {
			t.Fatalf("matrix %d of order %d has info %d but is not all NaN", index, x.Rows, info)
		}
	}
	return out, result.Info
}

func TestInverseWorkedAnswers(t *testing.T) {
	run(t, inverseWorked[complex64], inverseWorked[complex128])
}

func inverseWorked[T matrix.Scalar](t *testing.T, be backend.Backend) {
	for name, pair := range map[string][2]matrix.Dense[T]{
		"needs a swap":     {fromRows[T](row{0, 2}, row{4, 0}), fromRows[T](row{0, 0.25}, row{0.5, 0})},
		"imaginary pivots": {fromRows[T](row{2i, 1}, row{0, -4i}), fromRows[T](row{-0.5i, -0.125}, row{0, 0.25i})},
		"complex":          {fromRows[T](row{1 + 1i, 2}, row{1, 1}), fromRows[T](row{-0.5 - 0.5i, 1 + 1i}, row{0.5 + 0.5i, -1i})},
		"three by three": {
			fromRows[T](row{1, 2, 3}, row{2, 5, 7}, row{0, 1, 2}),
			fromRows[T](row{3, -1, -1}, row{-4, 2, -1}, row{2, -1, 1}),
		},
	} {
		for _, shape := range shapes {
			got, info := invert(t, be, batchOf(pair[0]), shape)
			wantInfo(t, info, 0)
			wantClose(t, name, got.Data(), pair[1].Data, 8)
		}
	}
}

func TestInverseEveryOrder(t *testing.T) { run(t, inverseOrders[complex64], inverseOrders[complex128]) }

func inverseOrders[T matrix.Scalar](t *testing.T, be backend.Backend) {
	for _, shape := range shapes {
		a := randomBatch[T](shape, everyOrder())
		_, info := invert(t, be, a, shape)
		wantInfo(t, info, make([]int32, a.Len())...)
	}
}

func TestInverseMatchesLAPACK(t *testing.T) {
	run(t, func(t *testing.T, be backend.Backend) {
		for _, shape := range shapes {
			for _, n := range someOrders {
				a := randomMatrix[float64](shape, n, 10, n)
				var want mat.Dense // row-major, so it inverts the transpose and stores that transposed
				if err := want.Inverse(mat.NewDense(n, n, a.Data)); err != nil {
					t.Fatal(err)
				}
				promote := func(values []float64) matrix.Dense[complex128] {
					return changed(matrix.NewDense[complex128](n, n), func(i, j int, _ complex128) complex128 { return complex(values[j*n+i], 0) })
				}
				got, _ := invert(t, be, batchOf(promote(a.Data)), shape)
				wantClose(t, fmt.Sprint("order ", n), got.Data(), promote(want.RawMatrix().Data).Data, 300)
			}
		}
	})
}

func TestInverseLAPACKTypes(t *testing.T) { run(t, inverseTypes[complex64], inverseTypes[complex128]) }

func inverseTypes[T matrix.Scalar](t *testing.T, be backend.Backend) {
	for _, shape := range shapes {
		var members []matrix.Dense[T]
		var want []int32
		add := func(m matrix.Dense[T], info int) { members, want = append(members, m), append(want, int32(info)) }
		for _, n := range someOrders {
			tame, dominant := randomMatrix[T](shape, n, 2, n), randomMatrix[T](gen.Definite, n, 0, n)
			only := func(m matrix.Dense[T], keep func(i, j int) bool) matrix.Dense[T] {
				return changed(m, func(i, j int, x T) T { return map[bool]T{true: x}[keep(i, j)] })
			}
			add(only(dominant, func(i, j int) bool { return i == j }), 0)
			add(only(dominant, func(i, j int) bool { return i <= j }), 0)
			add(only(dominant, func(i, j int) bool { return i >= j && (shape == gen.General || i <= j+1) }), 0)
			add(changed(randomMatrix[T](shape, n, 0, n), func(_, _ int, x T) T { return x - scalar.Conj(x) }), 0) // purely imaginary
			for _, cond := range conditions[T]() {
				add(randomMatrix[T](shape, n, cond, n), 0)
			}
			for _, scale := range extremes[T]() {
				add(times(tame, scale), 0)
			}
			for _, zeroed := range []int{0, n / 2, n - 1} {
				add(only(tame, func(_, j int) bool { return j != zeroed }), zeroed+1)
			}
		}
		_, info := invert(t, be, batchOf(members...), shape)
		wantInfo(t, info, want...)
	}
}

// Random matrices hide which of I - X·A and I - A·X a method keeps small; these do not.
func TestInverseVandermonde(t *testing.T) {
	run(t, func(t *testing.T, be backend.Backend) {
		var members []matrix.Dense[complex128]
		for _, n := range []int{8, 12, 16, 24, 32, 40, 70} {
			for _, node := range []func(float64) complex128{
				func(s float64) complex128 { return complex(s, 0) },
				func(s float64) complex128 { return complex(math.Cos(math.Pi*s), 0) },
				func(s float64) complex128 { return cmplx.Rect(1, 3*s) },
			} {
				power := func(i, j int, _ complex128) complex128 {
					x := complex128(1)
					for range j {
						x *= node(float64(i+1) / float64(n))
					}
					return x
				}
				v := changed(matrix.NewDense[complex128](n, n), power)
				members = append(members, v, changed(v, func(i, j int, _ complex128) complex128 { return v.At(j, i) }))
			}
		}
		_, info := invert(t, be, batchOf(members...), gen.General)
		wantInfo(t, info, make([]int32, len(members))...)
	})
}

func TestInverseOfExtremeScalars(t *testing.T) {
	run(t, func(t *testing.T, be backend.Backend) {
		for z, want := range map[complex128]complex128{
			3e300 + 4e300i:   1.2e-301 - 1.6e-301i,
			3e-300 - 4e-300i: 1.2e299 + 1.6e299i,
			1e160i:           -1e-160i,
			1e-300 + 1e300i:  -1e-300i,
		} {
			got, info := invert(t, be, batchOf(fromRows[complex128](row{z})), gen.General)
			wantInfo(t, info, 0)
			wantClose(t, fmt.Sprint("1/", z), got.Data(), []complex128{want}, 8)
		}
	})
}

func TestInverseFailures(t *testing.T) {
	run(t, inverseFailures[complex64], inverseFailures[complex128])
}

func inverseFailures[T matrix.Scalar](t *testing.T, be backend.Backend) {
	for _, shape := range shapes {
		_, info := invert(t, be, batchOf(
			fromRows[T](row{0, 1}, row{0, 2}),
			fromRows[T](row{1, complex(nan, 0)}, row{1, 2}),
			fromRows[T](row{1, 2}, row{2, 4}),
			changed(matrix.NewDense[T](8, 8), func(_, _ int, _ T) T { return scalar.NaN[T]() }),
		), shape)
		wantInfo(t, info, 1, 2, 2, 1)

		// Wherever a NaN or an infinity stands, it stops the elimination at its column.
		clean := randomBatch[T](shape, append([]int{97}, someOrders...))
		planted, want := clean.Clone(), make([]int32, clean.Len())
		for index := 1; index < clean.Len(); index += 2 {
			m := planted.At(index)
			j := (m.Rows - 1 + index/2*7) % m.Rows
			poison := []complex128{complex(nan, 0), complex(0, nan), complex(inf, 0), complex(1, -inf)}[index/2%4]
			m.Set(index/2*5%min(m.Rows, j+2), j, scalar.From[T](poison))
			want[index] = int32(j + 1)
		}
		cleanInverses, _ := invert(t, be, clean, shape)
		inverses, info := invert(t, be, planted, shape)
		wantInfo(t, info, want...)
		for index := 0; index < clean.Len(); index += 2 {
			if !sameBits(inverses.At(index).Data, cleanInverses.At(index).Data) {
				t.Fatalf("matrix %d changed when its neighbours failed", index)
			}
		}
	}
}

func TestHessenbergIgnoresWhatIsBelow(t *testing.T) {
	run(t, func(t *testing.T, be backend.Backend) {
		for _, n := range someOrders {
			h := randomMatrix[complex128](gen.Hessenberg, n, 0, n)
			want, _ := invert(t, be, batchOf(h), gen.Hessenberg)
			got := batchOf(changed(h, func(i, j int, x complex128) complex128 {
				return map[bool]complex128{true: cmplx.NaN(), false: x}[i > j+1]
			}))
			if _, err := be.Invert(t.Context(), got, backend.GeneralOptions{Hessenberg: true}); err != nil {
				t.Fatal(err)
			}
			wantClose(t, fmt.Sprint("order ", n), got.Data(), want.Data(), 0)
		}
	})
}
