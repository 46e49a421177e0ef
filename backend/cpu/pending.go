package cpu

import (
	"context"
	"errors"

	"github.com/gpumat/gpumat/backend"
	"github.com/gpumat/gpumat/matrix"
)

func (device) SolveCholesky(context.Context, matrix.AnyBatch, matrix.AnyDense, backend.CholeskyOptions) (backend.Result, error) {
	return backend.Result{}, errors.ErrUnsupported
}

func (device) LU(context.Context, matrix.AnyBatch, backend.GeneralOptions) (backend.Result, error) {
	return backend.Result{}, errors.ErrUnsupported
}

func (device) Solve(context.Context, matrix.AnyBatch, matrix.AnyDense, matrix.AnyDense, backend.GeneralOptions) (backend.Result, error) {
	return backend.Result{}, errors.ErrUnsupported
}
