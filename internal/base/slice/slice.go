// Package slice has the few slice operations that the standard library lacks.
package slice

import "slices"

// Resized returns s with length n, in place if it has room. The contents are arbitrary.
func Resized[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }

// Fill sets every element of s to x.
func Fill[T any](s []T, x T) {
	for i := range s {
		s[i] = x
	}
}

// Accumulate replaces counts by their running totals.
func Accumulate[T int32 | int](counts []T) {
	for i := 1; i < len(counts); i++ {
		counts[i] += counts[i-1]
	}
}

// Transpose writes the transpose of src, a column-major rows×cols matrix, to dst.
func Transpose[T any](dst, src []T, rows, cols int) { Gather(dst, src, cols, rows, rows, 1) }

// Strip is how many rows a transposition in place takes at once, each from its own cache line.
// Those lines may all fall in one set.
const Strip = 4

// TransposeSquare transposes a matrix of order n in place.
func TransposeSquare[T any](a []T, n int) {
	for top := 0; top < n; top += Strip {
		TransposeStrip(a, n, top)
	}
}

// TransposeStrip swaps a strip of the upper triangle with its mirror image. Strips share no element.
func TransposeStrip[T any](a []T, n, top int) {
	for j := top + 1; j < n; j++ {
		upper, lower := a[j*n+top:j*n+min(j, top+Strip)], top*n+j
		for i := range upper {
			upper[i], a[lower] = a[lower], upper[i]
			lower += n
		}
	}
}

// Gather fills dst, a column-major rows×cols matrix, with element (i, j) from src[i*down+j*across].
func Gather[T any](dst, src []T, rows, cols, down, across int) {
	if down == 1 {
		for j := range cols {
			copy(dst[j*rows:][:rows], src[j*across:])
		}
		return
	}
	// Strided loads overlap their cache misses far better than strided stores.
	for ; across == 1 && rows >= 8 && cols >= 4; dst, src, cols = dst[4*rows:], src[4:], cols-4 {
		a, b, c, d := dst[:rows], dst[rows:][:rows], dst[2*rows:][:rows], dst[3*rows:][:rows]
		for i := range a {
			row := (*[4]T)(src[i*down:])
			a[i], b[i], c[i], d[i] = row[0], row[1], row[2], row[3]
		}
	}
	// Strides are often powers of two, at which the cache holds only a few lines at once.
	const band = 8
	for top := 0; top < rows; top += band {
		height := min(band, rows-top)
		for j := range cols {
			to, from := dst[j*rows+top:][:height], top*down+j*across
			for i := range to {
				to[i] = src[from]
				from += down
			}
		}
	}
}
