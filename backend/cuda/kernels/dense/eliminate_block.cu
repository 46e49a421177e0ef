// LU factors, or the inverse by Gauss-Jordan elimination, with a thread block for each matrix.
//
// The block holds a panel of 8·C columns in registers, 32 rows to a warp, and brings it up to date
// with all the earlier steps, eight at a time on the tensor cores. So a panel is written once, and
// only multipliers are read again. New steps are found eight at a time too, with a thread for each row.
//
// The two methods differ in one thing: Gauss-Jordan also eliminates from the rows that have been
// pivot rows. Its inverse is the same steps applied to the identity, scaled and permuted at the end.
// No diagonal block is ever inverted, so both are as stable as their unblocked forms.

#include <cuda_pipeline.h>

#include "batch.cuh"
#include "lane.cuh"
#include "pivot.cuh"
#include "tile.cuh"

template <class T, int C, class W>
struct BlockElimination {
  using Panel = Tile<T, C, W>;
  static constexpr int kWidth = 8 * C, kParts = 1 + Panel::kComplex;

  // PivotRows are eight rows of the panel, in the form of its sums, so that only the warp that works on them
  // converts them. The spare columns keep lanes in different banks.
  struct alignas(16) PivotRows {
    using Sum = std::conditional_t<Panel::kComplex, Complex<W>, W>;
    W parts[kParts][8][kWidth + 2];

    template <class X = Sum>
    INLINE X get(int k, int j) const { return Traits<X>::make(parts[0][k][j], parts[kParts - 1][k][j]); }
    INLINE void set(int k, int j, T x) { parts[kParts - 1][k][j] = imaginaryPart(x), parts[0][k][j] = realPart(x); }
  };

  // An Offer is a warp's best pivot row.
  struct Offer {
    Candidate candidate;
    Divisor<T> divisor;
    T values[8];
  };
  struct Exchange {
    Offer offers[2][16];         // for even and odd steps
    PivotRows pivotRows, upper;  // before and after their own eight steps; upper is negated
    int firstBad;
  };

  const Batch<T>& batch;
  const unsigned m;
  const bool invert;
  Exchange& exchange;
  T* const work;  // multipliers, and for LU the rest of the factors too, in the rows that they began in
  const int n = batch.n, row = threadIdx.x, top = fromLane(row & -32, 0), rows = (n + 31) & -32, lead = rows + 16 / sizeof(T);

  // Shared memory, which blockShared in eliminate.go sizes:
  T* const columns = dynamicShared<T>();  // eight of them, on their way to or from the tile
  T* const among = columns + 8 * lead;    // for each step, its pivot row within its eight columns
  short* const rowOfStep = reinterpret_cast<short*>(among + 8 * rows);

  Panel tile;
  int position = row, interchange = 0;  // the latter is where the row stood before its step
  int stepOfRow[4] = {kNever, kNever, kNever, kNever};  // of the tile's rows
  static constexpr int kNever = 1 << 20;
  // Steps between those that a warp applies and those that it prefetches. What all the warps have on its way must
  // fit the L2 cache, or it is read twice; narrow panels mean more warps.
  static constexpr int kStepsAhead = sizeof(T) < 16 || C == 4 ? 24 : C == 3 ? 16 : kNever;

  // Warps past the last row only keep the barriers company.
  INLINE bool busy() const { return top < n; }

  INLINE T& pivot(int k) const { return among[k * 8 + k % 8]; }

  // fetch starts to copy the multipliers of steps k0 to k0 + 7 into `columns`.
  INLINE void fetch(int k0) const {
    const T* from = inGlobal(work + (k0 * rows + row));
#pragma unroll
    for (int c = 0; c < 8; c++, from = inGlobal(from + rows)) __pipeline_memcpy_async(columns + c * lead + row, from, sizeof(T));
    __pipeline_commit();
  }

  // expectSteps starts the warp's multipliers of steps k0 to k0 + 7 on their way to the L2 cache.
  INLINE void expectSteps(int k0) const {
    constexpr int kLines = 32 * sizeof(T) / 128;  // of the cache, in the warp's part of a column
    const unsigned lane = laneAfresh();
    prefetch(work + ((k0 + lane / kLines % 8) * rows + top + lane % kLines * (32 / kLines)));
  }

