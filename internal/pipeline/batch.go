package pipeline

import (
	"errors"

	"github.com/gpumat/gpumat/io/mtx"
)

// Batch is what both batched commands are told beyond Config.
type Batch struct {
	Stacked   bool
	BlockSize int    // or 0
	RHS       string // or empty
}

// stream is a run of a batched command.
type stream struct {
	*run
	Batch
	shifts []complex128 // or nil
	rhs    *sides       // or nil
	swaps  *companion   // the pivots of factors, or nil
}

// sink takes documents of one number type.
type sink interface {
	add(in *input, l layout, first origin) error
	flush() error
}

// each returns the number of results for one matrix.
func (s *stream) each() int { return max(1, len(s.shifts)) }

// process sends each document to the sink for its field. Results stay in input order, because a
// change of sink ends the chunk.
func (s *stream) process(forReal, forComplex sink) error {
	rhs, err := s.openCompanion(s.RHS)
	if err != nil {
		return err
	}
	if rhs != nil {
		defer rhs.close()
		s.rhs = &sides{companion: rhs}
	}
	if s.swaps, err = s.openCompanion(s.extras.fromLU); err != nil {
		return err
	}
	if s.swaps != nil {
		defer s.swaps.close()
	}

	current := forReal
	send := func(in *input, l layout, first origin) error {
		if s.rhs != nil {
			if err := s.rhs.advance(); err != nil {
				return err
			}
		}
		next := forReal
		if in.header.Field == mtx.Complex || s.rhs != nil && s.rhs.header.Field == mtx.Complex {
			next = forComplex
		}
		if next != current {
			if err := current.flush(); err != nil {
				return err
			}
			current = next
		}
		return current.add(in, l, first)
	}
	if err := s.eachLayout(send); err != nil {
		return err
	}
	return current.flush()
}

// eachLayout visits the documents, and checks that the companions had as many. If one runs out, the
// rest of the batch is only counted.
func (s *stream) eachLayout(visit func(*input, layout, origin) error) error {
	documents, matrices, short := 0, 0, false
	err := s.eachDocument(func(in *input) error {
		if s.BlockSize > 0 && documents > 0 {
			return in.errorf("a second matrix starts here, but --block-size takes the blocks of one")
		}
		l, err := s.layoutOf(in)
		if err == nil && !short {
			err = visit(in, l, origin{name: in.name, line: in.header.Line, index: matrices, block: l.form == diagonal})
		}
		documents, matrices = documents+1, matrices+l.count
		if errors.Is(err, errShort) {
			short, err = true, nil
		}
		return err
	})
	if err == nil && s.rhs != nil {
		err = s.rhs.finish(s.Batch, documents)
	}
	if err == nil && s.swaps != nil {
		err = finishPivots(s.swaps, matrices)
	}
	return err
}
