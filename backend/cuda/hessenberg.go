package cuda

import "github.com/gpumat/gpumat/backend/cuda/internal/gpu"

func inverseHessenberg(j *gpu.Job, r run) func() {
	factor := kernel(j, "hessenberg", "hessenberg_factor_"+r.letter)
	invert := kernel(j, "hessenberg", "hessenberg_invert_"+r.letter)
	n, warps := r.Order, ceilDiv(r.Order, warpSize)
	swapped, _ := r.integers(j, n)
	info, fillInfo := r.integers(j, 1)
	args := r.args().Ptrs(r.elements(j, n*n), r.elements(j, n), r.elements(j, n), swapped, info)
	oneBlock := r.blocks(1)
	oneBlock.Threads = min(oneBlock.Threads, warps*warpSize)
	return func() {
		fillInfo(0)
		j.Launch(factor, oneBlock, args)
		j.Launch(invert, r.warps(warps), args)
	}
}