  // findUpper does steps k0 to k0 + 7 to their own pivot rows, for all the warps.
  INLINE void findUpper(int k0) {
    const int column = laneAfresh() % 4u * 2;
#pragma unroll
    for (int r = 0; r < 4; r++) {
      const unsigned k = stepOfRow[r] - k0;
#pragma unroll
      for (int e = 0; e < kParts * C; e++) {
        const W(&pair)[2] = e < C ? tile.re[e % C][r] : tile.im[e % C][r];
        if (k < 8) *reinterpret_cast<Complex<W>*>(&exchange.pivotRows.parts[e / C][k][column] + e % C * 8) = {pair[0], pair[1]};
      }
    }
    __syncthreads();
    if (row < kWidth) {
      T u[8];
#pragma unroll
      for (int k = 0; k < 8; k++) {
        u[k] = exchange.pivotRows.template get<T>(k, row);
#pragma unroll
        for (int earlier = 0; earlier < k; earlier++) u[k] = subMul(u[k], among[(k0 + k) * 8 + earlier], u[earlier]);
      }
#pragma unroll
      for (int k = 0; k < 8; k++) exchange.upper.set(k, row, k0 + k < n ? negate(u[k]) : T{});
    }
    __pipeline_wait_prior(0);
    __syncthreads();
  }

  // addHalf takes the even or the odd steps from k0 on, whose multipliers are given, to the column groups that `takes`.
  template <class Takes>
  INLINE void addHalf(int k0, int half, T (&multipliers)[4], Takes takes) {
    const unsigned lane = laneAfresh(), k = lane % 4 * 2 + half;
    typename PivotRows::Sum right[C];
#pragma unroll
    for (int c = 0; c < C; c++) right[c] = exchange.upper.get(k, 8 * c + lane / 4);
    if (!invert) {
#pragma unroll
      for (int r = 0; r < 4; r++) multipliers[r] = stepOfRow[r] > k0 + k ? multipliers[r] : T{};
    }
    const typename Panel::Left left(multipliers);
#pragma unroll
    for (int c = 0; c < C; c++) {
      if (takes(c)) tile.add(c, left, right[c]);
    }
  }

  // apply does steps k0 to k0 + 7, whose multipliers are in `columns` or on their way there, to the
  // column groups that `takes`. It fetches the next steps if they are before `end`.
  template <class Takes>
  INLINE void apply(int k0, int end, Takes takes) {
    findUpper(k0);
    if (!busy()) return;
    const unsigned lane = laneAfresh();
    const T* const first = columns + (lane % 4 * 2 * lead + top + lane / 4);
#pragma unroll
    for (int half = 0; half < 2; half++) {
      T multipliers[4];
#pragma unroll
      for (int r = 0; r < 4; r++) multipliers[r] = first[half * lead + 8 * r];
      if (half == 1 && k0 + 8 < end) __syncwarp(), fetch(k0 + 8);
      addHalf(k0, half, multipliers, takes);
    }
  }

  // applyEarlier does the steps from `first` up to `end` to so many column groups. A whole panel has a loop without branches.
  INLINE void applyEarlier(int first, int end, int groups) {
    if (first >= end) return;
    if (busy()) fetch(first);
    auto applyAll = [&](auto takes) {
#pragma unroll 1
      for (int k0 = first; k0 < end; k0 += 8) {
        if (k0 + kStepsAhead < end && busy()) expectSteps(k0 + kStepsAhead);
        apply(k0, end, takes);
      }
    };
    if (groups == C) return applyAll([](int) { return true; });
    applyAll([&](int c) { return c < groups; });
  }

  // step finds the pivot in v[c] and eliminates with it. It leaves the multiplier there.
  template <int c>
  INLINE void step(T (&v)[8], int k) {
    Offer* offers = exchange.offers[c % 2];
    const Candidate mine = Candidate::of(v[c], position, row, position >= k && row < n);
    const Divisor<T> d = pivotDivisor(v[c]);  // every row's, so that it overlaps the search
    if (mine.winner() == row % 32) {
      offers[row / 32].candidate = mine, offers[row / 32].divisor = d;
#pragma unroll
      for (int e = c + 1; e < 8; e++) offers[row / 32].values[e] = v[e];
    }
    __syncthreads();
    const Offer& winner = offers[(row % 32 * 32 < n ? offers[row % 32].candidate : Candidate{}).winner()];
    const int other = winner.candidate.position();
    const T multiplier = winner.divisor.divide(v[c]);
    if (position == other) interchange = other;
    position = moved(position, k, other);
    const bool changes = invert ? position != k : position > k;
#pragma unroll
    for (int e = c + 1; e < 8; e++) v[e] = subMul(v[e], changes ? multiplier : T{}, winner.values[e]);
    if (changes) v[c] = multiplier;
    if constexpr (c < 7) {
      if (k + 1 < n) step<c + 1>(v, k + 1);
    }
  }

