package cuda

import (
	"context"
	"fmt"
	"math"

	"github.com/gpumat/gpumat/backend"
	"github.com/gpumat/gpumat/backend/cuda/internal/driver"
	"github.com/gpumat/gpumat/backend/cuda/internal/gpu"
	"github.com/gpumat/gpumat/backend/internal/front"
)

func (s *solver) Solve(ctx context.Context, alpha complex128, x backend.Memory, columns, repeat int) (backend.Timings, error) {
	return s.gpu.Do(ctx, func(j *gpu.Job) {
		checkDiagonal(j, s.lowestBad)
		sides := front.View{Columns: columns, Down: 1, Across: s.order}
		p := s.planSolve(j, alpha, sides, sides)
		workspace := j.Scratch(p.workspace + x.Len())
		unknowns := workspace + driver.Ptr(p.workspace)
		at := addresses{workspaceRegion: workspace}
		at[regionOf(front.B)], at[regionOf(front.X)] = unknowns, unknowns

		gpu.Upload(j, unknowns, x.Host())
		j.Measure(unknowns, x.Len(), repeat, func() { p.queue(j, &at) })
		j.Commit()
		gpu.Download(j, x.Host(), unknowns)
	})
}

func (s *solver) PlanSolve(alpha complex128, b, x front.View) (front.Program, error) {
	return s.load(func(j *gpu.Job) *program { return s.planSolve(j, alpha, b, x) })
}

func (s *solver) planSolve(j *gpu.Job, alpha complex128, b, x front.View) *program {
	p := new(program)
	s.addSolve(j, p, alpha, front.B, b, x)
	return p
}

// addSolve solves for the right-hand sides in an operand, and writes X.
func (s *solver) addSolve(j *gpu.Job, p *program, alpha complex128, given front.Operand, b, x front.View) {
	f, width, shape := s.solveKernel(j, x.Columns)
	padded, data := s.blockSize, fixed(s.sources)
	if s.class != nil {
		padded, data = s.class[0], append(fixed(s.packed...), fixed(s.gates)[0], argument{value: flag(s.bandShift == 0)})
	}
	sides := func(o front.Operand, v front.View) []argument {
		return append([]argument{{region: regionOf(o)}}, integers(v.Down, v.Across)...)
	}

	solvedBytes := s.positions * padded * roundUp(x.Columns, width) * s.Size()
	ticket, solved := p.counters(2), p.reserve(solvedBytes) // the ticket has 64 bits
	p.addFill(solved, 0xff, solvedBytes)
	p.addLaunch(f, shape, s.system(argument{value: int(s.values)}), fixed(s.tasks),
		integers(s.taskCount, x.Columns, int(math.Float64bits(real(alpha))), int(math.Float64bits(imag(alpha)))),
		sides(given, b), sides(front.X, x), []argument{solved, ticket}, fixed(s.lowestBad), data)
}

// solveKernel returns the kernel for so many columns, how many of them a lane takes at once, and its grid.
func (s *solver) solveKernel(j *gpu.Job, columns int) (f driver.Function, width int, shape driver.Shape) {
	tasksEach := s.brickWarps
	switch width = 1; {
	case s.class == nil:
		f = kernel(j, "bsrsv_wide", "bsrsv_wide_"+s.Letter())
		shape.Threads, shape.Shared = min(constant("kThreads"), roundUp(s.blockSize, warpSize)), 2*roundUp(s.blockSize, 4)*s.Size()
	case columns == 1 || s.class[2] == 0:
		f = kernel(j, "bsrsv_narrow", fmt.Sprint("bsrsv_one_", s.Letter(), s.class[0]))
		shape.Threads = tasksEach * warpSize
	default:
		f, width = kernel(j, "bsrsv_narrow", fmt.Sprint("bsrsv_several_", s.Letter(), s.class[0])), constant("kRowBytes")/max(8, s.Size())
		for tasksEach > constant("kSeveralWarps") || s.brickWarps%tasksEach != 0 {
			tasksEach--
		}
		shape.Threads = tasksEach * warpSize
	}
	groups := s.taskCount / tasksEach
	ahead := min(groups, max(constant("kBlocksAhead"), constant("kLevelsAhead")*groups/s.levels))
	shape.Blocks = min(j.Capacity(f, shape), ahead*ceilDiv(columns, width))
	return f, width, shape
}
