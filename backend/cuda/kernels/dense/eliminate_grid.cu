// LU factors, or the inverse by Gauss-Jordan elimination, with the whole GPU on a few large matrices.
//
// The elimination is that of eliminate_block.cu, but right-looking, in panels of kPanel columns.
// One cooperative launch finds a panel's steps, with a barrier across the grid after each. The next
// brings the panel's pivot rows up to date, and a third subtracts their product from the rest, on the
// tensor cores. It all runs on a copy, which the last launch permutes into the result.
//
// Panels come in pairs, which halves the passes over the matrix: the first of a pair updates only the
// second, and then both together update the rest.

#include <cooperative_groups.h>
#include <cuda_pipeline.h>

#include "batch.cuh"
#include "pivot.cuh"
#include "tile.cuh"

template <class T, class W>
struct GridElimination {
  // An Offer is the best pivot in a band of 32 rows.
  struct alignas(32) Offer {
    Candidate candidate;
    T value;
  };

  const Batch<T>& batch;
  const unsigned m;
  const int part;  // of the matrix, for this thread block
  const bool invert;
  const int k;  // the step; after a panel, its first
  const int n = batch.n, bands = ceilDiv(n, 32), first = k & -kPanel, end = min(n, first + kPanel);
  const int earlier = k & kPanel;  // steps of the pair that come before this panel
  const int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  const int lead = ((n + 7) & -16) + 8;  // an odd number of eights, so that columns are aligned but fall in different sets of the caches

  // Workspace, which gridWork in eliminate.go sizes:
  Offer* const offers = reinterpret_cast<Offer*>(batch.work(m));  // for even and odd steps
  T* const work = reinterpret_cast<T*>(offers + 2 * bands);
  T* const multipliers = work + size_t(lead) * n;  // a column for each step of a pair; zero for the rows that it leaves alone
  T* const upper = multipliers + lead * 2 * kPanel;  // row-major: the pair's pivot rows at their steps, negated
  T* const overPivots = upper + lead * 2 * kPanel;
  int *const positions = reinterpret_cast<int*>(overPivots + n), *const rowOfStep = positions + n, *const info = rowOfStep + n;

  INLINE T& at(int i, int j) const { return work[unsigned(j) * lead + i]; }
  // The columns that a panel's steps change begin here.
  INLINE int firstUpdated() const { return invert ? 0 : end; }

  // forEachElement shares out the matrix by bands of columns.
  template <class Visit>
  INLINE void forEachElement(Visit visit) const {
    for (int i = threadIdx.x; i < n; i += kThreads) {
#pragma unroll 8
      for (int j = 32 * part; j < min(n, 32 * part + 32); j++) visit(i, j);
    }
  }

  INLINE void begin() const {
    const Matrix<const T> a = batch.input(m);
    forEachElement([&](int i, int j) { at(i, j) = a(i, j); });
    const int i = 32 * part + threadIdx.x;
    if (warp == 0 && i < n) positions[i] = i;
    if (i == 0) *info = 0;
  }

  INLINE void offer(int step, T x, int position) const {
    const int i = 32 * part + lane;
    const Candidate mine = Candidate::of(x, position, i, i < n && position >= step);
    if (mine.winner() == lane) offers[step % 2 * bands + part] = {mine, x};
  }

  // search makes the offers for a panel's first step.
  INLINE void search() const {
    const int i = min(n - 1, 32 * part + lane);
    if (warp == 0 && k < n && part < bands) offer(k, at(i, k), positions[i]);
  }

