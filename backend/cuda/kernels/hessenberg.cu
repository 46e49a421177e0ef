// Inversion of upper Hessenberg matrices.
//
// A thread block factors one matrix in O(n²): each step chooses between two rows and leaves one
// row of U. Then a thread computes each row of the inverse, by substitution with U followed by the
// steps in reverse. Working by rows keeps I - X·A small, as zgetri does.

#include "batch.cuh"
#include "update.cuh"

template <class T>
struct Factors {
  Run<T> run;
  // Workspace, for each matrix:
  T* u;            // n×n, row-major; U, above the diagonal
  T* overPivots;   // n
  T* multipliers;  // n
  int* swapped;    // n; whether step k took row k+1
  int* info;       // 1; zero at the start

  // select moves the workspace pointers to matrix m.
  INLINE void select(size_t m) {
    size_t n = run.n;
    u += m * n * n, overPivots += m * n, multipliers += m * n, swapped += m * n, info += m;
  }
};

template <class T>
INLINE void factor(Factors<T> f) {
  f.select(blockIdx.x);
  const size_t n = f.run.n;
  const T* a = f.run.matrix(blockIdx.x);
  for (int j = threadIdx.x; j < n; j += blockDim.x) f.u[j] = a[j * n];
  for (int k = 0; k < n; k++) {
    __syncthreads();
    // Row k of u holds the row that lost the step before.
    T *carried = f.u + k * n, pivot = carried[k], other = k + 1 < n ? a[k * n + k + 1] : T{};
    const bool swap = pivotRank(other) > pivotRank(pivot);
    if (swap) other = pivot, pivot = a[k * n + k + 1];
    const T overPivot = reciprocal(pivot), m = mul(other, overPivot);
    for (int j = k + 1 + threadIdx.x; j < n; j += blockDim.x) {
      T next = a[j * n + k + 1], winner = swap ? next : carried[j], loser = swap ? carried[j] : next;
      carried[j] = winner;
      carried[n + j] = subMul(loser, m, winner);
    }
    if (threadIdx.x != 0) continue;
    f.overPivots[k] = overPivot, f.multipliers[k] = m, f.swapped[k] = swap;
    if (*f.info == 0 && !usablePivot(pivot)) {
      *f.info = k + 1;
      f.run.fail(blockIdx.x, k + 1);
    }
  }
}

// invert runs in thread blocks of one warp, which owns 32 rows of the inverse.
template <class T>
INLINE void invert(Factors<T> f) {
  constexpr int kWidth = 8;  // columns that share one pass over the row's earlier entries
  const Share share(ceilDiv(f.run.n, 32));
  f.select(share.matrix);
  const size_t n = f.run.n;
  const int top = share.part * 32, i = top + threadIdx.x;
  if (i >= n) return;
  T* x = f.run.matrix(share.matrix) + i;
  if (*f.info != 0) {
    for (int j = 0; j < n; j++) x[j * n] = notANumber<T>();
    return;
  }

  for (int j0 = top; j0 < n; j0 += kWidth) {
    T sum[kWidth];
#pragma unroll
    for (int c = 0; c < kWidth; c++) sum[c] = fromReal<T>(j0 + c == i);
    auto subtract = [&](T y, int k, int from) {
#pragma unroll
      for (int c = from; c < kWidth; c++) {
        if (j0 + c < n) sum[c] = subMul(sum[c], y, f.u[k * n + j0 + c]);
      }
    };
    for (int k = top; k < j0; k++) subtract(x[k * n], k, 0);
#pragma unroll
    for (int c = 0; c < kWidth; c++) {
      if (j0 + c < n) subtract(x[(j0 + c) * n] = mul(sum[c], f.overPivots[j0 + c]), j0 + c, c + 1);
    }
  }

  T right = x[(n - 1) * n];
  for (int k = n - 2; k >= 0; k--) {
    T left = subMul(k >= top ? x[k * n] : T{}, right, f.multipliers[k]);
    x[(k + 1) * n] = f.swapped[k] ? left : right;
    right = f.swapped[k] ? right : left;
  }
  x[0] = right;
}

#define STAGE(t, stage)                                                                             \
  extern "C" __global__ void __launch_bounds__(kThreads)                                            \
      hessenberg_##stage##_##t(RUN_PARAMETERS(type_##t), type_##t* u, type_##t* overPivots,         \
                               type_##t* multipliers, int* swapped, int* info) {                    \
    stage(Factors<type_##t>{RUN_OF(type_##t), u, overPivots, multipliers, swapped, info});          \
  }
STAGE(c, factor) STAGE(c, invert) STAGE(z, factor) STAGE(z, invert)
