package mtx

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/gpumat/gpumat/matrix"
)

func byPosition[T matrix.Scalar](a, b matrix.Entry[T]) int {
	return cmp.Or(cmp.Compare(a.Row, b.Row), cmp.Compare(a.Col, b.Col))
}

// sorted orders entries by row and then column, in linear time. It is stable, so repeats are summed
// in the order of the text. It works in place, with the help of spare if that is as long.
func sorted[T matrix.Scalar](entries, spare []matrix.Entry[T], rows, cols int) []matrix.Entry[T] {
	if slices.IsSortedFunc(entries, byPosition) {
		return entries
	}
	const digitBits = 11
	colBits := bits.Len(uint(cols - 1))
	keyBits := colBits + bits.Len(uint(rows-1))
	if len(spare) < len(entries) {
		spare = make([]matrix.Entry[T], len(entries))
	}
	result, spare := entries, spare[:len(entries)]
	for shift := 0; shift < keyBits; shift += digitBits {
		mask := 1<<min(digitBits, keyBits-shift) - 1
		digit := func(e matrix.Entry[T]) int { return (int(e.Row)<<colBits | int(e.Col)) >> shift & mask }
		next := make([]int, mask+2)
		for _, e := range entries {
			next[digit(e)+1]++
		}
		for d := range mask {
			next[d+1] += next[d]
		}
		for _, e := range entries {
			spare[next[digit(e)]] = e
			next[digit(e)]++
		}
		entries, spare = spare, entries
	}
	copy(result, entries)
	return result
}

// unused returns the room beyond the end of s.
func unused[E any](s []E) []E { return s[len(s):cap(s)] }
