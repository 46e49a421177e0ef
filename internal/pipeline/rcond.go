package pipeline

import (
	"math"

	"github.com/gpumat/gpumat/backend"
	"github.com/gpumat/gpumat/internal/parallel"
	"github.com/gpumat/gpumat/internal/scalar"
	"github.com/gpumat/gpumat/internal/verify"
	"github.com/gpumat/gpumat/matrix"
)

// outOfRange stands for an rcond whose inverse or norms overflowed.
const outOfRange = -1

// invert leaves the inverses in the chunk, and returns 1/(‖A‖₁‖A⁻¹‖₁) for each.
func (v *inverse[T]) invert(be backend.Backend, c *chunk[T]) (outcome backend.Result, rconds []float64, err error) {
	if outcome, err = be.Invert(v.ctx, c.load(), v.options(c)); err != nil {
		return outcome, nil, err
	}
	// The columns' sums without the diagonal serve every shift.
	sums := make([]float64, c.rows)
	if v.FromLU == "" {
		err = parallel.For(v.ctx, v.Threads, len(c.members), func(from, to int) {
			for i := from; i < to; i++ {
				m := &c.members[i]
				for j, a := 0, c.matrix(m); j < m.order; j++ {
					sums[m.top+j] = scalar.AbsSum(a.Col(j)[:j]) + scalar.AbsSum(a.Col(j)[j+1:])
				}
			}
		})
		if err != nil {
			return outcome, nil, err
		}
	}

	rconds = make([]float64, c.len())
	_, err = verify.Each(v.ctx, v.Threads, c.len(), func(w *verify.Workspace, i int) float64 {
		switch r := c.result(i); {
		case r.order == 0:
			rconds[i] = 1
		case outcome.Info[i] == 0:
			rconds[i] = outOfRange
			if cond := v.condition(w, r, sums[r.top:]); cond > 0 && scalar.IsFinite(cond) {
				rconds[i] = 1 / cond
			}
		case !scalar.AllFinite(r.input().Data) || !scalar.IsFinite(r.sigma()):
			rconds[i] = math.NaN()
		}
		return 0
	})
	return outcome, rconds, err
}

// condition returns ‖A‖₁‖A⁻¹‖₁. If only the warning needs it, a bound that rules that out will do.
func (v *inverse[T]) condition(w *verify.Workspace, r result[T], offDiagonal []float64) float64 {
	a, inverseNorm := r.input(), verify.Norm(r.square())
	if v.FromLU == "" {
		norm, sigma := 0.0, r.sigma()
		for j := range a.Cols {
			norm = max(norm, offDiagonal[j]+scalar.Abs(a.At(j, j)-sigma))
		}
		return norm * inverseNorm
	}
	if v.RCond == "" { // ‖L‖‖U‖ takes O(n²), and P·L·U takes O(n³)
		var l, u float64
		for j := range a.Cols {
			l, u = max(l, 1+scalar.AbsSum(a.Col(j)[j+1:])), max(u, scalar.AbsSum(a.Col(j)[:j+1]))
		}
		if bound := l * u * inverseNorm; 1/bound >= 2*scalar.Roundoff[T]() {
			return bound
		}
	}
	return v.withMatrix(w, r, verify.Norm[T]) * inverseNorm
}

// rescale replaces each rcond that is out of range by that of a multiple of its matrix, with
// entries near 1. If that overflows too, the rcond is as good as 0.
func (v *inverse[T]) rescale(be backend.Backend, c *chunk[T]) error {
	for i, rcond := range v.rconds {
		if rcond != outOfRange {
			continue
		}
		outcome, rconds, err := v.invert(be, balanced(c.result(i), v.FromLU != ""))
		if err != nil {
			return err
		}
		v.timings.Add(outcome.Timings)
		v.rconds[i] = max(0, rconds[0])
	}
	return nil
}

// balanced returns a chunk of r's matrix and shift alone, times a power of two that brings the
// largest part near 1. Of factors, only U scales.
func balanced[T matrix.Scalar](r result[T], factors bool) *chunk[T] {
	a, sigma := r.input().Clone(), scalar.Widen(r.sigma())
	scales := func(e int) bool { return !factors || e%a.Rows <= e/a.Rows }
	largest := scalar.LargestPart([]complex128{sigma})
	for e := range a.Data {
		if scales(e) {
			largest = max(largest, scalar.LargestPart(a.Data[e:e+1]))
		}
	}
	_, exponent := math.Frexp(largest)
	scaled := func(z complex128) complex128 {
		return complex(math.Ldexp(real(z), -exponent), math.Ldexp(imag(z), -exponent))
	}
	for e, x := range a.Data {
		if scales(e) {
			a.Data[e] = scalar.From[T](scaled(scalar.Widen(x)))
		}
	}

	c := &chunk[T]{members: []member[T]{{order: a.Rows}}, rows: a.Rows, values: a.Data}
	if factors {
		c.pivots = r.pivots()
	} else if sigma != 0 {
		c.shifts = []complex128{scaled(sigma)}
	}
	return c
}
