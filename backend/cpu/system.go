package cpu

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gpumat/gpumat/backend"
	"github.com/gpumat/gpumat/backend/internal/front"
	"github.com/gpumat/gpumat/internal/base/parallel"
	"github.com/gpumat/gpumat/internal/base/scalar"
	"github.com/gpumat/gpumat/internal/base/slice"
	"github.com/gpumat/gpumat/matrix"
)

// sparseSystem implements [front.System] and [front.Borrower].
type sparseSystem[T matrix.Scalar] struct {
	device
	a        matrix.BSR[T] // whose values are the system's own, or borrowed
	own      []T           // nil until the first Update
	diagonal []int32       // each block row's first block that is not left of the diagonal
	product  rowProduct[T]
	vectors  vectorKernels[T]

	preconditioner backend.Preconditioner
	lower, upper   factor[T]
	upperPosition  []int32 // of each block row
	factored       int     // block rows before the first that failed
}

func (d device) AnalyzeSystem(_ context.Context, t backend.Type, p matrix.Pattern, m backend.Preconditioner) (front.System, backend.Timings, error) {
	start := time.Now()
	analyze := [...]func(device, matrix.Pattern, backend.Preconditioner) front.System{
		backend.Float32: newSparseSystem[float32], backend.Float64: newSparseSystem[float64],
		backend.Complex64: newSparseSystem[complex64], backend.Complex128: newSparseSystem[complex128],
	}
	s := analyze[t](d, p, m)
	return s, backend.Timings{Analysis: time.Since(start)}, nil
}

func newSparseSystem[T matrix.Scalar](d device, p matrix.Pattern, m backend.Preconditioner) front.System {
	p.RowPtr, p.ColIdx = slices.Clone(p.RowPtr), slices.Clone(p.ColIdx)
	s := &sparseSystem[T]{device: d, a: matrix.BSR[T]{Pattern: p}, product: rowProductFor[T](p), vectors: fastestVectorKernels[T](), preconditioner: m}
	s.diagonal = make([]int32, p.BlockRows())
	for row := range s.diagonal {
		k, _ := s.find(row, row)
		s.diagonal[row] = int32(k)
	}
	if m == backend.NoPreconditioner {
		return s
	}
	var lower sync.WaitGroup
	if d.threads > 1 {
		lower.Go(func() { s.lower = s.newFactor(false) })
	} else {
		s.lower = s.newFactor(false)
	}
	s.upper, s.upperPosition = s.newFactor(true), make([]int32, p.BlockRows())
	for position := range s.upperPosition {
		s.upperPosition[s.upper.rowAt(position)] = int32(position)
	}
	lower.Wait()
	return s
}

// blocksOf returns the range of a block row's blocks.
func (s *sparseSystem[T]) blocksOf(row int) (from, to int) {
	return int(s.a.RowPtr[row]), int(s.a.RowPtr[row+1])
}

// find returns the block at a block row and column, or where it would be.
func (s *sparseSystem[T]) find(row, column int) (k int, isStored bool) {
	from, to := s.blocksOf(row)
	k, isStored = slices.BinarySearch(s.a.ColIdx[from:to], int32(column))
	return from + k, isStored
}

func (s *sparseSystem[T]) hasDiagonal(row int) bool {
	k := s.diagonal[row]
	return k < s.a.RowPtr[row+1] && int(s.a.ColIdx[k]) == row
}

func (s *sparseSystem[T]) vector(x backend.Memory) []T { return elementsOf[T](x)[:s.a.Order] }

func (s *sparseSystem[T]) Update(ctx context.Context, values backend.Memory, blocks backend.Major) (backend.Timings, error) {
	start, given, size := time.Now(), elementsOf[T](values), s.a.BlockSize
	if s.own == nil {
		s.own = slice.Huge[T](len(given))
	}
	parallel.Copying(s.threads, len(s.a.ColIdx), values.Len(), func(from, to int) {
		if blocks == backend.ColumnMajor {
			copy(s.own[from*size*size:to*size*size], given[from*size*size:])
			return
		}
		for k := from; k < to; k++ {
			copyBlockOp(s.own[k*size*size:], given[k*size*size:], size, true, false)
		}
	})
	s.a.Values = s.own
	err := s.factorize(ctx)
	return backend.Timings{Factor: time.Since(start)}, err
}

