package cuda

import (
	"slices"

	"github.com/gpumat/gpumat/backend/cuda/internal/driver"
)

// hessenbergLU runs stages of hessenberg_lu.cu.
func (p *plan) hessenbergLU(runs []run, stages ...string) {
	for _, stage := range stages {
		p.each("hessenberg_lu", "hessenberg_"+stage, runs, run.matrices, min(constant("kThreads"), roundUp(runs[0].order(), warpSize)))
	}
}

func (p *plan) invertHessenberg(runs []run) {
	runs, small := split(runs, constant("kHessenbergAbove"))
	tooLarge, runs := p.fitting(runs, p.hessenbergShared)
	bins, beyond := p.bins("HESSENBERG_WHOLE", runs)
	if large := slices.Concat(tooLarge, beyond); len(large) > 0 {
		p.hessenbergLU(large, "factor")
		p.copyToWorkspace(large)
		p.each("hessenberg_inverse", "hessenberg_invert", large, run.bands, warpSize)
	}
	for _, b := range bins {
		n := b.runs[0].order()
		args, matrices := p.table(b.runs, run.matrices)
		shape := driver.Shape{Blocks: matrices, Threads: roundUp(n, warpSize) + warpSize, Shared: p.hessenbergShared(n)}
		p.launch(p.kernel("hessenberg_inverse", "hessenberg_whole", b.class[0]), shape, args)
	}
	p.invertSmall(small, 1)
}

// hessenbergShared is the dynamic shared memory of SharedInverse.
func (p *plan) hessenbergShared(n int) int {
	n = roundUp(n, 8)
	return n*(n+3)/2*p.elementBytes + ceilDiv(n, warpSize)*8*(warpSize*p.elementBytes+packetBytes) + n
}

// solveScratch is the scratch space of ShiftedSolve.
func (p *plan) solveScratch(n int) int { return roundUp(n*(2*p.elementBytes+1), packetBytes) }

func (p *plan) solveHessenberg(runs []run) {
	parts := max(1, int(runs[0].columns))
	shape := driver.Shape{Threads: warpSize}
	large, rest := split(runs, constant("kSolveSharedOrder"))
	p.workspace(large, func(n int) int { return parts * p.solveScratch(n) })
	if len(rest) > 0 {
		shape.Shared = p.solveScratch(rest[0].order())
	}
	args, matrices := p.table(runs, run.matrices)
	shape.Blocks = matrices * parts
	p.launch(p.kernel("hessenberg_solve", "hessenberg_solve"), shape, args.Ints(parts))
}
