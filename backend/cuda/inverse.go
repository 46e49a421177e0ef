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

func (d device) Invert(ctx context.Context, a matrix.AnyBatch, opts backend.GeneralOptions) (backend.Result, error) {
	if err := check.General(a, opts); err != nil {
		return backend.Result{}, err
	}
	plan := func(j *gpu.Job, r run) func() {
		switch class := sizeClass("INVERSE_SMALL", r.letter, r.Order); {
		case class != nil:
			return inverseSmall(j, r, class[0], class[1]*class[2], opts.Hessenberg)
		case opts.Hessenberg:
			return inverseHessenberg(j, r)
		default:
			return inverseBlocked(j, r)
		}
	}
	switch a := a.(type) {
	case *matrix.Batch[complex64]:
		return forEachOrder(ctx, d, a, opts.Repeat, plan)
	case *matrix.Batch[complex128]:
		return forEachOrder(ctx, d, a, opts.Repeat, plan)
	}
	return backend.Result{}, check.Unsupported("Invert", a)
}

func inverseSmall(j *gpu.Job, r run, largest, lanes int, hessenberg bool) func() {
	f := kernel(j, "inverse_small", fmt.Sprintf("inverse_small_%s%d", r.letter, largest))
	s := newStaging(r.Order, r.elementBytes, lanes)
	band := r.Order
	if hessenberg {
		band = 1
	}
	args := s.after(r.args()).Ints(band)
	return func() { j.Launch(f, s.shape(r.Count, r.Order), args) }
}

func inverseBlocked(j *gpu.Job, r run) func() {
	stage := func(name string) driver.Function { return kernel(j, "inverse_blocked", "inverse_"+name+"_"+r.letter) }
	panel, rows, update, finish := stage("panel"), stage("rows"), stage("update"), stage("finish")
	n, width := r.Order, constant("kPanel")
	tiles := ceilDiv(n, constant("kTile"))

	work := r.elements(j, n*n)
	rowOfStep, _ := r.integers(j, n)
	stepOfRow, fillStepOfRow := r.integers(j, n)
	info, fillInfo := r.integers(j, 1)
	args := r.args().Ptrs(work, r.elements(j, n*width), r.elements(j, n*width), r.elements(j, n), rowOfStep, stepOfRow, info)
	return func() {
		j.Copy(work, r.data, r.Count*n*n*r.elementBytes)
		fillStepOfRow(0xff)
		fillInfo(0)
		for first := 0; first < n; first += width {
			args := args.Ints(first)
			j.Launch(panel, r.blocks(1), args)
			j.Launch(rows, r.blocks(ceilDiv(n, constant("kThreads"))), args)
			j.Launch(update, r.blocks(tiles*tiles), args)
		}
		j.Launch(finish, r.blocks(ceilDiv(n, width)), args.Ints(0))
	}
}
