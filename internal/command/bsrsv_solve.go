package command

import (
	"cmp"
	"errors"
	"slices"

	"github.com/gpumat/gpumat/backend"
	"github.com/gpumat/gpumat/backend/cpu"
	"github.com/gpumat/gpumat/internal/base/scalar"
	"github.com/gpumat/gpumat/internal/base/timing"
	"github.com/gpumat/gpumat/internal/cli/choose"
	"github.com/gpumat/gpumat/internal/format/batchio"
	"github.com/gpumat/gpumat/internal/numeric/structure"
	"github.com/gpumat/gpumat/internal/numeric/trust"
	"github.com/gpumat/gpumat/internal/numeric/verify"
	"github.com/gpumat/gpumat/internal/pipeline"
	"github.com/gpumat/gpumat/internal/system/memory"
	"github.com/gpumat/gpumat/matrix"
)

func solveSystem[T matrix.Scalar](r *pipeline.Job, s bsrsv, in, rhs *batchio.Input) error {
	const oneSystem = "bsrsv solves one system"
	at, h := pipeline.OriginOf(in), in.Header
	solution := batchio.Whole(h.Rows, 1)
	if rhs != nil {
		solution.Cols, solution.Vectors = rhs.Header.Cols, rhs.Header.Dimensions() == 1
	}
	need := systemNeed[T]{bsrsv: s, Job: r, in: in, rhs: rhs, cols: solution.Cols}
	if err := need.checkHeaders(); err != nil {
		return err
	}
	if h.Coordinate {
		r.Foresee(estimate[T](r, h.Stored, solution))
	}
	stop := pipeline.Clock(&r.Spent.Read)
	entries, err := batchio.ReadOnly(in, oneSystem, batchio.ReadCOO[T])
	if err != nil {
		return err
	}
	if s, err = complete(r, s, in, entries); err != nil {
		return err
	}
	entries, need.bsrsv = dropOtherSide(entries, s), s
	if err := need.checkEntries(entries); err != nil {
		return err
	}
	var b matrix.Dense[T]
	if rhs == nil {
		b = matrix.Dense[T]{Rows: entries.Rows, Cols: 1, Data: slices.Repeat([]T{1}, entries.Rows)}
	} else if b, err = batchio.ReadOnly(rhs, oneSystem, batchio.ReadDense[T]); err != nil {
		return err
	}
	stop()

	x := b
	if r.Verify || !r.Unchecked {
		x = b.Clone()
	}
	stop = pipeline.Clock(&r.Spent.Read)
	a, err := structure.Assemble(entries, s.BlockSize, func(int) error { return nil }) // checkEntries has counted the blocks
	stop()
	if err == nil {
		memory.Collect(batchio.EntryBytes[T](h.Stored))
		err = need.checkSolver(len(a.ColIdx))
	}
	if err != nil {
		return err
	}

	verdict := trust.Trusted
	err = substitute(r, s, a, x, estimate[T](r, len(a.Values), solution))
	if _, isSingular := errors.AsType[*backend.SingularError](err); !r.Unchecked && (err == nil || isSingular) {
		verdict, err = checkTriangular(r, s, a, b, x, isSingular)
	}
	if singular, ok := errors.AsType[*backend.SingularError](err); ok {
		reason := "numerical"
		if singular.Structural {
			reason = "structural"
		}
		r.Fail(at, singular.BlockRow, reason, singular.Error())
		r.Console.Notef("no solution is written")
		r.NoResult = true
		return r.Record(int32(singular.BlockRow))
	}
	info := 0
	if verdict != trust.Trusted {
		info = a.BlockRows() + 1
		r.Distrust(at, info, trust.Outcome{Verdict: verdict})
	}
	if err = cmp.Or(err, r.Record(int32(info))); err != nil {
		return err
	}
	if r.Verify && info == 0 {
		stop := pipeline.Clock(&r.Spent.Verify)
		r.Verified(at, verify.NewTriangle(a.Order, a.BlockSize, a.Entries(), s.TriangularOptions).Solve(s.Alpha, b, x).Ratio)
		stop()
	}
	return batchio.Write(r.Sink, []batchio.Run[T]{{Target: batchio.Only[T](r.Sink, solution), Count: 1, Rows: x.Rows, Cols: x.Cols, Data: x.Data}})
}

// checkTriangular judges the diagonal blocks, and repairs the solution x if the backend's is missing or in doubt.
func checkTriangular[T matrix.Scalar](r *pipeline.Job, s bsrsv, a *matrix.BSR[T], b, x matrix.Dense[T], missing bool) (trust.Verdict, error) {
	defer pipeline.Clock(&r.Spent.Check)()
	onHost := r.Engine(cpu.New(r.Threads))
	t, alpha := trust.Triangle[T]{A: a, TriangularOptions: s.TriangularOptions}, scalar.From[T](s.Alpha)
	if err := memory.Require(t.Bytes(0), "checking the diagonal blocks", pipeline.UncheckedHint); err != nil {
		return trust.Trusted, err
	}
	plain, err := t.CheckBlocks(r.Ctx, onHost)
	if err != nil || plain && !missing && t.SolvedWell(alpha, b, x) {
		return trust.Trusted, err
	}
	if err := memory.Require(t.Bytes(b.Cols), "the system may be badly scaled, and solving it again", pipeline.UncheckedHint); err != nil {
		return trust.Trusted, err
	}
	verdict, err := t.Substitute(r.Ctx, onHost, alpha, b, x)
	if verdict == trust.Trusted {
		r.Report.Repaired++
	}
	return verdict, err
}

// estimate is for the solve alone, since nothing overlaps it.
func estimate[T matrix.Scalar](r *pipeline.Job, values int, x batchio.Layout) choose.Estimate {
	return pipeline.Estimate[T](r, choose.Work{
		Method: choose.Sparse, Order: x.Cols, Width: max(1, x.Cols),
		MultiplyAdds: float64(values) * float64(x.Cols), Moved: float64(values) + 2*float64(x.Rows)*float64(x.Cols),
	})
}

// substitute overwrites x with the solution.
func substitute[T matrix.Scalar](r *pipeline.Job, s bsrsv, a *matrix.BSR[T], x matrix.Dense[T], e choose.Estimate) error {
	return r.Compute(e, func(be backend.Backend) error {
		solver, timings, err := be.Analyze(r.Ctx, a, s.TriangularOptions)
		timing.Add(&r.Timings, timings)
		if err != nil {
			return err
		}
		timings, err = solver.Solve(r.Ctx, s.Alpha, x, backend.SolveOptions{Repeat: r.Repeat})
		timing.Add(&r.Timings, timings)
		return cmp.Or(err, solver.Close())
	})
}
