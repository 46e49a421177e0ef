package cpu

import (
	"github.com/gpumat/gpumat/backend/internal/triangle"
	"github.com/gpumat/gpumat/matrix"
)

// stripHeight is the most rows whose sums stay in registers. A taller block is cut into strips.
const stripHeight = 8

// strip computes y = alpha·y - Σ A·x over the links of a block row, for some rows of the blocks.
// Their columns lie in a, lead apart. It never skips a zero, so NaN spreads by IEEE rules.
type strip[T matrix.Scalar] func(y []T, alpha T, a []T, lead, size int, links []triangle.Link, x []T)

// pack copies a block to its place among the links of a block row. The row is stored strip by
// strip, so that a solve reads it from start to end.
func pack[T matrix.Scalar](row []T, link, links int, block matrix.Dense[T]) {
	size := block.Rows
	for top := 0; top < size; top += stripHeight {
		lead := min(stripHeight, size-top)
		dst := row[(top*links+link*lead)*size:]
		for c := range size {
			copy(dst[c*lead:], block.Col(c)[top:top+lead])
		}
	}
}

// stripsOf returns the strip for each height.
func stripsOf[T matrix.Scalar]() [stripHeight + 1]strip[T] {
	return [...]strip[T]{
		nil, unrolled[T, [1]byte], unrolled[T, [2]byte], unrolled[T, [3]byte], unrolled[T, [4]byte],
		unrolled[T, [5]byte], unrolled[T, [6]byte], unrolled[T, [7]byte], unrolled[T, [8]byte],
	}
}

// height carries a constant in its length. Go unrolls no loops and keeps no arrays in registers, but
// it compiles a generic function once for each of these types, and drops the branches that are dead.
type height interface {
	[1]byte | [2]byte | [3]byte | [4]byte | [5]byte | [6]byte | [7]byte | [8]byte
}

func unrolled[T matrix.Scalar, H height](y []T, alpha T, a []T, lead, size int, links []triangle.Link, x []T) {
	var h H
	n := len(h)
	var s0, s1, s2, s3, s4, s5, s6, s7 T
	for e, link := range links {
		left, at := int(link.Row)*size, e*size*lead
		for _, v := range x[left:min(left+size, len(x))] {
			column := a[at : at+n : at+n]
			at += lead
			s0 += column[0] * v
			if n > 1 {
				s1 += column[1] * v
			}
			if n > 2 {
				s2 += column[2] * v
			}
			if n > 3 {
				s3 += column[3] * v
			}
			if n > 4 {
				s4 += column[4] * v
			}
			if n > 5 {
				s5 += column[5] * v
			}
			if n > 6 {
				s6 += column[6] * v
			}
			if n > 7 {
				s7 += column[7] * v
			}
		}
	}
	sums := [...]T{s0, s1, s2, s3, s4, s5, s6, s7}
	for i, b := range y[:n] {
		y[i] = alpha*b + 0 - sums[i] // adding 0 turns -0 into 0
	}
}
