package pipeline

import (
	"math"

	"github.com/gpumat/gpumat/internal/fault"
	"github.com/gpumat/gpumat/io/mtx"
)

// appendPivots reads the interchanges for one matrix of order n.
func appendPivots(dst []int32, c *companion, n int, at origin) ([]int32, error) {
	if err := c.take(); err != nil {
		return dst, err
	}
	switch h := c.header; {
	case h.Rows != n || h.Cols != 1:
		return dst, c.errorf("the pivots are %d×%d, but %v needs %d×1", h.Rows, h.Cols, at, n).
			WithHint("give one document for each matrix, as --pivots writes them")
	case h.Coordinate || h.Field == mtx.Complex || h.Stored != n:
		return dst, c.errorf(`the pivots for %v must be an "array integer general"`, at)
	}
	var value [1]float64
	for k := 1; k <= n; k++ {
		if _, err := mtx.AppendValues(c.Reader, value[:0], 1); err != nil {
			return dst, err
		}
		// Step k can only swap row k with a later one. This also catches 0-based pivots without a 0.
		if p := value[0]; p != math.Trunc(p) || p < float64(k) || p > float64(n) {
			err := fault.Usage("%s:%d: pivot %d of %s is %v; it must be a whole number from %d to %d", c.name, c.Line(), k, at.label(), p, k, n)
			if p >= 0 && p < float64(k) {
				return dst, err.WithHint("pivots are 1-based interchanges, not a permutation; add 1 to 0-based ones, such as SciPy's")
			}
			return dst, err
		}
		dst = append(dst, int32(value[0]))
	}
	return dst, nil
}

// finishPivots checks that there were pivots for just so many matrices.
func finishPivots(c *companion, matrices int) error {
	total, err := c.total()
	if err != nil || total == matrices {
		return err
	}
	return fault.Usage("%s holds pivots for %s, but the input has %d", c.name, counted(total, "matrix", "matrices"), matrices)
}
