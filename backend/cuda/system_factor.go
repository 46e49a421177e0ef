package cuda

import (
	"context"
	"fmt"
	"slices"

	"github.com/gpumat/gpumat/backend"
	"github.com/gpumat/gpumat/backend/cuda/internal/driver"
	"github.com/gpumat/gpumat/backend/cuda/internal/gpu"
	"github.com/gpumat/gpumat/backend/cuda/internal/tiling"
	"github.com/gpumat/gpumat/matrix"
)

// planPreconditioner records the factorization, and the application of its result. couples says that
// ILU(0) changes blocks off the diagonal.
func (s *sparseSystem) planPreconditioner(ctx context.Context, j *gpu.Job, p matrix.Pattern, couples bool) {
	s.lowestBad = s.keep(j.Alloc(4))
	splits, err := tiling.Splits(ctx, p)
	if j.Fail(err); j.Failed() {
		return
	}
	inverseBytes := s.a.rows * s.a.blockBytes()
	if s.preconditioner == backend.Jacobi {
		inverses, indices := s.keep(j.Alloc(inverseBytes)), make([]int32, s.a.rows+1)
		for i := range indices {
			indices[i] = int32(i)
		}
		s.planFactor(j, p, splits, inverses, false, func(multiple int) []int32 {
			return slices.Concat(indices[:s.a.rows], slices.Repeat([]int32{-1}, roundUp(s.a.rows, multiple)-s.a.rows))
		})
		diagonal, counting := s.a, s.keep(gpu.Put(j, indices))
		diagonal.blocks, diagonal.rowPtr, diagonal.colIdx, diagonal.values = s.a.rows, counting, counting, inverses
		newProductLayout(diagonal).plan(j, s.precondition, diagonal, "bsrmv_", argument{})
		return
	}

	s.factors = s.keep(j.Alloc(s.a.valueBytes() + inverseBytes))
	lower, layouts, err := s.layTriangles(ctx, p, splits)
	if j.Fail(err); j.Failed() {
		return
	}
	s.planFactor(j, p, splits, s.factors+driver.Ptr(s.a.valueBytes()), couples && s.preconditioner == backend.ILU, lower.ByLevel)
	if layouts == nil {
		s.planSolves(j)
	} else {
		s.planSweeps(j, layouts)
	}
}

// planFactor chooses the kernel. byLevel returns its schedule, with each level padded to a multiple of some rows.
func (s *sparseSystem) planFactor(j *gpu.Job, pattern matrix.Pattern, splits []int32, inverses driver.Ptr, couples bool, byLevel func(multiple int) []int32) {
	a, p := s.a, s.factorization
	p.addFill(fixed(s.lowestBad)[0], 0xff, 4)
	// parameters returns FACTORIZATION_PARAMETERS.
	parameters := func(schedule []int32, ticket argument) []argument {
		return slices.Concat(a.parameters(), integers(int(s.preconditioner)), fixed(s.keep(gpu.Put(j, splits)), s.keep(gpu.Put(j, schedule))),
			integers(len(schedule)), fixed(s.factors, inverses), []argument{ticket}, fixed(s.lowestBad))
	}
	if a.blockSize <= constant("kLargestDilu") && !couples {
		teams, threads := warpSize/(a.blockSize*a.blockSize), constant("kDiluThreads")
		f, schedule, ticket := kernel(j, "factor_diagonal", fmt.Sprint("factor_diagonal_", a.Letter(), a.blockSize)), byLevel(teams), p.reserve(4)
		shape := driver.Shape{Threads: threads}
		shape.Blocks = min(j.Capacity(f, shape), ceilDiv(len(schedule), teams*threads/warpSize))
		p.addFill(ticket, 0xff, 4)
		p.addFill(fixed(inverses)[0], 0xff, a.rows*a.blockBytes())
		p.addLaunch(f, shape, parameters(schedule, ticket), fixed(s.mirrors))
		return
	}

	f := kernel(j, "factor_rows", "factor_rows_"+a.Letter())
	shape, capacity, needsScratch := s.rowsShape(pattern, couples)
	j.AllowShared(f, shape.Shared)
	shape.Blocks = min(j.Capacity(f, shape), a.rows)
	ticket, flags := p.reserve(4), p.reserve(4*a.rows)
	p.addFill(ticket, 0xff, p.workspace-ticket.value)
	var scratch argument
	if needsScratch {
		scratch = p.reserve(shape.Blocks * 2 * a.blockBytes())
	}
	p.addLaunch(f, shape, parameters(byLevel(1), ticket), []argument{flags}, integers(capacity), []argument{scratch})
}

// rowsShape sizes the thread blocks of factor_rows.cu. They have shared memory for a block row of so many
// blocks, and for two more blocks unless they need scratch memory for those.
func (s *sparseSystem) rowsShape(p matrix.Pattern, couples bool) (shape driver.Shape, capacity int, needsScratch bool) {
	a, longest, elements := s.a, 0, s.a.blockSize*s.a.blockSize
	for row := range a.rows {
		longest = max(longest, int(p.RowPtr[row+1]-p.RowPtr[row]))
	}
	if couples {
		// Beyond two warps, an average row of U takes two rounds, which lets more rows be at work.
		upper := elements * (a.blocks / (2 * a.rows))
		elements = max(elements, upper/2, min(upper, 2*warpSize))
	}
	shape.Threads = min(roundUp(elements, warpSize), constant("kThreads"))
	budget := shape.Threads * constant("kRowSharedBytes")
	capacity, needsScratch = min(longest, budget/(a.blockBytes()+4)), a.blockSize > warpSize || 2*a.blockBytes() > budget
	shape.Shared = shape.Threads*a.Size() + capacity*(a.blockBytes()+4) + 4*a.blockSize
	if !needsScratch {
		shape.Shared += 2 * a.blockBytes()
	}
	return shape, capacity, needsScratch
}
