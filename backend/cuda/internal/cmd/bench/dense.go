//go:build cgo && linux

package main

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"github.com/gpumat/gpumat/backend"
	"github.com/gpumat/gpumat/backend/cuda/internal/gpu"
	"github.com/gpumat/gpumat/internal/base/scalar"
	"github.com/gpumat/gpumat/internal/numeric/gen"
	"github.com/gpumat/gpumat/internal/numeric/verify"
	"github.com/gpumat/gpumat/matrix"
)

var (
	definite   = gen.Dense{Kind: gen.Definite, Seed: 1}
	general    = gen.Dense{Kind: gen.General, Seed: 2}
	hessenberg = gen.Dense{Kind: gen.Hessenberg, Seed: 3}
)

const (
	// The orders of the cases with just one matrix.
	singleOrder, largestOrder = 4096, 16384
	// The most distinct matrices in a batch. Being odd, they put twins in different lanes.
	manyDistinct, fewDistinct = 509, 31
	// verifyWork is about the most multiply-adds that the distinct matrices' residuals should take.
	verifyWork = 1 << 29
)

// problem is an operation on batches, and its check.
type problem[T matrix.Scalar] struct {
	operation backend.Operation
	kind      gen.Dense
	withSides bool
	// cubes and squares are the real flops for one real matrix, in units of n³ and n².
	cubes, squares float64
	solve          func(b *bench, w *workload[T], repeat int) (backend.Result, error)
	check          func(*verify.Workspace, outcome[T]) float64
}

func choleskyProblem[T matrix.Scalar](uplo backend.Uplo) problem[T] {
	return problem[T]{
		operation: backend.Cholesky, kind: definite, cubes: 1.0 / 3,
		solve: func(b *bench, w *workload[T], repeat int) (backend.Result, error) {
			return b.ours.Cholesky(b.ctx, w.a, backend.CholeskyOptions{Uplo: uplo, Repeat: repeat})
		},
		check: func(w *verify.Workspace, o outcome[T]) float64 {
			if o.input.Rows > singleOrder {
				return probeCholesky(o.input, o.result)
			}
			return verify.Cholesky(w, o.input, o.result, uplo)
		},
	}
}

func inverseProblem[T matrix.Scalar](isHessenberg bool) problem[T] {
	p := problem[T]{
		operation: backend.Invert, kind: general, cubes: 2,
		solve: func(b *bench, w *workload[T], repeat int) (backend.Result, error) {
			return b.ours.Invert(b.ctx, w.a, backend.GeneralOptions{Hessenberg: isHessenberg, Repeat: repeat})
		},
		check: func(w *verify.Workspace, o outcome[T]) float64 {
			if o.input.Rows > singleOrder {
				return probeInverse(o.input, o.result)
			}
			return verify.Inverse(w, o.input, o.result)
		},
	}
	if isHessenberg {
		p.kind, p.cubes = hessenberg, 1.0/3
	}
	return p
}

func checkSystem[T matrix.Scalar](w *verify.Workspace, o outcome[T]) float64 {
	return verify.System(w, o.input, o.b, o.x)
}

func choleskySolveProblem[T matrix.Scalar]() problem[T] {
	return problem[T]{
		operation: backend.SolveCholesky, kind: definite, withSides: true, cubes: 1.0 / 3, squares: 2, check: checkSystem[T],
		solve: func(b *bench, w *workload[T], repeat int) (backend.Result, error) {
			return b.ours.SolveCholesky(b.ctx, w.a, w.x, backend.CholeskyOptions{Repeat: repeat})
		},
	}
}

func solveProblem[T matrix.Scalar]() problem[T] {
	return problem[T]{
		operation: backend.Solve, kind: general, withSides: true, cubes: 2.0 / 3, squares: 2, check: checkSystem[T],
		solve: func(b *bench, w *workload[T], repeat int) (backend.Result, error) {
			return b.ours.Solve(b.ctx, w.a, w.x, w.x, backend.GeneralOptions{Repeat: repeat})
		},
	}
}

// uniform returns a full batch of order n, or one matrix from singleOrder on. A count other than 0 limits it.
func (p problem[T]) uniform(b *bench, n, mostDistinct, count int) (*workload[T], error) {
	distinct, limit := min(mostDistinct, verifyWork/(n*n*n)|1), cmp.Or(count, math.MaxInt)
	if b.distinct > 0 {
		distinct = min(b.distinct, max(1, b.bytes/(n*n*scalar.Size[T]())))
	}
	if n >= singleOrder {
		limit = 1
	}
	return newWorkload[T](b, p.kind, slices.Repeat([]int{n}, distinct), limit, p.withSides)
}

func (p problem[T]) size(w *workload[T]) size {
	s := size{Results: w.a.Len(), Distinct: w.pool.Len()}
	for _, run := range w.a.Runs() {
		n := float64(run.Order)
		s.Flops += float64(run.Count) * n * n * (p.cubes*n + p.squares)
	}
	if scalar.IsComplex[T]() {
		s.Flops *= 4
	}
	return s
}

// contender runs compute on fresh inputs, and checks every result.
func (p problem[T]) contender(b *bench, routine string, w *workload[T], compute func() (backend.Timings, error)) contender {
	return contender{routine, func() (backend.Timings, float64, error) {
		if err := w.load(b.ctx); err != nil {
			return backend.Timings{}, 0, err
		}
		timings, err := compute()
		if err != nil {
			return timings, 0, err
		}
		ratio, err := w.worstRatio(b.ctx, p.check)
		return timings, ratio, err
	}}
}

func (p problem[T]) ours(b *bench, routine string, w *workload[T]) contender {
	return p.contender(b, routine, w, func() (backend.Timings, error) { return succeeded(p.solve(b, w, b.repeat)) })
}

func succeeded(result backend.Result, err error) (backend.Timings, error) {
	if err == nil && slices.ContainsFunc(result.Info, func(info int32) bool { return info != 0 }) {
		err = errors.New("a matrix failed")
	}
	return result.Timings, err
}

// rival is one of NVIDIA's routines.
type rival[T matrix.Scalar] struct {
	routine string
	call    func(j *gpu.Job, w *workload[T], repeat int)
}

// uniformCase races on a batch of one order.
func (p problem[T]) uniformCase(name string, n int, rivals ...rival[T]) benchCase {
	return benchCase{name, func(b *bench) (result, error) {
		mostDistinct := manyDistinct
		if b.sweep {
			mostDistinct = fewDistinct
		}
		w, err := p.uniform(b, n, mostDistinct, 0)
		if err != nil {
			return result{}, err
		}
		var others []contender
		for _, r := range rivals {
			others = append(others, p.contender(b, r.routine, w, func() (backend.Timings, error) {
				return b.peers.Do(b.ctx, func(j *gpu.Job) { r.call(j, w, b.repeat) })
			}))
		}
		return b.race(p.size(w), p.ours(b, "gpumat", w), others...)
	}}
}
