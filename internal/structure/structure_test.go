package structure

import (
	"slices"
	"testing"

	"github.com/gpumat/gpumat/internal/gen"
	"github.com/gpumat/gpumat/matrix"
)

func TestBestBlockSize(t *testing.T) {
	for _, want := range []int{1, 2, 3, 6, 16} {
		a, err := gen.BSR[float64](t.Context(), gen.Sparse{Pattern: "7-point", Size: 4, BlockSize: want})
		if err != nil {
			t.Fatal(err)
		}
		size, fill := BestBlockSize(matrix.COO[float64]{Rows: a.Order, Cols: a.Order, Entries: slices.Collect(a.Entries())})
		if size != want || fill != 1 {
			t.Errorf("got size %d and fill %g, want %d and 1", size, fill, want)
		}
	}
}
