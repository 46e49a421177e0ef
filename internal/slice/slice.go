// Package slice has the few slice operations that the standard library lacks.
package slice

import "slices"

// Resized returns s with length n, in place if it has room. The contents are arbitrary.
func Resized[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }

// Accumulate replaces counts by their running totals.
func Accumulate(counts []int32) {
	for i := 1; i < len(counts); i++ {
		counts[i] += counts[i-1]
	}
}
