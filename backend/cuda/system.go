package cuda

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/gpumat/gpumat/backend"
	"github.com/gpumat/gpumat/backend/cuda/internal/driver"
	"github.com/gpumat/gpumat/backend/cuda/internal/gpu"
	"github.com/gpumat/gpumat/backend/internal/front"
	"github.com/gpumat/gpumat/matrix"
)

// sparseMatrix is a BSR matrix on the device.
type sparseMatrix struct {
	front.Number
	devicePattern
	order, blockSize int
	values           driver.Ptr
}

// parameters returns MATRIX_PARAMETERS.
func (a sparseMatrix) parameters() []argument {
	return slices.Concat(integers(a.order, a.blockSize, a.rows), fixed(a.rowPtr, a.colIdx, a.values))
}

func (a sparseMatrix) blockBytes() int { return a.blockSize * a.blockSize * a.Size() }
func (a sparseMatrix) valueBytes() int { return a.blocks * a.blockBytes() }

// sparseSystem holds a matrix and its preconditioner on the device. It implements [front.System].
type sparseSystem struct {
	device
	a              sparseMatrix
	preconditioner backend.Preconditioner
	mirrors        driver.Ptr // see mirror.cu
	hasDiagonal    bool       // every diagonal block is stored
	factors        driver.Ptr // L and U; the inverses of the pivot blocks follow them
	lowestBad      driver.Ptr // as factor.cuh leaves it

	factorization, product, residual, precondition *program
	vectorKernels

	// Updates and Iterate never run side by side, so they share the workspace.
	workspace driver.Ptr
	kept      []driver.Ptr
	memory    *gpu.Resource
}

// keep marks memory to outlast the analysis.
func (s *sparseSystem) keep(p driver.Ptr) driver.Ptr {
	s.kept = append(s.kept, p)
	return p
}

func (d device) AnalyzeSystem(ctx context.Context, t backend.Type, p matrix.Pattern, m backend.Preconditioner) (front.System, backend.Timings, error) {
	s := &sparseSystem{device: d, preconditioner: m}
	timings, err := d.gpu.Do(ctx, func(j *gpu.Job) {
		analysing(j, func() { s.analyze(ctx, j, front.NumberOf(t), p) })
		s.memory = j.Keep(s.kept...)
	})
	if err != nil {
		_ = s.Close() // it would only repeat the failure
		return nil, timings, err
	}
	return s, timings, nil
}

func (s *sparseSystem) analyze(ctx context.Context, j *gpu.Job, number front.Number, p matrix.Pattern) {
	a := &s.a
	*a = sparseMatrix{Number: number, devicePattern: putPattern(j, p), order: p.Order, blockSize: p.BlockSize}
	a.values = j.Alloc(a.valueBytes())
	s.kept = append(s.kept, a.rowPtr, a.colIdx, a.values)
	s.mirrors, s.hasDiagonal = s.keep(j.Alloc(4*a.blocks)), hasDiagonal(p)
	threads := constant("kThreads")
	couples := raises(j, kernel(j, "mirror", "mirror_pattern"), driver.Shape{Blocks: ceilDiv(a.blocks, threads), Threads: threads}, a.parameters(), fixed(s.mirrors))

	s.product, s.residual = s.planProducts(j, p)
	s.factorization, s.precondition = new(program), new(program)
	if s.preconditioner == backend.NoPreconditioner {
		s.precondition.steps = append(s.precondition.steps, func(j *gpu.Job, at *addresses) {
			j.Copy(at[regionOf(front.X)], at[regionOf(front.B)], a.order*a.Size())
		})
	} else {
		s.planPreconditioner(ctx, j, p, couples)
	}
	s.workspace = s.keep(j.Alloc(max(s.factorization.workspace, s.precondition.workspace)))
	s.loadVectorKernels(j)
}

func hasDiagonal(p matrix.Pattern) bool {
	for row := range p.BlockRows() {
		if _, found := slices.BinarySearch(p.ColIdx[p.RowPtr[row]:p.RowPtr[row+1]], int32(row)); !found {
			return false
		}
	}
	return true
}

