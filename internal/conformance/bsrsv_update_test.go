package conformance

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/gpumat/gpumat/backend"
	"github.com/gpumat/gpumat/matrix"
)

func update(t failer, solver backend.TriangularSolver, a matrix.AnyBSR) {
	t.Helper()
	if _, err := solver.Update(context.Background(), a); err != nil {
		t.Errorf("Update: %v", err)
	}
}

func TestUpdateEqualsAFreshAnalysis(t *testing.T) {
	run(t, updates[float32], updates[float64], updates[complex64], updates[complex128])
}

func updates[T matrix.Scalar](t *testing.T, be backend.Backend) {
	r := rand.New(rand.NewPCG(1, 2))
	for k, opts := range everyOption() {
		if testing.Short() && k%5 != 0 {
			continue
		}
		s, size := shapes[r.IntN(len(shapes))], []int{3, 1, 8, 4, 16, 5, 33}[k%7]
		p := shapedPattern(r, s, blockRows(600, size)*size-size/2, size, opts, true)
		solver, b := analyzed(t, be, tameValues[T](p, 0), opts), randomColumns[T](p.Order, 1+k%3)
		// The first Update comes before any solve.
		for seed := range uint64(2) {
			a := tameValues[T](p, seed+1)
			a.RowPtr, a.ColIdx = slices.Clone(p.RowPtr), slices.Clone(p.ColIdx)
			want := solve(t, be, a, opts, 1, b)
			update(t, solver, a)
			clear(a.Values)
			clear(a.ColIdx)
			if !sameBits(solution(t, solver, b), want.Data) {
				t.Errorf("%s, block size %d, %+v: update %d differs", s.name, size, opts, seed+1)
			}
		}
	}
}

func TestUpdateToSingularAndBack(t *testing.T) {
	run(t, func(t *testing.T, be backend.Backend) {
		for k, opts := range everyOption()[:12] {
			size := []int{1, 3, 8, 16, 33}[k%5]
			good := shaped[complex128](chain, 6, size, opts)
			solver, b := analyzed(t, be, good, opts), ones[complex128](good.Order)
			want := solution(t, solver, b)
			for lowest, value := range map[int]complex128{1: 0, 3: complex(nan, 0)} {
				bad := tameValues[complex128](good.Pattern, 1)
				for _, row := range []int{lowest, 4} {
					diagonal := int(bad.RowPtr[row]) + slices.Index(bad.ColIdx[bad.RowPtr[row]:], int32(row))
					copy(bad.Block(diagonal).Col(0), slices.Repeat([]complex128{value}, size))
				}
				x := b.Clone()
				_, fromUpdate := solver.Update(t.Context(), bad)
				_, refused := solver.Update(t.Context(), nil)
				_, fromSolve := solver.Solve(t.Context(), 1, x, backend.SolveOptions{})
				for _, err := range []error{fromUpdate, fromSolve} {
					if got, ok := errors.AsType[*backend.SingularError](err); !ok || *got != (backend.SingularError{BlockRow: lowest + 1}) {
						t.Errorf("block size %d, %+v: got %v, want block row %d", size, opts, err, lowest+1)
					}
				}
				if !errors.Is(refused, backend.ErrArgument) || !sameBits(x.Data, b.Data) {
					t.Errorf("block size %d, %+v: a failed solve changed x, or a nil matrix gave %v", size, opts, refused)
				}
			}
			if update(t, solver, good); !sameBits(solution(t, solver, b), want) {
				t.Errorf("block size %d, %+v: the solver did not recover", size, opts)
			}
		}
	})
}

func TestRefusedUpdateChangesNothing(t *testing.T) {
	run(t, func(t *testing.T, be backend.Backend) {
		p := matrix.Pattern{Order: 6, BlockSize: 2, RowPtr: []int32{0, 1, 2, 4}, ColIdx: []int32{0, 1, 0, 2}}
		other := func(order, size int, rowPtr, colIdx []int32) *matrix.BSR[float64] {
			return tameValues[float64](matrix.Pattern{Order: order, BlockSize: size, RowPtr: rowPtr, ColIdx: colIdx}, 2)
		}
		solver, b := analyzed(t, be, tameValues[float64](p, 1), denseBlocks), ones[float64](6)
		want := solution(t, solver, b)
		for name, a := range map[string]matrix.AnyBSR{
			"nil":          nil,
			"a typed nil":  (*matrix.BSR[float64])(nil),
			"type":         tameValues[float32](p, 2),
			"values":       &matrix.BSR[float64]{Pattern: p, Values: make([]float64, 15)},
			"order":        other(5, 2, p.RowPtr, p.ColIdx),
			"block size":   other(9, 3, p.RowPtr, p.ColIdx),
			"fewer blocks": other(6, 2, []int32{0, 1, 2, 3}, []int32{0, 1, 2}),
			"columns":      other(6, 2, p.RowPtr, []int32{0, 1, 1, 2}),
			"rows":         other(6, 2, []int32{0, 2, 3, 4}, p.ColIdx),
		} {
			if _, err := solver.Update(t.Context(), a); !errors.Is(err, backend.ErrArgument) || !sameBits(solution(t, solver, b), want) {
				t.Errorf("%s: the solution changed, or the error is wrong: %v", name, err)
			}
		}

		if err := solver.Close(); err != nil {
			t.Fatal(err)
		}
		_, fromUpdate := solver.Update(t.Context(), tameValues[float64](p, 2))
		_, fromSolve := solver.Solve(t.Context(), 1, b, backend.SolveOptions{})
		if !errors.Is(fromUpdate, backend.ErrClosed) || !errors.Is(fromSolve, backend.ErrClosed) {
			t.Errorf("after Close, Update gave %v and Solve %v", fromUpdate, fromSolve)
		}
	})
}

func TestSolvesBesideUpdatesSeeWholeMatrices(t *testing.T) {
	run(t, func(t *testing.T, be backend.Backend) {
		first := shaped[float64](scattered, blockRows(3000, 3), 3, denseBlocks)
		versions, b := []*matrix.BSR[float64]{first, tameValues[float64](first.Pattern, 1)}, randomColumns[float64](first.Order, 2)
		wants := [][]float64{solve(t, be, versions[0], denseBlocks, 1, b).Data, solve(t, be, versions[1], denseBlocks, 1, b).Data}
		solver, rounds := analyzed(t, be, first, denseBlocks), map[bool]int{true: 3, false: 30}[testing.Short()]
		var callers sync.WaitGroup
		for caller := range 2 {
			callers.Go(func() {
				for round := range rounds {
					update(t, solver, versions[(caller+round)%2])
				}
			})
			callers.Go(func() {
				for range rounds {
					if x := solution(t, solver, b); !sameBits(x, wants[0]) && !sameBits(x, wants[1]) {
						t.Error("a solution belongs to neither matrix")
					}
				}
			})
		}
		callers.Wait()
	})
}
