// Package backend defines the operations that packages cpu and cuda both provide.
//
// Every operation works in place, on any of the four number types. A batch may be any part of a
// longer stream: a matrix's result never depends on its neighbours.
package backend

import (
	"context"
	"errors"

	"github.com/gpumat/gpumat/matrix"
)

// Backend runs the solvers on one device. It is safe for concurrent use.
//
// Later releases may add methods, so only this module should implement it.
type Backend interface {
	// Name is "cpu" or "cuda".
	Name() string
	// Device describes the hardware.
	Device() string

	// Cholesky overwrites one triangle of each Hermitian positive definite matrix with its factor:
	// A = L·Lᴴ, or A = Uᴴ·U. The other triangle is neither used nor changed, and the diagonal's
	// imaginary part is taken as zero.
	//
	// Info j > 0 means that pivot j was not a positive finite number. The leading (j-1)×(j-1)
	// factor is then valid and the rest of the triangle is NaN.
	Cholesky(ctx context.Context, a matrix.AnyBatch, opts CholeskyOptions) (Result, error)

	// Invert overwrites each complex matrix with its inverse X, by elimination with partial row
	// pivoting, in a way that keeps I - X·A small.
	//
	// Info k > 0 means that pivot k was zero or not finite. That matrix is then all NaN.
	Invert(ctx context.Context, a matrix.AnyBatch, opts InvertOptions) (Result, error)

	// Analyze prepares to solve with a block triangle of a, which it copies. If a diagonal block
	// rules out a solution, the error is a *SingularError.
	Analyze(ctx context.Context, a matrix.AnyBSR, opts TriangularOptions) (TriangularSolver, Timings, error)

	// Close releases the device. Solvers made by Analyze must be closed first.
	Close() error
}

// TriangularSolver solves with one analysed matrix T. It is safe for concurrent use.
//
// Later releases may add methods, so only this module should implement it.
type TriangularSolver interface {
	// Solve overwrites B, in x, with the solution of op(T)·X = alpha·B. The matrix x has T's
	// number type, and alpha must be real if that is.
	Solve(ctx context.Context, alpha complex128, x matrix.AnyDense, opts SolveOptions) (Timings, error)
	// Close releases the copy of the matrix.
	Close() error
}

// Result is the outcome for a batch.
type Result struct {
	Info    []int32 // for each matrix: 0, or the 1-based pivot at which it failed
	Timings Timings
}

// ErrArgument is wrapped by every error that blames the caller's data or options.
var ErrArgument = errors.New("invalid argument")

// ErrClosed is returned by a backend or solver after Close.
var ErrClosed = errors.New("already closed")
