package cuda

import (
	"context"
	"fmt"

	"github.com/gpumat/gpumat/backend"
	"github.com/gpumat/gpumat/backend/cuda/internal/driver"
	"github.com/gpumat/gpumat/backend/cuda/internal/gpu"
	"github.com/gpumat/gpumat/backend/internal/check"
	"github.com/gpumat/gpumat/matrix"
)

func (d device) Cholesky(ctx context.Context, a matrix.AnyBatch, opts backend.CholeskyOptions) (backend.Result, error) {
	if err := check.Cholesky(a, opts); err != nil {
		return backend.Result{}, err
	}
	plan := func(j *gpu.Job, r run) func() {
		if class := sizeClass("POTRF_SMALL", r.letter, r.Order); class != nil {
			return potrfSmall(j, r, class[0], class[1], opts.Uplo)
		}
		return potrfBlocked(j, r, opts.Uplo)
	}
	switch a := a.(type) {
	case *matrix.Batch[float32]:
		return forEachOrder(ctx, d, a, opts.Repeat, plan)
	case *matrix.Batch[float64]:
		return forEachOrder(ctx, d, a, opts.Repeat, plan)
	case *matrix.Batch[complex64]:
		return forEachOrder(ctx, d, a, opts.Repeat, plan)
	case *matrix.Batch[complex128]:
		return forEachOrder(ctx, d, a, opts.Repeat, plan)
	}
	return backend.Result{}, check.Unsupported("Cholesky", a)
}

// strides returns the steps down a column and along a row of L. An upper triangle holds Lᵀ.
func strides(uplo backend.Uplo, lead int) (down, across int) {
	if uplo == backend.Upper {
		return lead, 1
	}
	return 1, lead
}

func potrfSmall(j *gpu.Job, r run, largest, lanes int, uplo backend.Uplo) func() {
	f := kernel(j, "potrf_small", fmt.Sprintf("potrf_small_%s%d", r.letter, largest))
	s := newStaging(r.Order, r.elementBytes, lanes)
	args := s.after(r.args()).Ints(strides(uplo, s.lead))
	return func() { j.Launch(f, s.shape(r.Count, 0), args) }
}

func potrfBlocked(j *gpu.Job, r run, uplo backend.Uplo) func() {
	stage := func(name string) driver.Function { return kernel(j, "potrf_blocked", "potrf_"+name+"_"+r.letter) }
	diagonal, below, update, finish := stage("diagonal"), stage("below"), stage("update"), stage("finish")
	panel, tile, threads := constant("kPanel"), constant("kTile"), constant("kThreads")
	info, fillInfo := r.integers(j, 1)
	args := r.args().Ints(strides(uplo, r.Order)).Ptrs(info)
	return func() {
		fillInfo(0)
		for first := 0; first < r.Order; first += panel {
			rest, args := max(0, r.Order-first-panel), args.Ints(first)
			j.Launch(diagonal, r.warps(1), args)
			j.Launch(below, r.blocks(ceilDiv(rest, threads)), args)
			j.Launch(update, r.blocks(ceilDiv(rest, tile)*ceilDiv(rest, tile)), args)
		}
		j.Launch(finish, r.blocks(1), args.Ints(0))
	}
}
