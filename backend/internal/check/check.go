// Package check holds the argument checks that all backends make.
package check

import (
	"fmt"

	"github.com/gpumat/gpumat/backend"
	"github.com/gpumat/gpumat/internal/scalar"
	"github.com/gpumat/gpumat/matrix"
)

func invalid(format string, args ...any) error {
	return fmt.Errorf("%w: %s", backend.ErrArgument, fmt.Sprintf(format, args...))
}

// Unsupported is the error for data of a type that an operation does not take.
func Unsupported(operation string, data any) error {
	return invalid("%s does not take a %T", operation, data)
}

func data(a interface{ Validate() error }) error {
	if a == nil {
		return invalid("the matrix is nil")
	}
	if err := a.Validate(); err != nil {
		return invalid("%v", err)
	}
	return nil
}

// Cholesky checks the arguments of Backend.Cholesky.
func Cholesky(a matrix.AnyBatch, opts backend.CholeskyOptions) error {
	if opts.Uplo < backend.Lower || opts.Uplo > backend.Upper {
		return invalid("unknown Uplo %d", opts.Uplo)
	}
	return data(a)
}

// Invert checks the arguments of Backend.Invert.
func Invert(a matrix.AnyBatch) error { return data(a) }

// Analyze checks the arguments of Backend.Analyze.
func Analyze(a matrix.AnyBSR, opts backend.TriangularOptions) error {
	if opts.Uplo < backend.Lower || opts.Uplo > backend.Upper ||
		opts.Trans < backend.NoTrans || opts.Trans > backend.ConjTranspose ||
		opts.DiagBlocks < backend.DenseBlocks || opts.DiagBlocks > backend.TriangularBlocks {
		return invalid("unknown option in %+v", opts)
	}
	return data(a)
}

// Solve checks the arguments of TriangularSolver.Solve against a matrix of the given order.
func Solve[T matrix.Scalar](order int, alpha complex128, x matrix.AnyDense) (matrix.Dense[T], error) {
	d, ok := x.(matrix.Dense[T])
	switch {
	case !ok:
		return d, invalid("the right-hand side is a %T; this solver takes a %T", x, d)
	case d.Rows != order:
		return d, invalid("the right-hand side has %d rows; the matrix has %d", d.Rows, order)
	case imag(alpha) != 0 && !scalar.IsComplex[T]():
		return d, invalid("alpha is complex; the matrix is real")
	}
	return d, data(d)
}
