package pipeline

import (
	"github.com/gpumat/gpumat/io/mtx"
	"github.com/gpumat/gpumat/matrix"
)

// document is the matrices of one Matrix Market document: a single one, or a stack of them. Its
// results are written in the same shape.
//
// A general array whose matrices stand side by side is read and written as it goes. Any other form
// is held whole: in a tall stack, each column of the text runs through all the matrices.
type document[T matrix.Scalar] struct {
	first        origin
	rows, cols   int
	order, count int
	held         *matrix.Dense[T] // nil while streaming
}

func newDocument[T matrix.Scalar](in *input, index int, stacked bool) (*document[T], error) {
	h := in.header
	d := &document[T]{first: origin{in.name, h.Line, index}, rows: h.Rows, cols: h.Cols, order: min(h.Rows, h.Cols), count: 1}
	if h.Rows != h.Cols {
		d.count = max(h.Rows, h.Cols) / max(1, d.order)
	}
	switch fits := d.order > 0 && d.order*d.count == max(h.Rows, h.Cols); {
	case h.Rows == h.Cols:
	case !stacked && fits:
		return nil, in.errorf("a %d×%d matrix is not square", h.Rows, h.Cols).
			WithHint("if it is a stack of %d matrices of order %d, add --stacked", d.count, d.order)
	case !stacked:
		return nil, in.errorf("a %d×%d matrix is not square", h.Rows, h.Cols)
	case d.order == 0:
		d.count = 0
	case !fits:
		return nil, in.errorf("a %d×%d matrix is not a stack of square ones: neither size is a multiple of the other", h.Rows, h.Cols)
	}
	if d.order > matrix.MaxOrder {
		return nil, in.errorf("order %d is past the limit of %d for a dense matrix", d.order, matrix.MaxOrder)
	}
	if h.Coordinate || h.Symmetry != mtx.General || d.tall() {
		whole, err := mtx.ReadDense[T](in.Reader)
		d.held = &whole
		return d, err
	}
	return d, nil
}

func (d *document[T]) tall() bool { return d.rows > d.cols }

// origin returns where the ith matrix came from.
func (d *document[T]) origin(i int) origin {
	return origin{d.first.name, d.first.line, d.first.index + i}
}

// heldColumn returns column j of the ith matrix.
func (d *document[T]) heldColumn(i, j int) []T {
	if d.tall() {
		return d.held.Col(j)[i*d.order:][:d.order]
	}
	return d.held.Col(i*d.order + j)
}

// read appends the elements of the ith matrix to dst. Matrices must be read in order.
func (d *document[T]) read(in *input, i int, dst []T) ([]T, error) {
	if d.held == nil {
		return mtx.AppendValues(in.Reader, dst, d.order*d.order)
	}
	for j := range d.order {
		dst = append(dst, d.heldColumn(i, j)...)
	}
	return dst, nil
}

// write takes the results for matrices [from, to). Results must be written in order.
func (d *document[T]) write(w *mtx.Writer, from, to int, result func(i int) matrix.Dense[T]) {
	if d.tall() {
		for i := from; i < to; i++ {
			for j := range d.order {
				copy(d.heldColumn(i, j), result(i).Col(j))
			}
		}
		if to == d.count {
			mtx.WriteDense(w, *d.held)
		}
		return
	}
	if from == 0 {
		mtx.BeginArray[T](w, d.rows, d.cols)
	}
	for i := from; i < to; i++ {
		mtx.WriteValues(w, result(i).Data)
	}
}
