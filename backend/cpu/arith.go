package cpu

import (
	"math"
	"unsafe"

	"github.com/gpumat/gpumat/internal/scalar"
	"github.com/gpumat/gpumat/matrix"
)

// arith is the arithmetic of one number type.
//
// It fuses and orders its operations as backend/cuda/kernels/scalar.cuh does. Both backends
// therefore meet the same pivots, and agree on info even where only rounding decides it.
type arith[T matrix.Scalar] struct {
	// subMul computes y -= A·x, a column at a time. Column k of A starts at a[k*lead].
	// It never skips a zero, so NaN and infinities spread by IEEE rules.
	subMul func(y, a []T, lead int, x []T)
	// mul returns a·b, with +0 for -0.
	mul func(a, b T) T
	// normalize divides y by the square root of the real part of y[0], and reports whether
	// that was a positive finite number.
	normalize  func(y []T) bool
	reciprocal func(x T) T
	// divide divides y by a pivot. It scales both first, so a subnormal pivot overflows nothing.
	divide func(y []T, pivot T)
	// largest returns the first index with the largest |re| + |im|, where NaN is the largest of all.
	largest func(y []T) int
	// rank orders pivot candidates by |re| + |im|, to 15 bits or more, with NaN above everything.
	rank func(x T) uint32
}

func arithOf[T matrix.Scalar]() arith[T] {
	var chosen any
	switch any(T(0)).(type) {
	case float32:
		chosen = realArith[float32]()
	case float64:
		chosen = realArith[float64]()
	case complex64:
		chosen = complexArith[complex64, float32]()
	default:
		chosen = complexArith[complex128, float64]()
	}
	return chosen.(arith[T])
}

func usablePivot[T matrix.Scalar](x T) bool { return x != 0 && scalar.IsFinite(x) }

type float interface{ float32 | float64 }

func fma[F float](a, b, c F) F { return F(math.FMA(float64(a), float64(b), float64(c))) }

func abs[F float](x F) F { return F(math.Abs(float64(x))) }

// topBits returns the exponent and leading mantissa bits of |x|, which order as |x| does.
func topBits[F float](x F) uint32 {
	if unsafe.Sizeof(x) == 4 {
		return math.Float32bits(float32(x)) & math.MaxInt32
	}
	return uint32(math.Float64bits(float64(x))>>32) & math.MaxInt32
}

func rank[F float](x F) uint32 { return topBits(x) &^ 31 }

// unitScale returns the power of two that brings the larger of |a| and |b| close to 1.
func unitScale[F float](a, b F) F {
	top := max(topBits(a), topBits(b))
	if unsafe.Sizeof(a) == 4 {
		return F(math.Float32frombits((254 - min(top>>23, 253)) << 23))
	}
	return F(math.Float64frombits(uint64(2046-min(top>>20, 2045)) << 52))
}

func normalize[F float](y []F) bool {
	if y[0] <= 0 || !scalar.IsFinite(y[0]) {
		return false
	}
	root := F(math.Sqrt(float64(y[0])))
	overRoot := 1 / root
	for i := range y {
		y[i] *= overRoot
	}
	y[0] = root
	return true
}

// firstLargest returns the first index at which size is NaN, or else is largest.
func firstLargest[E any, F float](y []E, size func(E) F) (index int) {
	best := F(0)
	for i, x := range y {
		switch s := size(x); {
		case math.IsNaN(float64(s)):
			return i
		case s > best:
			index, best = i, s
		}
	}
	return index
}

func realArith[F float]() arith[F] {
	return arith[F]{
		subMul: func(y, a []F, lead int, x []F) {
			for k, b := range x {
				for i, aik := range a[k*lead:][:len(y)] {
					y[i] = fma(aik, -b, y[i])
				}
			}
		},
		mul:        func(a, b F) F { return fma(a, b, 0) },
		normalize:  normalize[F],
		reciprocal: func(x F) F { return 1 / x },
		divide: func(y []F, pivot F) {
			s := unitScale(pivot, 0)
			u := 1 / (pivot * s)
			for i := range y {
				y[i] = fma(y[i]*s, u, 0)
			}
		},
		largest: func(y []F) int { return firstLargest(y, abs[F]) },
		rank:    rank[F],
	}
}

// pair has the layout of a complex number. Generic code cannot call real, imag or complex.
type pair[F float] struct{ re, im F }

func (a pair[F]) times(b pair[F]) pair[F] {
	return pair[F]{fma(-a.im, b.im, fma(a.re, b.re, 0)), fma(a.im, b.re, fma(a.re, b.im, 0))}
}

func (a pair[F]) scaled(s F) pair[F] { return pair[F]{a.re * s, a.im * s} }

func (a pair[F]) size() F { return abs(a.re) + abs(a.im) }

// over returns u and a power of two s with u·s = 1/a. Scaling comes first, since re² + im²
// overflows long before a does.
func (a pair[F]) over() (u pair[F], s F) {
	s = unitScale(a.re, a.im)
	x, y := a.re*s, a.im*s
	if y == 0 {
		return pair[F]{1 / x, 0}, s
	}
	q := 1 / fma(x, x, y*y)
	return pair[F]{x * q, -y * q}, s
}

func complexArith[C complex64 | complex128, F float]() arith[C] {
	split := func(z C) pair[F] { return *(*pair[F])(unsafe.Pointer(&z)) }
	join := func(p pair[F]) C { return *(*C)(unsafe.Pointer(&p)) }
	return arith[C]{
		subMul: func(y, a []C, lead int, x []C) {
			subMulPairs(scalar.Reinterpret[pair[F]](y), scalar.Reinterpret[pair[F]](a), lead, scalar.Reinterpret[pair[F]](x))
		},
		mul: func(x, y C) C { return join(split(x).times(split(y))) },
		normalize: func(y []C) bool {
			parts := scalar.Reinterpret[F](y)
			parts[1] = 0
			return normalize(parts)
		},
		reciprocal: func(z C) C {
			u, s := split(z).over()
			return join(u.scaled(s))
		},
		divide: func(y []C, pivot C) {
			u, s := split(pivot).over()
			for i, z := range y {
				y[i] = join(split(z).scaled(s).times(u))
			}
		},
		largest: func(y []C) int { return firstLargest(scalar.Reinterpret[pair[F]](y), pair[F].size) },
		rank:    func(z C) uint32 { return rank(split(z).size()) },
	}
}

func subMulPairs[F float](y, a []pair[F], lead int, x []pair[F]) {
	for k, b := range x {
		minusRe, minusIm := -b.re, -b.im
		for i, aik := range a[k*lead:][:len(y)] {
			y[i] = pair[F]{
				fma(aik.im, b.im, fma(aik.re, minusRe, y[i].re)),
				fma(aik.im, minusRe, fma(aik.re, minusIm, y[i].im)),
			}
		}
	}
}
