// Factoring of the diagonal blocks, once for each analysis.
//
// A warp owns one block. It copies the part that counts into `factors`, padded with the identity,
// and in dense mode overwrites that with its LU factors, by partial pivoting.

#include "bsrsv.cuh"

// factorLU returns whether every pivot was usable. Lane l owns rows l, l+32, ...
template <class T>
INLINE bool factorLU(T* f, int* pivots, int size, int height) {
  const int lane = threadIdx.x % 32;
  for (int k = 0; k < height; k++) {
    unsigned long long best = 0;
    for (int r = k + lane; r < height; r += 32) {
      best = max(best, (unsigned long long)pivotRank(f[k * size + r]) << 32 | ~unsigned(r));
    }
    for (int d = 1; d < 32; d *= 2) best = max(best, __shfl_xor_sync(kWholeWarp, best, d));
    const int p = ~unsigned(best);
    const T pivot = f[k * size + p];
    if (!usablePivot(pivot)) return false;
    __syncwarp();
    for (int c = lane; c < height; c += 32) {
      T x = f[c * size + p];
      f[c * size + p] = f[c * size + k], f[c * size + k] = x;
    }
    if (lane == 0) {
      int from = pivots[p];
      pivots[p] = pivots[k], pivots[k] = from;
    }
    __syncwarp();
    const T overPivot = reciprocal(pivot);
    for (int r = k + 1 + lane; r < height; r += 32) {
      T m = f[k * size + r] = mul(f[k * size + r], overPivot);
      for (int c = k + 1; c < height; c++) f[c * size + r] = subMul(f[c * size + r], m, f[c * size + k]);
    }
    __syncwarp();
  }
  return true;
}

// diagonalAt holds each position's diagonal block, or -1. lowestBad receives the lowest block row
// that is singular or not finite.
template <class T>
INLINE void prepare(System<T> s, const int* diagonalAt, unsigned* lowestBad) {
  const size_t position = size_t(blockIdx.x) * (kThreads / 32) + threadIdx.x / 32;
  if (position >= s.rows) return;
  const int lane = threadIdx.x % 32, size = s.size, block = diagonalAt[position];
  const int blockRow = s.rowAt[position], height = s.height(blockRow);
  T* f = s.factors + position * size * size;

  bool good = true;
  for (int e = lane; e < size * size; e += 32) {
    int r = e % size, c = e / size;
    bool counts = s.mode & (r > c ? kForward : r < c ? kBackward : kForward | kBackward);
    bool stored = block >= 0 && r < height && c < height && !(r == c && s.mode & kUnit);
    f[e] = counts && stored ? s.element(block, r, c) : fromReal<T>(r == c);
    good &= isFinite(f[e]);
  }
  for (int r = lane; r < size && s.pivoted(); r += 32) s.pivots[position * size + r] = r;
  __syncwarp();

  if (s.pivoted()) good &= factorLU(f, s.pivots + position * size, size, height);
  __syncwarp();
  for (int r = lane; r < height; r += 32) {
    good &= usablePivot(f[r * size + r]);
    f[r * size + r] = reciprocal(f[r * size + r]);
  }
  if (!good) atomicMin(lowestBad, unsigned(blockRow));
}

#define PREPARE(t)                                                                                   \
  extern "C" __global__ void __launch_bounds__(kThreads)                                             \
      bsrsv_prepare_##t(SYSTEM_PARAMETERS(type_##t), const int* diagonalAt, unsigned* lowestBad) {   \
    prepare(SYSTEM_OF(type_##t), diagonalAt, lowestBad);                                             \
  }
PREPARE(s) PREPARE(d) PREPARE(c) PREPARE(z)
