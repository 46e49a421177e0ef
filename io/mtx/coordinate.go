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
	return matrix.COO[T]{Rows: h.Rows, Cols: h.Cols, Entries: sorted(entries, nil, h.Rows, h.Cols)}, nil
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
	room := h.Stored
	if h.Symmetry != General {
		room *= 2
	}
	var entries []matrix.Entry[T]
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
			above = append(grown(above, h.Stored, h.Stored), place{e.Row, e.Col, r.number})
		}
		entries = append(grown(entries, h.Stored, room), e)
	}

	kept := len(entries)
	entries = sumRepeats(sorted(entries, unused(entries), h.Rows, h.Cols))
	if repeats := kept - len(entries); repeats > 0 {
		r.remark(h.Line, false, fmt.Sprintf("entries that repeat a position were summed: %d", repeats))
	}
	if h.Symmetry == General {
		return entries, nil
	}
	return addMirrors(r, entries, above)
}

// grown returns s with room for one more of the elements that a size line promises, and with a final
// capacity once it can hold them all. The steps are fourfold and end exactly there, so what they
// leave behind is a third of the whole. Those of append leave four times the whole.
func grown[E any](s []E, promised, final int) []E {
	if len(s) < cap(s) {
		return s
	}
	capacity := final
	for smaller := promised; smaller > trustedCount && smaller/4 > len(s); {
		smaller /= 4
		capacity = smaller
	}
	return append(make([]E, 0, capacity), s...)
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

// addMirrors merges in the mirror image of each sorted off-diagonal entry, unless the text gave that
// too, in which case the two must agree.
func addMirrors[T matrix.Scalar](r *Reader, given []matrix.Entry[T], above []place) ([]matrix.Entry[T], error) {
	h, images := r.header, make([]matrix.Entry[T], 0, len(given))
	for _, e := range given {
		if e.Row != e.Col {
			images = append(images, matrix.Entry[T]{Row: e.Col, Col: e.Row, Value: mirror(h.Symmetry, e.Value)})
		}
	}
	given = slices.Grow(given, len(images))
	images = sorted(images, unused(given), h.Rows, h.Cols)

	// The given entries move to the end, where the merge never overtakes them.
	entries, rest := given[:0], given[len(images):len(images)+len(given)]
	copy(rest, given)
	for _, e := range rest {
		for ; len(images) > 0 && byPosition(images[0], e) <= 0; images = images[1:] {
			if image := images[0]; byPosition(image, e) < 0 {
				entries = append(entries, image)
			} else if !same(image.Value, e.Value) {
				// The sort puts the entry above the diagonal first.
				line := above[slices.IndexFunc(above, func(p place) bool { return p.row == e.Row && p.col == e.Col })].line
				return nil, &Error{Name: r.name, Line: line, Hint: `if the matrix has no symmetry, its banner must say "general"`,
					Cause: fmt.Sprintf("entry (%d, %d) is %v but (%d, %d) is %v, in a %s matrix",
						e.Row+1, e.Col+1, e.Value, e.Col+1, e.Row+1, mirror(h.Symmetry, image.Value), h.Symmetry)}
			}
		}
		entries = append(entries, e)
	}
	return append(entries, images...), nil
}

// same is ==, except that NaN equals NaN.
func same[T matrix.Scalar](a, b T) bool {
	x, y := scalar.Widen(a), scalar.Widen(b)
	return cmp.Compare(real(x), real(y)) == 0 && cmp.Compare(imag(x), imag(y)) == 0
}
