package gonum

import (
	"github.com/gpumat/gpumat/internal/base/parallel"
	"github.com/gpumat/gpumat/internal/base/scalar"
	"github.com/gpumat/gpumat/matrix"
)

// tileOrder is the order of the squares that are copied one at a time, so that a transposition uses
// each line of memory while it is in the cache.
const tileOrder = 64

// window is a part of a column-major matrix. Its element (i, j) is data[i+j*lead].
type window[T matrix.Scalar] struct {
	data             []T
	rows, cols, lead int
}

func (w *window[T]) column(j int) []T { return w.data[j*w.lead:][:w.rows] }

// copyMatrix copies src to dst, which must hold zeros. A large matrix takes all the cores.
func copyMatrix[T, E matrix.Scalar](dst *window[T], src *storage[E]) {
	if max(dst.rows, dst.cols) <= tileOrder {
		copyTile(dst, src)
	} else {
		copyTiles(*dst, *src)
	}
}

func copyTiles[T, E matrix.Scalar](dst window[T], src storage[E]) {
	height := tileOrder
	if src.structure == general && (src.down == 1 || dst.cols == 1) { // nothing is transposed
		height *= tileOrder
	}
	down, across := (dst.rows+height-1)/height, (dst.cols+tileOrder-1)/tileOrder
	parallel.Copying(0, down*across, dst.rows*dst.cols*scalar.Size[T](), func(first, end int) {
		for tile := first; tile < end; tile++ {
			top, left := tile%down*height, tile/down*tileOrder
			from, isZero := src.tileAt(top, left)
			if !isZero {
				to := window[T]{dst.data[top+left*dst.lead:], min(height, dst.rows-top), min(tileOrder, dst.cols-left), dst.lead}
				copyTile(&to, &from)
			}
		}
	})
}

// tileAt returns the tile whose first element is (top, left). Only those on the diagonal keep a structure.
func (s storage[E]) tileAt(top, left int) (tile storage[E], isZero bool) {
	isZero = s.structure == upper && top > left || s.structure == lower && top < left
	if s.structure == symmetric && top < left {
		s.down, s.across = s.across, s.down
	}
	if top != left {
		s.structure = general
	}
	s.data = s.data[top*s.down+left*s.across:]
	return s, isZero
}

// copyTile copies every element as if it were stored, and then puts right those that are not.
func copyTile[T, E matrix.Scalar](dst *window[T], src *storage[E]) {
	same, isSame := any(src).(*storage[T])
	switch {
	case isSame && src.down == 1:
		copyColumns(dst, same.data, src.across)
	case isSame && src.across == 1:
		copyRows(dst, same.data, src.down)
	default:
		convert(dst, src)
	}
	if src.isConjugated {
		conjugate(dst)
	}
	switch src.structure {
	case upper:
		for j := range dst.cols {
			clear(dst.column(j)[j+1:])
		}
	case lower:
		for j := range dst.cols {
			clear(dst.column(j)[:j])
		}
	case symmetric:
		mirrorLower(dst)
	}
}

// copyColumns fills dst from columns that start stride apart.
func copyColumns[T matrix.Scalar](dst *window[T], src []T, stride int) {
	if stride == dst.rows && dst.lead == dst.rows {
		copy(dst.data[:dst.rows*dst.cols], src)
		return
	}
	for j := range dst.cols {
		copy(dst.column(j), src[j*stride:])
	}
}

// copyRows fills dst from rows that start stride apart. It reads four at once from end to end, and strides
// through dst, which is new and so more often in the cache.
func copyRows[T matrix.Scalar](dst *window[T], src []T, stride int) {
	data, lead := dst.data, dst.lead
	row := func(i int) []T { return src[i*stride:][:dst.cols] }
	i := 0
	for ; i+4 <= dst.rows; i += 4 {
		a, b, c, d := row(i), row(i+1), row(i+2), row(i+3)
		b, c, d = b[:len(a)], c[:len(a)], d[:len(a)]
		for j, e := 0, i; j < len(a); j, e = j+1, e+lead {
			column := data[e : e+4 : e+4]
			column[0], column[1], column[2], column[3] = a[j], b[j], c[j], d[j]
		}
	}
	for ; i < dst.rows; i++ {
		for j, x := range row(i) {
			data[i+j*lead] = x
		}
	}
}

func mirrorLower[T matrix.Scalar](w *window[T]) {
	data, lead := w.data, w.lead
	for j := range w.cols {
		above := data[j*lead:][:j]
		for i, e := 0, j; i < len(above); i, e = i+1, e+lead {
			above[i] = data[e]
		}
	}
}
