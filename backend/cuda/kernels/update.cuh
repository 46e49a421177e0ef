// The panel update that the blocked Cholesky and the blocked inverse share.
#pragma once

#include "constants.cuh"
#include "scalar.cuh"

// A Share is one thread block's part of a grid that gives each matrix `parts` blocks.
struct Share {
  unsigned matrix;
  int part;
  INLINE Share(int parts) : matrix(blockIdx.x / parts), part(blockIdx.x % parts) {}
};

INLINE int ceilDiv(int a, int b) { return (a + b - 1) / b; }

// updateTile computes C -= A·B on one kTile×kTile tile, over a panel of kPanel columns, taking the
// products in column order. a(i, k) and b(k, j) return zero outside the matrix, and c(i, j) returns
// the element's address or null. Each thread owns a cyclic 4×4 piece of the tile.
template <class T, class A, class B, class C>
INLINE void updateTile(A a, B b, C c) {
  constexpr int kSide = 16, kPiece = kTile / kSide, kDepth = 16;
  static_assert(kSide * kSide == kThreads && kPanel % kDepth == 0);
  __shared__ T left[kDepth][kTile], right[kDepth][kTile];
  const int i0 = threadIdx.x % kSide, j0 = threadIdx.x / kSide;

  T piece[kPiece][kPiece];
#pragma unroll
  for (int e = 0; e < kPiece * kPiece; e++) {
    T* p = c(i0 + e % kPiece * kSide, j0 + e / kPiece * kSide);
    piece[e % kPiece][e / kPiece] = p ? *p : T{};
  }
#pragma unroll 1
  for (int k0 = 0; k0 < kPanel; k0 += kDepth) {
    for (int e = threadIdx.x; e < kDepth * kTile; e += kThreads) {
      left[e / kTile][e % kTile] = a(e % kTile, k0 + e / kTile);
      right[e / kTile][e % kTile] = b(k0 + e / kTile, e % kTile);
    }
    __syncthreads();
#pragma unroll 4
    for (int k = 0; k < kDepth; k++) {
#pragma unroll
      for (int e = 0; e < kPiece * kPiece; e++) {
        int i = e % kPiece, j = e / kPiece;
        piece[i][j] = subMul(piece[i][j], left[k][i0 + i * kSide], right[k][j0 + j * kSide]);
      }
    }
    __syncthreads();
  }
#pragma unroll
  for (int e = 0; e < kPiece * kPiece; e++) {
    if (T* p = c(i0 + e % kPiece * kSide, j0 + e / kPiece * kSide)) *p = piece[e % kPiece][e / kPiece];
  }
}
