package cpu

import (
	"context"
	"math"
	"slices"

	"github.com/gpumat/gpumat/backend"
	"github.com/gpumat/gpumat/backend/internal/front"
	"github.com/gpumat/gpumat/internal/base/parallel"
	"github.com/gpumat/gpumat/internal/base/scalar"
	"github.com/gpumat/gpumat/matrix"
)

// pieceLength is how many elements of each vector are taken at a time, while they are in a core's cache.
// Sums go by pieces, so it also fixes their bits.
const pieceLength = 1 << 12

func (s *sparseSystem[T]) pieces() int { return (s.a.Order + pieceLength - 1) / pieceLength }

func (s *sparseSystem[T]) piece(x backend.Memory, k int) []T {
	return elementsOf[T](x)[k*pieceLength : min((k+1)*pieceLength, s.a.Order)]
}

// forPieces calls work for every piece of so many vectors.
func (s *sparseSystem[T]) forPieces(ctx context.Context, vectors int, work func(k int)) error {
	return parallel.For(ctx, threadsFor(s.threads, vectors*s.a.Order), s.pieces(), func(from, to int) {
		for k := from; k < to; k++ {
			work(k)
		}
	})
}

// vectorKernels are vector instructions for lengths that are multiples of vectorStep. They give the
// bits of the loops in Go, which take the rest. Both are nil if there are none.
type vectorKernels[T matrix.Scalar] struct {
	combine func(y, u, v, w, factors []T)
	dot     func(x, y []T, sums *[4]float64)
}

const vectorStep = 8

// sum sets y to the sum of multiples of u and v, and with a third factor of w.
func (k vectorKernels[T]) sum(y, u, v, w, factors []T) {
	done := 0
	if k.combine != nil {
		done = len(y) &^ (vectorStep - 1)
		k.combine(y[:done], u, v, w, factors)
	}
	y, u, v, w = y[done:], u[done:len(y)], v[done:len(y)], w[done:len(y)]
	a, b, c := factors[0], factors[1], factors[len(factors)-1]
	if len(factors) == 2 {
		for i := range y {
			y[i] = a*u[i] + b*v[i]
		}
		return
	}
	for i := range y {
		y[i] = a*u[i] + b*v[i] + c*w[i]
	}
}

func (s *sparseSystem[T]) Combine(ctx context.Context, _ front.Queue, result backend.Memory, factors []complex128, xs []backend.Memory) error {
	// Terms go in twos, and join the first term or else the sum so far.
	var groups [][]T
	for t := 1; t < len(xs); t += 2 {
		group := []T{1}
		if t == 1 {
			group[0] = scalar.From[T](factors[0])
		}
		for _, factor := range factors[t:min(t+2, len(xs))] {
			group = append(group, scalar.From[T](factor))
		}
		groups = append(groups, group)
	}
	return s.forPieces(ctx, len(xs), func(k int) {
		y := s.piece(result, k)
		if len(xs) == 0 {
			clear(y)
			return
		}
		u := s.piece(xs[0], k)
		if len(xs) == 1 {
			a := scalar.From[T](factors[0])
			for i, x := range u {
				y[i] = a * x
			}
		}
		for g, group := range groups {
			s.vectors.sum(y, u, s.piece(xs[2*g+1], k), s.piece(xs[2*g+len(group)-1], k), group)
			u = y
		}
	})
}

func (s *sparseSystem[T]) Dots(ctx context.Context, _ front.Queue, products []complex128, xs, ys []backend.Memory) error {
	dot := ofType[func(k vectorKernels[T], x, y []T) complex128](dotReals[float32], dotReals[float64], dotComplex[complex64], dotComplex[complex128])
	sums := make([]complex128, s.pieces()*len(products))
	err := s.forPieces(ctx, len(products), func(k int) {
		for p := range products {
			sums[k*len(products)+p] = dot(s.vectors, s.piece(xs[p], k), s.piece(ys[p], k))
		}
	})
	for k, sum := range sums {
		products[k%len(products)] += sum
	}
	return err
}

// dotReals keeps four sums, so that no addition waits for the last.
func dotReals[F float](k vectorKernels[F], x, y []F) complex128 {
	var sums [4]float64
	if done := len(x) &^ (vectorStep - 1); k.dot != nil {
		k.dot(x[:done], y, &sums)
		x, y = x[done:], y[done:]
	}
	s0, s1, s2, s3 := sums[0], sums[1], sums[2], sums[3]
	for ; len(x) >= 4 && len(y) >= 4; x, y = x[4:], y[4:] {
		s0 += float64(x[0]) * float64(y[0])
		s1 += float64(x[1]) * float64(y[1])
		s2 += float64(x[2]) * float64(y[2])
		s3 += float64(x[3]) * float64(y[3])
	}
	for i := range x {
		s0 += float64(x[i]) * float64(y[i])
	}
	return complex((s0+s1)+(s2+s3), 0)
}

func dotComplex[C complex64 | complex128](_ vectorKernels[C], x, y []C) (sum complex128) {
	for i, element := range x {
		z := complex128(element)
		sum += complex(real(z), -imag(z)) * complex128(y[i])
	}
	return sum
}

func (s *sparseSystem[T]) Largest(ctx context.Context, _ front.Queue, x backend.Memory) (float64, error) {
	largest := make([]float64, s.pieces())
	err := s.forPieces(ctx, 1, func(k int) {
		most := 0.0
		for _, element := range s.piece(x, k) {
			z := scalar.Widen(element)
			most = max(most, math.Abs(real(z)), math.Abs(imag(z)))
		}
		largest[k] = most
	})
	return slices.Max(largest), err
}
