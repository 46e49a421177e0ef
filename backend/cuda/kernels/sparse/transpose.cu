// Transposes a block pattern. Its blocks are listed, sorted stably by column, and read off.

#include "constants.cuh"
#include "search.cuh"
#include "sort.cuh"

#define PATTERN_PARAMETERS int rows, int blocks, int *rowPtr, int *colIdx

// `list` makes an item of each block, and leaves the block's row in the place of its column.
extern "C" __global__ void __launch_bounds__(kThreads) transpose_list(PATTERN_PARAMETERS, Item* items) {
  const unsigned block = blockIdx.x * kThreads + threadIdx.x;
  if (block >= blocks) return;
  items[block] = {colIdx[block], int(block)};
  colIdx[block] = lowerBound(rowPtr, 0, rows, block + 1) - 1;
}

// `read` writes the transposed pattern, and for each of its blocks the one that it was.
extern "C" __global__ void __launch_bounds__(kThreads) transpose_read(PATTERN_PARAMETERS, const int* rowOfBlock, const Item* sorted, int* origins) {
  const unsigned index = blockIdx.x * kThreads + threadIdx.x;
  if (index < blocks) colIdx[index] = rowOfBlock[origins[index] = sorted[index].value];
  if (index <= rows) rowPtr[index] = firstWhere(0, blocks, [&](int i) { return sorted[i].key >= int(index); });
}
