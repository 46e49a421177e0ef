package conformance

import (
	"context"
	"fmt"
	"testing"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/lapack/gonum"

	"github.com/gpumat/gpumat/backend"
	"github.com/gpumat/gpumat/internal/gen"
	"github.com/gpumat/gpumat/internal/scalar"
	"github.com/gpumat/gpumat/internal/verify"
	"github.com/gpumat/gpumat/matrix"
)

var triangles = []backend.Uplo{backend.Lower, backend.Upper}

func inTriangle(uplo backend.Uplo, i, j int) bool {
	return i == j || (i < j) == (uplo == backend.Upper)
}

// factor returns the factors of a copy of a, and checks all that holds whatever the input: the
// residual of a success, the NaN of a failure, a real diagonal, and the other triangle untouched.
func factor[T matrix.Scalar](t failer, be backend.Backend, a *matrix.Batch[T], uplo backend.Uplo) (*matrix.Batch[T], []int32) {
	t.Helper()
	out := a.Clone()
	result, err := be.Cholesky(context.Background(), out, backend.CholeskyOptions{Uplo: uplo})
	if err != nil {
		t.Fatalf("Cholesky: %v", err)
	}
	var w verify.Workspace
	for index, info := range result.Info {
		in, l := a.At(index), out.At(index)
		valid := l.Rows
		if info != 0 {
			valid = int(info) - 1
		}
		for e, x := range l.Data {
			switch i, j := e%l.Rows, e/l.Rows; {
			case !inTriangle(uplo, i, j):
				if !sameBits(l.Data[e:e+1], in.Data[e:e+1]) {
					t.Fatalf("matrix %d of order %d: (%d, %d), in the other triangle, became %v", index, l.Rows, i, j, x)
				}
			case max(i, j) >= valid && !isNaN(x), i == j && i < valid && imag(scalar.Widen(x)) != 0:
				t.Fatalf("matrix %d of order %d, info %d: (%d, %d) is %v", index, l.Rows, info, i, j, x)
			}
		}
		wantRatio(t, verify.Cholesky(&w, leading(in, valid), leading(l, valid), uplo), "matrix %d of order %d", index, l.Rows)
	}
	return out, result.Info
}

func leading[T matrix.Scalar](m matrix.Dense[T], n int) matrix.Dense[T] {
	return changed(matrix.NewDense[T](n, n), func(i, j int, _ T) T { return m.At(i, j) })
}

func TestCholeskyWorkedAnswers(t *testing.T) {
	run(t, choleskyWorked[float32], choleskyWorked[float64], choleskyWorked[complex64], choleskyWorked[complex128])
}

func choleskyWorked[T matrix.Scalar](t *testing.T, be backend.Backend) {
	a := fromRows[T](row{4, 12, -16}, row{12, 37, -43}, row{-16, -43, 98})
	both := fromRows[T](row{2, 6, -8}, row{6, 1, 5}, row{-8, 5, 3}) // L and U in one matrix
	if scalar.IsComplex[T]() {
		a = fromRows[T](row{4 + 9i, 2 - 2i, -4i}, row{2 + 2i, 3, 1 - 3i}, row{4i, 1 + 3i, 22 - 1i})
		both = fromRows[T](row{2, 1 - 1i, -2i}, row{1 + 1i, 1, -1 - 1i}, row{2i, -1 + 1i, 4})
	}
	for _, uplo := range triangles {
		got, info := factor(t, be, batchOf(a), uplo)
		wantInfo(t, info, 0)
		want := changed(a, func(i, j int, x T) T {
			if inTriangle(uplo, i, j) {
				return both.At(i, j)
			}
			return x
		})
		wantClose(t, "factor", got.Data(), want.Data, 0)
	}
}

func TestCholeskyEveryOrder(t *testing.T) {
	run(t, choleskyOrders[float32], choleskyOrders[float64], choleskyOrders[complex64], choleskyOrders[complex128])
}

