package backend_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"math"
	"slices"

	"github.com/gpumat/gpumat/backend"
	"github.com/gpumat/gpumat/backend/cpu"
	"github.com/gpumat/gpumat/backend/cuda"
	"github.com/gpumat/gpumat/matrix"
)

// Block Gauss-Seidel repeats x += (D + L)⁻¹·(b - A·x). The solver takes the whole of A and ignores
// its upper blocks. It is analysed once, and then serves every sweep and every later set of values.
func ExampleTriangularSolver_gaussSeidel() {
	ctx := context.Background()
	be, err := cuda.Open(0)
	if err != nil {
		be = cpu.New(0)
	}

	// Three 2×2 blocks on the diagonal, coupled to their neighbours, in the arrays of a Fortran code.
	d, e := []float64{4, 1, 2, 5}, []float64{-1, 0, 0, -1}
	a, err := matrix.BSRFromArrays(6, 2, []int{1, 3, 6, 8}, []int{1, 2, 1, 2, 3, 2, 3},
		slices.Concat(d, e, e, d, e, e, d), matrix.Layout{RowMajor: true, Base: 1})
	if err != nil {
		log.Fatal(err)
	}
	solver, _, err := be.Analyze(ctx, a, backend.TriangularOptions{Uplo: backend.Lower})
	if err != nil {
		log.Fatal(err)
	}

	b := []float64{3, 8, 10, 18, 23, 36}
	iterate := func() {
		x, step := make([]float64, a.Order), matrix.NewDense[float64](a.Order, 1)
		sweeps := 0
		for change := math.Inf(1); change > 1e-9; sweeps++ {
			copy(step.Data, b)
			for entry := range a.Entries() {
				step.Data[entry.Row] -= entry.Value * x[entry.Col]
			}
			if _, err := solver.Solve(ctx, 1, step, backend.SolveOptions{}); err != nil {
				log.Fatal(err)
			}
			change = 0
			for i, dx := range step.Data {
				x[i] += dx
				change = max(change, math.Abs(dx))
			}
		}
		fmt.Printf("%.4f after %d sweeps\n", x, sweeps)
	}
	iterate()

	for i := range a.Values {
		a.Values[i] *= 2
	}
	if _, err := solver.Update(ctx, a); err != nil {
		log.Fatal(err)
	}
	iterate()

	if err := errors.Join(solver.Close(), be.Close()); err != nil {
		log.Fatal(err)
	}
	// Output:
	// [1.0000 2.0000 3.0000 4.0000 5.0000 6.0000] after 16 sweeps
	// [0.5000 1.0000 1.5000 2.0000 2.5000 3.0000] after 15 sweeps
}
