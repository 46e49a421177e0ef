package conformance

import (
	"context"
	"errors"
	"math"
	"os"
	"sync"
	"testing"

	"github.com/gpumat/gpumat/backend"
	"github.com/gpumat/gpumat/internal/gen"
	"github.com/gpumat/gpumat/matrix"
)

// Grids are limited to 65,535 blocks in two of their dimensions.
func TestLongBatches(t *testing.T) {
	if testing.Short() {
		t.Skip("long")
	}
	run(t, func(t *testing.T, be backend.Backend) {
		orders := []int{1, 3, 9}
		if be.Name() == "cuda" {
			orders = append(orders, 33)
		}
		for _, n := range orders {
			// Two matrices in turn, so that every result is known without a residual of its own.
			pair := batchOf(randomMatrix[complex64](gen.Definite, n, 0, 1), matrix.NewDense[complex64](n, n))
			factors, _ := factor(t, be, pair, backend.Lower)
			inverses, _ := invert(t, be, pair, gen.General)
			for want, solve := range map[*matrix.Batch[complex64]]func(matrix.AnyBatch) (backend.Result, error){
				factors: func(a matrix.AnyBatch) (backend.Result, error) {
					return be.Cholesky(t.Context(), a, backend.CholeskyOptions{})
				},
				inverses: func(a matrix.AnyBatch) (backend.Result, error) {
					return be.Invert(t.Context(), a, backend.GeneralOptions{})
				},
			} {
				a := matrix.NewBatch[complex64](n, 70_001)
				for i := range a.Len() {
					copy(a.At(i).Data, pair.At(i%2).Data)
				}
				result, err := solve(a)
				if err != nil {
					t.Fatal(err)
				}
				for i := range a.Len() {
					if result.Info[i] != int32(i%2) || !sameBits(a.At(i).Data, want.At(i%2).Data) {
						t.Fatalf("order %d: matrix %d is wrong, with info %d", n, i, result.Info[i])
					}
				}
			}
		}
	})
}

func TestMoreThan2To31Elements(t *testing.T) {
	if os.Getenv("GPUMAT_TEST_HUGE") != "1" {
		t.Skip("needs GPUMAT_TEST_HUGE=1")
	}
	run(t, func(t *testing.T, be backend.Backend) {
		const n, kinds = 16, 7
		few := matrix.NewBatch[float32](n, kinds)
		if err := gen.Fill(t.Context(), gen.Dense{Kind: gen.Definite}, few, 0); err != nil {
			t.Fatal(err)
		}
		want, _ := factor(t, be, few, backend.Lower)
		a := matrix.NewBatch[float32](n, math.MaxInt32/(n*n)+1000)
		for data := a.Data(); len(data) > 0; {
			data = data[copy(data, few.Data()):]
		}
		last := a.Len() - 1
		a.At(last).Set(2, 2, -1)

		result, err := be.Cholesky(t.Context(), a, backend.CholeskyOptions{})
		if err != nil {
			t.Fatal(err)
		}
		for i := range last {
			if result.Info[i] != 0 || !sameBits(a.At(i).Data, want.At(i%kinds).Data) {
				t.Fatalf("matrix %d is wrong, with info %d", i, result.Info[i])
			}
		}
		wantInfo(t, result.Info[last:], 3)
	})
}

// Each repetition meets the workspace that the one before left behind.
func TestRepeatsGiveTheSameBits(t *testing.T) {
	run(t, func(t *testing.T, be backend.Backend) {
		for kind, solve := range map[gen.Kind]func(matrix.AnyBatch, int) (backend.Result, error){
			gen.Definite: func(a matrix.AnyBatch, repeat int) (backend.Result, error) {
				return be.Cholesky(t.Context(), a, backend.CholeskyOptions{Repeat: repeat})
			},
			gen.General: func(a matrix.AnyBatch, repeat int) (backend.Result, error) {
				return be.Invert(t.Context(), a, backend.GeneralOptions{Repeat: repeat})
			},
			gen.Hessenberg: func(a matrix.AnyBatch, repeat int) (backend.Result, error) {
				return be.Invert(t.Context(), a, backend.GeneralOptions{Hessenberg: true, Repeat: repeat})
			},
		} {
			once := randomBatch[complex128](kind, someOrders)
			clear(once.At(once.Len() - 1).Data)
			repeated := once.Clone()
			first, err1 := solve(once, 0)
			second, err2 := solve(repeated, 3)
			if err := errors.Join(err1, err2); err != nil {
				t.Fatal(err)
			}
			wantInfo(t, second.Info, first.Info...)
			if !sameBits(once.Data(), repeated.Data()) {
				t.Errorf("kind %d: repeating changed the result", kind)
			}
			if a, b := len(first.Timings.Compute), len(second.Timings.Compute); a != 1 || b != 3 {
				t.Errorf("kind %d: %d and %d samples, want 1 and 3", kind, a, b)
			}
		}
	})
}

func TestEmptyBatches(t *testing.T) {
	run(t, func(t *testing.T, be backend.Backend) {
		for _, count := range []int{0, 2} {
			_, info := factor(t, be, matrix.NewBatch[float64](0, count), backend.Lower)
			wantInfo(t, info, make([]int32, count)...)
			_, info = invert(t, be, matrix.NewBatch[complex128](0, count), gen.General)
			wantInfo(t, info, make([]int32, count)...)
		}
	})
}

func TestBadCallsAreErrors(t *testing.T) {
	run(t, func(t *testing.T, be backend.Backend) {
		a := batchOf(fromRows[float64](row{4}))
		if _, err := be.Invert(t.Context(), a, backend.GeneralOptions{}); !errors.Is(err, backend.ErrArgument) {
			t.Errorf("inverting a real batch: %v", err)
		}
		if _, err := be.Cholesky(t.Context(), nil, backend.CholeskyOptions{}); !errors.Is(err, backend.ErrArgument) {
			t.Errorf("a nil batch: %v", err)
		}
		if _, err := be.Cholesky(t.Context(), a, backend.CholeskyOptions{Uplo: 2}); !errors.Is(err, backend.ErrArgument) {
			t.Errorf("an unknown triangle: %v", err)
		}
		ended, cancel := context.WithCancel(t.Context())
		cancel()
		if _, err := be.Cholesky(ended, a, backend.CholeskyOptions{}); !errors.Is(err, context.Canceled) {
			t.Errorf("a cancelled context: %v", err)
		}
	})
}

func TestConcurrentUse(t *testing.T) {
	run(t, func(t *testing.T, be backend.Backend) {
		a := randomBatch[float64](gen.Definite, someOrders)
		want, _ := factor(t, be, a, backend.Lower)
		var callers sync.WaitGroup
		for range 6 {
			callers.Go(func() {
				got := a.Clone()
				if _, err := be.Cholesky(t.Context(), got, backend.CholeskyOptions{}); err != nil || !sameBits(got.Data(), want.Data()) {
					t.Errorf("a concurrent call went wrong; its error: %v", err)
				}
			})
		}
		callers.Wait()
	})
}
