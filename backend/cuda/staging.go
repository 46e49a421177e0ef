package cuda

import (
	"math"

	"github.com/gpumat/gpumat/backend/cuda/internal/driver"
	"github.com/gpumat/gpumat/backend/cuda/internal/gpu"
)

const (
	packetBytes = 16  // what a thread copies at once
	bankBytes   = 128 // addresses this far apart share a bank of shared memory
	// spanBytes is the least that a warp of single-lane matrices should move, to keep the memory busy.
	spanBytes = 4096
)

// staging is the layout of one warp's matrices in shared memory. It mirrors Staging in stage.cuh.
type staging struct {
	matrices               int
	lead, stride           int
	overColumn, overMatrix int
	matrixGap              int
	bytes                  int
}

// newStaging lays out matrices of order n for groups of so many lanes.
//
// Spare packets slow the copy, so they go only where lanes would otherwise all meet in one bank:
// after columns of 32 elements, and after matrices that fill whole rounds of the banks.
func newStaging(n, elementBytes, lanes int) staging {
	perPacket, matrixBytes := packetBytes/elementBytes, n*n*elementBytes
	s := staging{matrices: warpSize / lanes, lead: n}
	if lanes == 1 {
		s.matrices *= max(1, spanBytes/(warpSize*matrixBytes))
	}
	if n%warpSize == 0 {
		s.lead += perPacket
		s.overColumn = math.MaxUint32/(n/perPacket) + 1
	}
	s.stride = s.lead * n
	if matrixBytes%bankBytes == 0 {
		// An odd multiple of the packets that a group reads at once moves the next group clear of it.
		width := max(1, lanes*elementBytes%bankBytes/packetBytes)
		for (s.stride/perPacket+s.matrixGap)%(2*width) != width {
			s.matrixGap++
		}
		s.stride += s.matrixGap * perPacket
		s.overMatrix = math.MaxUint32/(matrixBytes/packetBytes) + 1
	}
	s.bytes = s.matrices * s.stride * elementBytes
	return s
}

// shape covers a run, with scratch bytes of shared memory for each staged matrix.
func (s staging) shape(count, scratch int) driver.Shape {
	return driver.Shape{Blocks: ceilDiv(count, s.matrices), Threads: warpSize, Shared: s.bytes + s.matrices*scratch}
}

// after returns args followed by STAGING_PARAMETERS.
func (s staging) after(args gpu.Args) gpu.Args {
	return args.Ints(s.matrices, s.lead, s.stride, s.overColumn, s.overMatrix, s.matrixGap)
}
