package pipeline

import (
	"fmt"

	"github.com/gpumat/gpumat/internal/fault"
	"github.com/gpumat/gpumat/internal/scalar"
	"github.com/gpumat/gpumat/matrix"
)

// sides is the file of right-hand sides. It has a document for each of the batch's, or one for all.
type sides struct {
	*companion
	shared bool
	values []complex128 // of the shared one, which real and complex matrices may both need
}

// advance moves to the right-hand sides for the batch's next document.
func (s *sides) advance() error {
	if s.shared {
		return nil
	}
	return s.take()
}

// fit returns the layout of the current document for matrices of layout l: a piece for each, or one
// for all. A wide stack's could be read either way, and is divided if it can be.
func (s *sides) fit(l layout, at origin) (layout, error) {
	h := s.header
	switch divisible := l.count != 1 && !s.shared; {
	case divisible && l.form == wide && h.Rows == l.order && h.Cols == h.Cols/max(1, l.count)*l.count:
		return l.withSides(h.Cols / max(1, l.count)), nil
	case divisible && l.form != wide && h.Rows == l.rows:
		return l.withSides(h.Cols), nil
	case h.Rows == l.order && l.rows == l.order*l.count:
		return whole(h.Rows, h.Cols), nil
	}

	wrong := func(format string, args ...any) *fault.Error {
		return s.errorf("the right-hand side is %d×%d, but %s", h.Rows, h.Cols, fmt.Sprintf(format, args...))
	}
	switch {
	case l.form == diagonal:
		return l, wrong("the matrix has %d rows", l.rows)
	case s.shared:
		return l, wrong("%v is %d×%[2]d", at, l.order).WithHint("matrices of different orders need a right-hand side each")
	case l.count == 1:
		return l, wrong("%v is %d×%[2]d", at, l.order)
	}
	err := wrong("%s:%d is a stack of %d matrices of order %d", at.name, at.line, l.count, l.order)
	if l.form == tall {
		return l, err.WithHint("give %d rows for them all, or %d for one each", l.order, l.rows)
	}
	return l, err.WithHint("give %d rows; for one each, put the right-hand sides side by side, as the matrices are", l.order)
}

// readSides returns the right-hand sides for matrices of layout l, and their number of columns.
func readSides[T matrix.Scalar](r *run, s *sides, l layout, at origin) (source[T], int, error) {
	own, err := s.fit(l, at)
	if err != nil {
		return nil, 0, err
	}
	if err := s.checkClaim(own.cols, own.order); err != nil {
		return nil, 0, err
	}
	if l.form == wide && l.count > 1 && s.header.Cols > 1 {
		r.Console.Notef("%s:%d: each of the %d matrices gets %d of the %d columns", s.name, s.header.Line, l.count, own.cols, s.header.Cols)
	}
	if s.shared {
		return repeated(convert[T](s.values)), own.cols, nil
	}
	read, err := newSource[T](r, s.input, own)
	if err != nil || own.form != separate {
		return read, own.cols, err
	}

	values, err := read(nil, 0)
	if err == nil && s.taken == 1 {
		var more bool
		if more, err = s.peek(); !more {
			s.shared, s.values = true, convert[complex128](values)
		}
	}
	return repeated(values), own.cols, err
}

func repeated[T matrix.Scalar](values []T) source[T] {
	return func(dst []T, _ int) ([]T, error) { return append(dst, values...), nil }
}

func convert[To, From matrix.Scalar](values []From) []To {
	converted := make([]To, len(values))
	for i, x := range values {
		converted[i] = scalar.From[To](scalar.Widen(x))
	}
	return converted
}

// finish checks that there were as many documents as the batch has.
func (s *sides) finish(b Batch, documents int) error {
	total, err := s.total()
	switch {
	case err != nil || s.shared || total == documents:
		return err
	case b.Stacked || b.BlockSize > 0:
		return fault.Usage("%s holds %s, but the input has %d", s.name, counted(total, "document", "documents"), documents).
			WithHint("the right-hand sides for the matrices of one document are stacked in one document too")
	}
	return fault.Usage("%s holds %d right-hand sides, but the input has %s", s.name, total, counted(documents, "matrix", "matrices")).
		WithHint("give one for each matrix, or one for all")
}
