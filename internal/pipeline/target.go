package pipeline

import (
	"github.com/gpumat/gpumat/io/mtx"
	"github.com/gpumat/gpumat/matrix"
)

// span returns the rows of column j that belong to a result of order n. The rest are zero.
type span func(j, n int) (from, to int)

// target writes the results of one input document, in its form.
type target[T matrix.Scalar] struct {
	layout     // of the results, with one for each matrix
	each   int // results for each matrix
	span   span

	written, top int   // results so far, and their rows
	held         [][]T // a tall stack's columns after the first
}

// newTarget refuses results that would be past a limit, and blames the current document.
func newTarget[T matrix.Scalar](in *input, l layout, each int, s span) (*target[T], error) {
	rows, cols := float64(l.rows*each), float64(l.cols)
	switch l.form {
	case wide:
		rows, cols = float64(l.order), cols*float64(l.count*each)
	case diagonal:
		cols = rows
	}
	switch {
	case l.form == separate:
	case max(rows, cols) > matrix.MaxDimension:
		return nil, in.errorf("the results would make a %.0f×%.0f matrix, past the limit of %d rows or columns", rows, cols, matrix.MaxDimension)
	case l.form == tall && rows*cols > float64(max(mostDense, in.header.Stored)):
		return nil, in.errorf("the results would make a %.0f×%.0f matrix, past the limit of %d elements for one that is held whole", rows, cols, mostDense).
			WithHint("results are written as they come for separate documents and for a wide stack")
	}
	return &target[T]{layout: l, each: each, span: s}, nil
}

// begin writes the header that the results share.
func (t *target[T]) begin(w *mtx.Writer) {
	switch t.form {
	case wide:
		mtx.BeginArray[T](w, t.order, t.count*t.each*t.cols)
	case tall:
		mtx.BeginArray[T](w, t.rows*t.each, t.cols)
	case diagonal:
		n, blockSize := max(1, t.order), t.order
		if t.each > 1 && t.rows%n > 0 { // there are several short blocks
			blockSize = 0
		}
		mtx.BeginCoordinate[T](w, t.rows*t.each, (t.rows/n*t.entries(n)+t.entries(t.rows%n))*t.each, blockSize)
	}
}

// entries counts those of a block of order n.
func (t *target[T]) entries(n int) (count int) {
	for j := range n {
		from, to := t.span(j, n)
		count += to - from
	}
	return count
}

// write takes the next result.
func (t *target[T]) write(w *mtx.Writer, x matrix.Dense[T]) {
	if t.written++; t.written == 1 {
		t.begin(w)
	}
	switch t.form {
	case separate:
		mtx.WriteDense(w, x)
	case wide:
		mtx.WriteValues(w, x.Data)
	case tall:
		t.writeRows(w, x)
	case diagonal:
		for j := range x.Cols {
			for i, end := t.span(j, x.Rows); i < end; i++ {
				mtx.WriteEntry(w, matrix.Entry[T]{Row: int32(t.top + i), Col: int32(t.top + j), Value: x.At(i, j)})
			}
		}
	}
	t.top += x.Rows
}

// writeRows writes the first column as it comes. The others must wait for the last result.
func (t *target[T]) writeRows(w *mtx.Writer, x matrix.Dense[T]) {
	if x.Cols == 0 {
		return
	}
	mtx.WriteValues(w, x.Col(0))
	for j := range x.Cols - 1 {
		if t.written == 1 {
			t.held = append(t.held, make([]T, 0, t.rows*t.each))
		}
		t.held[j] = append(t.held[j], x.Col(j+1)...)
	}
	if t.written == t.count*t.each {
		for _, column := range t.held {
			mtx.WriteValues(w, column)
		}
		t.held = nil
	}
}
