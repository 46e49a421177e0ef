//go:build cgo && linux

package main

import (
	"fmt"
	"slices"

	"github.com/gpumat/gpumat/backend"
	"github.com/gpumat/gpumat/backend/cuda/internal/gpu"
	"github.com/gpumat/gpumat/backend/cuda/internal/peer"
	"github.com/gpumat/gpumat/internal/base/scalar"
	"github.com/gpumat/gpumat/matrix"
)

func denseCases() []benchCase {
	orders := []int{3, 4, 8, 16, 19, 24, 32, 45, 53, 64, 100, 128, 200, 256, 333, 512}
	return slices.Concat(
		choleskyCases(orders),
		companionCases(),
		generalCases[float32](orders),
		generalCases[float64](orders),
		each(orders, inverseCase[complex64]),
		each(orders, inverseCase[complex128]),
		each([]int{32, 64, 128}, hessenbergCase),
		each([]int{8, 32, 128}, choleskySolveCase[float64]),
		each([]int{8, 32, 128}, solveCase[complex128]),
		[]benchCase{shiftsCase(128, 100_000)},
		each([]int{64, 256}, func(n int) benchCase { return mixedCase("potrf", n, choleskyProblem[float64](backend.Lower)) }),
		each([]int{64, 256}, func(n int) benchCase { return mixedCase("inverse", n, inverseProblem[complex128](false)) }),
		each([]int{singleOrder, largestOrder}, func(n int) benchCase { return choleskyCase[float64](n, backend.Lower) }),
		each([]int{singleOrder, largestOrder}, inverseCase[complex128]),
	)
}

func sweepCases() []benchCase {
	var orders []int
	for n := range 130 {
		orders = append(orders, n+1)
	}
	orders = append(orders, 144, 160, 192, 200, 255, 256, 257, 320, 384, 511, 512, 513, 640, 768, 1024)
	return slices.Concat(choleskyCases(orders), generalCases[float32](orders), generalCases[float64](orders),
		each(orders, inverseCase[complex64]), each(orders, inverseCase[complex128]))
}

func each(orders []int, newCase func(n int) benchCase) (cases []benchCase) {
	for _, n := range orders {
		cases = append(cases, newCase(n))
	}
	return cases
}

func choleskyCases(orders []int) (cases []benchCase) {
	for _, newCase := range []func(int, backend.Uplo) benchCase{
		choleskyCase[float32], choleskyCase[float64], choleskyCase[complex64], choleskyCase[complex128],
	} {
		for _, n := range orders {
			cases = append(cases, newCase(n, backend.Lower), newCase(n, backend.Upper))
		}
	}
	return cases
}

func choleskyCase[T matrix.Scalar](n int, uplo backend.Uplo) benchCase {
	routine, call := "cuSOLVER potrfBatched", peer.PotrfBatched[T]
	if n >= singleOrder {
		routine, call = "cuSOLVER potrf", peer.Potrf[T]
	}
	name := fmt.Sprintf("potrf/%s/%s/%d", scalar.Letter[T](), []string{"lower", "upper"}[uplo], n)
	return choleskyProblem[T](uplo).uniformCase(name, n, rival[T]{routine, func(j *gpu.Job, w *workload[T], repeat int) { call(j, w.a, uplo, repeat) }})
}

func inverseCase[T matrix.Scalar](n int) benchCase {
	inverter := func(routine string, call func(*gpu.Job, *matrix.Batch[T], int)) rival[T] {
		return rival[T]{routine, func(j *gpu.Job, w *workload[T], repeat int) { call(j, w.a, repeat) }}
	}
	rivals := []rival[T]{inverter("cuBLAS getrf+getri", peer.GetriBatched)}
	switch {
	case n >= singleOrder:
		rivals[0] = inverter("cuSOLVER getrf+getrs", peer.Getrs)
	case n <= peer.MatinvLimit:
		rivals = append(rivals, inverter("cuBLAS matinv", peer.MatinvBatched))
	}
	return inverseProblem[T](false).uniformCase(fmt.Sprintf("inverse/%s/%d", scalar.Letter[T](), n), n, rivals...)
}

func hessenbergCase(n int) benchCase {
	return benchCase{fmt.Sprintf("hessenberg/z/%d", n), func(b *bench) (result, error) {
		p := inverseProblem[complex128](true)
		w, err := p.uniform(b, n, manyDistinct, 0)
		if err != nil {
			return result{}, err
		}
		return b.race(p.size(w), p.ours(b, "gpumat", w), inverseProblem[complex128](false).ours(b, "gpumat, general", w))
	}}
}

func choleskySolveCase[T matrix.Scalar](n int) benchCase {
	return choleskySolveProblem[T]().uniformCase(fmt.Sprintf("rhs/potrf/%s/%d", scalar.Letter[T](), n), n,
		rival[T]{"cuSOLVER potrfBatched+potrsBatched", func(j *gpu.Job, w *workload[T], repeat int) {
			peer.PotrsBatched(j, w.a, w.x.Data, backend.Lower, repeat)
		}})
}

func solveCase[T matrix.Scalar](n int) benchCase {
	return solveProblem[T]().uniformCase(fmt.Sprintf("rhs/lu/%s/%d", scalar.Letter[T](), n), n,
		rival[T]{"cuBLAS getrf+getrs", func(j *gpu.Job, w *workload[T], repeat int) { peer.GetrsBatched(j, w.a, w.x.Data, repeat) }})
}
