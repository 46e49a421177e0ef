package cuda

import (
	"github.com/gpumat/gpumat/backend/cuda/internal/driver"
)

// elimination mirrors Goal in eliminate_resident.cu. Its first two values are the other kernels' parameter `invert`.
type elimination int

const (
	toFactors elimination = iota
	toInverse
	toSolutions
)

// eliminate turns matrices that are not small into their LU factors, or their inverses.
func (p *planner) eliminate(b batch, goal elimination) {
	bins, large := p.fittingBins("ELIMINATE_BLOCK", p.eliminateResident(b, goal), p.blockShared)
	if !large.isEmpty() {
		p.eliminateGrid(large, goal)
	}
	for _, medium := range bins {
		f, n := p.tileKernel("eliminate_block", "eliminate_block", medium.class[1]), medium.largest()
		args, matrices := p.table(medium.batch, (*layout).matrices)
		shape := driver.Shape{Threads: roundUp(n, warpSize), Shared: p.blockShared(n)}
		p.job.AllowShared(f, shape.Shared)
		shape.Blocks = min(matrices, p.job.Capacity(f, shape))
		panels := p.reserve(shape.Blocks * shape.Threads * shape.Threads * p.Size())
		p.launch(f, shape, args, integers(matrices), []argument{p.counters(1), panels}, integers(int(goal)))
	}
}

// eliminateResident deals with the matrices that fit a thread block's shared memory, and returns the others.
func (p *planner) eliminateResident(b batch, goal elimination) (large batch) {
	bins, large := p.fittingBins("ELIMINATE_RESIDENT", b, func(n int) int {
		if class := sizeClass("ELIMINATE_RESIDENT", p.Letter(), n); class != nil {
			return p.residentShared(n, class[0])
		}
		return p.sharedMemory
	})
	for _, resident := range bins {
		f := p.kernel("eliminate_resident", "eliminate_resident", resident.class[0])
		args, matrices := p.table(resident.batch, (*layout).matrices)
		shape := driver.Shape{Blocks: matrices, Threads: resident.class[1] * warpSize, Shared: p.residentShared(resident.largest(), resident.class[0])}
		p.job.AllowShared(f, shape.Shared)
		p.launch(f, shape, args, integers(int(goal), p.job.Capacity(f, shape)))
	}
	return large
}

// residentShared is the dynamic shared memory of ResidentElimination, for an order and that of its kernel.
func (p *planner) residentShared(n, largest int) int {
	return roundUp(n, 8) * (largest*p.Size() + packetBytes)
}

// blockShared is the dynamic shared memory of BlockElimination.
func (p *planner) blockShared(n int) int {
	return roundUp(n, warpSize)*(16*p.Size()+2) + 8*packetBytes
}

// gridWork is the workspace of GridElimination.
func (p *planner) gridWork(n int) int {
	const offerBytes = 32
	return roundUp(2*ceilDiv(n, warpSize)*offerBytes+(n+16)*(n+4*constant("kPanel")+1)*p.Size()+(2*n+1)*4, alignment)
}

func (p *planner) eliminateGrid(b batch, goal elimination) {
	args, matrices := p.table(p.withWork(b, p.gridWork), (*layout).matrices)
	stage := func(name string, threads int) func(parts, k int) {
		find := p.kernel
		if name == "update" {
			find = p.tileKernel
		}
		f := find("eliminate_grid", "eliminate_"+name)
		return func(parts, k int) {
			p.launch(f, driver.Shape{Blocks: matrices * parts, Threads: threads}, args, integers(int(goal), parts, k))
		}
	}
	n, width, threads := b.largest(), constant("kPanel"), constant("kThreads")
	search, rows, update := stage("search", warpSize), stage("rows", threads), stage("update", 4*warpSize)
	bands := ceilDiv(n, warpSize)

	steps, together := p.kernel("eliminate_grid", "eliminate_steps"), driver.Shape{Threads: threads, Cooperative: true}
	together.Blocks = min(matrices*bands, p.job.Capacity(steps, together))

	columnsAfter := func(first int) int {
		if goal == toFactors {
			return max(0, n-first-width)
		}
		return n
	}
	panel := func(first int) {
		if first >= n {
			return
		}
		search(bands, first)
		p.launch(steps, together, args, integers(int(goal), bands, first, min(n, first+width), matrices*bands))
		rows(ceilDiv(columnsAfter(first), warpSize), first)
	}
	squares := func(length int) int { return ceilDiv(length, 2*warpSize) }

	stage("begin", threads)(bands, 0)
	for first := 0; first < n; first += 2 * width {
		second := first + width
		panel(first)
		update(squares(n), first)
		panel(second)
		update(squares(n)*squares(columnsAfter(second)), second)
	}
	stage("finish", threads)(bands, 0)
}
