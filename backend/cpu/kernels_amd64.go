//go:build !purego

package cpu

import (
	"golang.org/x/sys/cpu"

	"github.com/gpumat/gpumat/internal/base/scalar"
	"github.com/gpumat/gpumat/matrix"
)

// fastestKernels returns the vector kernels, or portable if the processor cannot run them.
func fastestKernels[T matrix.Scalar](portable kernels[T]) kernels[T] {
	if !cpu.X86.HasAVX2 || !cpu.X86.HasFMA {
		return portable
	}
	return ofType[kernels[T]](
		kernels[float32]{subProductS, subProductS, multiplyS, shrinkS},
		kernels[float64]{subProductD, subProductD, multiplyD, shrinkD},
		kernels[complex64]{subProductC, subProductC, multiplyC, shrinkC},
		kernels[complex128]{subProductZ, subProductZ, multiplyZ, shrinkZ},
	)
}

// vectorRowProduct returns nil unless a block's column fits two vectors, and the processor can run them.
func vectorRowProduct[T matrix.Scalar](size int) rowProduct[T] {
	if !cpu.X86.HasAVX2 || !cpu.X86.HasFMA || size*scalar.Size[T]() > 64 {
		return nil
	}
	return ofType[rowProduct[T]](rowProduct[float32](rowsS), rowProduct[float64](rowsD), rowProduct[complex64](rowsC), rowProduct[complex128](rowsZ))
}

// fastestVectorKernels returns none for a complex type, or if the processor cannot run them.
func fastestVectorKernels[T matrix.Scalar]() vectorKernels[T] {
	if !cpu.X86.HasAVX2 {
		return vectorKernels[T]{}
	}
	return ofType[vectorKernels[T]](
		vectorKernels[float32]{combineS, dotS}, vectorKernels[float64]{combineD, dotD}, vectorKernels[complex64]{}, vectorKernels[complex128]{})
}

func combineS(y, u, v, w, factors []float32)
func combineD(y, u, v, w, factors []float64)
func dotS(x, y []float32, sums *[4]float64)
func dotD(x, y []float64, sums *[4]float64)

func subProductS(m, n, k int, c, a, b view[float32], form form)
func multiplyS(m, n int, to, from view[float32], u []float32, s float64)
func shrinkS(y []float32, root *float32)
func rowsS(m blockRows[float32], from, to int, y, b, x []float32)

func subProductD(m, n, k int, c, a, b view[float64], form form)
func multiplyD(m, n int, to, from view[float64], u []float64, s float64)
func shrinkD(y []float64, root *float64)
func rowsD(m blockRows[float64], from, to int, y, b, x []float64)

func subProductC(m, n, k int, c, a, b view[complex64], form form)
func multiplyC(m, n int, to, from view[complex64], u []complex64, s float64)
func shrinkC(y []complex64, root *complex64)
func rowsC(m blockRows[complex64], from, to int, y, b, x []complex64)

func subProductZ(m, n, k int, c, a, b view[complex128], form form)
func multiplyZ(m, n int, to, from view[complex128], u []complex128, s float64)
func shrinkZ(y []complex128, root *complex128)
func rowsZ(m blockRows[complex128], from, to int, y, b, x []complex128)
