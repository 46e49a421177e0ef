package backend

import "fmt"

// Uplo names a triangle.
type Uplo int

// The triangles.
const (
	Lower Uplo = iota
	Upper
)

// Trans is the operation op that is applied to a matrix.
type Trans int

// The operations.
const (
	NoTrans Trans = iota
	Transpose
	ConjTranspose
)

// DiagBlocks is the meaning of the diagonal blocks in a block triangular solve.
type DiagBlocks int

const (
	// DenseBlocks takes each diagonal block as a full matrix, solved with pivoting.
	DenseBlocks DiagBlocks = iota
	// TriangularBlocks takes only the Uplo triangle of each, as cuSPARSE's bsrsv2 does.
	TriangularBlocks
)

// CholeskyOptions configures Backend.Cholesky.
type CholeskyOptions struct {
	Uplo   Uplo
	Repeat int // see Timings.Compute
}

// InvertOptions configures Backend.Invert.
type InvertOptions struct {
	Hessenberg bool // everything below the subdiagonal is taken as zero
	Repeat     int  // see Timings.Compute
}

// TriangularOptions configures Backend.Analyze.
type TriangularOptions struct {
	Uplo       Uplo // the stored triangle; blocks on the other side are ignored
	Trans      Trans
	DiagBlocks DiagBlocks
	// UnitDiag takes the diagonal blocks as identities (DenseBlocks), or the scalar diagonal as
	// ones (TriangularBlocks). Diagonal blocks then need not be stored.
	UnitDiag bool
}

// SolveOptions configures TriangularSolver.Solve.
type SolveOptions struct {
	Repeat int // see Timings.Compute
}

// SingularError names the lowest block row whose diagonal block rules out a solution.
type SingularError struct {
	BlockRow   int  // 1-based: the info value
	Structural bool // the block is missing, rather than singular or not finite
}

func (e *SingularError) Error() string {
	if e.Structural {
		return fmt.Sprintf("diagonal block %d is missing", e.BlockRow)
	}
	return fmt.Sprintf("diagonal block %d is singular or not finite", e.BlockRow)
}
