// A warp's two tiles of 32×32 in shared memory, for the kernels that make and invert Cholesky factors:
// moving them from and to a matrix of any layout, and substituting with a lane for each row.
#pragma once

#include <cuda_pipeline.h>

#include "batch.cuh"
#include "lane.cuh"
#include "root.cuh"

// asLower views a triangle as the lower one. An upper triangle holds the lower factor of the transpose.
template <class X>
INLINE Matrix<X> asLower(Matrix<X> a, bool upper) { return upper ? a.transposed() : a; }

// Tiles are column-major, and belong to matrices of order n. The first row and column of them are `first` wide.
template <class T>
struct Tiles {
  // Spare rows keep the lanes in different banks. In the diagonal tile, the first holds 1/L(j, j).
  static constexpr int kLead = 32 + 16 / sizeof(T);
  // Of a triangular tile, squares of this size move whole, which keeps sectors whole.
  static constexpr int kSquare = 64 / sizeof(T);

  const int n, first = 32, lane = threadIdx.x;
  T *const diagonal = dynamicShared<T>(), *const below = diagonal + 32 * kLead;

  // width returns that of the tiles that start at a row or column.
  INLINE int width(int start) const { return min(n - start, start == 0 ? first : 32); }

  // forEachLine calls move(shared, global, whether it belongs to the tile) for the lane's share of a
  // tile: one element from each of 32 lines, which are rows or columns of the matrix.
  template <bool kByRows, class X, class Move>
  INLINE void forEachLine(Matrix<X> a, int i0, int j0, T* tile, bool triangular, Move move) const {
    const int lane = laneAfresh(), laneStart = kByRows ? j0 : i0, lineStart = kByRows ? i0 : j0;
    const unsigned lead = kByRows ? a.down : a.across;
    unsigned lines = lane < width(laneStart) ? ~0u >> (32 - width(lineStart)) : 0;
    if (triangular) lines &= kByRows ? ~0u << (lane & -kSquare) : ~0u >> (32 - kSquare - (lane & -kSquare));
    X* global = inGlobal(a.data + (lineStart * lead + laneStart + lane));
    T* shared = tile + (kByRows ? lane * kLead : lane);
    constexpr int kStep = kByRows ? 1 : kLead;
#pragma unroll 1
    for (int left = width(lineStart); left > 0; left -= 8) {
#pragma unroll
      for (int line = 0; line < 8; line++, global = inGlobal(global + lead)) move(shared[line * kStep], *global, lines & 1 << line);
      shared += 8 * kStep, lines >>= 8;
    }
  }

  template <class X, class Move>
  INLINE void forEachLine(Matrix<X> a, int i0, int j0, T* tile, bool triangular, Move move) const {
    if (a.byRows()) return forEachLine<true>(a, i0, j0, tile, triangular, move);
    forEachLine<false>(a, i0, j0, tile, triangular, move);
  }

  // fetch starts to load a tile of the lower triangle.
  template <class X>
  INLINE void fetch(Matrix<X> a, int i0, int j0, T* tile) const {
    forEachLine(a, i0, j0, tile, i0 == j0, [](T& to, const T& from, bool belongs) {
      if (belongs) __pipeline_memcpy_async(&to, &from, sizeof(T));
    });
    __pipeline_commit();
  }

  INLINE void awaitFetch() const {
    __pipeline_wait_prior(0);
    __syncwarp();
  }

  INLINE void store(Matrix<T> a, int i0, int j0, T* tile, bool triangular) const {
    forEachLine(a, i0, j0, tile, triangular, [](T from, T& to, bool belongs) {
      if (belongs) to = from;
    });
  }

  // expect starts a tile on its way to the L2 cache.
  template <class X>
  INLINE void expect(Matrix<X> a, int i0, int j0) const {
    const int line = a.byRows() ? i0 : j0, start = a.byRows() ? j0 : i0;
#pragma unroll
    for (int e = 0; e < 32; e += 128 / sizeof(T)) {
      if (lane < width(line) && e < width(start)) prefetch(a.data + unsigned((line + lane) * a.lead() + start + e));
    }
  }

  // substitute finishes a tile's columns, eight at a time. A bad pivot makes all later ones NaN.
  template <bool kDiagonal>
  INLINE void substitute(T* tile, int columns) const {
    struct alignas(16) Eight {
      T at[8];
    };
    auto eight = [&](int i, int k) { return *reinterpret_cast<const Eight*>(diagonal + k * kLead + i); };
    T* mine = tile + lane;
#pragma unroll 1
    for (int j0 = 0; j0 < columns; j0 += 8) {
      T v[8];
#pragma unroll
      for (int c = 0; c < 8; c++) v[c] = mine[(j0 + c) * kLead];
#pragma unroll 8
      for (int k = 0; k < j0; k++) {
        const T x = mine[k * kLead];
        const Eight l = eight(j0, k);
#pragma unroll
        for (int c = 0; c < 8; c++) v[c] = subMul(v[c], x, conjugate(l.at[c]));
      }
#pragma unroll
      for (int c = 0; c < 8; c++) {
        const int j = j0 + c;
        Eight l;
        if constexpr (kDiagonal) {
          const auto root = pivotRoot(fromLane(realPart(v[c]), j));
          v[c] = scale(v[c], root.reciprocal);
          if (lane >= j) mine[j * kLead] = lane == j ? fromReal<T>(root.value) : v[c];
#pragma unroll
          for (int e = c + 1; e < 8; e++) l.at[e] = fromLane(v[c], j0 + e);
        } else {
          l = eight(j0, j);
          mine[j * kLead] = v[c] = scale(v[c], realPart(diagonal[j * kLead + 32]));
        }
#pragma unroll
        for (int e = c + 1; e < 8; e++) v[e] = subMul(v[e], v[c], conjugate(l.at[e]));
      }
      __syncwarp();
    }
  }

  INLINE void invertPivots() const {
    diagonal[lane * kLead + 32] = fromReal<T>(tameReciprocal(realPart(diagonal[lane * kLead + lane])));
    __syncwarp();
  }
};
