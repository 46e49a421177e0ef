package batchio

import (
	"cmp"
	"slices"

	"github.com/gpumat/gpumat/internal/base/parallel"
	"github.com/gpumat/gpumat/internal/base/scalar"
	"github.com/gpumat/gpumat/internal/base/slice"
	"github.com/gpumat/gpumat/internal/format/mtx"
	"github.com/gpumat/gpumat/matrix"
)

// supply is where a Source finds its pieces.
type supply int

const (
	fromText    supply = iota // they follow each other in the input
	fromArray                 // likewise, and may be transposed
	fromHeld                  // the whole document is in memory, since its pieces interleave
	fromEntries               // likewise, as entries in the order of their pieces
)

// Source reads the pieces of one document after another, as column-major matrices. It reuses its
// memory, and the zero Source is ready for Open.
type Source[T matrix.Scalar] struct {
	in     *Input
	layout Layout
	next   int // piece

	supply  supply
	strides strides
	order   walk // of the held pieces
	held    []T
	entries []matrix.Entry[T]
	scratch []T
}

func supplyOf(in *Input, l *Layout) supply {
	switch h := &in.Header; {
	case h.Array != nil && l.visits() == nil && in.arrays.order(*l) == nil && (l.Count == 1 || in.arrays.strides(*l).piece == l.Order*l.Cols):
		return fromArray
	case h.Array != nil:
		return fromHeld
	case l.Form == Diagonal || h.Coordinate:
		return fromEntries
	case h.Symmetry != mtx.General || l.Form == Tall && l.Cols > 1:
		return fromHeld
	}
	return fromText
}

// Open starts on the input's current document. The caller has checked that there is memory for
// OpenNeed, and for the pieces that it will take.
func (s *Source[T]) Open(in *Input, l Layout) error {
	s.in, s.layout, s.next, s.supply, s.held, s.entries, s.order = in, l, 0, supplyOf(in, &l), nil, nil, nil
	switch h := &in.Header; {
	case h.Array != nil:
		return s.openArray()
	case l.Form == Diagonal:
		entries, dropped, err := readBlocks[T](in, max(1, l.Order))
		s.noteDropped(dropped)
		s.entries = entries
		return err
	case h.Coordinate:
		c, err := readEntries[T](in)
		if l.Form == Wide && l.Count > 1 {
			slices.SortFunc(c.Entries, func(a, b matrix.Entry[T]) int { return cmp.Compare(a.Col, b.Col) })
		}
		s.entries = c.Entries
		return err
	case s.supply == fromHeld:
		d, err := ReadDense[T](in)
		s.held, s.strides = d.Data, l.strides(1, d.Rows)
		return err
	}
	return nil
}

// Drop lets go of the latest document.
func (s *Source[T]) Drop() { s.held, s.entries = nil, nil }

// withRoom returns s with room for n more, so that it need not grow in steps as a pipe delivers them.
func withRoom[T any](s []T, n int) []T { return slice.Extended(s, n)[:len(s)] }

func (s *Source[T]) openArray() (err error) {
	a, l := s.in.arrays, s.layout
	if s.strides, s.order = a.strides(l), a.order(l); s.supply == fromArray {
		return nil
	}
	if s.held, err = appendElements(a, withRoom[T](nil, a.stored), a.stored); err == nil && l.Form == Diagonal {
		dropped := 0
		for e, x := range s.held {
			if x != 0 && e/l.Rows/l.Order != e%l.Rows/l.Order {
				dropped++
			}
		}
		s.noteDropped(dropped)
	}
	return err
}

func (s *Source[T]) noteDropped(entries int) {
	if entries > 0 {
		s.in.Console.Notef("%s: entries outside the diagonal blocks are ignored: %d", s.in.Name, entries)
	}
}

// Repeat makes every piece the same matrix.
func (s *Source[T]) Repeat(in *Input, d matrix.Dense[T]) {
	s.in, s.layout, s.next = in, Stack(Deep, matrix.MaxDimension, d.Rows, d.Cols), 0
	s.supply, s.held, s.strides, s.order = fromHeld, d.Data, strides{0, 1, d.Rows}, nil
}

// Waits reports whether reading more than one piece at a time could wait for a producer.
func (s *Source[T]) Waits() bool { return s.in.Live && s.supply <= fromArray }

