//go:build cgo && linux

package main

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/gpumat/gpumat/backend"
	"github.com/gpumat/gpumat/backend/cuda/internal/gpu"
	"github.com/gpumat/gpumat/backend/cuda/internal/peer"
	"github.com/gpumat/gpumat/internal/gen"
	"github.com/gpumat/gpumat/internal/parallel"
	"github.com/gpumat/gpumat/internal/scalar"
	"github.com/gpumat/gpumat/internal/verify"
	"github.com/gpumat/gpumat/matrix"
)

var (
	orders     = []int{3, 4, 8, 16, 24, 32, 53, 64, 128, 256, 512}
	definite   = gen.Dense{Kind: gen.Definite, Seed: 1}
	general    = gen.Dense{Kind: gen.General, Seed: 2}
	hessenberg = gen.Dense{Kind: gen.Hessenberg, Seed: 3}
)

// singleOrder is the order of the cases with just one matrix.
const singleOrder = 4096

func denseCases() []benchCase {
	cases := append(choleskyCases(orders, true), inverseCases[complex128](orders)...)
	for _, n := range []int{32, 64, 128} {
		cases = append(cases, hessenbergCase(n))
	}
	for _, largest := range []int{64, 256} {
		cases = append(cases,
			mixedCase("potrf", definite, largest, choleskyProblem[float64](backend.Lower)),
			mixedCase("inverse", general, largest, inverseProblem[complex128](false)))
	}
	return append(cases, choleskyCase[float64](singleOrder, backend.Lower, true), inverseCases[complex128]([]int{singleOrder})[0])
}

// sweepCases leaves cuSOLVER out, since Cholesky is measured against the copy.
func sweepCases() []benchCase {
	var all []int
	for n := 1; n <= 32; n++ {
		all = append(all, n)
	}
	return slices.Concat(choleskyCases(all, false), inverseCases[complex64](all), inverseCases[complex128](all))
}

// problem is an operation on batches, and its check.
type problem[T matrix.Scalar] struct {
	solve func(*bench, *matrix.Batch[T]) (backend.Result, error)
	check func(w *verify.Workspace, input, result matrix.Dense[T]) float64
}

func choleskyProblem[T matrix.Scalar](uplo backend.Uplo) problem[T] {
	return problem[T]{
		solve: func(b *bench, a *matrix.Batch[T]) (backend.Result, error) {
			return b.ours.Cholesky(b.ctx, a, backend.CholeskyOptions{Uplo: uplo, Repeat: b.repeat})
		},
		check: func(w *verify.Workspace, a, l matrix.Dense[T]) float64 { return verify.Cholesky(w, a, l, uplo) },
	}
}

func inverseProblem[T matrix.Scalar](isHessenberg bool) problem[T] {
	return problem[T]{
		solve: func(b *bench, a *matrix.Batch[T]) (backend.Result, error) {
			return b.ours.Invert(b.ctx, a, backend.GeneralOptions{Hessenberg: isHessenberg, Repeat: b.repeat})
		},
		check: verify.Inverse[T],
	}
}

// contender runs compute on a copy of input, held in output, and checks every matrix.
func (p problem[T]) contender(b *bench, routine string, input, output *matrix.Batch[T], compute func() (backend.Timings, error)) contender {
	return contender{routine, func() (backend.Timings, float64, error) {
		err := parallel.For(b.ctx, 0, len(input.Data()), func(from, to int) { copy(output.Data()[from:to], input.Data()[from:to]) })
		if err != nil {
			return backend.Timings{}, 0, err
		}
		timings, err := compute()
		if err != nil {
			return timings, 0, err
		}
		worst, err := verify.Batch(b.ctx, 0, input, output, make([]int32, input.Len()), p.check)
		return timings, worst.Ratio, err
	}}
}

func (p problem[T]) ours(b *bench, routine string, input, output *matrix.Batch[T]) contender {
	return p.contender(b, routine, input, output, func() (backend.Timings, error) {
		result, err := p.solve(b, output)
		if err == nil && slices.Max(result.Info) != 0 {
			err = errors.New("a matrix failed")
		}
		return result.Timings, err
	})
}

func (p problem[T]) rival(b *bench, routine string, input, output *matrix.Batch[T], call func(*gpu.Job, *matrix.Batch[T], int)) contender {
	return p.contender(b, routine, input, output, func() (backend.Timings, error) {
		return b.peers.Do(b.ctx, func(j *gpu.Job) { call(j, output, b.repeat) })
	})
}

