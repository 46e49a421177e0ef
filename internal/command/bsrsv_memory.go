package command

import (
	"cmp"
	"fmt"

	"github.com/gpumat/gpumat/backend"
	"github.com/gpumat/gpumat/internal/format/batchio"
	"github.com/gpumat/gpumat/internal/numeric/structure"
	"github.com/gpumat/gpumat/internal/numeric/verify"
	"github.com/gpumat/gpumat/internal/pipeline"
	"github.com/gpumat/gpumat/internal/system/memory"
	"github.com/gpumat/gpumat/matrix"
)

// systemNeed checks bsrsv's memory before each step, as more of the matrix becomes known.
type systemNeed[T matrix.Scalar] struct {
	bsrsv
	*pipeline.Job
	in, rhs *batchio.Input // rhs may be nil
	cols    int
}

// checkHeaders counts only the blocks that the entries cannot do without.
func (s systemNeed[T]) checkHeaders() error {
	h := s.in.Header
	s.BlockSize = min(cmp.Or(s.BlockSize, h.BlockSize, 1), matrix.MaxBlockSize)
	need := max(batchio.EntriesNeed[T](s.in), s.assembly(0, 0)+s.solver(0))
	use := "solving with"
	if s.rhs != nil {
		if err := s.rhs.CheckLength(); err != nil {
			return err
		}
		use += fmt.Sprintf(" a right-hand side of %s and", s.rhs.Header.Size())
	}
	return s.in.Afford(need, use, pipeline.Remedy[T](s.CostlyFlags()...))
}

// checkEntries counts the blocks, unless one for each entry would fit. The solver can reuse the entries' memory.
func (s systemNeed[T]) checkEntries(c matrix.COO[T]) error {
	entries := len(c.Entries)
	need := func(blocks int) float64 {
		return s.assembly(entries, blocks) + max(0, s.solver(blocks)-batchio.EntryBytes[T](entries))
	}
	if memory.Ample(need(entries)) {
		return nil
	}
	blocks := structure.CountBlocks(c, s.BlockSize, entries)
	remedies := s.CostlyFlags()
	if 2*entries < blocks*s.BlockSize*s.BlockSize {
		remedies = append(remedies, "use a smaller --block-size, since the blocks are mostly zeros")
	}
	return s.require(need(blocks), blocks, remedies)
}

func (s systemNeed[T]) checkSolver(blocks int) error {
	return s.require(s.solver(blocks), blocks, s.CostlyFlags())
}

func (s systemNeed[T]) require(need float64, blocks int, remedies []string) error {
	what := fmt.Sprintf("%v: solving with %d blocks of size %d", s.in.Place(), blocks, s.BlockSize)
	return memory.Require(need, what, pipeline.Remedy[T](remedies...))
}

func (s systemNeed[T]) blockRows() int {
	return matrix.Pattern{Order: s.in.Header.Rows, BlockSize: s.BlockSize}.BlockRows()
}

// assembly returns the bytes of the right-hand side, the BSR matrix and the vectors of --verify.
func (s systemNeed[T]) assembly(entries, blocks int) float64 {
	order := s.in.Header.Rows
	bytes := batchio.Bytes[T](order, 1)
	if s.rhs != nil {
		bytes = batchio.DenseNeed[T](s.rhs)
	}
	if s.Verify || !s.Unchecked {
		bytes += batchio.Bytes[T](order, s.cols)
	}
	if s.Verify {
		bytes += verify.TriangleBytes(order, s.cols)
	}
	return bytes + float64(4*entries+4*blocks+12*s.blockRows()) + batchio.Bytes[T](blocks, s.BlockSize*s.BlockSize)
}

// solver returns the bytes of the backend's copy, with its factors of the diagonal blocks, and of its graph.
func (s systemNeed[T]) solver(blocks int) float64 {
	const perRow, perLink = 25, 8
	order, rows := s.in.Header.Rows, s.blockRows()
	links, factors := max(0, blocks-rows), rows
	if s.UnitDiag { // no diagonal block need be stored
		if links = blocks; s.DiagBlocks == backend.DenseBlocks {
			factors = 0
		}
	}
	bytes := float64(perRow*rows+perLink*links+4*factors*s.BlockSize) + batchio.Bytes[T](links+factors+min(rows, s.Threads), s.BlockSize*s.BlockSize)
	if s.Repeat > 0 {
		bytes += batchio.Bytes[T](order, s.cols)
	}
	return bytes
}
