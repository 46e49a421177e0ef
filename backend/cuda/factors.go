package cuda

import (
	"math/bits"

	"github.com/gpumat/gpumat/backend/cuda/internal/driver"
)

// factors mirrors Factors in substitute.cu. Cholesky factors have the values of backend.Uplo.
type factors int

const luFactors factors = 2

// substitute solves with factors, if there are right-hand sides.
func (p *plan) substitute(runs []run, kind factors) {
	if len(runs) == 0 || runs[0].columns == 0 {
		return
	}
	for i, r := range runs {
		runs[i].staging.matrices = int32(max(1, warpSize>>bits.Len(uint(r.n-1))))
	}
	atOnce := 4
	if runs[0].columns == 1 {
		atOnce = 1
	}
	parts := ceilDiv(int(runs[0].columns), atOnce)
	args, spans := p.table(runs, run.spans)
	p.launch(p.kernel("substitute", "substitute", atOnce), driver.Shape{Blocks: spans * parts, Threads: warpSize}, args.Ints(parts, int(kind)))
}

func (p *plan) checkFactors(runs []run) {
	p.each("from_lu", "from_lu_check", runs, run.matrices, warpSize)
}

func (p *plan) invertFactors(runs []run) {
	p.checkFactors(runs)
	p.copyToWorkspace(runs)
	p.each("from_lu", "from_lu_invert", runs, run.bands, warpSize)
}
