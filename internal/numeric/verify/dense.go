// Package verify measures the backward error of results, in double precision and with gonum's BLAS
// or plain loops. It shares no arithmetic with the solvers.
//
// A ratio is a residual's 1-norm in units of what rounding alone could cause. It is NaN if the
// result is not finite.
package verify

import (
	"context"
	"math"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/gonum"

	"github.com/gpumat/gpumat/backend"
	"github.com/gpumat/gpumat/internal/base/parallel"
	"github.com/gpumat/gpumat/internal/base/scalar"
	"github.com/gpumat/gpumat/internal/base/slice"
	"github.com/gpumat/gpumat/matrix"
)

// Limit is the ratio from which a result is wrong, as in LAPACK's tests.
const Limit = 30

// Passes reports whether a ratio is acceptable. NaN is not.
func Passes(ratio float64) bool { return ratio < Limit }

// Workspace is memory that successive checks reuse. The zero value is ready.
type Workspace struct {
	memory  []float64
	threads int // for use within one matrix
}

// WorkspaceBytes returns what a Workspace grows to for factors or an inverse of order n.
func WorkspaceBytes(n float64, isComplex bool) float64 {
	if isComplex {
		return 3 * SystemBytes(n)
	}
	return 1.5 * SystemBytes(n)
}

// SystemBytes returns what a Workspace grows to for System.
func SystemBytes(n float64) float64 { return n * n * float64(scalar.Size[complex128]()) }

// eachBand splits n rows into bands, so that a large product stays in cache and can use several threads.
func (w *Workspace) eachBand(n int, visit func(top, rows int)) {
	const band = 128
	if n <= band {
		visit(0, n)
		return
	}
	_ = parallel.For(context.Background(), max(1, w.threads), (n+band-1)/band, func(from, to int) { // never cancelled
		for top := from * band; top < to*band; top += band {
			visit(top, min(band, n-top))
		}
	})
}

// wide is a type that the checks compute in.
type wide interface{ float64 | complex128 }

// room returns so many numbers with arbitrary values, which last until the next call.
func room[W wide](w *Workspace, count int) []W {
	w.memory = slice.Resized(w.memory, count*scalar.Size[W]()/8)
	return scalar.Reinterpret[W](w.memory)
}

// three returns three n×n matrices with arbitrary contents.
func three[W wide](w *Workspace, n int) (a, b, c matrix.Dense[W]) {
	all := room[W](w, 3*n*n)
	part := func(i int) matrix.Dense[W] { return matrix.Dense[W]{Rows: n, Cols: n, Data: all[i*n*n:][:n*n]} }
	return part(0), part(1), part(2)
}

// Norm returns the 1-norm of a.
func Norm[T matrix.Scalar](a matrix.Dense[T]) (norm float64) {
	for j := range a.Cols {
		norm = max(norm, scalar.AbsSum(a.Col(j)))
	}
	return norm
}

// balance returns an even power of two that brings a matrix whose largest element is about x close
// to 1. Scaling by it is exact, and keeps norms and residuals from overflowing or underflowing.
func balance(x float64) float64 {
	_, exponent := math.Frexp(x)
	return math.Ldexp(1, -min(max(exponent, -1000), 1000)&^1)
}

// scaled returns s·x.
func scaled[W wide, T matrix.Scalar](x T, s float64) W {
	z := scalar.Widen(x)
	return scalar.From[W](complex(real(z)*s, imag(z)*s))
}

// ratio returns residual/(scale·ε).
func ratio[T matrix.Scalar](residual, scale float64) float64 {
	switch {
	case !scalar.IsFinite(scale):
		return math.NaN()
	case residual == 0:
		return 0
	}
	return residual / scale / scalar.Roundoff[T]()
}

// Cholesky returns ‖L·Lᴴ - A‖/(n‖A‖ε), reading one triangle of each matrix.
func Cholesky[T matrix.Scalar](w *Workspace, a, factor matrix.Dense[T], uplo backend.Uplo) float64 {
	if scalar.IsComplex[T]() {
		return cholesky[complex128](w, a, factor, uplo)
	}
	return cholesky[float64](w, a, factor, uplo)
}

func cholesky[W wide, T matrix.Scalar](w *Workspace, a, factor matrix.Dense[T], uplo backend.Uplo) float64 {
	n, largest := a.Rows, 0.0
	for j := range n {
		largest = max(largest, real(scalar.Widen(a.At(j, j))))
	}
	s := balance(largest)
	rootS := math.Sqrt(s)

	// An upper triangle is checked as the lower one of the transpose.
	down, across := 1, n
	if uplo == backend.Upper {
		down, across = n, 1
	}
	full, l, product := three[W](w, n)
	for j := range n {
		for i := j; i < n; i++ {
			x := scaled[W](a.Data[i*down+j*across], s)
			if i == j {
				x = scalar.From[W](complex(real(scalar.Widen(a.At(j, j)))*s, 0))
			}
			full.Data[j*n+i], full.Data[i*n+j] = x, scalar.Conj(x)
			y := scaled[W](factor.Data[i*down+j*across], rootS)
			l.Data[i*n+j], product.Data[j*n+i] = 0, 0
			l.Data[j*n+i], product.Data[i*n+j] = y, scalar.Conj(y)
		}
	}
	if !scalar.AllFinite(l.Data) {
		return math.NaN()
	}
	multiplyByUpper(w, l, product)
	norm := Norm(full)
	for e, x := range l.Data {
		full.Data[e] -= x
	}
	return ratio[T](Norm(full), float64(n)*norm)
}

// multiplyByUpper overwrites b with b·u, for upper triangular u. gonum is row-major, so it sees the
// transposes: bᵀ = uᵀ·bᵀ.
func multiplyByUpper[W wide](w *Workspace, b, u matrix.Dense[W]) {
	n, lead := b.Rows, max(1, b.Rows)
	w.eachBand(n, func(top, rows int) {
		switch b := any(b.Data[top:]).(type) {
		case []float64:
			gonum.Implementation{}.Dtrmm(blas.Left, blas.Lower, blas.NoTrans, blas.NonUnit, n, rows, 1, any(u.Data).([]float64), lead, b, lead)
		case []complex128:
			gonum.Implementation{}.Ztrmm(blas.Left, blas.Lower, blas.NoTrans, blas.NonUnit, n, rows, 1, any(u.Data).([]complex128), lead, b, lead)
		}
	})
}

// Inverse returns ‖I - X·A‖/(n‖A‖‖X‖ε).
func Inverse[T matrix.Scalar](w *Workspace, a, inverse matrix.Dense[T]) float64 {
	n, s, t := a.Rows, balance(scalar.LargestPart(a.Data)), balance(scalar.LargestPart(inverse.Data))
	wideA, x, residual := three[complex128](w, n)
	for e := range a.Data {
		wideA.Data[e], x.Data[e] = scaled[complex128](a.Data[e], s), scaled[complex128](inverse.Data[e], t)
	}
	clear(residual.Data)
	for j := range n {
		residual.Set(j, j, complex(s*t, 0))
	}
	w.eachBand(n, func(top, rows int) {
		for j := range n { // gonum is row-major, so it sees Xᵀ
			gonum.Implementation{}.Zgemv(blas.Trans, n, rows, -1, x.Data[top:], n, wideA.Col(j), 1, 1, residual.Col(j)[top:], 1)
		}
	})
	return ratio[T](Norm(residual), float64(n)*Norm(wideA)*Norm(x))
}