  // step eliminates within the panel, and makes the offers for the next step. A thread block owns a
  // band of rows, and its warps share out the columns. Gauss-Jordan leaves a column of the identity
  // behind, so that the update treats all columns alike.
  INLINE void step() const {
    constexpr int kWarps = kThreads / 32, kEach = kPanel / kWarps;
    if (k >= n || part >= bands) return;
    const bool inside = 32 * part + lane < n;
    const int i = min(n - 1, 32 * part + lane), from = positions[i];
    T x = at(i, k), v[kEach] = {};
#pragma unroll
    for (int c = 0; c < kEach; c++) {
      if (const int j = k + 1 + warp + c * kWarps; j < end) v[c] = at(i, j);
    }
    Candidate best = {};
#pragma unroll 4
    for (int band = lane; band < bands; band += 32) {
      if (const Candidate c = offers[k % 2 * bands + band].candidate; c.beats(best)) best = c;
    }
    best.tag = fromLane(best.tag, best.winner());
    const T pivot = offers[k % 2 * bands + best.row() / 32].value;
    __shared__ T pivotRow[kPanel];  // from column k + 1 on
    if (k + 1 + threadIdx.x < end) pivotRow[threadIdx.x] = at(best.row(), k + 1 + threadIdx.x);
    const Divisor<T> d = pivotDivisor(pivot);
    const int position = moved(from, k, best.position());
    const bool changes = inside && (invert ? position != k : position > k);
    const T multiplier = changes ? d.divide(x) : T{};
    __syncthreads();
    T* const row = inGlobal(work + i);  // afresh, since keeping the addresses of the loads would spill registers
#pragma unroll
    for (int c = 0; c < kEach; c++) {
      const int ahead = warp + c * kWarps;
      if (k + 1 + ahead < end && changes) row[unsigned(k + 1 + ahead) * lead] = v[c] = subMul(v[c], multiplier, pivotRow[ahead]);
    }
    if (warp != 0) return;
    if (k + 1 < end) offer(k + 1, v[0], position);
    if (!inside) return;
    positions[i] = position, multipliers[(earlier + k - first) * lead + i] = multiplier;
    at(i, k) = invert ? fromReal<T>(position == k) : changes ? multiplier : x;
    if (position != k) return;
    rowOfStep[k] = i, overPivots[k] = d.reciprocal();
    if (!invert) batch.pivots(m)[k] = best.position() + 1;
    if (*info == 0 && !usablePivot(pivot)) *info = k + 1;
  }

  // rows does the pair's steps to the panel's pivot rows. A thread block owns a band of columns, and each
  // warp eight of the rows.
  INLINE void rows() const {
    static_assert(kPanel == 8 * kThreads / 32);
    const int j = firstUpdated() + 32 * part + lane, width = end - first;
    if (k >= n || j - lane >= n) return;
    T v[8];
#pragma unroll
    for (int r = 0; r < 8; r++) v[r] = at(rowOfStep[min(end - 1, first + 8 * warp + r)], min(j, n - 1));
    __shared__ T finished[kPanel][32], ofWarps[kThreads / 32][8][8];
    T(&among)[8][8] = ofWarps[warp];  // eight steps' multipliers in the warp's rows, which are read a turn ahead
    if (earlier) {
#pragma unroll
      for (int r = 8 * warp; r < 8 * warp + 8; r++) {
        T* const u = upper + (r * lead + j);
        if (first <= j && j < end) *u = T{};  // the panel's own columns have had those steps
        finished[r][lane] = j < n ? negate(*u) : T{};
      }
    }
    const T* const ofLane = multipliers + (lane / 8 * lead + rowOfStep[min(end - 1, first + 8 * warp + lane % 8)]);
    T coming[2] = {ofLane[0], ofLane[4 * lead]};
    const int own = earlier + 8 * warp;
#pragma unroll 1
    for (int k0 = 0; k0 < earlier + kPanel; k0 += 8) {
      __syncwarp();
      among[lane / 8][lane % 8] = coming[0], among[4 + lane / 8][lane % 8] = coming[1];
      if (k0 < own) coming[0] = ofLane[(k0 + 8) * lead], coming[1] = ofLane[(k0 + 12) * lead];
      __syncwarp();
      if (k0 == own) {
#pragma unroll
        for (int r = 0; r < 8; r++) {
#pragma unroll
          for (int e = 0; e < r; e++) v[r] = subMul(v[r], among[e][r], v[e]);
          finished[8 * warp + r][lane] = v[r];
          if (j < n) upper[(k0 + r) * lead + j] = 8 * warp + r < width ? negate(v[r]) : T{};
        }
      }
      __syncthreads();
      if (k0 >= own) continue;
#pragma unroll
      for (int e = 0; e < 64; e++) v[e % 8] = subMul(v[e % 8], among[e / 8][e % 8], finished[k0 % kPanel + e / 8][lane]);
    }
  }

  // update shares out squares of order 64, a strip of rows at a time, so that the strip's multipliers stay in the L2 cache.
  // A matrix that ends in the first panel of a pair has an empty second one.
  INLINE void update() const {
    constexpr int kStrip = 32;  // squares
    static_assert(kPanel == 64);
    const int begin = earlier ? firstUpdated() : end, columns = earlier ? n - begin : min(n - begin, kPanel);
    const int down = ceilDiv(n, 64), across = ceilDiv(columns, 64), depth = end - (first - earlier);
    if (depth <= 0 || part >= down * across) return;
    const int above = part / (kStrip * across) * kStrip, height = min(kStrip, down - above), inStrip = part - above * across;
    updateSquare(64 * (above + inStrip % height), begin + 64 * (inStrip / height), depth);
  }

