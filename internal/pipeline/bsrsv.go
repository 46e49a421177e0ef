package pipeline

import (
	"context"
	"errors"
	"slices"

	"github.com/gpumat/gpumat/backend"
	"github.com/gpumat/gpumat/internal/choose"
	"github.com/gpumat/gpumat/internal/scalar"
	"github.com/gpumat/gpumat/internal/verify"
	"github.com/gpumat/gpumat/io/mtx"
	"github.com/gpumat/gpumat/matrix"
)

// System is what bsrsv is told beyond Config.
type System struct {
	backend.TriangularOptions
	DetectUplo bool   // take Uplo from the matrix
	BlockSize  int    // or 0, to take it from the file
	RHS        string // or empty, for a column of ones
	Alpha      complex128
}

// Solve runs bsrsv on the one input. It is complex if the matrix, the right-hand side or alpha is.
func Solve(ctx context.Context, cfg Config, s System) error {
	return execute(ctx, cfg, extras{rhs: s.RHS}, func(r *run) error {
		a, err := r.open(r.Inputs[0])
		if err != nil {
			return err
		}
		defer a.close()
		if a.header.Rows != a.header.Cols {
			return a.errorf("a %d×%d matrix is not square", a.header.Rows, a.header.Cols)
		}
		isComplex := a.header.Field == mtx.Complex || imag(s.Alpha) != 0

		var rhs *input
		if s.RHS != "" {
			if rhs, err = r.open(s.RHS); err != nil {
				return err
			}
			defer rhs.close()
			if h := rhs.header; h.Rows != a.header.Rows {
				return rhs.errorf("the right-hand side is %d×%d, but the matrix has %d rows", h.Rows, h.Cols, a.header.Rows)
			}
			isComplex = isComplex || rhs.header.Field == mtx.Complex
		}

		switch single := r.Precision == Single; {
		case single && isComplex:
			return solveSystem[complex64](r, s, a, rhs)
		case single:
			return solveSystem[float32](r, s, a, rhs)
		case isComplex:
			return solveSystem[complex128](r, s, a, rhs)
		}
		return solveSystem[float64](r, s, a, rhs)
	})
}

func solveSystem[T matrix.Scalar](r *run, s System, in, rhs *input) error {
	const oneSystem = "bsrsv solves one system"
	at := origin{name: in.name, line: in.header.Line}
	entries, err := readOnly(r, in, oneSystem, mtx.ReadCOO[T])
	if err != nil {
		return err
	}
	if s, err = settle(r, s, in, entries); err != nil {
		return err
	}
	var b matrix.Dense[T]
	if rhs == nil {
		b = matrix.Dense[T]{Rows: entries.Rows, Cols: 1, Data: slices.Repeat([]T{1}, entries.Rows)}
	} else if b, err = readOnly(r, rhs, oneSystem, mtx.ReadDense[T]); err != nil {
		return err
	}

	var reference *verify.Triangle[T]
	x := b
	if r.Verify {
		stop := clock(&r.spent.verify)
		reference, x = verify.NewTriangle(entries.Rows, s.BlockSize, slices.Values(entries.Entries), s.TriangularOptions), b.Clone()
		stop()
	}
	stop := clock(&r.spent.read)
	a, err := matrix.NewBSR(dropOtherSide(entries, s), s.BlockSize)
	stop()
	if err != nil {
		return err
	}

	err = substitute(r, s, a, x)
	if singular, ok := errors.AsType[*backend.SingularError](err); ok {
		reason := "numerical"
		if singular.Structural {
			reason = "structural"
		}
		r.record(int32(singular.BlockRow))
		r.fail(at, singular.BlockRow, reason, singular.Error())
		return nil
	}
	if err != nil {
		return err
	}
	r.record(0)
	if !scalar.AllFinite(x.Data) {
		r.Console.Warnf("the solution holds NaN or infinities, which spread from the input or arose by overflow")
	}
	if r.Verify {
		stop := clock(&r.spent.verify)
		r.verified(at, reference.Solve(s.Alpha, b, x).Ratio)
		stop()
	}
	defer clock(&r.spent.write)()
	mtx.WriteDense(r.results, x)
	return r.results.Flush()
}

// substitute overwrites x with the solution.
func substitute[T matrix.Scalar](r *run, s System, a *matrix.BSR[T], x matrix.Dense[T]) error {
	be := r.chooser.For(choose.Work{
		MultiplyAdds: r.multiplyAdds(float64(len(a.Values))*float64(x.Cols), scalar.IsComplex[T]()),
		Bytes:        (len(a.Values) + len(x.Data)) * scalar.Size[T](),
		Width:        x.Cols,
	})
	solver, timings, err := be.Analyze(r.ctx, a, s.TriangularOptions)
	r.timings.Add(timings)
	if err != nil {
		return err
	}
	timings, err = solver.Solve(r.ctx, s.Alpha, x, backend.SolveOptions{Repeat: r.Repeat})
	r.timings.Add(timings)
	if closeErr := solver.Close(); err == nil {
		err = closeErr
	}
	return err
}
