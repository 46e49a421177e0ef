package pipeline

import (
	"context"
	"fmt"

	"github.com/gpumat/gpumat/backend"
	"github.com/gpumat/gpumat/internal/fault"
	"github.com/gpumat/gpumat/internal/scalar"
	"github.com/gpumat/gpumat/internal/structure"
	"github.com/gpumat/gpumat/internal/verify"
	"github.com/gpumat/gpumat/matrix"
)

// Invert runs zinverse. Real documents are read as complex.
func Invert(ctx context.Context, cfg Config, stacked, hessenberg bool) error {
	return execute(ctx, cfg, nil, func(r *run) error {
		all := newChunk(r, inverse[complex128]{r, hessenberg}, stacked)
		if r.Precision == Single {
			all = newChunk(r, inverse[complex64]{r, hessenberg}, stacked)
		}
		return r.streamBatches(all, all)
	})
}

type inverse[T matrix.Scalar] struct {
	*run
	hessenberg bool
}

func (v inverse[T]) Inspect(at origin, a matrix.Dense[T]) error {
	if !v.hessenberg {
		return nil
	}
	if p, found := structure.BelowSubdiagonal(a); found {
		return fault.Usage("%v is not upper Hessenberg: (%d, %d), below the subdiagonal, is not zero", at, p.Row+1, p.Col+1).
			WithHint("without --hessenberg, any square matrix is accepted")
	}
	return nil
}

func (v inverse[T]) Cost() float64 {
	if v.hessenberg {
		return 1.0 / 6
	}
	return 1
}

func (v inverse[T]) Solve(be backend.Backend, a *matrix.Batch[T]) (backend.Result, error) {
	return be.Invert(v.ctx, a, backend.GeneralOptions{Hessenberg: v.hessenberg, Repeat: v.Repeat})
}

func (v inverse[T]) Conclude(at origin, a, x matrix.Dense[T], info int) {
	switch {
	case info == 0:
		// Rounding can leave a singular matrix with a tiny pivot, where info cannot see it.
		if rcond := 1 / (verify.Norm(a) * verify.Norm(x)); !(rcond >= 2*scalar.Roundoff[T]()) {
			v.Console.Warnf("%v is singular to working precision (rcond %.2g); its inverse may have no correct digits", at, rcond)
		}
	case scalar.AllFinite(a.Col(info - 1)):
		v.fail(at, info, "singular", fmt.Sprintf("singular, since pivot %d is zero or has overflowed", info))
	default:
		v.fail(at, info, "not finite", fmt.Sprintf("column %d holds NaN or an infinity", info))
	}
}

func (inverse[T]) Check(w *verify.Workspace, a, x matrix.Dense[T]) float64 {
	return verify.Inverse(w, a, x)
}
