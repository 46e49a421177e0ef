package cpu

import (
	"github.com/gpumat/gpumat/backend"
	"github.com/gpumat/gpumat/backend/internal/front"
	"github.com/gpumat/gpumat/internal/base/scalar"
	"github.com/gpumat/gpumat/internal/base/slice"
	"github.com/gpumat/gpumat/matrix"
)

func (p *planner[T]) Cholesky() {
	uplo := p.Uplo
	if !p.Private {
		p.inLanes = (*bundle[T]).cholesky
	}
	switch {
	case p.Private:
		p.compute = func(w *worker[T], s *system[T]) int {
			info := w.cholesky(s.a(), uplo)
			w.bothFactors(viewOf(s.a()), s.a(), uplo)
			return info
		}
	case p.Access(front.Result) != 0:
		p.compute = func(w *worker[T], s *system[T]) int {
			clearOtherTriangle(s.a(), uplo)
			return w.cholesky(s.a(), uplo)
		}
	default:
		p.compute = func(w *worker[T], s *system[T]) int { return w.cholesky(s.a(), uplo) }
	}
}

func clearOtherTriangle[T matrix.Scalar](a matrix.Dense[T], uplo backend.Uplo) {
	for j := range a.Cols {
		if uplo == backend.Lower {
			clear(a.Col(j)[:j])
		} else {
			clear(a.Col(j)[j+1:])
		}
	}
}

// cholesky overwrites a triangle of a with its factor, and returns info.
func (w *worker[T]) cholesky(a matrix.Dense[T], uplo backend.Uplo) (info int) {
	// Aᵀ = Uᵀ·(Uᵀ)ᴴ, so U is the transposed lower factor of the transpose.
	n, down, across := a.Rows, 1, a.Rows
	if uplo == backend.Upper {
		down, across = across, down
	}
	switch {
	case n <= tinyOrder:
		info = w.tinyCholesky(n, a.Data, down, across)
	case uplo == backend.Upper:
		w.transpose(a)
		info = w.factorTriangle(a)
		w.transpose(a)
	default:
		info = w.factorTriangle(a)
	}
	if info != 0 {
		nan := scalar.NaN[T]()
		for j := range n {
			for i := max(j, info-1); i < n; i++ {
				a.Data[i*down+j*across] = nan
			}
		}
	}
	return info
}

// factorTriangle is factorLower, but keeps the upper triangle as it is.
func (w *worker[T]) factorTriangle(a matrix.Dense[T]) int {
	n, width := a.Rows, diagonalWidth[T]()
	w.panel = slice.Resized(w.panel, n*width)
	saved, count := w.panel, 0
	for j := 1; j < n; j++ {
		for _, x := range a.Data[j*n+j&-width : j*n+j] {
			saved[count] = x
			count++
		}
	}
	info := w.factorLower(n, viewOf(a))
	count = 0
	for j := 1; j < n; j++ {
		for e := j*n + j&-width; e < j*n+j; e++ {
			a.Data[e] = saved[count]
			count++
		}
	}
	return info
}

func (w *worker[T]) transpose(a matrix.Dense[T]) {
	if a.Rows <= choleskyPanel {
		slice.TransposeSquare(a.Data, a.Rows)
		return
	}
	w.spread(a.Rows, slice.Strip, len(a.Data)*leafWidth, func(_ *worker[T], top, _ int) { slice.TransposeStrip(a.Data, a.Rows, top) })
}

// factorLower computes A = L·Lᴴ, right-looking between panels. It stops at the first bad pivot, and
// returns info. Working on whole vectors overwrites the upper parts of the diagonal's blocks of diagonalWidth.
func (w *worker[T]) factorLower(n int, a view[T]) int {
	if n <= choleskyPanel {
		return w.factorCorner(n, a)
	}
	for first := 0; first < n && !w.cancelled(); first += choleskyPanel {
		width := min(choleskyPanel, n-first)
		l, rest := packed(&w.corner, width, width, a.from(first, first)), n-first-width
		info := w.factorCorner(width, l)
		copyLower(width, a.from(first, first), l)
		if info != 0 {
			return first + info
		}
		if rest == 0 {
			break
		}
		below := a.from(first+width, first)
		w.spread(rest, fitting[T](stripBytes), rest*width*width/2, func(w *worker[T], top, bottom int) {
			m := bottom - top
			x := packed(&w.strip, m, width, below.from(top, 0))
			w.rightward(m, 0, width, x, l, adjoint, func(j int) { w.shrink(x.col(j, m), l.at(j, j)) })
			copyBlock(m, width, below.from(top, 0), x)
		})
		w.inBlocks(product[T]{rest, rest, width, below.from(0, width), below, below, adjoint, true})
	}
	return 0
}

func copyLower[T any](n int, to, from view[T]) {
	for j := range n {
		copy(to.col(j, n)[j:], from.col(j, n)[j:])
	}
}

// factorCorner is factorLower for a matrix that fits the cache. It is left-looking, by strips of columns.
func (w *worker[T]) factorCorner(n int, a view[T]) (info int) {
	for first, width := 0, diagonalWidth[T](); first < n && info == 0; first += width {
		m, strip := n-first, a.from(first, first)
		count := min(width, m)
		if first > 0 {
			w.subProduct(m, count, first, strip, a.from(first, 0), a.from(first, 0), adjoint)
		}
		for j := range count {
			if j > 0 {
				w.subProduct(m, 1, j, strip.from(0, j), strip, strip.from(j, 0), adjoint)
			}
			var ok bool
			if w.roots[j], ok = w.root(*strip.at(j, j)); !ok {
				count, info = j, first+j+1
				break
			}
			if j+1 < m {
				w.shrink(strip.col(j, m), &w.roots[j])
			}
		}
		// The diagonal comes last, since loading a vector waits long for a store to part of it.
		for j, root := range w.roots[:count] {
			*strip.at(j, j) = root
		}
	}
	return info
}
