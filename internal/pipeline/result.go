package pipeline

import (
	"sync"

	"github.com/gpumat/gpumat/internal/scalar"
	"github.com/gpumat/gpumat/internal/slice"
	"github.com/gpumat/gpumat/matrix"
)

// result is a view of one of a chunk's results, and of what it was computed from.
type result[T matrix.Scalar] struct {
	*member[T]
	chunk        *chunk[T]
	index, shift int // within the call
}

func (c *chunk[T]) result(i int) result[T] {
	return result[T]{&c.members[i/c.each()], c, i, i % c.each()}
}

func (r result[T]) info() int { return int(r.chunk.outcome.Info[r.index]) }

// input returns the matrix as it was read, without its shift.
func (r result[T]) input() matrix.Dense[T] { return r.chunk.matrix(r.member) }

// sigma returns the shift, or 0.
func (r result[T]) sigma() T {
	if len(r.chunk.shifts) == 0 {
		return 0
	}
	return scalar.From[T](r.chunk.shifts[r.shift])
}

func (r result[T]) side() matrix.Dense[T] {
	return pieceOf(r.chunk.sides, r.top, r.order, r.chunk.cols)
}

// firstRow returns the rows of the results before it.
func (r result[T]) firstRow() int { return r.top*r.chunk.each() + r.shift*r.order }

// square returns what the backend left in the matrix's place.
func (r result[T]) square() matrix.Dense[T] { return r.chunk.batch.At(r.index) }

// output returns what is to be written.
func (r result[T]) output() matrix.Dense[T] {
	switch c := r.chunk; {
	case !c.solves:
		return r.square()
	case c.cols <= 1:
		return pieceOf(c.x.Data, r.firstRow(), r.order, c.cols)
	default:
		return pieceOf(c.solutions, r.firstRow(), r.order, c.cols)
	}
}

// pivots returns the interchanges that came with the matrix, or else those that the backend made.
func (r result[T]) pivots() []int32 {
	all := r.chunk.pivots
	if len(all) == 0 {
		all = r.chunk.outcome.Pivots
	}
	return all[r.firstRow():][:r.order]
}

func (r result[T]) origin() origin {
	at := r.at
	at.shift, at.shifts, at.sigma = r.chunk.firstShift+r.shift, r.chunk.allShifts, scalar.Widen(r.sigma())
	return at
}

// scratch lends each worker a matrix.
type scratch[T matrix.Scalar] struct{ pool sync.Pool }

// with calls use on a matrix of order n with arbitrary contents.
func (s *scratch[T]) with(n int, use func(matrix.Dense[T]) float64) float64 {
	memory, ok := s.pool.Get().(*[]T)
	if !ok {
		memory = new([]T)
	}
	defer s.pool.Put(memory)
	*memory = slice.Resized(*memory, n*n)
	return use(pieceOf(*memory, 0, n, n))
}
