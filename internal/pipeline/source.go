package pipeline

import (
	"cmp"
	"slices"

	"github.com/gpumat/gpumat/io/mtx"
	"github.com/gpumat/gpumat/matrix"
)

// source appends the elements of a document's piece i to dst. Pieces must be taken in order.
type source[T matrix.Scalar] func(dst []T, i int) ([]T, error)

// newSource reads the current document as it is needed if the text has the pieces one after another.
// Otherwise it holds what the text stores: in a tall stack, each column runs through all the pieces.
func newSource[T matrix.Scalar](r *run, in *input, l layout) (source[T], error) {
	switch h := in.header; {
	case l.form == diagonal:
		c, dropped, err := mtx.ReadBlockDiagonal[T](in.Reader, max(1, l.order))
		if dropped > 0 {
			r.Console.Notef("%s: entries outside the diagonal blocks are ignored: %d", in.name, dropped)
		}
		return fromEntries(c.Entries, l), err
	case h.Coordinate:
		c, err := mtx.ReadCOO[T](in.Reader)
		if l.form == wide && l.count > 1 {
			slices.SortFunc(c.Entries, func(a, b matrix.Entry[T]) int { return cmp.Compare(a.Col, b.Col) })
		}
		return fromEntries(c.Entries, l), err
	case h.Symmetry != mtx.General || l.form == tall && l.cols > 1:
		d, err := mtx.ReadDense[T](in.Reader)
		return fromDense(d, l), err
	}
	return func(dst []T, i int) ([]T, error) {
		rows, cols, _, _ := l.piece(i)
		return mtx.AppendValues(in.Reader, dst, rows*cols)
	}, nil
}

func fromDense[T matrix.Scalar](d matrix.Dense[T], l layout) source[T] {
	return func(dst []T, i int) ([]T, error) {
		rows, cols, top, left := l.piece(i)
		for j := range cols {
			dst = append(dst, d.Col(left + j)[top:top+rows]...)
		}
		return dst, nil
	}
}

// fromEntries takes entries that are in the order of their pieces.
func fromEntries[T matrix.Scalar](entries []matrix.Entry[T], l layout) source[T] {
	return func(dst []T, i int) ([]T, error) {
		rows, cols, top, left := l.piece(i)
		start := len(dst)
		dst = append(dst, make([]T, rows*cols)...)
		for ; len(entries) > 0; entries = entries[1:] {
			row, col := int(entries[0].Row)-top, int(entries[0].Col)-left
			if row >= rows || col >= cols {
				break
			}
			dst[start+col*rows+row] = entries[0].Value
		}
		return dst, nil
	}
}
