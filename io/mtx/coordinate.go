package mtx

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gpumat/gpumat/internal/scalar"
	"github.com/gpumat/gpumat/matrix"
)

// place is where an entry stands in the text.
type place struct {
	row, col int32
	line     int
}

// ReadCOO reads the whole current document, in either format, with both triangles filled in.
// The entries are sorted by row and then column, with one for each position: repeated coordinates
// are summed. Of an array, only the nonzeros are kept.
func ReadCOO[T matrix.Scalar](r *Reader) (matrix.COO[T], error) {
	h := r.header
	var entries []matrix.Entry[T]
	if h.Coordinate {
		var err error
		if entries, err = readCoordinates(r, func(matrix.Entry[T]) bool { return true }); err != nil {
			return matrix.COO[T]{}, err
		}
	} else {
		d, err := ReadDense[T](r)
		if err != nil {
			return matrix.COO[T]{}, err
		}
		entries = slices.Collect(d.Nonzeros())
	}
	return matrix.COO[T]{Rows: h.Rows, Cols: h.Cols, Entries: sorted(entries, h.Rows, h.Cols)}, nil
}

// readCoordinates reads all the entries, and returns those that keep accepts, with their mirror images.
func readCoordinates[T matrix.Scalar](r *Reader, keep func(matrix.Entry[T]) bool) ([]matrix.Entry[T], error) {
	if r.read > 0 {
		return nil, errBegun
	}
	h := r.header
	count, err := valueWords[T](r)
	if err != nil {
		return nil, err
	}
	entries := make([]matrix.Entry[T], 0, min(h.Stored, trustedCount))
	var above []place // in case one contradicts its mirror image
	for range h.Stored {
		e, err := readEntry[T](r, count)
		if err != nil {
			return nil, err
		}
		if !keep(e) {
			continue
		}
		if h.Symmetry != General && e.Row < e.Col {
			above = append(above, place{e.Row, e.Col, r.number})
		}
		entries = append(entries, e)
	}

	kept := len(entries)
	entries = sumRepeats(sorted(entries, h.Rows, h.Cols))
	if repeats := kept - len(entries); repeats > 0 {
		r.remark(h.Line, false, fmt.Sprintf("entries that repeat a position were summed: %d", repeats))
	}
	if h.Symmetry == General {
		return entries, nil
	}
	return addMirrors(r, entries, above)
}

func readEntry[T matrix.Scalar](r *Reader, valueWords int) (e matrix.Entry[T], err error) {
	h, indices := &r.header, 2
	if h.vector {
		indices = 1
	}
	words, err := r.entryOf(indices, valueWords)
	if err != nil {
		return e, err
	}
	if e.Row, err = r.parseIndex(words[0], "row", h.Rows); err != nil {
		return e, err
	}
	if !h.vector {
		if e.Col, err = r.parseIndex(words[1], "column", h.Cols); err != nil {
			return e, err
		}
	}
	e.Value, err = parseValue[T](r, words[indices:])
	if err == nil && h.Symmetry == SkewSymmetric && e.Row == e.Col && e.Value != 0 {
		err = r.errorf("a skew-symmetric matrix cannot have a nonzero on its diagonal")
	}
	return e, err
}

func sumRepeats[T matrix.Scalar](entries []matrix.Entry[T]) []matrix.Entry[T] {
	merged := entries[:0]
	for _, e := range entries {
		if last := len(merged) - 1; last >= 0 && byPosition(merged[last], e) == 0 {
			merged[last].Value += e.Value
		} else {
			merged = append(merged, e)
		}
	}
	return merged
}

// addMirrors appends the mirror image of each sorted off-diagonal entry, unless the text gave that
// too, in which case the two must agree.
func addMirrors[T matrix.Scalar](r *Reader, given []matrix.Entry[T], above []place) ([]matrix.Entry[T], error) {
	entries := slices.Grow(given, len(given))
	for _, e := range given {
		if e.Row == e.Col {
			continue
		}
		image := matrix.Entry[T]{Row: e.Col, Col: e.Row, Value: mirror(r.header.Symmetry, e.Value)}
		at, found := 0, false
		if len(above) > 0 {
			at, found = slices.BinarySearchFunc(given, image, byPosition)
		}
		if !found {
			entries = append(entries, image)
		} else if other := given[at].Value; !same(other, image.Value) {
			// The sort puts the entry above the diagonal first.
			line := above[slices.IndexFunc(above, func(p place) bool { return p.row == e.Row && p.col == e.Col })].line
			return nil, &Error{Name: r.name, Line: line, Hint: `if the matrix has no symmetry, its banner must say "general"`,
				Cause: fmt.Sprintf("entry (%d, %d) is %v but (%d, %d) is %v, in a %s matrix",
					e.Row+1, e.Col+1, e.Value, e.Col+1, e.Row+1, other, r.header.Symmetry)}
		}
	}
	return entries, nil
}

// same is ==, except that NaN equals NaN.
func same[T matrix.Scalar](a, b T) bool {
	x, y := scalar.Widen(a), scalar.Widen(b)
	return cmp.Compare(real(x), real(y)) == 0 && cmp.Compare(imag(x), imag(y)) == 0
}
