package verify

import (
	"math"
	"slices"
	"testing"

	"github.com/gpumat/gpumat/backend"
	"github.com/gpumat/gpumat/matrix"
)

func square[T matrix.Scalar](values ...T) matrix.Dense[T] {
	n := int(math.Sqrt(float64(len(values))))
	return matrix.Dense[T]{Rows: n, Cols: n, Data: values}
}

func TestRatiosOfKnownErrors(t *testing.T) {
	const e = 0x1p-10
	var w Workspace
	entries := slices.Values([]matrix.Entry[complex64]{{Value: 1i}, {Col: 1, Value: 9}, {Row: 1, Value: 3}, {Row: 1, Col: 1, Value: 2}})
	solve := func(opts backend.TriangularOptions, b, x []complex64) float64 {
		column := func(v []complex64) matrix.Dense[complex64] { return matrix.Dense[complex64]{Rows: 2, Cols: 1, Data: v} }
		return NewTriangle(2, 1, entries, opts).Solve(2, column(b), column(x)).Ratio
	}
	for name, c := range map[string]struct{ got, want float64 }{
		"exact lower":  {Cholesky(&w, square[float32](4, 2, 99, 2), square[float32](2, 1, 99, 1), backend.Lower), 0},
		"exact upper":  {Cholesky(&w, square[complex64](4, 99, 2i, 2), square[complex64](2, 99, 1i, 1), backend.Upper), 0},
		"wrong factor": {Cholesky(&w, square[float32](4, 2, 2, 2+e), square[float32](2, 1, 0, 1), backend.Lower), e / (2 * 6) * 0x1p24},
		// The norms of this one overflow unless it is scaled.
		"huge factor":   {Cholesky(&w, square(0x1.8p1023, 0x1p1023, 0, 0x1.8p1023), square[float64](0, 0, 0, 0), backend.Lower), 0x1p52},
		"exact inverse": {Inverse(&w, square[complex128](1, 0, 2i, 1), square[complex128](1, 0, -2i, 1)), 0},
		// X·A - I has one element e. A·X - I would have two.
		"wrong inverse":   {Inverse(&w, square[complex128](1, 0, 2, 1), square[complex128](1, 0, -2, 1+e)), e / (2 * 3 * (3 + e)) * 0x1p53},
		"exact solve":     {solve(backend.TriangularOptions{}, []complex64{0.5i, 2.5}, []complex64{1, 1}), 0},
		"exact conjugate": {solve(backend.TriangularOptions{Trans: backend.ConjTranspose}, []complex64{2, 1}, []complex64{1i, 1}), 0},
		"exact unit":      {solve(backend.TriangularOptions{Uplo: backend.Upper, UnitDiag: true}, []complex64{5, 0.5}, []complex64{1, 1}), 0},
		"wrong solve":     {solve(backend.TriangularOptions{}, []complex64{0.5i, 2.5 + e}, []complex64{1, 1}), 2 * e / (4 * 2) * 0x1p24},
	} {
		if !(math.Abs(c.got-c.want) <= 1e-12*c.want) {
			t.Errorf("%s: ratio %g, want %g", name, c.got, c.want)
		}
	}
}

func TestResultsThatAreNotFiniteFail(t *testing.T) {
	var w Workspace
	for _, x := range []float64{math.NaN(), math.Inf(1)} {
		identity, column := square[float64](1, 0, 0, 1), square(x)
		for name, ratio := range map[string]float64{
			"factor":  Cholesky(&w, identity, square(1, 0, 0, x), backend.Lower),
			"inverse": Inverse(&w, identity, square(1, x, 0, 1)),
			"solve":   NewTriangle(1, 1, square(1.0).Nonzeros(), backend.TriangularOptions{}).Solve(1, square(1.0), column).Ratio,
		} {
			if Passes(ratio) {
				t.Errorf("a %s that holds %v passes, with ratio %g", name, x, ratio)
			}
		}
	}
}

func TestBatchFindsTheWorstSuccess(t *testing.T) {
	inputs, results, info := matrix.NewBatch[complex64](200, 4), matrix.NewBatch[complex64](200, 4), []int32{0, 1, 0, 0}
	for m := range 4 {
		for i := range 200 {
			inputs.At(m).Set(i, i, 2)
			results.At(m).Set(i, i, 0.5)
		}
	}
	results.At(1).Set(0, 0, 100)
	results.At(2).Set(199, 3, 0.25) // in the last band of rows
	if worst, err := Batch(t.Context(), 8, inputs, results, info, Inverse); err != nil || worst.Index != 2 || Passes(worst.Ratio) {
		t.Errorf("got %+v, %v", worst, err)
	}
}
