package gen

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/gpumat/gpumat/matrix"
)

// condition finds the 2-norm condition number from the real form [Re -Im; Im Re].
func condition(a matrix.Dense[complex128]) float64 {
	n := a.Rows
	doubled := mat.NewDense(2*n, 2*n, nil)
	for e := range a.Nonzeros() {
		i, j, z := int(e.Row), int(e.Col), e.Value
		doubled.Set(i, j, real(z))
		doubled.Set(n+i, n+j, real(z))
		doubled.Set(n+i, j, imag(z))
		doubled.Set(i, n+j, -imag(z))
	}
	return mat.Cond(doubled, 2)
}

func TestConditionNumbers(t *testing.T) {
	for _, kind := range []Kind{Definite, General, Hessenberg} {
		a := matrix.NewDense[complex128](60, 60)
		FillOne(Dense{Kind: kind, Cond: 1e6}, a, 0)
		if got := condition(a); !(math.Abs(got/1e6-1) < 1e-6) {
			t.Errorf("kind %d: condition %g, want 1e6", kind, got)
		}
		FillOne(Dense{Kind: kind}, a, 0)
		if got := condition(a); !(got < 1e4) {
			t.Errorf("kind %d: condition %g by default", kind, got)
		}
	}
}

func TestChunksDoNotChangeTheSequence(t *testing.T) {
	whole, tail := matrix.NewBatch[float32](3, 10), matrix.NewBatch[float32](3, 4)
	for batch, first := range map[*matrix.Batch[float32]]int{whole: 0, tail: 6} {
		if err := Fill(t.Context(), Dense{Kind: General}, batch, first); err != nil {
			t.Fatal(err)
		}
	}
	if !slices.Equal(whole.Data()[6*9:], tail.Data()) || slices.Equal(tail.At(0).Data, tail.At(1).Data) {
		t.Errorf("got %v and %v", whole.Data(), tail.Data())
	}
}

func TestPatterns(t *testing.T) {
	// With 4 points on an edge, a line has 3 links, and 10 pairs of points at most one apart.
	for pattern, want := range map[string]int{
		"7-point": 64 + 3*16*3, "27-point": (10*10*10 + 64) / 2, "5-point": 16 + 2*4*3, "chain": 4 + 3, "scattered": 4 + 0 + 1 + 2 + 3,
	} {
		for _, upper := range []bool{false, true} {
			a, err := BSR[float64](t.Context(), Sparse{Pattern: pattern, Size: 4, BlockSize: 2, Upper: upper})
			if err != nil || a.Validate() != nil || len(a.ColIdx) != want {
				t.Fatalf("%s: %d blocks, want %d; errors: %v, %v", pattern, len(a.ColIdx), want, err, a.Validate())
			}
			for e := range a.Entries() {
				if e.Row/2 != e.Col/2 && (e.Col > e.Row) != upper {
					t.Fatalf("%s: (%d, %d) is on the wrong side", pattern, e.Row, e.Col)
				}
			}
		}
	}
}