  // updateSquare gives each of four warps a tile, which comes to the L2 cache during the product. The operands pass through
  // two stages in shared memory. The rows of `upper` past the end of a narrow panel are zero.
  INLINE void updateSquare(int top, int left, int depth) const {
    using Sum = Tile<T, 4, W>;
    constexpr int kPacket = Sum::kPacket, kDepth = 8 * kPacket, kLead = 128 + (kPacket < 2 ? 2 : kPacket);
    __shared__ alignas(16) T stages[2][kDepth][kLead];  // for each step, 64 multipliers and 64 elements of its pivot row
    const int along = threadIdx.x * kPacket % 128, step = threadIdx.x * kPacket / 128;
    const T* const operand = (along < 64 ? multipliers + top : upper + left - 64) + along;
    auto fetch = [&](int k0) {
#pragma unroll
      for (int e = 0; e < kDepth; e += kPacket) __pipeline_memcpy_async(&stages[k0 / kDepth % 2][step + e][along], operand + (k0 + step + e) * lead, 16);
      __pipeline_commit();
    };
    fetch(0);

    const int i0 = top + warp % 2 * 32, j0 = left + warp / 2 * 32;
#pragma unroll
    for (int e = 0; e < 32; e += 128 / sizeof(T)) prefetch(&at(min(n - 1, i0 + e), min(n - 1, j0 + lane)));
    Sum tile = {};
#pragma unroll 1
    for (int k0 = 0; k0 < depth; k0 += kDepth) {
      __pipeline_wait_prior(0);
      __syncthreads();
      if (k0 + kDepth < depth) fetch(k0 + kDepth);
      const T* const stage = stages[k0 / kDepth % 2][0];
      tile.template addStaged<false, kDepth, kLead>(stage + (i0 - top), stage + 64 + (j0 - left));
    }
    tile.forEach([&](int c, int r, int e) { tile.set(c, r, e, add(tile.get(c, r, e), at(min(n - 1, i0 + tile.row(r)), min(n - 1, j0 + tile.column(c, e))))); });
    tile.forEach([&](int c, int r, int e) {
      const int i = i0 + tile.row(r), j = j0 + tile.column(c, e);
      if (i < n && j < n) at(i, j) = tile.get(c, r, e);
    });
  }

  INLINE void finish() const {
    const Matrix<T> a = batch.result(m);
    const bool failed = *info != 0;
    if (part == 0 && threadIdx.x == 0) batch.info(m) = *info;
    forEachElement([&](int i, int j) {
      a(i, j) = !invert ? at(rowOfStep[i], j) : failed ? notANumber<T>() : mul(at(rowOfStep[i], positions[j]), overPivots[i]);
    });
  }
};

// findSteps finds those of the panel from column `first` to `end`. The thread blocks share out all matrices' parts.
template <class T>
INLINE void findSteps(const Table<T>& table, bool invert, unsigned parts, int first, int end, unsigned units) {
#pragma unroll 1
  for (int k = first; k < end; k++) {
    if (k > first) cooperative_groups::this_grid().sync();
#pragma unroll 1
    for (unsigned unit = blockIdx.x; unit < units; unit += gridDim.x) {
      if (unit != blockIdx.x) __syncthreads();
      const auto place = table.locate(unit / parts);
      GridElimination<T, Real<T>>{place.batch, place.unit, int(unit % parts), invert, k}.step();
    }
  }
}

// Each matrix has `parts` thread blocks, enough for the largest.
#define KERNEL(name, t, W, stage, ...)                                                                                \
  extern "C" __global__ void __launch_bounds__(__VA_ARGS__) name(TABLE_PARAMETERS(t), int invert, unsigned parts, int k) { \
    const auto place = TABLE(t).locate(blockIdx.x / parts);                                                           \
    GridElimination<type_##t, W>{place.batch, place.unit, int(blockIdx.x % parts), invert != 0, k}.stage();           \
  }
#define STAGE(t, stage, ...) KERNEL(eliminate_##stage##_##t, t, TensorSum<type_##t>, stage, __VA_ARGS__)
#define STEPS(t)                                                                                                 \
  extern "C" __global__ void __launch_bounds__(kThreads, sizeof(type_##t) == 16 ? 2 : 3)                         \
      eliminate_steps_##t(TABLE_PARAMETERS(t), int invert, unsigned parts, int first, int end, unsigned units) { \
    findSteps(TABLE(t), invert != 0, parts, first, end, units);                                                  \
  }
#define STAGES(t)                                                                  \
  STAGE(t, begin, kThreads) STAGE(t, search, 32) STEPS(t) STAGE(t, rows, kThreads) \
  STAGE(t, update, 128, (Tile<type_##t, 4>::kComplex ? 2 : 4)) STAGE(t, finish, kThreads)
STAGES(s) STAGES(d) STAGES(c) STAGES(z)
KERNEL(eliminate_update_s_fp32, s, float, update, 128)
KERNEL(eliminate_update_c_fp32, c, float, update, 128)
