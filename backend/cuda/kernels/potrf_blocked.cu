// Cholesky for any order: right-looking, a panel of kPanel columns at a time.
//
// Each panel takes three launches: a warp factors the diagonal block, a thread for each row solves
// the rest of the panel, and a thread block for each tile updates the trailing triangle. A matrix
// that has failed runs on, which cannot touch its valid leading part, and is filled in at the end.

#include "batch.cuh"
#include "update.cuh"

// Triangle addresses L within a matrix that stores either L or its transpose.
template <class T>
struct Triangle {
  T* a;
  int down, across;
  INLINE T& operator()(int i, int j) const { return a[size_t(i) * down + size_t(j) * across]; }
};

template <class T>
struct Panel {
  Run<T> run;
  int down, across;
  int* info;  // for each matrix; zero at the start
  int first;  // column
  INLINE Triangle<T> triangle(unsigned m) const { return {run.matrix(m), down, across}; }
};

template <class T>
INLINE void diagonal(Panel<T> p) {
  __shared__ T block[kPanel][kPanel + 1];
  const auto l = p.triangle(blockIdx.x);
  const int size = min(kPanel, p.run.n - p.first), i = threadIdx.x;
  for (int j = 0; j <= i && i < size; j++) block[i][j] = l(p.first + i, p.first + j);

  for (int j = 0; j < size; j++) {
    __syncwarp();
    T sum = {};
    if (i >= j && i < size) {
      sum = block[i][j];
      for (int k = 0; k < j; k++) sum = subMul(sum, block[i][k], conjugate(block[j][k]));
    }
    Real<T> pivot = fromLane(realPart(sum), j), root = sqrt(pivot);
    if (i == 0 && !positivePivot(pivot) && p.info[blockIdx.x] == 0) p.info[blockIdx.x] = p.first + j + 1;
    if (i >= j && i < size) {
      l(p.first + i, p.first + j) = block[i][j] = i == j ? fromReal<T>(root) : scale(sum, 1 / root);
    }
  }
}

template <class T>
INLINE void below(Panel<T> p) {
  __shared__ T block[kPanel][kPanel];  // conjugated, with reciprocals on the diagonal
  const int start = p.first + kPanel;
  const Share share(ceilDiv(p.run.n - start, kThreads));
  const auto l = p.triangle(share.matrix);
  for (int e = threadIdx.x; e < kPanel * kPanel; e += kThreads) {
    int j = e % kPanel, k = e / kPanel;
    if (k > j) continue;
    T x = l(p.first + j, p.first + k);
    block[k][j] = k == j ? fromReal<T>(1 / realPart(x)) : conjugate(x);
  }
  __syncthreads();

  const int i = start + share.part * kThreads + threadIdx.x;
  if (i >= p.run.n) return;
  T row[kPanel];
#pragma unroll
  for (int j = 0; j < kPanel; j++) row[j] = l(i, p.first + j);
  // The row moves down a slot with each column, so that this loop can stay rolled.
#pragma unroll 1
  for (int k = 0; k < kPanel; k++) {
    T x = l(i, p.first + k) = scale(row[0], realPart(block[k][k]));
#pragma unroll
    for (int j = 1; j < kPanel; j++) {
      if (k + j < kPanel) row[j - 1] = subMul(row[j], x, block[k][k + j]);
    }
  }
}

template <class T>
INLINE void update(Panel<T> p) {
  const int n = p.run.n, start = p.first + kPanel, tiles = ceilDiv(n - start, kTile);
  const Share share(tiles * tiles);
  const int i0 = start + share.part % tiles * kTile, j0 = start + share.part / tiles * kTile;
  if (i0 < j0) return;
  const auto l = p.triangle(share.matrix);
  updateTile<T>([&](int i, int k) { return i0 + i < n ? l(i0 + i, p.first + k) : T{}; },
                [&](int k, int j) { return j0 + j < n ? conjugate(l(j0 + j, p.first + k)) : T{}; },
                [&](int i, int j) { return i0 + i < n && j0 + j <= i0 + i ? &l(i0 + i, j0 + j) : nullptr; });
}

template <class T>
INLINE void finish(Panel<T> p) {
  const int info = p.info[blockIdx.x];
  if (info == 0) return;
  if (threadIdx.x == 0) p.run.fail(blockIdx.x, info);
  const auto l = p.triangle(blockIdx.x);
  for (int j = 0; j < p.run.n; j++) {
    for (int i = max(j, info - 1) + threadIdx.x; i < p.run.n; i += kThreads) l(i, j) = notANumber<T>();
  }
}

#define STAGE(t, stage)                                                                          \
  extern "C" __global__ void __launch_bounds__(kThreads)                                         \
      potrf_##stage##_##t(RUN_PARAMETERS(type_##t), int down, int across, int* info, int first) { \
    stage(Panel<type_##t>{RUN_OF(type_##t), down, across, info, first});                         \
  }
#define STAGES(t) STAGE(t, diagonal) STAGE(t, below) STAGE(t, update) STAGE(t, finish)
STAGES(s) STAGES(d) STAGES(c) STAGES(z)
