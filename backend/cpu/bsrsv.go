package cpu

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/gpumat/gpumat/backend"
	"github.com/gpumat/gpumat/backend/internal/front"
	"github.com/gpumat/gpumat/backend/internal/triangle"
	"github.com/gpumat/gpumat/internal/base/parallel"
	"github.com/gpumat/gpumat/internal/base/scalar"
	"github.com/gpumat/gpumat/internal/base/slice"
	"github.com/gpumat/gpumat/matrix"
)

// solver holds op(T), with each block row's off-diagonal blocks side by side.
type solver[T matrix.Scalar] struct {
	diagonalFactors[T]
	graph             *triangle.Graph
	blocks            []T     // as pack lays them out
	inTurn            []int32 // the block rows in the order of plain substitution
	byLevel, levelEnd []int32 // nil unless threads can share a level
	strips            [stripHeight + 1]strip[T]
	device
	opts     backend.TriangularOptions
	singular error // from the last values
}

func analyze[T matrix.Scalar](ctx context.Context, d device, a front.Sparse, opts backend.TriangularOptions) (front.Triangular, backend.Timings, error) {
	start := time.Now()
	g, err := triangle.NewGraph(ctx, a.Pattern, opts)
	if err != nil {
		return nil, backend.Timings{}, err
	}
	s := &solver[T]{
		diagonalFactors: newDiagonalFactors[T](a.Pattern, opts),
		graph:           g,
		blocks:          make([]T, len(g.Links)*a.BlockSize*a.BlockSize),
		inTurn:          make([]int32, g.Rows()),
		strips:          stripsOf[T](),
		device:          d,
		opts:            opts,
	}
	if err := s.load(ctx, elementsOf[T](a.Values), backend.ColumnMajor); err != nil {
		return nil, backend.Timings{Analysis: time.Since(start)}, err
	}
	for step := range s.inTurn {
		s.inTurn[step] = int32(g.RowAt(step))
	}
	if threadsFor(d.threads, len(s.blocks)) >= levelThreads {
		if order, starts := g.Levels(); threadsFor(d.threads, len(s.blocks)/(len(starts)-1)) >= levelThreads {
			s.byLevel, s.levelEnd = order, starts[1:]
		}
	}
	return s, backend.Timings{Analysis: time.Since(start)}, nil
}

// load copies the stored blocks, and factors the diagonal ones.
func (s *solver[T]) load(ctx context.Context, values []T, major backend.Major) error {
	g, area := s.graph, s.size*s.size
	turns := (s.opts.Trans != backend.NoTrans) != (major == backend.RowMajor)
	copyOp := func(to []T, block int32) {
		copyBlockOp(to, values[int(block)*area:], s.size, turns, s.opts.Trans == backend.ConjTranspose)
	}
	bad := make([]bool, g.Rows()+1)
	bad[g.Rows()] = true
	err := parallel.For(ctx, threadsFor(s.threads, len(values)), g.Rows(), func(from, to int) {
		op := matrix.NewDense[T](s.size, s.size)
		for row := from; row < to && ctx.Err() == nil; row++ {
			blocks, links := s.blocks[int(g.Start[row])*area:], g.LinksOf(row)
			for e, link := range links {
				if s.size <= stripHeight { // one strip is the block as it is
					copyOp(blocks[e*area:], link.Block)
				} else {
					copyOp(op.Data, link.Block)
					pack(blocks, e, len(links), op)
				}
			}
			if s.sweeps.Any() {
				if k := g.Diagonal[row]; k >= 0 {
					copyOp(s.block(row).Data, k)
				}
				bad[row] = !s.factor(row, s.opts.UnitDiag)
			}
		}
	})
	if err != nil {
		return err
	}
	s.singular = g.Singular(slices.Index(bad, true), s.opts)
	return s.singular
}

// copyBlockOp copies a block of a size to the start of dst, transposed if it turns.
func copyBlockOp[T matrix.Scalar](dst, src []T, size int, turns, conjugates bool) {
	block := dst[:size*size]
	copy(block, src)
	if turns {
		slice.TransposeSquare(block, size)
	}
	if conjugates {
		for e, x := range block {
			block[e] = scalar.Conj(x)
		}
	}
}

func (s *solver[T]) Update(ctx context.Context, values backend.Memory) (backend.Timings, error) {
	start := time.Now()
	err := s.load(ctx, elementsOf[T](values), backend.ColumnMajor)
	return backend.Timings{Analysis: time.Since(start)}, err
}

func (s *solver[T]) PlanUpdate(blocks backend.Major) (front.Program, error) {
	return program(func(ctx context.Context, operands front.Operands) error {
		err, info := s.load(ctx, elementsOf[T](operands[front.A]), blocks), elementsOf[int32](operands[front.Info])
		info[0] = 0
		if singular, ok := errors.AsType[*backend.SingularError](err); ok {
			info[0], err = int32(singular.BlockRow), nil
		}
		return err
	}), nil
}

func (*solver[T]) Close() error { return nil }
