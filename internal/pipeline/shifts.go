package pipeline

import (
	"github.com/gpumat/gpumat/io/mtx"
	"github.com/gpumat/gpumat/matrix"
)

// readShifts reads a column of shifts, rounded to T's precision.
func readShifts[T matrix.Scalar](r *run, path string) ([]complex128, error) {
	in, err := r.open(path)
	if err != nil {
		return nil, err
	}
	defer in.close()
	h := in.header
	if h.Rows == 0 || h.Cols != 1 {
		return nil, in.errorf("the shifts are %d×%d, but they must be m×1: one column of at least one", h.Rows, h.Cols)
	}
	if err := in.checkClaim(h.Rows, 1); err != nil {
		return nil, err
	}
	shifts, err := readOnly(r, in, "the shifts are one column", mtx.ReadDense[T])
	return convert[complex128](shifts.Data), err
}
