package verify

import (
	"math"
	"testing"

	"github.com/gpumat/gpumat/backend"
	"github.com/gpumat/gpumat/internal/numeric/gen"
	"github.com/gpumat/gpumat/matrix"
)

func TestBlocksAgreesWithTriangle(t *testing.T) {
	for bits := range 32 {
		opts := backend.TriangularOptions{
			Uplo: backend.Uplo(bits & 1), Trans: backend.Trans(bits >> 1 & 1), DiagBlocks: backend.DiagBlocks(bits >> 2 & 1), UnitDiag: bits&8 != 0,
		}
		a, err := gen.BSR[float64](t.Context(), gen.Sparse{Pattern: "scattered", Size: 41, BlockSize: 3, Upper: bits&16 != 0})
		if err != nil {
			t.Fatal(err)
		}
		b, x := matrix.NewDense[float64](a.Order, columnsAtOnce+2), matrix.NewDense[float64](a.Order, columnsAtOnce+2)
		gen.Uniform(b.Data, 1)
		gen.Uniform(x.Data, 2)
		blocks, err := NewBlocks(t.Context(), a, opts)
		if err != nil {
			t.Fatal(err)
		}
		want := NewTriangle(a.Order, 3, a.Entries(), opts).Solve(1, b, x)
		if got, err := blocks.Solve(t.Context(), b, x); err != nil || !(math.Abs(got.Ratio/want.Ratio-1) < 1e-12) {
			t.Errorf("%+v: got %v, want %v; error: %v", opts, got, want, err)
		}
		x.Data[len(x.Data)-1] = math.NaN()
		if got, _ := blocks.Solve(t.Context(), b, x); Passes(got.Ratio) {
			t.Errorf("%+v: NaN passed", opts)
		}
	}
}
