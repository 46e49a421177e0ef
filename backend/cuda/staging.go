package cuda

import (
	"math"

	"github.com/gpumat/gpumat/backend/cuda/internal/driver"
)

const (
	packetBytes = 16  // what a thread copies at once
	bankBytes   = 128 // addresses this far apart share a bank of shared memory
	// spanBytes is the least that a warp of single-lane matrices should move, to keep the memory busy.
	spanBytes = 4096
)

// staging is the layout of one warp's matrices in shared memory. It mirrors Staging in batch.cuh.
type staging struct {
	matrices               int32
	lead, stride           int32
	overColumn, overMatrix uint32
	matrixGap              int32
	overOrder              uint32
	_                      int32 // Run's size is a multiple of 8
}

// newStaging lays out matrices of order n for groups of so many lanes.
//
// Spare packets slow the copy, so they go only where lanes would otherwise all meet in one bank:
// after columns of 32 elements, and after matrices that fill whole rounds of the banks.
func newStaging(n, elementBytes, lanes int) staging {
	perPacket, matrixBytes := packetBytes/elementBytes, n*n*elementBytes
	matrices, lead, gap := warpSize/lanes, n, 0
	s := staging{overOrder: math.MaxUint32/uint32(n) + 1}
	if lanes == 1 {
		matrices *= max(1, spanBytes/(warpSize*matrixBytes))
	}
	if n%warpSize == 0 {
		lead += perPacket
		s.overColumn = math.MaxUint32/uint32(n/perPacket) + 1
	}
	if matrixBytes%bankBytes == 0 {
		// An odd multiple of the packets that a group reads at once moves the next group clear of it.
		width := max(1, lanes*elementBytes%bankBytes/packetBytes)
		for (lead*n/perPacket+gap)%(2*width) != width {
			gap++
		}
		s.overMatrix = math.MaxUint32/uint32(matrixBytes/packetBytes) + 1
	}
	s.matrices, s.lead, s.stride, s.matrixGap = int32(matrices), int32(lead), int32(lead*n+gap*perPacket), int32(gap)
	return s
}

// staged plans a kernel of stage.cuh, whose matrices each need scratch bytes for every row.
func (p *plan) staged(f driver.Function, runs []run, lanes, scratch int, extra ...int) {
	shape := driver.Shape{Threads: warpSize}
	for i, r := range runs {
		s := newStaging(r.order(), p.elementBytes, lanes)
		runs[i].staging = s
		shape.Shared = max(shape.Shared, int(s.matrices)*(int(s.stride)*p.elementBytes+scratch*r.order()))
	}
	args, blocks := p.table(runs, run.spans)
	shape.Blocks = blocks
	p.launch(f, shape, args.Ints(extra...))
}
