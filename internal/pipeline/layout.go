package pipeline

import "github.com/gpumat/gpumat/matrix"

// mostDense is the most elements that one matrix in memory may have, unless the text holds as many.
const mostDense = matrix.MaxOrder * matrix.MaxOrder

// form is how the matrices of a batch, or their right-hand sides or results, stand in documents.
type form int

const (
	separate form = iota // one in each
	wide                 // side by side
	tall                 // one above the other
	diagonal             // as the diagonal blocks
)

// layout cuts a document into pieces.
type layout struct {
	form        form
	count       int
	order, cols int // the size of a piece; the last may have fewer rows
	rows        int // of all the pieces together
}

// whole is the layout of a document that is one piece.
func whole(rows, cols int) layout { return layout{separate, 1, rows, cols, rows} }

// layoutOf returns where the matrices are in the current document.
func (b Batch) layoutOf(in *input) (layout, error) {
	h := in.header
	l, short, long := whole(h.Rows, h.Cols), min(h.Rows, h.Cols), max(h.Rows, h.Cols)
	switch fits := short > 0 && long%short == 0; {
	case short != long && !b.Stacked:
		err := in.errorf("a %d×%d matrix is not square", h.Rows, h.Cols)
		if fits && b.BlockSize == 0 {
			return l, err.WithHint("if it is a stack of %d matrices of order %d, add --stacked", long/short, short)
		}
		return l, err
	case b.BlockSize > 0:
		n := min(b.BlockSize, long)
		l = layout{diagonal, (long + b.BlockSize - 1) / b.BlockSize, n, n, long}
	case !b.Stacked:
	case short == long:
		l.form = wide
	case short == 0:
		l = layout{wide, 0, long, long, 0}
		if h.Rows == 0 {
			l.form = tall
		}
	case !fits:
		return l, in.errorf("a %d×%d matrix is not a stack of square ones: neither size is a multiple of the other", h.Rows, h.Cols)
	case h.Rows > h.Cols:
		l = layout{tall, long / short, short, short, long}
	default:
		l = layout{wide, long / short, short, short, long}
	}
	if l.count > 0 && l.order > matrix.MaxOrder {
		return l, in.errorf("order %d is past the limit of %d for a dense matrix", l.order, matrix.MaxOrder)
	}
	return l, nil
}

// withSides returns the layout of one right-hand side or solution for each matrix.
func (l layout) withSides(cols int) layout {
	if l.cols = cols; l.form == diagonal {
		l.form = tall
	}
	return l
}

// piece returns the size of piece i, and where it starts in the document.
func (l layout) piece(i int) (rows, cols, top, left int) {
	top = i * l.order
	rows = min(l.order, l.rows-top)
	switch l.form {
	case tall:
		return rows, l.cols, top, 0
	case diagonal:
		return rows, rows, top, top
	}
	return rows, l.cols, 0, i * l.cols
}
