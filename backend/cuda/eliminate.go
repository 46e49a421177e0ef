package cuda

import (
	"slices"

	"github.com/gpumat/gpumat/backend/cuda/internal/driver"
)

// invertSmall inverts the small matrices, taking all that is more than band below the diagonal as
// zero, and returns the other runs.
func (p *plan) invertSmall(runs []run, band int) (large []run) {
	bins, large := p.bins("INVERSE_SMALL", runs)
	for _, b := range bins {
		p.staged(p.kernel("inverse_small", "inverse_small", b.class[0]), b.runs, b.class[1]*b.class[2], 1, band)
	}
	return large
}

// luSmall factors the small matrices, or solves with them if there are right-hand sides, and returns
// the other runs.
func (p *plan) luSmall(runs []run) (large []run) {
	bins, large := p.bins("LU_SMALL", runs)
	for _, b := range bins {
		for i := range b.runs {
			b.runs[i].staging.matrices = int32(warpSize / b.class[0])
		}
		args, blocks := p.table(b.runs, run.spans)
		p.launch(p.kernel("lu_small", "lu_small", b.class[0]), driver.Shape{Blocks: blocks, Threads: warpSize}, args)
	}
	return large
}

// eliminate turns matrices that are not small into their inverses, or their LU factors.
func (p *plan) eliminate(runs []run, invert bool) {
	mode := 0
	if invert {
		mode = 1
	}
	tooLarge, runs := p.fitting(runs, p.blockShared)
	bins, beyond := p.bins("ELIMINATE_BLOCK", runs)
	if large := slices.Concat(tooLarge, beyond); len(large) > 0 {
		p.eliminateGrid(large, mode)
	}
	for _, b := range bins {
		f, n := p.kernel("eliminate_block", "eliminate_block", b.class[1]), b.runs[0].order()
		args, matrices := p.table(b.runs, run.matrices)
		shape := driver.Shape{Threads: roundUp(n, warpSize), Shared: p.blockShared(n)}
		p.allow(f, shape.Shared)
		shape.Blocks = min(matrices, p.Capacity(f, shape))
		work := p.Alloc(shape.Blocks * shape.Threads * shape.Threads * p.elementBytes)
		p.launch(f, shape, args.Ints(matrices).Ptrs(p.counters(1), work).Ints(mode))
	}
}

// blockShared is the dynamic shared memory of BlockElimination.
func (p *plan) blockShared(n int) int {
	return roundUp(n, warpSize)*(16*p.elementBytes+2) + 8*packetBytes
}

// gridWork is the workspace of GridElimination.
func (p *plan) gridWork(n int) int {
	const offerBytes = 32
	return roundUp(2*ceilDiv(n, warpSize)*offerBytes+n*(n+2*constant("kPanel")+1)*p.elementBytes+(2*n+1)*4, runAlignment)
}

func (p *plan) eliminateGrid(runs []run, mode int) {
	p.workspace(runs, p.gridWork)
	args, matrices := p.table(runs, run.matrices)
	stage := func(name string, threads int) func(parts, k int) {
		f := p.kernel("eliminate_grid", "eliminate_"+name)
		return func(parts, k int) {
			p.launch(f, driver.Shape{Blocks: matrices * parts, Threads: threads}, args.Ints(mode, parts, k))
		}
	}
	n, width, threads := runs[0].order(), constant("kPanel"), constant("kThreads")
	search, step, rows, update := stage("search", warpSize), stage("step", threads), stage("rows", threads), stage("update", 4*warpSize)
	bands := ceilDiv(n, warpSize)

	stage("begin", threads)(bands, 0)
	for first := 0; first < n; first += width {
		end := min(n, first+width)
		search(bands, first)
		for k := first; k < end; k++ {
			step(bands, k)
		}
		columns := n
		if mode == 0 {
			columns -= end
		}
		rows(ceilDiv(columns, warpSize), first)
		update(ceilDiv(n, 2*warpSize)*ceilDiv(columns, 2*warpSize), first)
	}
	stage("finish", threads)(bands, 0)
}
