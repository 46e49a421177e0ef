package verify

import (
	"iter"
	"math"
	"math/cmplx"
	"slices"

	"github.com/gpumat/gpumat/backend"
	"github.com/gpumat/gpumat/internal/base/scalar"
	"github.com/gpumat/gpumat/matrix"
)

// Triangle is the matrix op(T) of a block triangular solve, as scalar entries. It keeps no copy of them.
type Triangle[T matrix.Scalar] struct {
	order, blockSize int
	entries          iter.Seq[matrix.Entry[T]]
	opts             backend.TriangularOptions
	scale            float64 // that the values are multiplied by
	norm             float64
}

// Counts reports whether an entry of the input belongs to the triangle that the options describe.
func Counts(row, col, blockSize int, opts backend.TriangularOptions) bool {
	onSide := (col > row) == (opts.Uplo == backend.Upper)
	switch {
	case row/blockSize != col/blockSize:
		return onSide
	case opts.DiagBlocks == backend.DenseBlocks || row == col:
		return !opts.UnitDiag
	default:
		return onSide
	}
}

// columnsAtOnce is how many share a pass over the entries.
const columnsAtOnce = 4

// TriangleBytes returns the memory that NewTriangle and Solve take.
func TriangleBytes(order, columns int) float64 {
	return float64(order) * float64(8+32*min(columns, columnsAtOnce))
}

// NewTriangle takes entries with at most one for each position. Solve goes through them again.
func NewTriangle[T matrix.Scalar](order, blockSize int, entries iter.Seq[matrix.Entry[T]], opts backend.TriangularOptions) *Triangle[T] {
	t := &Triangle[T]{order: order, blockSize: blockSize, entries: entries, opts: opts, scale: 1}
	largest, sums := 0.0, make([]float64, order+1)
	t.each(func(_, _ int, z complex128) { largest = max(largest, scalar.LargestPart([]complex128{z})) })
	t.scale = balance(largest)
	t.each(func(_, j int, z complex128) { sums[j] += scalar.Abs(z) })
	t.norm = slices.Max(sums)
	return t
}

// each visits the elements of the scaled op(T).
func (t *Triangle[T]) each(visit func(i, j int, z complex128)) {
	for i := 0; t.opts.UnitDiag && i < t.order; i++ {
		visit(i, i, complex(t.scale, 0))
	}
	for e := range t.entries {
		i, j := int(e.Row), int(e.Col)
		if !Counts(i, j, t.blockSize, t.opts) {
			continue
		}
		z := scaled[complex128](e.Value, t.scale)
		switch t.opts.Trans {
		case backend.NoTrans:
			visit(i, j, z)
		case backend.Transpose:
			visit(j, i, z)
		case backend.ConjTranspose:
			visit(j, i, cmplx.Conj(z))
		}
	}
}

// Solve returns the largest ‖alpha·b - op(T)·x‖/(‖op(T)‖‖x‖ε) over the columns.
func (t *Triangle[T]) Solve(alpha complex128, b, x matrix.Dense[T]) Worst {
	var worst Worst
	alpha = scalar.Widen(scalar.From[T](alpha))
	alphaScale, width := balance(scalar.Abs(alpha)), min(x.Cols, columnsAtOnce)
	unknowns, products := make([]complex128, t.order*width), make([]complex128, t.order*width) // row by row
	for left := 0; left < x.Cols; left += width {
		scales := make([]float64, min(width, x.Cols-left))
		for k := range scales {
			scales[k] = balance(scalar.LargestPart(x.Col(left + k)))
			for i, v := range x.Col(left + k) {
				unknowns[i*width+k] = scaled[complex128](v, scales[k])
			}
		}
		clear(products)
		t.each(func(i, j int, z complex128) {
			for k := range scales {
				products[i*width+k] += z * unknowns[j*width+k]
			}
		})
		for k, s := range scales {
			xNorm, residual := 0.0, 0.0
			exponent := math.Ilogb(s) + math.Ilogb(t.scale) - math.Ilogb(alphaScale) // the product may be out of range
			for i, side := range b.Col(left + k) {
				xNorm += scalar.Abs(unknowns[i*width+k])
				residual += scalar.Abs(scaled[complex128](alpha, alphaScale)*ldexp(side, exponent) - products[i*width+k])
			}
			worst.Include(ratio[T](residual, t.norm*xNorm), left+k)
		}
	}
	return worst
}
