package cuda

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/gpumat/gpumat/backend"
	"github.com/gpumat/gpumat/backend/cuda/internal/driver"
	"github.com/gpumat/gpumat/backend/cuda/internal/gpu"
	"github.com/gpumat/gpumat/backend/internal/check"
	"github.com/gpumat/gpumat/backend/internal/triangle"
	"github.com/gpumat/gpumat/internal/scalar"
	"github.com/gpumat/gpumat/matrix"
)

// lookahead is how many average levels the grid covers. Warps ahead of the current level hide the
// time to load their blocks; more of them would only crowd the cache with polling.
const lookahead = 10

func (d device) Analyze(ctx context.Context, a matrix.AnyBSR, opts backend.TriangularOptions) (backend.TriangularSolver, backend.Timings, error) {
	if err := check.Analyze(a, opts); err != nil {
		return nil, backend.Timings{}, err
	}
	switch a := a.(type) {
	case *matrix.BSR[float32]:
		return analyze(ctx, d, a, opts)
	case *matrix.BSR[float64]:
		return analyze(ctx, d, a, opts)
	case *matrix.BSR[complex64]:
		return analyze(ctx, d, a, opts)
	case *matrix.BSR[complex128]:
		return analyze(ctx, d, a, opts)
	}
	return nil, backend.Timings{}, check.Unsupported("Analyze", a)
}

// solver holds a matrix and its schedule on the device.
type solver[T matrix.Scalar] struct {
	gpu           *gpu.Device
	order, padded int // rows without and with the padding of the last block
	tasks, levels int

	kernel     driver.Function
	shape      driver.Shape // with the most blocks that run at once
	perBlock   int          // tasks that a thread block works on at once
	matrixArgs gpu.Args
	memory     []driver.Ptr // nil once closed; used only within jobs
}

// mode returns the bits of System.mode in bsrsv.cuh.
func mode(opts backend.TriangularOptions) (bits int) {
	sweeps := triangle.SweepsFor(opts)
	for bit, set := range []bool{opts.Trans != backend.NoTrans, opts.Trans == backend.ConjTranspose, sweeps.Forward, sweeps.Backward, opts.UnitDiag} {
		if set {
			bits |= 1 << bit
		}
	}
	return bits
}

func analyze[T matrix.Scalar](ctx context.Context, d device, a *matrix.BSR[T], opts backend.TriangularOptions) (backend.TriangularSolver, backend.Timings, error) {
	start := time.Now()
	letter, b, rows := scalar.Letter[T](), a.BlockSize, a.BlockRows()
	s := &solver[T]{gpu: d.gpu, order: a.Order, padded: rows * b, perBlock: 1}
	s.shape = driver.Shape{Threads: constant("kSolveThreads"), Shared: 2 * b * scalar.Size[T]()}
	name, room, depth := "bsrsv_wide_"+letter, 1, 1
	if class := sizeClass("BSRSV_NARROW", letter, b); class != nil {
		name, room, depth = fmt.Sprintf("bsrsv_narrow_%s%d", letter, class[0]), warpSize/b, class[1]
		s.shape.Shared, s.perBlock = 0, s.shape.Threads/warpSize
	}
	g := triangle.NewGraph(a.Pattern, opts)
	plan := newSchedule(g, room, depth)
	s.tasks, s.levels = len(plan.tasks), plan.levels

	var valuesUpload time.Duration
	timings, err := d.gpu.Do(ctx, func(j *gpu.Job) {
		s.kernel = kernel(j, "bsrsv_solve", name)
		s.shape.Blocks = j.Capacity(s.kernel, s.shape)
		values := gpu.Put(j, a.Values)
		valuesUpload = j.Timings.Upload
		system := gpu.Args{}.Ints(a.Order, b, rows, mode(opts)).
			Ptrs(values, gpu.Put(j, plan.rowAt), j.Alloc(rows*b*b*scalar.Size[T]()), j.Alloc(rows*b*4))
		s.matrixArgs = system.Ptrs(gpu.Put(j, plan.linkStart), gpu.Put(j, plan.links), gpu.Put(j, plan.tasks))

		lowestBad := []uint32{uint32(rows)}
		if triangle.SweepsFor(opts).Any() {
			onDevice, threads := gpu.Put(j, lowestBad), constant("kThreads")
			j.Launch(kernel(j, "bsrsv_prepare", "bsrsv_prepare_"+letter),
				driver.Shape{Blocks: ceilDiv(rows, threads/warpSize), Threads: threads},
				system.Ptrs(gpu.Put(j, plan.diagonalAt), onDevice))
			gpu.Download(j, lowestBad, onDevice)
		}
		j.Wait()
		if j.Fail(g.Singular(int(lowestBad[0]), opts)); !j.Failed() {
			s.memory = j.Keep()
		}
	})
	// Everything but setting up and moving the values counts as analysis, on the host too.
	timings = backend.Timings{Init: timings.Init, Upload: valuesUpload, Analysis: time.Since(start) - timings.Init - valuesUpload}
	if err != nil {
		if s.memory != nil {
			err = errors.Join(err, s.Close())
		}
		return nil, timings, err
	}
	return s, timings, nil
}

func (s *solver[T]) Close() error {
	_, err := s.gpu.Do(context.Background(), func(j *gpu.Job) {
		j.Own(s.memory)
		s.memory = nil
	})
	return err
}

func (s *solver[T]) Solve(ctx context.Context, alpha complex128, rhs matrix.AnyDense, opts backend.SolveOptions) (backend.Timings, error) {
	x, err := check.Solve[T](s.order, alpha, rhs)
	if err != nil {
		return backend.Timings{}, err
	}
	shape, tickets := s.shape, s.tasks*x.Cols
	shape.Blocks = min(shape.Blocks, ceilDiv(min(tickets, lookahead*ceilDiv(tickets, max(1, s.levels))), s.perBlock))
	return s.gpu.Do(ctx, func(j *gpu.Job) {
		if s.memory == nil {
			j.Fail(backend.ErrClosed)
		}
		const ticketBytes = 8
		solvedBytes := s.padded * x.Cols * scalar.Size[T]()
		unknowns, solved, ticket := gpu.Put(j, x.Data), j.Alloc(solvedBytes), j.Alloc(ticketBytes)
		args := s.matrixArgs.Ints(s.tasks, x.Cols).Doubles(real(alpha), imag(alpha)).Ptrs(unknowns, solved, ticket)
		j.Measure(unknowns, len(x.Data)*scalar.Size[T](), opts.Repeat, func() {
			j.Fill(ticket, 0, ticketBytes)
			j.Fill(solved, 0xff, solvedBytes)
			j.Launch(s.kernel, shape, args)
		})
		gpu.Download(j, x.Data, unknowns)
	})
}