  // findSteps finds steps k0 to k0 + 7 in a column group that is up to date.
  INLINE void findSteps(int k0, int group) {
    T v[8] = {};
    if (busy()) {
      tile.forEach([&](int c, int r, int e) {
        if (c == group) columns[tile.column(0, e) * lead + top + tile.row(r)] = tile.get(c, r, e);
      });
      __syncwarp();
#pragma unroll
      for (int c = 0; c < 8; c++) v[c] = columns[c * lead + row];
    }
    step<0>(v, k0);
    if (position >= k0 && position < min(n, k0 + 8)) {
#pragma unroll
      for (int c = 0; c < 8; c++) among[position * 8 + c] = v[c];
      rowOfStep[position] = row;
    }
    if (busy()) {
#pragma unroll
      for (int c = 0; c < 8; c++) {
        work[(k0 + c) * rows + row] = columns[c * lead + row] = k0 + c >= n || (invert && k0 + c == position) ? T{} : v[c];
      }
    }
#pragma unroll
    for (int r = 0; r < 4; r++) stepOfRow[r] = fromLane(position < min(n, k0 + 8) ? position : kNever, tile.row(r));
    __syncwarp();
  }

  // expect starts the warp's rows of a panel on their way to the L2 cache.
  INLINE void expect(Matrix<const T> a, int j0) const {
#pragma unroll
    for (int e = 0; e < 32; e += 128 / sizeof(T)) {
      const int i = a.byRows() ? row : top + e, j = j0 + (a.byRows() ? e : row % 32);
      if (i < n && j < min(n, j0 + kWidth)) prefetch(&a(i, j));
    }
  }

  INLINE void eliminatePanel(int j0) {
    const int groups = min(C, ceilDiv(n - j0, 8));
    const Matrix<const T> a = batch.input(m);
    tile.forEach([&](int c, int r, int e) {
      const int i = top + tile.row(r), j = j0 + tile.column(c, e);
      tile.set(c, r, e, i < n && j < n ? a(i, j) : T{});
    });
    if (j0 + kWidth < n) expect(a, j0 + kWidth);
    applyEarlier(0, j0, groups);
#pragma unroll 1
    for (int group = 0;; group++) {
      findSteps(j0 + 8 * group, group);
      if (group + 1 == groups) break;
      apply(j0 + 8 * group, 0, [&](int c) { return c > group && c < groups; });
    }
  }

  // invertPanel computes the columns of the inverse that belong to the pivot rows of steps j0 on. Those lie
  // apart, so for a row-major result they wait in the place of their steps' multipliers, which are spent.
  INLINE void invertPanel(int j0) {
    const int groups = min(C, ceilDiv(n - j0, 8));
    tile.forEach([&](int c, int r, int e) { tile.set(c, r, e, fromReal<T>(stepOfRow[r] == j0 + tile.column(c, e))); });
    applyEarlier(j0, n, groups);
    __syncthreads();
#pragma unroll 1
    for (int group = 0; group < groups; group++) {
      tile.forEach([&](int c, int r, int e) {
        if (c == group && stepOfRow[r] < n) columns[tile.column(0, e) * lead + stepOfRow[r]] = tile.get(c, r, e);
      });
      __syncthreads();
      if (row < n) {
        const T factor = pivot(row);
        const Matrix<T> a = batch.result(m);
        const Vector<T> x = a.byRows() ? Vector<T>{work + row, rows} : rowOf(a, row);
#pragma unroll
        for (int c = 0; c < 8; c++) {
          const int j = j0 + 8 * group + c;
          if (j < n) x[a.byRows() ? j : rowOfStep[j]] = mul(columns[c * lead + row], factor);
        }
      }
      __syncthreads();
    }
  }

