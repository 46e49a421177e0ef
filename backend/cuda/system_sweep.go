package cuda

import (
	"cmp"
	"context"
	"fmt"
	"sync"

	"github.com/gpumat/gpumat/backend/cuda/internal/driver"
	"github.com/gpumat/gpumat/backend/cuda/internal/gpu"
	"github.com/gpumat/gpumat/backend/cuda/internal/tiling"
	"github.com/gpumat/gpumat/backend/internal/front"
	"github.com/gpumat/gpumat/matrix"
)

// sweepClass returns the row of BSRSV_NARROW for the system, or nil if its blocks are wide.
func (s *sparseSystem) sweepClass() []int {
	return sizeClass("BSRSV_NARROW", s.a.Letter(), s.a.blockSize)
}

// sweepKernel describes ilu_sweep.cu, for blocks that are padded to a size.
func (s *sparseSystem) sweepKernel(k solveShape, padded int) tiling.Kernel {
	return tiling.Kernel{
		Room: k.room, Depth: k.depth, LongRow: k.longRow(),
		Warps:  sizeClass("ILU_SWEEP_WARPS", s.a.Letter(), (k.depth+1)*padded*s.a.Size())[1],
		Groups: constant("kSweepGroups"), TurnSteps: constant("kTurnSteps"),
		Tiles: constant("kTileWaves") * s.gpu.Multiprocessors, Pieces: constant("kSlabPieces"),
		TileTasks: constant("kTileTasks"), TileTasksByLevel: constant("kTileTasksByLevel"),
	}
}

// layTriangles returns L's levels, and the layouts of L and U in tiles. There are none if the kernels of bsrsv
// are better. That is so for wide blocks, and where a few tiles would have to do each level while the others wait.
func (s *sparseSystem) layTriangles(ctx context.Context, p matrix.Pattern, splits []int32) (*tiling.Triangle, []*tiling.Layout, error) {
	class := s.sweepClass()
	shape := solveShapeOf(s.a.Letter(), class)
	longRow := shape.longRow()
	if class == nil {
		return tiling.NewTriangle(p, splits, false, longRow), nil, nil
	}
	k, layouts := s.sweepKernel(shape, class[0]), make([]*tiling.Layout, 2)
	var upper sync.WaitGroup
	var lowerErr, upperErr error
	upper.Go(func() { layouts[1], upperErr = tiling.NewTriangle(p, splits, true, longRow).Lay(ctx, k) })
	lower := tiling.NewTriangle(p, splits, false, longRow)
	layouts[0], lowerErr = lower.Lay(ctx, k)
	upper.Wait()
	if err := cmp.Or(lowerErr, upperErr); err != nil {
		return nil, nil, err
	}
	halfSteps, levels := constant("kThickHalfSteps"), max(1, lower.LevelCount)
	if shape.bandLevels(len(layouts[0].Tasks)/levels, s.gpu.Multiprocessors) > 1 {
		halfSteps = constant("kThinHalfSteps")
	}
	if layouts[0].Span+layouts[1].Span > halfSteps*levels {
		return lower, nil, nil
	}
	return lower, layouts, nil
}

// newTriangle returns a triangular solver whose values are the factors. Narrow blocks are packed after each factorization.
func (s *sparseSystem) newTriangle(j *gpu.Job, mode int, order schedule) *solver {
	a := s.a
	t := &solver{
		device: s.device, Number: a.Number, order: a.order, blockSize: a.blockSize, blocks: a.blocks, mode: mode,
		class: s.sweepClass(), values: s.factors, lowestBad: s.lowestBad, schedule: order,
	}
	if t.class != nil {
		t.packed = t.allocPacked(j)
		t.planPack(j, s.factorization, fixed(s.factors)[0])
	}
	s.kept = append(append(s.kept, t.packed...), t.nodes, t.sources, t.tasks, t.gates)
	return t
}

// The preconditioner solves with L, from B to X, and then with U, in X.
var sweepInputs = [2]front.Operand{front.B, front.X}

// planSolves has the kernels of bsrsv do that.
func (s *sparseSystem) planSolves(j *gpu.Job) {
	k, vector := solveShapeOf(s.a.Letter(), s.sweepClass()), front.View{Columns: 1, Down: 1, Across: s.a.order}
	for i, mode := range [2]int{0, modeDescending | modeForward | modeBackward | modeInverses} {
		t := s.newTriangle(j, mode, newSchedule(j, s.a.devicePattern, mode, k, s.gpu.Multiprocessors))
		t.addSolve(j, s.precondition, 1, sweepInputs[i], vector, vector)
	}
}

// planSweeps has ilu_sweep.cu do it.
func (s *sparseSystem) planSweeps(j *gpu.Job, layouts []*tiling.Layout) {
	p, padded := s.precondition, s.sweepClass()[0]
	// One fill readies the tickets and the results of both.
	var tickets, solved [2]argument
	for i, l := range layouts {
		tickets[i], solved[i] = p.reserve(4), p.reserve(len(l.Nodes)*padded*s.a.Size())
	}
	p.addFill(tickets[0], 0xff, p.workspace)
	f := kernel(j, "ilu_sweep", fmt.Sprint("ilu_sweep_", s.a.Letter(), padded))
	for i, l := range layouts {
		t := s.newTriangle(j, modeForward|modeBackward|flag(l.IsDescending)*modeDescending, schedule{
			positions: len(l.Nodes), taskCount: len(l.Tasks), lines: l.Lines, nodes: gpu.Put(j, l.Nodes), tasks: gpu.Put(j, l.Tasks),
			sources: s.a.sources(j, len(l.Nodes)-s.a.rows, gpu.Put(j, l.Positions)),
		})
		tiles, tileStarts := len(l.TileStarts)-1, s.keep(gpu.Put(j, l.TileStarts))
		slots := s.keep(t.newSlots(j, l, tileStarts))
		shape := driver.Shape{Threads: l.Groups * l.Width * warpSize}
		shape.Blocks = min(j.Capacity(f, shape), tiles)
		p.addLaunch(f, shape, fixed(t.packed...), integers(s.a.order, s.a.blockSize, flag(sweepInputs[i] == front.B), l.Width, l.Groups, tiles),
			fixed(slots, tileStarts), integers(l.Lines, len(l.Nodes)), []argument{{region: regionOf(sweepInputs[i])}, {region: regionOf(front.X)}, solved[i], tickets[i]})
	}
}

// slotBytes is the size of Slot in ilu_sweep.cuh.
const slotBytes = 32

// newSlots describes the tasks of a layout to the warps of a sweep.
func (s *solver) newSlots(j *gpu.Job, l *tiling.Layout, tileStarts driver.Ptr) driver.Ptr {
	padded, depth, threads := s.class[0], s.class[1], constant("kThreads")
	count := len(l.Tasks) * (warpSize / padded)
	slots := j.Alloc(count * slotBytes)
	launch(j, kernel(j, "ilu_slots", "ilu_slots"), driver.Shape{Blocks: ceilDiv(count, threads), Threads: threads}, s.system(argument{}),
		integers(padded, padded*s.Size(), depth, l.Width, len(l.TileStarts)-1), fixed(tileStarts), integers(len(l.Tasks)), fixed(s.tasks, s.sources, slots))
	return slots
}
