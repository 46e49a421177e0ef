package cuda

import (
	"context"
	"slices"

	"github.com/gpumat/gpumat/backend"
	"github.com/gpumat/gpumat/backend/cuda/internal/driver"
	"github.com/gpumat/gpumat/backend/cuda/internal/gpu"
	"github.com/gpumat/gpumat/backend/internal/front"
	"github.com/gpumat/gpumat/backend/internal/triangle"
)

// The bits of System.mode in bsrsv.cuh.
const (
	modeDescending = 1 << iota
	modeConjugated
	modeForward
	modeBackward
	modeUnit
	modeInverses
)

func modeOf(opts backend.TriangularOptions) (mode int) {
	sweeps := triangle.SweepsFor(opts)
	for bit, set := range map[int]bool{
		modeDescending: triangle.IsBackward(opts),
		modeConjugated: opts.Trans == backend.ConjTranspose,
		modeForward:    sweeps.Forward,
		modeBackward:   sweeps.Backward,
		modeUnit:       opts.UnitDiag,
	} {
		if set {
			mode |= bit
		}
	}
	return mode
}

// solver holds a matrix and its schedule on the device. It implements [front.Triangular].
type solver struct {
	device
	front.Number
	schedule
	order, blockSize, blocks, mode int
	class                          []int        // of BSRSV_NARROW; nil for wide blocks
	values                         driver.Ptr   // of wide blocks
	packed                         []driver.Ptr // of narrow ones
	pivots                         driver.Ptr
	origins                        driver.Ptr // of the blocks; 0 unless transposed
	lowestBad                      driver.Ptr // as bsrsv_prepare leaves it
	memory                         *gpu.Resource
}

// system returns SYSTEM_PARAMETERS.
func (s *solver) system(values argument) []argument {
	sizes := integers(s.order, s.blockSize, s.blocks, s.positions, s.mode)
	return slices.Concat(sizes, []argument{values}, fixed(s.nodes, s.pivots))
}

func (d device) Analyze(ctx context.Context, a front.Sparse, opts backend.TriangularOptions) (front.Triangular, backend.Timings, error) {
	s := &solver{device: d, Number: front.NumberOf(a.Type), order: a.Order, blockSize: a.BlockSize, blocks: len(a.ColIdx), mode: modeOf(opts)}
	s.class = sizeClass("BSRSV_NARROW", s.Letter(), a.BlockSize)
	timings, err := d.gpu.Do(ctx, func(j *gpu.Job) {
		analysing(j, func() {
			pattern := putPattern(j, a.Pattern)
			if opts.Trans != backend.NoTrans {
				s.origins = pattern.transpose(j)
			}
			s.pivots, s.lowestBad = j.Alloc(4*a.BlockRows()*a.BlockSize), j.Alloc(4)
			s.schedule = newSchedule(j, pattern, s.mode, solveShapeOf(s.Letter(), s.class), d.gpu.Multiprocessors)
			if s.class != nil {
				s.packed = s.allocPacked(j)
			} else {
				s.values = j.Alloc(s.valueBytes())
			}
			s.setValues(j, a.Values)
		})
		s.memory = j.Keep(append([]driver.Ptr{s.values, s.pivots, s.origins, s.lowestBad, s.nodes, s.sources, s.tasks, s.gates}, s.packed...)...)
	})
	if err != nil {
		_ = s.Close() // it would only repeat the failure
		return nil, timings, err
	}
	return s, timings, nil
}

func (s *solver) Close() error { return s.memory.Release() }
