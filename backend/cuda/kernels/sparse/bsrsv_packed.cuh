// The copy of a matrix that the narrow solve reads, laid out for its warps. Blocks are padded to the
// size B of their class.
//
// A warp has room for 32/B slices of B lanes. A node's slices take its links in turn, and a line
// is one link for each slice. Lane c of a slice holds column c of the block, beginning at the diagonal.
// Where a node's diagonal block is inverted, its other blocks are already multiplied by that inverse.
#pragma once

#include "bsrsv.cuh"

template <class T, int B>
struct Packed {
  static constexpr int kRoom = 32 / B, kLanes = kRoom * B;
  static constexpr int kSweeps = 1 << 30;  // marks a row whose diagonal block holds factors

  T* values;     // [line][B][kLanes]; element j of lane c is in row (c + j) mod B
  int* sources;  // [line][kRoom]: the position that a link needs, or -1 for none
  T* diagonals;  // [position][B][B], column-major
  int* pivots;   // [position][B]
  int* rows;     // [position]: the block row, or -1 for a part
};

#define PACKED_PARAMETERS(T) T *packedValues, int *packedSources, T *diagonals, int *packedPivots, int *rows
#define PACKED_OF(T, B) Packed<T, B>{packedValues, packedSources, diagonals, packedPivots, rows}
