package cuda

import (
	"context"
	"fmt"
	"math"
	"math/bits"
	"time"

	"github.com/gpumat/gpumat/backend"
	"github.com/gpumat/gpumat/backend/cuda/internal/driver"
	"github.com/gpumat/gpumat/backend/cuda/internal/gpu"
	"github.com/gpumat/gpumat/backend/internal/front"
)

func (s *solver) Update(ctx context.Context, values backend.Memory) (backend.Timings, error) {
	return s.gpu.Do(ctx, func(j *gpu.Job) { analysing(j, func() { s.setValues(j, values) }) })
}

func (s *solver) PlanUpdate(blocks backend.Major) (front.Program, error) {
	return s.load(func(j *gpu.Job) *program {
		p := new(program)
		values := s.roomForValues(p)
		s.planGather(j, p, values, argument{region: regionOf(front.A)}, blocks)
		s.planPrepare(j, p, values)
		p.addLaunch(kernel(j, "bsrsv_prepare", "bsrsv_info"), driver.Shape{Blocks: 1, Threads: 1}, fixed(s.lowestBad), []argument{{region: regionOf(front.Info)}})
		return p
	})
}

// analysing counts all of work's time as analysis, on the host too, but for setting up and uploads.
func analysing(j *gpu.Job, work func()) {
	start := time.Now()
	work()
	j.Wait()
	j.Timings.Analysis, j.Timings.Download = time.Since(start)-j.Timings.Init-j.Timings.Upload, 0
}

// setValues uploads the values and makes them ready for solves. A bad diagonal block fails the job.
func (s *solver) setValues(j *gpu.Job, stored backend.Memory) {
	p := new(program)
	values := s.roomForValues(p)
	uploaded := values
	if s.origins != 0 {
		uploaded = p.reserve(s.valueBytes())
		s.planGather(j, p, values, uploaded, backend.ColumnMajor)
	}
	s.planPrepare(j, p, values)

	at := addresses{workspaceRegion: j.Alloc(p.workspace)}
	gpu.Upload(j, at.of(uploaded), stored.Host())
	p.queue(j, &at)
	checkDiagonal(j, s.lowestBad)
}

func (s *solver) valueBytes() int { return s.blocks * s.blockSize * s.blockSize * s.Size() }

// roomForValues returns the place of the system's blocks. Of narrow ones, only the packed copy lasts.
func (s *solver) roomForValues(p *program) argument {
	if s.class != nil {
		return p.reserve(s.valueBytes())
	}
	return argument{value: int(s.values)}
}

// planGather fills the system's values from the stored ones.
func (s *solver) planGather(j *gpu.Job, p *program, values, stored argument, blocks backend.Major) {
	threads, turns := constant("kThreads"), (s.origins != 0) != (blocks == backend.RowMajor)
	if s.origins == 0 && !turns {
		p.steps = append(p.steps, func(j *gpu.Job, at *addresses) { j.Copy(at.of(values), at.of(stored), s.valueBytes()) })
		return
	}
	each := ceilDiv(constant("kGatherElements"), s.blockSize*s.blockSize)
	shape := driver.Shape{Blocks: ceilDiv(s.blocks, each), Threads: threads}
	p.addLaunch(kernel(j, "bsrsv_prepare", "bsrsv_gather_"+s.Letter()), shape, s.system(values), []argument{stored}, fixed(s.origins), integers(flag(turns), each))
}

// planPrepare factors the diagonal blocks, and packs narrow ones.
func (s *solver) planPrepare(j *gpu.Job, p *program, values argument) {
	p.addFill(argument{value: int(s.lowestBad)}, 0xff, 4)
	if s.mode&(modeForward|modeBackward) != 0 {
		lanes := min(warpSize, 1<<bits.Len(uint(s.blockSize-1)))
		shape := driver.Shape{Blocks: ceilDiv(s.positions, warpSize/lanes), Threads: warpSize, Shared: s.prepareShared(lanes)}
		p.addLaunch(kernel(j, "bsrsv_prepare", "bsrsv_prepare_"+s.Letter()), shape, s.system(values), integers(lanes), fixed(s.lowestBad))
	}
	if s.class != nil {
		s.planPack(j, p, values)
	}
}

func (s *solver) planPack(j *gpu.Job, p *program, values argument) {
	threads := constant("kThreads")
	shape := driver.Shape{Blocks: ceilDiv(s.taskCount, threads/warpSize), Threads: threads}
	f := kernel(j, "bsrsv_pack", fmt.Sprint("bsrsv_pack_", s.Letter(), s.class[0]))
	p.addLaunch(f, shape, s.system(values), fixed(s.packed...), fixed(s.sources, s.tasks), integers(s.taskCount))
}

// checkDiagonal fails the job if a diagonal block rules out a solution, as a kernel has noted at an address.
func checkDiagonal(j *gpu.Job, at driver.Ptr) {
	lowestBad := []uint32{math.MaxUint32}
	gpu.Download(j, lowestBad, at)
	if lowestBad[0] != math.MaxUint32 {
		j.Fail(&backend.SingularError{BlockRow: int(lowestBad[0]/2) + 1, Structural: lowestBad[0]%2 == 0})
	}
}

// allocPacked returns PACKED_PARAMETERS.
func (s *solver) allocPacked(j *gpu.Job) []driver.Ptr {
	b, size := s.class[0], s.Size()
	links := s.lines * (warpSize / b)
	return []driver.Ptr{j.Alloc(links * b * b * size), j.Alloc(4 * links), j.Alloc(s.positions * b * b * size), j.Alloc(4 * s.positions * b), j.Alloc(4 * s.positions)}
}

// prepareShared is the dynamic shared memory of bsrsv_prepare, with so many lanes for a block.
func (s *solver) prepareShared(lanes int) int {
	if s.blockSize > warpSize {
		return 0
	}
	return warpSize / lanes * ((2*s.blockSize*s.blockSize+1)*s.Size() + 4*s.blockSize)
}
