package cpu

import (
	"github.com/gpumat/gpumat/backend"
	"github.com/gpumat/gpumat/internal/base/scalar"
	"github.com/gpumat/gpumat/internal/base/slice"
	"github.com/gpumat/gpumat/matrix"
)

func (p *planner[T]) SolveCholesky() {
	p.Cholesky()
	p.solveInLanes((*bundle[T]).solveCholesky)
	factor := p.compute
	p.compute = func(w *worker[T], s *system[T]) int {
		info := factor(w, s)
		if info == 0 {
			p.substituteCholesky(w, s)
		}
		return info
	}
}

func (p *planner[T]) SolveFromCholesky() {
	p.solveInLanes((*bundle[T]).solveFromCholesky)
	p.compute = func(w *worker[T], s *system[T]) int {
		if !p.Unchecked {
			if info := w.choleskyInfo(s.a()); info != 0 {
				return info
			}
		}
		p.substituteCholesky(w, s)
		return 0
	}
}

// choleskyInfo names the first element of a factor's diagonal that is not positive and finite.
func (w *worker[T]) choleskyInfo(factor matrix.Dense[T]) int {
	for k := range factor.Rows {
		if _, isPositive := w.root(factor.At(k, k)); !isPositive {
			return k + 1
		}
	}
	return 0
}

// substituteCholesky solves with the factor in s. A solver's own has its adjoint beside it already.
func (p *planner[T]) substituteCholesky(w *worker[T], s *system[T]) {
	if p.Columns == 0 {
		return
	}
	n, f := s.n, viewOf(s.a())
	if !p.Private {
		f = carve(&w.whole, n, n)
		w.bothFactors(f, s.a(), p.Uplo)
	}
	w.solveFactors(n, p.Columns, f, nil, s.x)
}

// bothFactors puts L and Lᴴ in f, which may be the factor's own matrix, so that both are read by columns.
func (w *worker[T]) bothFactors(f view[T], factor matrix.Dense[T], uplo backend.Uplo) {
	n, isComplex := factor.Rows, scalar.IsComplex[T]()
	for top := 0; top < n && (top == 0 || !w.cancelled()); top += slice.Strip {
		bottom := min(n, top+slice.Strip)
		for j := range n {
			from, to := max(top, j), bottom
			if uplo == backend.Upper {
				from, to = top, min(bottom, j+1)
			}
			for i := from; i < to; i++ {
				x := factor.At(i, j)
				*f.at(i, j), *f.at(j, i) = x, x
			}
		}
	}
	for j := range n {
		if isComplex { // as on a GPU, only the real part of the diagonal counts
			*f.at(j, j) = scalar.From[T](complex(real(scalar.Widen(*f.at(j, j))), 0))
		}
		if column := f.col(j, n); uplo == backend.Upper {
			w.conjugate(column[j+1:])
		} else {
			w.conjugate(column[:j])
		}
	}
}
