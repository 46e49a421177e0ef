package pipeline

import (
	"github.com/gpumat/gpumat/backend"
	"github.com/gpumat/gpumat/internal/slice"
	"github.com/gpumat/gpumat/matrix"
)

// chunk is consecutive matrices as they were read, and their results for some of the shifts.
// It reuses its memory.
type chunk[T matrix.Scalar] struct {
	solves        bool // the results are solutions
	members       []member[T]
	rows, cols    int     // of the right-hand sides together
	values, sides []T     // the matrices and their right-hand sides, each back to back
	pivots        []int32 // if the matrices are factors

	shifts     []complex128
	firstShift int // among the run's
	allShifts  int // the run's number
	outcome    backend.Result
	batch      matrix.Batch[T] // the backend's copy of the matrices, and then its results
	b, x       matrix.Dense[T] // the backend's right-hand sides and solutions, one above the other
	solutions  []T             // back to back
}

// member is one matrix of a chunk.
type member[T matrix.Scalar] struct {
	at          origin
	order       int
	offset, top int // the elements and the rows of the matrices before it
	results     *target[T]
}

// pieceOf returns the piece that starts at row top, of some that lie back to back.
func pieceOf[T matrix.Scalar](data []T, top, rows, cols int) matrix.Dense[T] {
	return matrix.Dense[T]{Rows: rows, Cols: cols, Data: data[top*cols:][:rows*cols]}
}

func (c *chunk[T]) reset() {
	clear(c.members)
	c.members, c.values, c.sides, c.pivots, c.rows = c.members[:0], c.values[:0], c.sides[:0], c.pivots[:0], 0
}

// each returns the number of results for one matrix, and len for all.
func (c *chunk[T]) each() int { return max(1, len(c.shifts)) }

func (c *chunk[T]) len() int { return len(c.members) * c.each() }

func (c *chunk[T]) matrix(m *member[T]) matrix.Dense[T] {
	return pieceOf(c.values[m.offset:], 0, m.order, m.order)
}

// load returns a copy of the matrices for the backend to overwrite.
func (c *chunk[T]) load() *matrix.Batch[T] {
	c.batch.Reset()
	for i := range c.members {
		c.batch.Grow(c.members[i].order, 1)
	}
	copy(c.batch.Data(), c.values)
	return &c.batch
}

// loadSides returns a copy of the right-hand sides, and room for the solutions. Without shifts,
// they are the same.
func (c *chunk[T]) loadSides() (b, x matrix.Dense[T]) {
	c.b = pieceOf(slice.Resized(c.b.Data, len(c.sides)), 0, c.rows, c.cols)
	for _, m := range c.members {
		side := pieceOf(c.sides, m.top, m.order, c.cols)
		for j := range c.cols {
			copy(c.b.Col(j)[m.top:], side.Col(j))
		}
	}
	if len(c.shifts) == 0 {
		c.x = c.b
	} else {
		c.x = pieceOf(slice.Resized(c.x.Data, len(c.sides)*c.each()), 0, c.rows*c.each(), c.cols)
	}
	return c.b, c.x
}

// splitSolutions lays the backend's solutions back to back.
func (c *chunk[T]) splitSolutions() {
	if c.cols <= 1 { // they already are
		return
	}
	c.solutions = slice.Resized(c.solutions, len(c.x.Data))
	for i := range c.len() {
		r := c.result(i)
		for j, x := 0, r.output(); j < c.cols; j++ {
			copy(x.Col(j), c.x.Col(j)[r.firstRow():])
		}
	}
}
