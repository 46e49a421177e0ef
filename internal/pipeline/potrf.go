package pipeline

import (
	"context"
	"fmt"

	"github.com/gpumat/gpumat/backend"
	"github.com/gpumat/gpumat/internal/scalar"
	"github.com/gpumat/gpumat/internal/structure"
	"github.com/gpumat/gpumat/internal/verify"
	"github.com/gpumat/gpumat/matrix"
)

// UploNames spells the values of backend.Uplo.
var UploNames = []string{backend.Lower: "lower", backend.Upper: "upper"}

func opposite(uplo backend.Uplo) backend.Uplo { return backend.Upper - uplo }

// Cholesky runs potrf-batched.
func Cholesky(ctx context.Context, cfg Config, stacked bool, uplo backend.Uplo) error {
	return execute(ctx, cfg, nil, func(r *run) error {
		if r.Precision == Single {
			return r.streamBatches(newChunk(r, cholesky[float32]{r, uplo}, stacked), newChunk(r, cholesky[complex64]{r, uplo}, stacked))
		}
		return r.streamBatches(newChunk(r, cholesky[float64]{r, uplo}, stacked), newChunk(r, cholesky[complex128]{r, uplo}, stacked))
	})
}

type cholesky[T matrix.Scalar] struct {
	*run
	uplo backend.Uplo
}

func (c cholesky[T]) Inspect(at origin, a matrix.Dense[T]) error {
	if p, found := structure.Asymmetry(a, c.uplo == backend.Lower); found {
		property := "symmetric"
		if scalar.IsComplex[T]() {
			property = "Hermitian"
		}
		c.Console.Warnf("%v is not %s: (%d, %d) is %v but (%d, %d) is %v; only the %s triangle is used (see --uplo)", at, property,
			p.Row+1, p.Col+1, a.At(p.Row, p.Col), p.Col+1, p.Row+1, a.At(p.Col, p.Row), UploNames[c.uplo])
	}
	return nil
}

func (cholesky[T]) Cost() float64 { return 1.0 / 6 }

func (c cholesky[T]) Solve(be backend.Backend, a *matrix.Batch[T]) (backend.Result, error) {
	return be.Cholesky(c.ctx, a, backend.CholeskyOptions{Uplo: c.uplo, Repeat: c.Repeat})
}

func (c cholesky[T]) Conclude(at origin, a, factor matrix.Dense[T], info int) {
	for j := range factor.Cols {
		if c.uplo == backend.Lower {
			clear(factor.Col(j)[:j])
		} else {
			clear(factor.Col(j)[j+1:])
		}
	}
	if info == 0 {
		return
	}
	// A NaN or an infinity fails the pivot of its own row of L.
	last := info - 1
	finite := scalar.IsFinite(real(scalar.Widen(a.At(last, last))))
	for k := range last {
		if c.uplo == backend.Lower {
			finite = finite && scalar.IsFinite(a.At(last, k))
		} else {
			finite = finite && scalar.IsFinite(a.At(k, last))
		}
	}
	if finite {
		c.fail(at, info, "not positive definite", fmt.Sprintf("not positive definite, since pivot %d is not positive", info))
	} else {
		c.fail(at, info, "not finite", fmt.Sprintf("row or column %d holds NaN or an infinity", info))
	}
}

func (c cholesky[T]) Check(w *verify.Workspace, a, factor matrix.Dense[T]) float64 {
	return verify.Cholesky(w, a, factor, c.uplo)
}
