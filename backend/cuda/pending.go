package cuda

import (
	"context"
	"errors"

	"github.com/gpumat/gpumat/backend"
	"github.com/gpumat/gpumat/matrix"
)

func (*solver[T]) Update(context.Context, matrix.AnyBSR) (backend.Timings, error) {
	return backend.Timings{}, errors.ErrUnsupported
}
