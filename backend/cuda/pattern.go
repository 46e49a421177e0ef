package cuda

import (
	"github.com/gpumat/gpumat/backend/cuda/internal/driver"
	"github.com/gpumat/gpumat/backend/cuda/internal/gpu"
	"github.com/gpumat/gpumat/matrix"
)

// devicePattern is a block pattern in a job's memory.
type devicePattern struct {
	rows, blocks   int
	rowPtr, colIdx driver.Ptr
}

func putPattern(j *gpu.Job, p matrix.Pattern) devicePattern {
	return devicePattern{p.BlockRows(), len(p.ColIdx), gpu.Put(j, p.RowPtr), gpu.Put(j, p.ColIdx)}
}

// arguments returns PATTERN_PARAMETERS.
func (p devicePattern) arguments() gpu.Args {
	return gpu.Args{}.Ints(p.rows, p.blocks).Ptrs(p.rowPtr, p.colIdx)
}

// transpose replaces the pattern, and returns for each of its blocks the one that it was.
func (p *devicePattern) transpose(j *gpu.Job) (origins driver.Ptr) {
	items := j.Alloc(p.blocks * itemBytes)
	launchThreads(j, "transpose", "transpose_list", p.blocks, p.arguments().Ptrs(items))
	sorted, rowOfBlock := sortItems(j, items, p.blocks, 0, p.rows-1), p.colIdx
	p.colIdx, origins = j.Alloc(4*p.blocks), j.Alloc(4*p.blocks)
	launchThreads(j, "transpose", "transpose_read", max(p.blocks, p.rows+1), p.arguments().Ptrs(rowOfBlock, sorted, origins))
	return origins
}
