//go:build cgo && linux

package peer

import (
	"time"

	"github.com/gpumat/gpumat/backend"
	"github.com/gpumat/gpumat/backend/cuda/internal/gpu"
	"github.com/gpumat/gpumat/internal/scalar"
	"github.com/gpumat/gpumat/internal/verify"
	"github.com/gpumat/gpumat/matrix"
)

// The routines here overwrite x with the solution. They time the solve as the backends do, and the
// analysis once, by the wall clock. backend.Uplo and backend.Trans have cuSPARSE's values.

// Values from cusparse.h and library_types.h.
const (
	columnMajor     = 1
	index32         = 2
	realDouble      = 1
	statusZeroPivot = 9
)

func analysis(j *gpu.Job, analyze func()) {
	j.Wait()
	start := time.Now()
	analyze()
	j.Wait()
	j.Timings.Analysis = time.Since(start)
}

// Bsrsv2 runs cuSPARSE's bsrsv2, or its bsrsm2 if x has several columns, with or without levels.
// The block size must divide the order. It returns the 1-based block row of a zero pivot, or 0.
func Bsrsv2[T matrix.Scalar](j *gpu.Job, a *matrix.BSR[T], opts backend.TriangularOptions, alpha T, x matrix.Dense[T], levels bool, repeat int) int {
	h, name, infoName, head := cusparse.open(j), "bsrsv2", "Bsrsv2Info", []any{opts.Trans, a.BlockRows(), len(a.ColIdx)}
	if x.Cols > 1 {
		name, infoName, head = "bsrsm2", "Bsrsm2Info", []any{opts.Trans, backend.NoTrans, a.BlockRows(), x.Cols, len(a.ColIdx)}
	}
	description, info := cusparse.make(j, "CreateMatDescr"), cusparse.make(j, "Create"+infoName)
	defer cusparse.call(j, "DestroyMatDescr", description)
	defer cusparse.call(j, "Destroy"+infoName, info)
	cusparse.call(j, "SetMatFillMode", description, opts.Uplo)
	if opts.UnitDiag {
		cusparse.call(j, "SetMatDiagType", description, 1)
	}
	policy := 0
	if levels {
		policy = 1
	}

	stored := []any{description, gpu.Put(j, a.Values), gpu.Put(j, a.RowPtr), gpu.Put(j, a.ColIdx), a.BlockSize, info}
	call := func(step string, scale []any, tail ...any) {
		args := append(append([]any{h, columnMajor}, head...), scale...)
		cusparse.call(j, typed[T](name+"_"+step), append(append(args, stored...), tail...)...)
	}
	var size int32
	call("bufferSize", nil, &size)
	buffer, b, solution := j.Alloc(int(size)), gpu.Put(j, x.Data), gpu.Put(j, x.Data)
	analysis(j, func() { call("analysis", nil, policy, buffer) })
	tail := []any{b, solution, policy, buffer}
	if x.Cols > 1 {
		tail = []any{b, x.Rows, solution, x.Rows, policy, buffer}
	}
	j.Measure(solution, len(x.Data)*scalar.Size[T](), repeat, func() { call("solve", []any{&alpha}, tail...) })
	gpu.Download(j, x.Data, solution)

	var position int32
	if cusparse.status(j, "X"+name+"_zeroPivot", h, info, &position) == statusZeroPivot {
		return int(position) + 1
	}
	return 0
}

// SpSV runs cuSPARSE's SpSV for one column, on a's triangle expanded to scalar CSR.
func SpSV(j *gpu.Job, a *matrix.BSR[float64], opts backend.TriangularOptions, x matrix.Dense[float64], repeat int) {
	start := make([]int32, a.Order+1)
	columns, values := make([]int32, 0, len(a.Values)), make([]float64, 0, len(a.Values))
	for e := range a.Entries() {
		if verify.Counts(int(e.Row), int(e.Col), a.BlockSize, opts) {
			columns, values = append(columns, e.Col), append(values, e.Value)
		}
		start[e.Row+1] = int32(len(values))
	}

	h, solution := cusparse.open(j), gpu.Put(j, x.Data)
	csr := cusparse.make(j, "CreateCsr", a.Order, a.Order, len(values),
		gpu.Put(j, start), gpu.Put(j, columns), gpu.Put(j, values), index32, index32, 0, realDouble)
	in := cusparse.make(j, "CreateDnVec", a.Order, gpu.Put(j, x.Data), realDouble)
	out := cusparse.make(j, "CreateDnVec", a.Order, solution, realDouble)
	plan := cusparse.make(j, "SpSV_createDescr")
	defer cusparse.call(j, "DestroySpMat", csr)
	defer cusparse.call(j, "DestroyDnVec", in)
	defer cusparse.call(j, "DestroyDnVec", out)
	defer cusparse.call(j, "SpSV_destroyDescr", plan)
	fill, one := int32(opts.Uplo), 1.0
	cusparse.call(j, "SpMatSetAttribute", csr, 0, &fill, 4)

	call := func(step string, tail ...any) {
		cusparse.call(j, "SpSV_"+step, append([]any{h, opts.Trans, &one, csr, in, out, realDouble, 0, plan}, tail...)...)
	}
	var size uint64
	call("bufferSize", &size)
	buffer := j.Alloc(int(size))
	analysis(j, func() { call("analysis", buffer) })
	j.Measure(solution, 8*len(x.Data), repeat, func() { call("solve") })
	gpu.Download(j, x.Data, solution)
}
