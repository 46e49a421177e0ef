// Inversion for any order: Gauss-Jordan elimination, a panel of kPanel columns at a time.
//
// As in inverse_small.cu, rows never move and pivot rows are not scaled until the end. Each panel
// takes three launches: a thread block finds the pivots and multipliers, a thread for each column
// brings the pivot rows up to date, and a thread block for each tile subtracts their product from
// the whole matrix. Elimination runs on a copy, and the last launch permutes it back into place.

#include "batch.cuh"
#include "update.cuh"

template <class T>
struct Elimination {
  Run<T> run;
  // Workspace, for each matrix:
  T* work;         // n×n
  T* multipliers;  // n×kPanel; zero where a step meets its own pivot row
  T* pivotRows;    // kPanel×n, row-major; each as it stood at its step
  T* overPivots;   // n
  int* rowOfStep;  // n
  int* stepOfRow;  // n; -1 until the row has been a pivot row
  int* info;       // 1; zero at the start
  int first;       // column of the panel

  // select moves the workspace pointers to matrix m.
  INLINE void select(size_t m) {
    size_t n = run.n;
    work += m * n * n, multipliers += m * n * kPanel, pivotRows += m * n * kPanel;
    overPivots += m * n, rowOfStep += m * n, stepOfRow += m * n, info += m;
  }
  INLINE int width() const { return min(kPanel, run.n - first); }
  INLINE T& at(int i, int j) const { return work[size_t(j) * run.n + i]; }
  INLINE T& multiplier(int i, int k) const { return multipliers[k * run.n + i]; }
  INLINE T& pivotRow(int k, int j) const { return pivotRows[k * run.n + j]; }
};

// findPivot returns the largest unused row of the column; the lowest one wins a tie.
template <class T>
INLINE int findPivot(const T* column, const int* stepOfRow, int n) {
  __shared__ unsigned long long warpBest[kThreads / 32];
  unsigned long long best = 0;
  for (int i = threadIdx.x; i < n; i += kThreads) {
    if (stepOfRow[i] < 0) best = max(best, (unsigned long long)pivotRank(column[i]) << 32 | ~unsigned(i));
  }
  for (int d = 1; d < 32; d *= 2) best = max(best, __shfl_xor_sync(kWholeWarp, best, d));
  if (threadIdx.x % 32 == 0) warpBest[threadIdx.x / 32] = best;
  __syncthreads();
  for (auto b : warpBest) best = max(best, b);
  return ~unsigned(best);
}

// panel eliminates within a copy of the panel, which turns into the multipliers. It leaves columns
// of the identity in the panel's place, so that the update treats all columns alike. A thread
// keeps the same rows throughout.
template <class T>
INLINE void panel(Elimination<T> e) {
  __shared__ T pivotRow[kPanel];
  e.select(blockIdx.x);
  const int n = e.run.n, width = e.width();
  for (int k = 0; k < width; k++) {
    for (int i = threadIdx.x; i < n; i += kThreads) e.multiplier(i, k) = e.at(i, e.first + k);
  }
  for (int k = 0; k < width; k++) {
    const int p = findPivot(&e.multiplier(0, k), e.stepOfRow, n);
    if (threadIdx.x < width) pivotRow[threadIdx.x] = e.multiplier(p, threadIdx.x);
    __syncthreads();
    const T overPivot = reciprocal(pivotRow[k]);
    for (int i = threadIdx.x; i < n; i += kThreads) {
      e.at(i, e.first + k) = fromReal<T>(i == p);
      T m = e.multiplier(i, k) = i == p ? T{} : mul(e.multiplier(i, k), overPivot);
#pragma unroll 4
      for (int j = k + 1; j < width; j++) e.multiplier(i, j) = subMul(e.multiplier(i, j), m, pivotRow[j]);
      if (i != p) continue;
      e.stepOfRow[p] = e.first + k, e.rowOfStep[e.first + k] = p, e.overPivots[e.first + k] = overPivot;
      if (*e.info == 0 && !usablePivot(pivotRow[k])) *e.info = e.first + k + 1;
    }
  }
}

template <class T>
INLINE void rows(Elimination<T> e) {
  __shared__ T among[kPanel][kPanel];  // among[k][r]: step k's multiplier for step r's pivot row
  const Share share(ceilDiv(e.run.n, kThreads));
  e.select(share.matrix);
  const int width = e.width(), j = share.part * kThreads + threadIdx.x;
  for (int x = threadIdx.x; x < width * width; x += kThreads) {
    among[x / width][x % width] = e.multiplier(e.rowOfStep[e.first + x % width], x / width);
  }
  __syncthreads();
  if (j >= e.run.n) return;

  T column[kPanel];
#pragma unroll
  for (int r = 0; r < kPanel; r++) column[r] = r < width ? e.at(e.rowOfStep[e.first + r], j) : T{};
  // The column moves up a slot with each step, so that this loop can stay rolled.
#pragma unroll 1
  for (int k = 0; k < width; k++) {
    T u = e.pivotRow(k, j) = column[0];
#pragma unroll
    for (int r = 1; r < kPanel; r++) {
      if (k + r < width) column[r - 1] = subMul(column[r], among[k][k + r], u);
    }
  }
}

template <class T>
INLINE void update(Elimination<T> e) {
  const int n = e.run.n, width = e.width(), tiles = ceilDiv(n, kTile);
  const Share share(tiles * tiles);
  e.select(share.matrix);
  const int i0 = share.part % tiles * kTile, j0 = share.part / tiles * kTile;
  updateTile<T>([&](int i, int k) { return i0 + i < n && k < width ? e.multiplier(i0 + i, k) : T{}; },
                [&](int k, int j) { return j0 + j < n && k < width ? e.pivotRow(k, j0 + j) : T{}; },
                [&](int i, int j) { return i0 + i < n && j0 + j < n ? &e.at(i0 + i, j0 + j) : nullptr; });
}

// finish scales and permutes kPanel columns of the result into the run.
template <class T>
INLINE void finish(Elimination<T> e) {
  const int n = e.run.n;
  const Share share(ceilDiv(n, kPanel));
  e.select(share.matrix);
  const int info = *e.info, j0 = share.part * kPanel;
  if (info != 0 && share.part == 0 && threadIdx.x == 0) e.run.fail(share.matrix, info);
  T* x = e.run.matrix(share.matrix) + size_t(j0) * n;
  for (int at = threadIdx.x; at < min(kPanel, n - j0) * n; at += kThreads) {
    int i = at % n, j = j0 + at / n;
    x[at] = info != 0 ? notANumber<T>() : mul(e.at(e.rowOfStep[i], e.stepOfRow[j]), e.overPivots[i]);
  }
}

#define STAGE(t, stage)                                                                               \
  extern "C" __global__ void __launch_bounds__(kThreads) inverse_##stage##_##t(                       \
      RUN_PARAMETERS(type_##t), type_##t* work, type_##t* multipliers, type_##t* pivotRows,           \
      type_##t* overPivots, int* rowOfStep, int* stepOfRow, int* info, int first) {                   \
    stage(Elimination<type_##t>{RUN_OF(type_##t), work, multipliers, pivotRows, overPivots, rowOfStep, \
                                stepOfRow, info, first});                                             \
  }
#define STAGES(t) STAGE(t, panel) STAGE(t, rows) STAGE(t, update) STAGE(t, finish)
STAGES(c) STAGES(z)
