package mtx

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gpumat/gpumat/internal/scalar"
	"github.com/gpumat/gpumat/matrix"
)

const (
	// trustedCount is the most entries that are allocated on the word of a size line. Beyond it,
	// memory grows only with the text that really follows.
	trustedCount = 1 << 16
	// maxExpanded is the most elements of a coordinate document that ReadDense fills in.
	maxExpanded = 1 << 30
)

// valueWords returns how many words make a value, if the document's values fit a T.
func valueWords[T matrix.Scalar](r *Reader) (int, error) {
	fault := func(cause string) error { return &Error{Name: r.name, Line: r.header.Line, Cause: cause} }
	switch field := r.header.Field; {
	case field == Pattern:
		return 0, fault("a pattern matrix has positions but no values")
	case field != Complex:
		return 1, nil
	case !scalar.IsComplex[T]():
		return 0, fault("complex values cannot be read as real")
	}
	return 2, nil
}

// entryOf returns the words of the next entry, which must be so many indices and a value.
func (r *Reader) entryOf(indices, valueWords int) ([]string, error) {
	words, err := r.entry()
	if err == nil && len(words) != indices+valueWords {
		parts := [...]string{"", "an index and ", "a row, a column and "}[indices] +
			[...]string{1: "one value", 2: "a value's real and imaginary parts"}[valueWords]
		err = r.errorf("an entry here is %s, not %s", parts, quote(strings.Join(words, " ")))
	}
	return words, err
}

// AppendValues appends the next n stored values of the current array document to dst. They come
// column by column.
func AppendValues[T matrix.Scalar](r *Reader, dst []T, n int) ([]T, error) {
	if r.header.Coordinate || n < 0 || n > r.header.Stored-r.read {
		return dst, fmt.Errorf("mtx: the document does not have %d more array values", n)
	}
	count, err := valueWords[T](r)
	if err != nil {
		return dst, err
	}
	dst = slices.Grow(dst, min(n, trustedCount))
	for range n {
		words, err := r.entryOf(0, count)
		if err != nil {
			return dst, err
		}
		x, err := parseValue[T](r, words)
		if err != nil {
			return dst, err
		}
		dst = append(dst, x)
	}
	return dst, nil
}

// mirror returns the element opposite x.
func mirror[T matrix.Scalar](symmetry Symmetry, x T) T {
	switch symmetry {
	case Hermitian:
		return scalar.Conj(x)
	case SkewSymmetric:
		return 0 - x // not -x, which would turn a zero into -0
	default:
		return x
	}
}

var errBegun = errors.New("mtx: some of the document has already been read")

// ReadDense reads the whole current document, in either format, with both triangles filled in.
func ReadDense[T matrix.Scalar](r *Reader) (matrix.Dense[T], error) {
	h := r.header
	if h.Coordinate {
		if h.Rows*h.Cols > maxExpanded {
			return matrix.Dense[T]{}, r.errorf("a dense %d×%d matrix is past the limit of %d elements", h.Rows, h.Cols, maxExpanded)
		}
		c, err := ReadCOO[T](r)
		return c.Dense(), err
	}
	if r.read > 0 {
		return matrix.Dense[T]{}, errBegun
	}
	values, err := AppendValues[T](r, nil, h.Stored)
	if err != nil {
		return matrix.Dense[T]{}, err
	}
	if h.Symmetry == General {
		return matrix.Dense[T]{Rows: h.Rows, Cols: h.Cols, Data: values}, nil
	}

	d := matrix.NewDense[T](h.Rows, h.Cols)
	for j := range h.Cols {
		if h.Symmetry != SkewSymmetric {
			d.Set(j, j, values[0])
			values = values[1:]
		}
		values = values[copy(d.Col(j)[j+1:], values):]
		for i := j + 1; i < h.Rows; i++ {
			d.Set(j, i, mirror(h.Symmetry, d.At(i, j)))
		}
	}
	return d, nil
}
