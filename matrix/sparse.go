package matrix

import (
	"cmp"
	"errors"
	"fmt"
)

// Sparse is a matrix that lists its stored entries, as do the types CSR, CSC, COO, DOK and DIA of
// github.com/james-bowman/sparse.
type Sparse interface {
	Dims() (rows, cols int)
	NNZ() int
	DoNonZero(visit func(row, col int, value float64))
}

// BSRFromSparse gathers the entries of a square matrix into blocks, as NewBSR does.
func BSRFromSparse(m Sparse, blockSize int) (*BSR[float64], error) {
	if m == nil {
		return nil, errors.New("the matrix is nil")
	}
	c, err := entriesOf(m)
	if err != nil {
		return nil, err
	}
	return NewBSR(c, blockSize)
}

func entriesOf(m Sparse) (c COO[float64], err error) {
	// That package takes any arrays, and panics on reading those that contradict each other.
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the %T is malformed: %v", m, cause)
		}
	}()
	c.Rows, c.Cols = m.Dims()
	c.Entries = make([]Entry[float64], 0, m.NNZ())
	m.DoNonZero(func(row, col int, value float64) {
		err = cmp.Or(err, checkPosition(row, col, c.Rows, c.Cols))
		c.Entries = append(c.Entries, Entry[float64]{int32(row), int32(col), value})
	})
	if err == nil && len(c.Entries) != m.NNZ() {
		err = fmt.Errorf("the %T is malformed: it has %d values, but its indices list %d", m, m.NNZ(), len(c.Entries))
	}
	return c, err
}
