package gen

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/gpumat/gpumat/internal/parallel"
	"github.com/gpumat/gpumat/internal/scalar"
	"github.com/gpumat/gpumat/matrix"
)

// Patterns names the block structures that BSR can make.
var Patterns = []string{"7-point", "27-point", "5-point", "scattered", "chain"}

const (
	// scatteredLinks is how many earlier block rows each row of the scattered pattern depends on.
	scatteredLinks = 6
	// earlierNeighbours is the part of a 3×3×3 cube that comes before its centre.
	earlierNeighbours = 13
)

// Sparse describes a random block triangular matrix. Its diagonal blocks are full, and its scalar
// diagonal dominates.
type Sparse struct {
	Pattern   string
	Size      int // grid points along an edge of a stencil's grid; otherwise block rows
	BlockSize int
	Upper     bool
	Seed      uint64
}

// stencil returns the grid's dimensions, and the most axes along which a neighbour may differ.
func (s Sparse) stencil() (dimensions, axes int) {
	switch s.Pattern {
	case "7-point":
		return 3, 1
	case "27-point":
		return 3, 3
	case "5-point":
		return 2, 1
	default:
		return 1, 1
	}
}

// earlier appends the block columns left of the diagonal in a row of the lower form, in order.
func (s Sparse) earlier(columns []int32, row int) []int32 {
	if s.Pattern == "scattered" {
		r, start := newRandom(^s.Seed, row), len(columns)
		for len(columns)-start < min(row, scatteredLinks) {
			if j := int32(r.Uint64() % uint64(row)); !slices.Contains(columns[start:], j) {
				columns = append(columns, j)
			}
		}
		slices.Sort(columns[start:])
		return columns
	}
	_, axes := s.stencil()
	n := s.Size
	x, y, z := row%n, row/n%n, row/(n*n)
	for neighbour := range earlierNeighbours {
		dx, dy, dz := neighbour%3-1, neighbour/3%3-1, neighbour/9-1
		if dx*dx+dy*dy+dz*dz <= axes && min(x+dx, y+dy, z+dz) >= 0 && max(x+dx, y+dy) < n {
			columns = append(columns, int32(row+dx+n*(dy+n*dz)))
		}
	}
	return columns
}

// Validate returns an error if the matrix could be too large to be read back.
func (s Sparse) Validate() error {
	dimensions, axes := s.stencil()
	perRow := 1 + dimensions
	switch {
	case s.Pattern == "scattered":
		perRow = 1 + scatteredLinks
	case axes > 1:
		perRow = 1 + earlierNeighbours
	}
	if math.Pow(float64(s.Size), float64(dimensions))*float64(perRow*s.BlockSize*s.BlockSize) > matrix.MaxDimension {
		return fmt.Errorf("that matrix would be past the limit of %d entries", matrix.MaxDimension)
	}
	return nil
}

// BSR returns the matrix, which must be valid.
func BSR[T matrix.Scalar](ctx context.Context, s Sparse) (*matrix.BSR[T], error) {
	dimensions, _ := s.stencil()
	b, rows := s.BlockSize, int(math.Pow(float64(s.Size), float64(dimensions)))
	p := matrix.Pattern{Order: rows * b, BlockSize: b, RowPtr: make([]int32, rows+1)}
	for row := range rows {
		p.ColIdx = append(s.earlier(p.ColIdx, row), int32(row))
		p.RowPtr[row+1] = int32(len(p.ColIdx))
	}
	if s.Upper {
		rotate(p)
	}

	a := &matrix.BSR[T]{Pattern: p, Values: make([]T, len(p.ColIdx)*b*b)}
	return a, parallel.For(ctx, 0, rows, func(from, to int) {
		for row := from; row < to; row++ {
			r, first, end := newRandom(s.Seed, row), int(p.RowPtr[row]), int(p.RowPtr[row+1])
			fillUniform(&r, a.Values[first*b*b:end*b*b])
			diagonal := a.Block(first + slices.Index(p.ColIdx[first:end], int32(row)))
			for i := range b {
				diagonal.Data[i*b+i] += scalar.From[T](complex(1.5*float64((end-first)*b), 0))
			}
		}
	})
}

// rotate turns a pattern by half a turn, from lower to upper.
func rotate(p matrix.Pattern) {
	slices.Reverse(p.ColIdx)
	slices.Reverse(p.RowPtr)
	for k, j := range p.ColIdx {
		p.ColIdx[k] = int32(p.BlockRows()) - 1 - j
	}
	for i, k := range p.RowPtr {
		p.RowPtr[i] = int32(len(p.ColIdx)) - k
	}
}
