package cuda

import (
	"github.com/gpumat/gpumat/backend/cuda/internal/driver"
	"github.com/gpumat/gpumat/backend/cuda/internal/gpu"
)

// itemBytes is the size of Item in sort.cuh.
const itemBytes = 8

// sortItems sorts stably, by the bits of the keys from one on. No key is above largest. It returns
// the sorted items, and may overwrite the given ones.
func sortItems(j *gpu.Job, items driver.Ptr, count, firstBit, largest int) driver.Ptr {
	digitBits, ranges := constant("kDigitBits"), ceilDiv(count, constant("kSortRange"))
	spare, counts := j.Alloc(count*itemBytes), j.Alloc(4*(ranges+1)<<digitBits)
	byRange, byDigit := driver.Shape{Blocks: ranges, Threads: warpSize}, driver.Shape{Blocks: 1 << digitBits, Threads: constant("kThreads")}
	for shift := firstBit; largest>>shift > 0; shift += digitBits {
		pass := gpu.Args{}.Ptrs(items).Ints(count, shift, ranges).Ptrs(counts)
		j.Launch(kernel(j, "sort", "sort_count"), byRange, pass)
		j.Launch(kernel(j, "sort", "sort_scan"), byDigit, pass)
		j.Launch(kernel(j, "sort", "sort_move"), byRange, pass.Ptrs(spare))
		items, spare = spare, items
	}
	return items
}
