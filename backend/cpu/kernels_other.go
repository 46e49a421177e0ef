//go:build !amd64 || purego

package cpu

import "github.com/gpumat/gpumat/matrix"

func fastestKernels[T matrix.Scalar](portable kernels[T]) kernels[T] { return portable }

func vectorRowProduct[T matrix.Scalar](int) rowProduct[T] { return nil }

func fastestVectorKernels[T matrix.Scalar]() vectorKernels[T] { return vectorKernels[T]{} }
