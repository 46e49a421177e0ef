package cpu

import (
	"unsafe"

	"github.com/gpumat/gpumat/internal/base/slice"
	"github.com/gpumat/gpumat/matrix"
)

const (
	vectorBytes = 32
	lineBytes   = 64
)

// view is a column-major matrix that may lie within a larger one. Its size goes beside it, as in BLAS.
type view[T any] struct {
	data []T
	lead int // element (i, j) is data[j*lead+i]
}

func viewOf[T matrix.Scalar](a matrix.Dense[T]) view[T] { return view[T]{a.Data, a.Rows} }

// vector views a slice as one column, or as one row.
func vector[T any](x []T) view[T] { return view[T]{x, 1} }

// from returns the part that starts at element (i, j).
func (v view[T]) from(i, j int) view[T] { return view[T]{v.data[j*v.lead+i:], v.lead} }

func (v view[T]) at(i, j int) *T { return &v.data[j*v.lead+i] }

// col returns the first m elements of column j.
func (v view[T]) col(j, m int) []T { return v.data[j*v.lead:][:m] }

// fitting returns how many elements fit in so many bytes.
func fitting[T any](bytes int) int {
	var x T
	return bytes / int(unsafe.Sizeof(x))
}

func roundUp(n, multiple int) int { return (n + multiple - 1) / multiple * multiple }

// padded rounds a number of rows up to whole vectors, which the kernels handle fastest.
func padded[T any](m int) int { return roundUp(m, fitting[T](vectorBytes)) }

// carve returns an m×n matrix with padded columns, in space, which it resizes. The contents are arbitrary.
func carve[T any](space *[]T, m, n int) view[T] {
	lead := padded[T](m)
	if m > smallOrder && lead%fitting[T](4*lineBytes) == 0 {
		lead += fitting[T](lineBytes) // or else a row would fall in a few sets of the cache
	}
	*space = slice.Resized(*space, lead*n)
	return view[T]{*space, lead}
}

func copyBlock[T any](m, n int, to, from view[T]) {
	if to.lead == m && from.lead == m {
		copy(to.data, from.data[:m*n])
		return
	}
	for j := range n {
		copy(to.col(j, m), from.col(j, m))
	}
}

func fillBlock[T any](m, n int, a view[T], x T) {
	for j := range n {
		slice.Fill(a.col(j, m), x)
	}
}

// exchangeRows swaps rows i and k of n columns.
func exchangeRows[T any](n int, a view[T], i, k int) {
	for range n {
		a.data[i], a.data[k] = a.data[k], a.data[i]
		i, k = i+a.lead, k+a.lead
	}
}