// Append adds the next pieces to dst, and returns how many: at least one, and up to most, which must
// all have one size. It leaves those that it would have to wait for.
func (s *Source[T]) Append(dst []T, most int) (_ []T, count int, err error) {
	rows, cols := s.layout.Order, s.layout.Cols
	if s.layout.Form != Deep { // whose pieces are alike, and may repeat
		rows, cols, _ = s.layout.Piece(s.next)
	}
	if count = most; s.Waits() {
		if count = 1; s.supply == fromArray {
			count = min(most, max(1, s.in.arrays.available()/max(1, rows*cols)))
		}
	}
	start, n := len(dst), count*rows*cols
	switch dst = withRoom(dst, n); {
	case s.supply == fromText:
		dst, err = mtx.AppendValues(s.in.text, dst, n)
	case n == 0:
	case s.supply == fromEntries:
		dst = slice.Extended(dst, n)
		s.scatter(dst[start:], count, rows, cols)
	case s.supply == fromHeld:
		dst = slice.Extended(dst, n)
		gather(s.in.Threads, dst[start:], s.held, count, rows, cols, s.strides, func(i int) int {
			return s.order.at(s.layout.visits().at(s.next + i))
		})
	case rows == 1 || cols == 1 || s.strides.down == 1:
		dst, err = appendElements(s.in.arrays, dst, n)
	case transposesInPlace[T](rows, cols):
		if dst, err = appendElements(s.in.arrays, dst, n); err == nil {
			transposeEach(s.in.Threads, dst[start:], rows)
		}
	default:
		if s.scratch, err = appendElements(s.in.arrays, withRoom(s.scratch[:0], n), n); err == nil {
			dst = slice.Extended(dst, n)
			gather(s.in.Threads, dst[start:], s.scratch, count, rows, cols, s.strides, walk(nil).at)
		}
	}
	s.next += count
	return dst, count, err
}

// AppendAll is Append for exactly so many pieces.
func (s *Source[T]) AppendAll(dst []T, count int) (_ []T, err error) {
	for got := 0; count > 0 && err == nil; count -= got {
		dst, got, err = s.Append(dst, count)
	}
	return dst, err
}

func (s *Source[T]) scatter(dst []T, count, rows, cols int) {
	parallel.Copying(s.in.Threads, len(dst), len(dst)*scalar.Size[T](), func(from, to int) { clear(dst[from:to]) })
	for i := range count {
		top, left := s.layout.corner(s.next + i)
		for ; len(s.entries) > 0; s.entries = s.entries[1:] {
			row, col := int(s.entries[0].Row)-top, int(s.entries[0].Col)-left
			if row >= rows || col >= cols {
				break
			}
			dst[(i*cols+col)*rows+row] = s.entries[0].Value
		}
	}
}

// gather lays pieces back to back, given which of src's each is. Threads share a large one by its columns.
func gather[T matrix.Scalar](threads int, dst, src []T, count, rows, cols int, s strides, piece func(i int) int) {
	width := min(cols, max(bandWidth, parallel.Grain/(rows*scalar.Size[T]())))
	bands := (cols + width - 1) / width
	parallel.Copying(threads, count*bands, len(dst)*scalar.Size[T](), func(from, to int) {
		for task := from; task < to; task++ {
			i, left := task/bands, task%bands*width
			slice.Gather(dst[(i*cols+left)*rows:], src[piece(i)*s.piece+left*s.across:], rows, min(width, cols-left), s.down, s.across)
		}
	})
}

func transposesInPlace[T matrix.Scalar](rows, cols int) bool {
	return rows == cols && Bytes[T](rows, cols) >= slice.Large
}

// transposeEach transposes matrices of order n that lie back to back.
func transposeEach[T matrix.Scalar](threads int, all []T, n int) {
	for a := range slices.Chunk(all, n*n) {
		parallel.Copying(threads, (n+slice.Strip-1)/slice.Strip, len(a)*scalar.Size[T](), func(from, to int) {
			for strip := from; strip < to; strip++ {
				slice.TransposeStrip(a, n, strip*slice.Strip)
			}
		})
	}
}

// bandWidth is the fewest columns to transpose together: in any type, they fill a cache line.
const bandWidth = 16