// choleskyOrders also shows that zeros or NaN in the other triangle change nothing.
func choleskyOrders[T matrix.Scalar](t *testing.T, be backend.Backend) {
	for _, uplo := range triangles {
		a := randomBatch[T](gen.Definite, everyOrder())
		for index := range a.Len() {
			m, filler := a.At(index), []T{0, scalar.NaN[T]()}[index%2]
			for e := range m.Data {
				if !inTriangle(uplo, e%m.Rows, e/m.Rows) {
					m.Data[e] = filler
				}
			}
		}
		_, info := factor(t, be, a, uplo)
		wantInfo(t, info, make([]int32, a.Len())...)
	}
}

func TestCholeskyMatchesLAPACK(t *testing.T) {
	run(t, func(t *testing.T, be backend.Backend) {
		for _, n := range everyOrder()[1:] {
			want := randomMatrix[float64](gen.Definite, n, 0, n)
			got, _ := factor(t, be, batchOf(want), backend.Lower)
			// gonum is row-major, so its upper triangle is our lower.
			if !(gonum.Implementation{}).Dpotrf(blas.Upper, n, want.Data, n) {
				t.Fatalf("LAPACK rejects order %d", n)
			}
			wantClose(t, fmt.Sprint("order ", n), got.Data(), want.Data, 30)
		}
	})
}

func TestCholeskyLAPACKTypes(t *testing.T) {
	run(t, choleskyTypes[float32], choleskyTypes[float64], choleskyTypes[complex64], choleskyTypes[complex128])
}

func choleskyTypes[T matrix.Scalar](t *testing.T, be backend.Backend) {
	var members []matrix.Dense[T]
	var want []int32
	add := func(m matrix.Dense[T], info int) { members, want = append(members, m), append(want, int32(info)) }
	for _, n := range someOrders {
		tame := randomMatrix[T](gen.Definite, n, 2, n)
		add(changed(tame, func(i, j int, x T) T { return map[bool]T{true: x}[i == j] }), 0)
		for _, cond := range conditions[T]() {
			add(randomMatrix[T](gen.Definite, n, cond, n), 0)
		}
		for _, scale := range extremes[T]() {
			add(times(tame, scale), 0)
		}
		for _, zeroed := range []int{0, n / 2, n - 1} {
			add(changed(tame, func(i, j int, x T) T { return map[bool]T{true: x}[i != zeroed && j != zeroed] }), zeroed+1)
		}
	}
	for _, uplo := range triangles {
		_, info := factor(t, be, batchOf(members...), uplo)
		wantInfo(t, info, want...)
	}
}

func TestCholeskyFailures(t *testing.T) {
	run(t, choleskyFailures[float32], choleskyFailures[float64], choleskyFailures[complex64], choleskyFailures[complex128])
}

func choleskyFailures[T matrix.Scalar](t *testing.T, be backend.Backend) {
	allNaN := complex(nan, 0)
	for _, uplo := range triangles {
		_, info := factor(t, be, batchOf(fromRows[T](row{allNaN, allNaN}, row{allNaN, allNaN}), fromRows[T](row{1, 1}, row{1, 1})), uplo)
		wantInfo(t, info, 1, 2)

		clean := randomBatch[T](gen.Definite, append([]int{2, 97}, someOrders...))
		planted, want := clean.Clone(), make([]int32, clean.Len())
		for index := 1; index < clean.Len(); index += 2 {
			m := planted.At(index)
			pivot := (m.Rows - 1 + index/2*7) % m.Rows
			want[index] = int32(pivot + 1)
			if kind := index / 2 % 6; kind < 4 {
				m.Set(pivot, pivot, number[T]([]float64{-1, 0, nan, inf}[kind]))
			} else {
				m.Set(pivot, 0, number[T]([]float64{nan, -inf}[kind-4]))
				m.Set(0, pivot, m.At(pivot, 0))
			}
		}
		cleanFactors, _ := factor(t, be, clean, uplo)
		factors, info := factor(t, be, planted, uplo)
		wantInfo(t, info, want...)
		for index := 0; index < clean.Len(); index += 2 {
			if !sameBits(factors.At(index).Data, cleanFactors.At(index).Data) {
				t.Fatalf("matrix %d changed when its neighbours failed", index)
			}
		}
	}
}