// uniformBatch returns batchBytes of random matrices, or one of singleOrder, and room for results.
func uniformBatch[T matrix.Scalar](b *bench, kind gen.Dense, n int) (input, output *matrix.Batch[T], err error) {
	count := batchBytes / (n * n * scalar.Size[T]())
	if n == singleOrder {
		count = 1
	}
	input = matrix.NewBatch[T](n, count)
	return input, matrix.NewBatch[T](n, count), gen.Fill(b.ctx, kind, input, 0)
}

func choleskyCases(orders []int, withRival bool) (cases []benchCase) {
	for _, newCase := range []func(int, backend.Uplo, bool) benchCase{
		choleskyCase[float32], choleskyCase[float64], choleskyCase[complex64], choleskyCase[complex128],
	} {
		for _, n := range orders {
			cases = append(cases, newCase(n, backend.Lower, withRival), newCase(n, backend.Upper, withRival))
		}
	}
	return cases
}

func choleskyCase[T matrix.Scalar](n int, uplo backend.Uplo, withRival bool) benchCase {
	name := fmt.Sprintf("potrf/%s/%s/%d", scalar.Letter[T](), []string{"lower", "upper"}[uplo], n)
	return benchCase{name, func(b *bench) ([]measurement, error) {
		input, output, err := uniformBatch[T](b, definite, n)
		if err != nil {
			return nil, err
		}
		p := choleskyProblem[T](uplo)
		if !withRival {
			return race(p.ours(b, "gpumat", input, output))
		}
		routine, call := "cuSOLVER potrfBatched", peer.PotrfBatched[T]
		if n == singleOrder {
			routine, call = "cuSOLVER potrf", peer.Potrf[T]
		}
		return race(p.ours(b, "gpumat", input, output),
			p.rival(b, routine, input, output, func(j *gpu.Job, a *matrix.Batch[T], repeat int) { call(j, a, uplo, repeat) }))
	}}
}

func inverseCases[T matrix.Scalar](orders []int) (cases []benchCase) {
	for _, n := range orders {
		cases = append(cases, benchCase{fmt.Sprintf("inverse/%s/%d", scalar.Letter[T](), n), func(b *bench) ([]measurement, error) {
			input, output, err := uniformBatch[T](b, general, n)
			if err != nil {
				return nil, err
			}
			p := inverseProblem[T](false)
			ours, getri := p.ours(b, "gpumat", input, output), p.rival(b, "cuBLAS getrf+getri", input, output, peer.GetriBatched)
			switch {
			case n == singleOrder:
				return race(ours, p.rival(b, "cuSOLVER getrf+getrs", input, output, peer.Getrs))
			case n <= peer.MatinvLimit:
				return race(ours, getri, p.rival(b, "cuBLAS matinv", input, output, peer.MatinvBatched))
			}
			return race(ours, getri)
		}})
	}
	return cases
}

func hessenbergCase(n int) benchCase {
	return benchCase{fmt.Sprintf("hessenberg/z/%d", n), func(b *bench) ([]measurement, error) {
		input, output, err := uniformBatch[complex128](b, hessenberg, n)
		if err != nil {
			return nil, err
		}
		return race(inverseProblem[complex128](true).ours(b, "gpumat", input, output),
			inverseProblem[complex128](false).ours(b, "gpumat, general", input, output))
	}}
}

// mixedCase compares a batch of random orders with the same matrices in one batch for each order.
func mixedCase[T matrix.Scalar](operation string, kind gen.Dense, largest int, p problem[T]) benchCase {
	return benchCase{fmt.Sprintf("mixed/%s/%s/1-%d", operation, scalar.Letter[T](), largest), func(b *bench) ([]measurement, error) {
		var mixed matrix.Batch[T]
		byOrder, random := make([]matrix.Batch[T], largest+1), rand.New(rand.NewPCG(1, 1))
		for len(mixed.Data())*scalar.Size[T]() < batchBytes {
			m := mixed.Append(1 + random.IntN(largest))
			gen.FillOne(kind, m, mixed.Len())
			copy(byOrder[m.Rows].Append(m.Rows).Data, m.Data)
		}
		separately := contender{"gpumat, order by order", func() (sum backend.Timings, worst float64, err error) {
			for n := range byOrder {
				if uniform := &byOrder[n]; uniform.Len() > 0 {
					timings, ratio, err := p.ours(b, "", uniform, uniform.Clone()).run()
					if err != nil {
						return sum, 0, err
					}
					sum.Add(timings)
					worst = max(worst, ratio)
				}
			}
			return sum, worst, nil
		}}
		return race(p.ours(b, "gpumat", &mixed, mixed.Clone()), separately)
	}}
}
