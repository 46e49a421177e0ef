package cpu

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/gpumat/gpumat/internal/base/scalar"
	"github.com/gpumat/gpumat/matrix"
)

func TestRowProductsAgree(t *testing.T) {
	t.Run("s", sameRowProducts[float32])
	t.Run("d", sameRowProducts[float64])
	t.Run("c", sameRowProducts[complex64])
	t.Run("z", sameRowProducts[complex128])
}

// sameRowProducts compares the product in use with the portable one, on small integers, which both sum exactly.
// The first and the last position are left out, and their rows must stay as they are.
func sameRowProducts[T matrix.Scalar](t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	values := func(n int) []T {
		x := make([]T, n)
		for i := range x {
			x[i] = scalar.From[T](complex(float64(random.IntN(7)-3), float64(random.IntN(7)-3)))
		}
		return x
	}
	for size := 1; size <= 18; size++ {
		m := blockRows[T]{size: size, start: []int32{0, 1, 1, 4, 6, 7}, columns: []int32{0, 4, 0, 2, 1, 3, 2}, blocks: values(7 * size * size)}
		x, before := values(5*size), values(5*size)
		for _, m.rows = range [][]int32{nil, {2, 4, 0, 3, 1}} {
			for _, b := range [][]T{nil, values(5 * size)} {
				got, want := slices.Clone(before), slices.Clone(before)
				rowProductFor[T](matrix.Pattern{Order: 5 * size, BlockSize: size})(m, 1, 4, got, b, x)
				portableRowProduct[T](size)(m, 1, 4, want, b, x)
				if !slices.Equal(got, want) || slices.Equal(got, before) {
					t.Fatalf("block size %d, rows %v: got %v, want %v", size, m.rows, got, want)
				}
			}
		}
	}
}

func TestVectorKernelsAgree(t *testing.T) {
	t.Run("s", sameVectorArithmetic[float32])
	t.Run("d", sameVectorArithmetic[float64])
}

// sameVectorArithmetic uses small integers, so that it holds whether or not the compiler fuses the loops in Go.
func sameVectorArithmetic[F float](t *testing.T) {
	fastest, portable := fastestVectorKernels[F](), vectorKernels[F]{}
	for n := range 4 * vectorStep {
		u, v, w := make([]F, n), make([]F, n), make([]F, n)
		for i := range n {
			u[i], v[i], w[i] = F(i+1), F(7-i*i), F(i%5-2)
		}
		for _, factors := range [][]F{{2, -3}, {2, -3, 5}} {
			got, want := make([]F, n+1), make([]F, n+1)
			fastest.sum(got[:n], u, v, w, factors)
			if portable.sum(want[:n], u, v, w, factors); !slices.Equal(got, want) {
				t.Errorf("factors %v: got %v, want %v", factors, got, want)
			}
		}
		if got, want := dotReals(fastest, u, v), dotReals(portable, u, v); got != want {
			t.Errorf("length %d: the inner product is %v, want %v", n, got, want)
		}
	}
}

// bandGraph has each row need those at some distances, except across the start of a line.
func bandGraph(rows, line int, isBackward bool, distances ...int) sweepGraph {
	g := sweepGraph{rows: rows, area: 64, isBackward: isBackward}
	needs := make([][]int32, rows)
	for step := range rows {
		row := g.rowAt(step)
		for _, distance := range distances {
			if distance <= step && (distance > 1 || step%line > 0) {
				needs[row] = append(needs[row], int32(g.rowAt(step-distance)))
			}
		}
		slices.Sort(needs[row])
	}
	g.needs = func(row int) []int32 { return needs[row] }
	return g
}

func TestSchedulesKeepDependencies(t *testing.T) {
	for _, isBackward := range []bool{false, true} {
		for name, c := range map[string]struct {
			sweepGraph
			threads int
		}{
			"plane":     {bandGraph(60_000, 1000, isBackward, 1, 1000), 4},
			"diagonal":  {bandGraph(20_000, 1, isBackward), 4},
			"scattered": {bandGraph(50_000, 3, isBackward, 1, 701, 4999), 4},
			"chain":     {bandGraph(100_000, 100_000, isBackward, 1), 1},
		} {
			s, visits := newSchedule(c.sweepGraph, 4), make([]atomic.Int32, c.rows)
			var early atomic.Int32
			err := s.run(t.Context(), func(from, to int) {
				for _, row := range s.rows[from:to] {
					if slices.ContainsFunc(c.needs(int(row)), func(need int32) bool { return visits[need].Load() == 0 }) {
						early.Add(1)
					}
					visits[row].Add(1)
				}
			})
			if err != nil || early.Load() > 0 || s.threads != c.threads {
				t.Errorf("%s: error %v, %d rows too early, and %d threads for %d", name, err, early.Load(), s.threads, c.threads)
			}
			for row := range visits {
				if visits[row].Load() != 1 {
					t.Fatalf("%s: row %d was taken %d times", name, row, visits[row].Load())
				}
			}
		}
	}
}

func TestACancelledSweepEnds(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	s := newSchedule(bandGraph(60_000, 1000, false, 1, 1000), 4)
	var tasks atomic.Int32
	err := s.run(ctx, func(int, int) {
		if tasks.Add(1) == 20 {
			cancel()
		}
	})
	if cancel(); err == nil || int(tasks.Load()) > len(s.tasks)/2 {
		t.Errorf("error %v after %d of %d tasks", err, tasks.Load(), len(s.tasks))
	}
}
