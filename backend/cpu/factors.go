package cpu

import (
	"github.com/gpumat/gpumat/internal/scalar"
	"github.com/gpumat/gpumat/matrix"
)

// factorsInfo names the first column of packed factors that is not finite or has a zero pivot.
func factorsInfo[T matrix.Scalar](f matrix.Dense[T]) int {
	for j := range f.Cols {
		if f.At(j, j) == 0 || !scalar.AllFinite(f.Col(j)) {
			return j + 1
		}
	}
	return 0
}

// solveFactors overwrites B, in x, with the solution of P·L·U·X = B.
func (w *worker[T]) solveFactors(f matrix.Dense[T], pivots []int32, x sides[T]) {
	w.eachSide(x, func(column []T) {
		interchange(column, pivots, 0, x.n)
		w.eliminate(f, column, 0, x.n)
		w.backward(f, column)
	})
}

// backward solves with the upper triangle of u, in place.
func (w *worker[T]) backward(u matrix.Dense[T], x []T) {
	for k := len(x) - 1; k >= 0; k-- {
		w.divide(x[k:k+1], u.At(k, k))
		w.subMul(x[:k], u.Col(k), 0, x[k:k+1])
	}
}

// invertFactors overwrites packed factors with the inverse of their product, and returns info.
func (w *worker[T]) invertFactors(a matrix.Dense[T], pivots []int32) int {
	if info := factorsInfo(a); info != 0 {
		return info
	}
	n, f := a.Rows, w.square(a.Rows)
	copy(f.Data, a.Data)
	clear(a.Data)
	// Each band of rows solves Y·U = I and then X·L = Y. Working by rows keeps I - X·A small.
	w.eachBand(n, n*n*n, func(top, bottom int) {
		band := func(j int) []T { return a.Col(j)[top:bottom] }
		for j := top; j < n; j++ {
			if j < bottom {
				a.Set(j, j, 1)
			}
			w.subMul(band(j), a.Data[top*n+top:], n, f.Col(j)[top:j])
			w.divide(band(j), f.At(j, j))
		}
		for j := n - 2; j >= 0; j-- {
			w.subMul(band(j), a.Data[(j+1)*n+top:], n, f.Col(j)[j+1:])
		}
		for j := n - 1; j >= 0; j-- {
			exchange(band(j), band(int(pivots[j])-1))
		}
	})
	return 0
}

func exchange[T any](a, b []T) {
	for i := range a {
		a[i], b[i] = b[i], a[i]
	}
}
