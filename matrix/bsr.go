package matrix

import (
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"
)

// Pattern says which blocks of a square block-sparse matrix are stored.
type Pattern struct {
	Order     int // rows of the matrix; BlockSize need not divide it
	BlockSize int
	RowPtr    []int32 // block row i holds blocks RowPtr[i] to RowPtr[i+1]-1
	ColIdx    []int32 // each block's block column, ascending within a block row
}

// BSR is a square matrix in block sparse row form.
type BSR[T Scalar] struct {
	Pattern
	// Values holds the blocks in order, each column-major. Where blocks reach past Order they
	// must hold zeros.
	Values []T
}

// AnyBSR is a *BSR of any number type.
type AnyBSR interface {
	// Validate returns an error if the arrays contradict each other.
	Validate() error
	isBSR()
}

func (*BSR[T]) isBSR() {}

// BlockRows returns the number of block rows, counting a partial last one.
func (p Pattern) BlockRows() int { return (p.Order + p.BlockSize - 1) / p.BlockSize }

func (p Pattern) validateSizes() error {
	if p.Order < 0 || p.Order > MaxDimension {
		return fmt.Errorf("order %d is not between 0 and %d", p.Order, MaxDimension)
	}
	if p.BlockSize < 1 || p.BlockSize > MaxBlockSize {
		return fmt.Errorf("block size %d is not between 1 and %d", p.BlockSize, MaxBlockSize)
	}
	return nil
}

// Validate returns an error if the arrays contradict each other.
func (a *BSR[T]) Validate() error {
	if a == nil {
		return errors.New("the matrix is nil")
	}
	if err := a.validateSizes(); err != nil {
		return err
	}
	rows := a.BlockRows()
	switch {
	case len(a.RowPtr) != rows+1:
		return fmt.Errorf("RowPtr has %d elements; %d block rows need %d", len(a.RowPtr), rows, rows+1)
	case a.RowPtr[0] != 0 || int(a.RowPtr[rows]) != len(a.ColIdx) || !slices.IsSorted(a.RowPtr):
		return fmt.Errorf("RowPtr must rise from 0 to %d, the length of ColIdx", len(a.ColIdx))
	case len(a.Values) != len(a.ColIdx)*a.BlockSize*a.BlockSize:
		return fmt.Errorf("%d blocks of size %d cannot have %d values", len(a.ColIdx), a.BlockSize, len(a.Values))
	}
	for i := range rows {
		previous := int32(-1)
		for _, j := range a.ColIdx[a.RowPtr[i]:a.RowPtr[i+1]] {
			if j <= previous || int(j) >= rows {
				return fmt.Errorf("block row %d: column %d is out of range or out of order", i, j)
			}
			previous = j
		}
	}
	return nil
}

// Block returns the kth stored block, sharing its elements.
func (a *BSR[T]) Block(k int) Dense[T] {
	b := a.BlockSize
	return Dense[T]{b, b, a.Values[k*b*b : (k+1)*b*b]}
}

// Entries yields every element of the stored blocks that lies within Order, row by row.
func (a *BSR[T]) Entries() iter.Seq[Entry[T]] {
	return func(yield func(Entry[T]) bool) {
		b := a.BlockSize
		for i := range a.Order {
			for k := int(a.RowPtr[i/b]); k < int(a.RowPtr[i/b+1]); k++ {
				row, left := a.Values[k*b*b+i%b:], int(a.ColIdx[k])*b
				for c := range min(b, a.Order-left) {
					if !yield(Entry[T]{int32(i), int32(left + c), row[c*b]}) {
						return
					}
				}
			}
		}
	}
}

// NewBSR gathers the entries of a square matrix, in any order, into blocks. A block is stored if
// any entry falls in it, even a zero.
func NewBSR[T Scalar](c COO[T], blockSize int) (*BSR[T], error) {
	a := &BSR[T]{Pattern: Pattern{Order: c.Rows, BlockSize: blockSize}}
	if c.Rows != c.Cols {
		return nil, fmt.Errorf("a %d×%d matrix is not square", c.Rows, c.Cols)
	}
	if err := a.validateSizes(); err != nil {
		return nil, err
	}
	rows, b := a.BlockRows(), int32(blockSize)
	start, byRow, err := groupByBlockRow(c, b, rows)
	if err != nil {
		return nil, err
	}

	a.RowPtr = make([]int32, rows+1)
	slot := make([]int32, rows) // for each block column, its latest block plus one
	for i := range rows {
		for _, e := range byRow[start[i]:start[i+1]] {
			if j := c.Entries[e].Col / b; slot[j] <= a.RowPtr[i] {
				a.ColIdx = append(a.ColIdx, j)
				slot[j] = int32(len(a.ColIdx))
			}
		}
		a.RowPtr[i+1] = int32(len(a.ColIdx))
		slices.Sort(a.ColIdx[a.RowPtr[i]:])
	}

	a.Values = make([]T, len(a.ColIdx)*blockSize*blockSize)
	for i := range rows {
		for k := a.RowPtr[i]; k < a.RowPtr[i+1]; k++ {
			slot[a.ColIdx[k]] = k
		}
		for _, index := range byRow[start[i]:start[i+1]] {
			e := c.Entries[index]
			a.Block(int(slot[e.Col/b])).Data[e.Col%b*b+e.Row%b] += e.Value
		}
	}
	return a, nil
}

// groupByBlockRow lists the entries of block row i in byRow[start[i]:start[i+1]].
func groupByBlockRow[T Scalar](c COO[T], blockSize int32, rows int) (start, byRow []int32, err error) {
	if len(c.Entries) > math.MaxInt32 {
		return nil, nil, errors.New("a sparse matrix cannot have 2³¹ entries or more")
	}
	start = make([]int32, rows+2)
	for _, e := range c.Entries {
		if e.Row < 0 || e.Col < 0 || int(e.Row) >= c.Rows || int(e.Col) >= c.Cols {
			return nil, nil, fmt.Errorf("entry (%d, %d) is outside a matrix of order %d", e.Row, e.Col, c.Rows)
		}
		start[e.Row/blockSize+2]++
	}
	for i := range rows {
		start[i+2] += start[i+1]
	}
	byRow = make([]int32, len(c.Entries))
	for index, e := range c.Entries {
		next := &start[e.Row/blockSize+1]
		byRow[*next] = int32(index)
		*next++
	}
	return start, byRow, nil
}
