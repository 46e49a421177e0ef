package slice

import (
	"os"
	"unsafe"

	"github.com/gpumat/gpumat/internal/base/scalar"
)

// hugePage is the size of a transparent huge page on amd64.
const hugePage = 2 << 20

// Large is the bytes from which a matrix is worked on where it lies, though a copy might be a little quicker.
const Large = 16 << 20

// Huge is make for an array of numbers that may be large and will soon be filled. It asks for huge
// pages, since faulting memory in a small page at a time is slower than most uses of it.
func Huge[T any](n int) []T {
	s := make([]T, n)
	if memory := scalar.Reinterpret[byte](s); len(memory) >= 2*hugePage {
		adviseHuge(memory)
	}
	return s
}

// Extended returns s with n more numbers, whose values are arbitrary. If it must move, it gets
// Huge memory of at least twice the size.
func Extended[T any](s []T, n int) []T {
	if length := len(s) + n; length > cap(s) {
		s = append(Huge[T](max(length, 2*cap(s)))[:0], s...)
	}
	return s[:len(s)+n]
}

// Release gives the memory of a large array of numbers back to the system, before the array is garbage. Its
// values are arbitrary from then on.
func Release[T any](s []T) {
	memory, page := scalar.Reinterpret[byte](s), os.Getpagesize()
	if len(memory) < hugePage/2 {
		return
	}
	memory = memory[-uintptr(unsafe.Pointer(&memory[0]))%uintptr(page):]
	adviseUnneeded(memory[:len(memory)/page*page])
}