// launch queues a kernel whose arguments are all known.
func launch(j *gpu.Job, f driver.Function, shape driver.Shape, groups ...[]argument) {
	var p program
	p.addLaunch(f, shape, groups...)
	p.queue(j, new(addresses))
}

// raises runs a kernel whose last argument is a flag, and reports whether it raised that.
func raises(j *gpu.Job, f driver.Function, shape driver.Shape, groups ...[]argument) bool {
	raised, at := []int32{0}, j.Scratch(4)
	j.Fill(at, 0, 4)
	launch(j, f, shape, slices.Concat(groups...), fixed(at))
	gpu.Download(j, raised, at)
	return raised[0] != 0
}

func (s *sparseSystem) Update(ctx context.Context, values backend.Memory, blocks backend.Major) (backend.Timings, error) {
	return s.gpu.Do(ctx, func(j *gpu.Job) {
		s.setValues(j, values, blocks)
		if s.preconditioner == backend.NoPreconditioner {
			return
		}
		start := time.Now()
		s.factorization.queue(j, &addresses{workspaceRegion: s.workspace})
		checkDiagonal(j, s.lowestBad)
		j.Timings.Factor, j.Timings.Download = time.Since(start), 0
	})
}

// setValues copies A. The host's blocks are always column-major.
func (s *sparseSystem) setValues(j *gpu.Job, values backend.Memory, blocks backend.Major) {
	if values.Host() != nil {
		gpu.Upload(j, s.a.values, values.Host())
		return
	}
	p, whole := new(program), solver{Number: s.a.Number, order: s.a.order, blockSize: s.a.blockSize, blocks: s.a.blocks}
	whole.planGather(j, p, fixed(s.a.values)[0], fixed(addressOf(values))[0], blocks)
	start := time.Now()
	p.queue(j, new(addresses))
	j.Wait()
	j.Timings.Upload = time.Since(start)
}

func (s *sparseSystem) Factors(ctx context.Context, values backend.Memory) error {
	_, err := s.gpu.Do(ctx, func(j *gpu.Job) { gpu.Download(j, values.Host(), s.factors) })
	return err
}

func (s *sparseSystem) IsHermitianPositive(ctx context.Context) (is bool, err error) {
	_, err = s.gpu.Do(ctx, func(j *gpu.Job) {
		f := kernel(j, "mirror", "mirror_values_"+s.a.Letter())
		is = s.hasDiagonal && !raises(j, f, s.gridFor(s.a.blocks*s.a.blockSize), s.a.parameters(), fixed(s.mirrors))
	})
	return is && err == nil, err
}

// apply queues one of the system's operators.
func (s *sparseSystem) apply(p *program, q front.Queue, operands front.Operands) error {
	return s.loaded(p).Enqueue(q, operands, backend.DeviceMemory(uintptr(s.workspace), p.workspace))
}

// loaded needs no table, since all that the system's programs read is the system's.
func (s *sparseSystem) loaded(p *program) *loaded { return &loaded{program: p, gpu: s.gpu} }

func (s *sparseSystem) Multiply(_ context.Context, q front.Queue, y, x backend.Memory) error {
	return s.apply(s.product, q, front.Operands{front.B: x, front.X: y})
}

func (s *sparseSystem) Residual(_ context.Context, q front.Queue, r, b, x backend.Memory) error {
	return s.apply(s.residual, q, front.Operands{minuend: b, front.B: x, front.X: r})
}

func (s *sparseSystem) Precondition(_ context.Context, q front.Queue, y, x backend.Memory) error {
	return s.apply(s.precondition, q, front.Operands{front.B: x, front.X: y})
}

func (s *sparseSystem) PlanMultiply() (front.Program, error) { return s.loaded(s.product), nil }

func (s *sparseSystem) PlanPrecondition() (front.Program, error) {
	return s.loaded(s.precondition), nil
}

func (s *sparseSystem) Close() error { return cmp.Or(s.memory.Release(), s.mailbox.Release()) }