  // storeRows writes element(j) to column j of the thread's row of the result. For a row-major result
  // the warp turns eight columns at a time, so that it writes whole sectors.
  template <class Element>
  INLINE void storeRows(Element element) const {
    const Matrix<T> a = batch.result(m);
#pragma unroll 1
    for (int j0 = 0; j0 < n; j0 += kWidth) {
      T v[kWidth];
#pragma unroll
      for (int c = 0; c < kWidth; c++) v[c] = element(min(j0 + c, n - 1));
      if (!a.byRows()) {
#pragma unroll
        for (int c = 0; c < kWidth; c++) {
          if (row < n && j0 + c < n) a(row, j0 + c) = v[c];
        }
        continue;
      }
#pragma unroll
      for (int group = 0; group < C; group++) {
        __syncwarp();
#pragma unroll
        for (int c = 0; c < 8; c++) columns[c * lead + row] = v[8 * group + c];
        __syncwarp();
#pragma unroll
        for (int e = 0; e < 8; e++) {
          const int i = top + 4 * e + row % 32 / 8, j = j0 + 8 * group + row % 8;
          if (i < n && j < n) a(i, j) = columns[row % 8 * lead + i];
        }
      }
    }
  }

  INLINE void solve() {
    if (row == 0) exchange.firstBad = n;
#pragma unroll 1
    for (int j0 = 0; j0 < n; j0 += kWidth) eliminatePanel(j0);
    __syncthreads();
    if (row < n && !usablePivot(pivot(row))) atomicMin(&exchange.firstBad, row);
    __syncthreads();
    const int info = exchange.firstBad < n ? exchange.firstBad + 1 : 0;
    if (row == 0) batch.info(m) = info;
    if (invert && info == 0) {
      if (row < n) pivot(row) = reciprocal(pivot(row));  // which scales the row of the inverse
#pragma unroll 1
      for (int j0 = 0; j0 < n; j0 += kWidth) invertPanel(j0);
    }
    if (!invert) {
      if (row < n) batch.pivots(m)[position] = interchange + 1;
      const T* source = work + rowOfStep[min(row, n - 1)];
      if (busy()) storeRows([&](int j) { return source[j * rows]; });
    } else if (info != 0) {
      if (row < n) fillNaN(rowOf(batch.result(m), row), n);
    } else if (batch.result(m).byRows()) {
      short* const stepOfColumn = rowOfStep;  // which has served
      if (row < n) stepOfColumn[row] = position;
      __syncthreads();
      if (busy()) storeRows([&](int j) { return work[stepOfColumn[j] * rows + min(row, n - 1)]; });
    }
  }
};

// Thread blocks take matrices by ticket and keep their workspace, which so stays in the cache.
template <class T, int C, class W>
INLINE void eliminate(const Table<T>& table, unsigned matrices, unsigned* ticket, T* work, bool invert) {
  __shared__ typename BlockElimination<T, C, W>::Exchange exchange;
  __shared__ unsigned next;
#pragma unroll 1
  for (unsigned unit = blockIdx.x; unit < matrices; unit = next) {
    const auto place = table.locate(unit);
    BlockElimination<T, C, W>{place.batch, place.unit, invert, exchange, inGlobal(work + size_t(blockIdx.x) * blockDim.x * blockDim.x)}.solve();
    if (threadIdx.x == 0) next = gridDim.x + atomicAdd(ticket, 1u);
    __syncthreads();
  }
}

#define KERNEL(name, t, C, W, WARPS)                                                               \
  extern "C" __global__ void __launch_bounds__(32 * WARPS, 1)                                      \
      name(TABLE_PARAMETERS(t), unsigned matrices, unsigned* ticket, type_##t* panels, int invert) { \
    eliminate<type_##t, C, W>(TABLE(t), matrices, ticket, panels, invert);                         \
  }
#define ELIMINATE_BLOCK_KERNEL(t, C, WARPS) KERNEL(eliminate_block_##t##C, t, C, TensorSum<type_##t>, WARPS)
#define ELIMINATE_BLOCK_FP32(t, C, WARPS) KERNEL(eliminate_block_##t##C##_fp32, t, C, float, WARPS)
#include "eliminate_block.def"
