package command

import (
	"github.com/gpumat/gpumat/internal/base/scalar"
	"github.com/gpumat/gpumat/internal/base/slice"
	"github.com/gpumat/gpumat/internal/cli/choose"
	"github.com/gpumat/gpumat/internal/numeric/trust"
	"github.com/gpumat/gpumat/internal/numeric/verify"
	"github.com/gpumat/gpumat/internal/pipeline"
)

func (v *elimination[T]) Cost(n, r float64) pipeline.Cost {
	// Multiply-adds, over n²: to factor, to solve for one column, and to invert the factors.
	factor, solve, invert := n/3, 1.0, 2*n/3
	switch {
	case v.FromLU != "":
		factor = 0
	case v.Hessenberg:
		factor, solve, invert = 0.5, 0.5, n/6
	}
	c := pipeline.Cost{Method: choose.Eliminate, Held: n * (n + r)}
	sweeps, solving := v.reduces(int(n), v.Report.Shifts), factor
	if sweeps { // products, which take a solution back to its basis, are the faster by three
		solving, solve = 0.5+2.7*n/float64(v.Report.Shifts), 0.5+1.0/3
	}
	if v.Hessenberg || sweeps && !v.inverts() && !v.findsLogDets() {
		c.Method = choose.Hessenberg
	}
	switch {
	case v.LU:
		c.MultiplyAdds, c.Returned = n*n*factor, n*n
	case v.RHS != "":
		c.MultiplyAdds, c.Returned = n*n*(solving+r*solve), n*r
	}
	if v.inverts() {
		c.MultiplyAdds += n * n * (factor + invert)
		c.Returned += n * n
	} else if (v.Hessenberg || sweeps) && !v.LU && !v.findsLogDets() { // no shifted matrix is formed
		c.Held = n * r
	}
	if v.findsLogDets() && !v.LU && v.FromLU == "" {
		c.MultiplyAdds, c.Returned = c.MultiplyAdds+n*n*factor, c.Returned+n*n
	}
	c.PerMatrix, c.PerResult, c.PerThread = v.hostBytes(n, r)
	if sweeps { // the basis, and the backend's copy of it
		square := n * n * float64(scalar.Size[T]())
		c.PerMatrix += 3 * square
	}
	if v.RHS != "" && !v.Unchecked || sweeps {
		probes := float64(trust.Probes[T]())
		column := probes * n * float64(scalar.Size[T]())
		c.MultiplyAdds, c.Returned = c.MultiplyAdds+probes*n*n*solve, c.Returned+probes*n
		c.PerMatrix, c.PerResult = c.PerMatrix+(1+trust.ProbeVectors)*column, c.PerResult+column
	}
	return c
}

// hostBytes returns the like fields of a cost.
func (v *elimination[T]) hostBytes(n, r float64) (perMatrix, perResult, perThread float64) {
	size := float64(scalar.Size[T]())
	square, shifted, overwrites := size*n*n, v.Shifts != "", v.inverts() || v.LU || v.findsLogDets()
	perResult = size * pipeline.SolutionElements(n, r)
	if shifted {
		perMatrix = size * n * r
	}
	if overwrites {
		perResult += square
	}
	if shifted || !overwrites { // the backend's input is apart from its results
		perMatrix += square
	}
	if v.Repeat > 0 {
		perResult += size * n * r
		if overwrites && !shifted {
			perResult += square
		}
	}

	switch { // the backend eliminates in a copy
	case v.writesInverses() && !v.Hessenberg && v.FromLU == "" && !v.findsLogDets():
		perThread = min(square, slice.Large)
	case v.inverts() || !v.LU && !v.Hessenberg && v.FromLU == "":
		perThread = square
	}
	switch {
	case v.Verify && v.RHS != "" && v.FromLU == "":
		perThread += v.formingBytes(n) + verify.SystemBytes(n)
	case v.Verify && v.FromLU == "":
		perThread += v.formingBytes(n) + verify.WorkspaceBytes(n, true)
	case v.Verify || v.RCond != "":
		perThread += v.formingBytes(n)
	}
	return perMatrix, perResult, perThread
}

// formingBytes returns the scratch space of withMatrix.
func (v *elimination[T]) formingBytes(n float64) float64 {
	switch square := float64(scalar.Size[T]()) * n * n; {
	case v.FromLU != "":
		return square + verify.WorkspaceBytes(n, true)
	case v.Shifts != "":
		return square
	}
	return 0
}