func (s *sparseSystem[T]) Borrow(ctx context.Context, values backend.Memory) (backend.Timings, error) {
	start := time.Now()
	s.a.Values, s.own = elementsOf[T](values), nil
	err := s.factorize(ctx)
	return backend.Timings{Factor: time.Since(start)}, err
}

// forRows calls work for ranges that cover the block rows, on several threads.
func (s *sparseSystem[T]) forRows(ctx context.Context, work func(from, to int)) error {
	return parallel.For(ctx, threadsFor(s.threads, len(s.a.Values)), s.a.BlockRows(), work)
}

func (s *sparseSystem[T]) IsHermitianPositive(ctx context.Context) (bool, error) {
	var isNot atomic.Bool
	err := s.forRows(ctx, func(from, to int) {
		for row := from; row < to && !isNot.Load(); row++ {
			if !s.isHermitianPositive(row) {
				isNot.Store(true)
			}
		}
	})
	return err == nil && !isNot.Load(), err
}

func (s *sparseSystem[T]) isHermitianPositive(row int) bool {
	if !s.hasDiagonal(row) {
		return false
	}
	size := s.a.BlockSize
	for r := range min(size, s.a.Order-row*size) {
		if !(real(scalar.Widen(s.a.Block(int(s.diagonal[row])).At(r, r))) > 0) {
			return false
		}
	}
	for k, end := s.blocksOf(row); k < end; k++ {
		mirror, isStored := s.find(int(s.a.ColIdx[k]), row)
		for c := range size {
			for r, x := range s.a.Values[(k*size+c)*size:][:size] {
				var want T
				if isStored {
					want = scalar.Conj(s.a.Values[(mirror*size+r)*size+c])
				}
				if x != want {
					return false
				}
			}
		}
	}
	return true
}

// multiply sets y = b - A·x, or y = A·x if b is nil.
func (s *sparseSystem[T]) multiply(ctx context.Context, y, b, x []T) error {
	a := blockRows[T]{size: s.a.BlockSize, start: s.a.RowPtr, columns: s.a.ColIdx, blocks: s.a.Values}
	return s.forRows(ctx, func(from, to int) { s.product(a, from, to, y, b, x) })
}

func (s *sparseSystem[T]) Multiply(ctx context.Context, _ front.Queue, y, x backend.Memory) error {
	return s.multiply(ctx, s.vector(y), nil, s.vector(x))
}

func (s *sparseSystem[T]) Residual(ctx context.Context, _ front.Queue, result, side, given backend.Memory) error {
	r, b, x, size := s.vector(result), s.vector(side), s.vector(given), s.a.BlockSize
	if scalar.Bits[T]() == 64 {
		return s.multiply(ctx, r, b, x)
	}
	return s.forRows(ctx, func(from, to int) {
		sums := make([]complex128, size)
		for row := from; row < to; row++ {
			clear(sums)
			for k, end := s.blocksOf(row); k < end; k++ {
				left := int(s.a.ColIdx[k]) * size
				for c, v := range x[left:min(left+size, len(x))] {
					wide := scalar.Widen(v)
					for i, element := range s.a.Values[(k*size+c)*size:][:size] {
						sums[i] += scalar.Widen(element) * wide
					}
				}
			}
			for i := row * size; i < min((row+1)*size, len(r)); i++ {
				r[i] = scalar.From[T](scalar.Widen(b[i]) - sums[i-row*size])
			}
		}
	})
}

func (s *sparseSystem[T]) PlanMultiply() (front.Program, error) { return planOperator(s.Multiply), nil }

func (s *sparseSystem[T]) PlanPrecondition() (front.Program, error) {
	return planOperator(s.Precondition), nil
}

func planOperator(apply func(ctx context.Context, q front.Queue, y, x backend.Memory) error) program {
	return func(ctx context.Context, operands front.Operands) error {
		return apply(ctx, nil, operands[front.X], operands[front.B])
	}
}

func (*sparseSystem[T]) Close() error { return nil }
