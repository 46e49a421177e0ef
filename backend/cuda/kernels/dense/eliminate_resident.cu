// LU factors, solutions or the inverse, for matrices that fit the shared memory of one thread block.
//
// Elimination is right-looking, in panels of eight columns. The first warp finds a panel's steps alone and in
// registers, R rows to a lane, so a step needs no barrier. A thread for each column then does those steps to their
// own pivot rows, and the warps take the product from the rest, by strips. They update the next panel first,
// so that the first warp can find its steps meanwhile.
//
// Gauss-Jordan elimination puts the pivot rows' columns of the identity in the place of each spent panel. Rows never
// move: the matrix is permuted, and turned if need be, on its way out.

#include <cuda_pipeline.h>

#include "rows.cuh"
#include "strip.cuh"

template <class T, int N>
struct ResidentElimination {
  static constexpr int R = (N + 31) / 32, kLead = kStripLead<T, N>;
  static_assert(N % 16 == 0 && N < 256);

  struct Record {
    Upper<T, N> upper;
    T pivots[N];
    Step steps[N];
    unsigned char stepOfRow[N];
    unsigned spent[2][R];  // for even and odd panels, a bit for each row that has been a pivot row
  };

  const Batch<T>& batch;
  const unsigned m;
  const bool invert;
  Record& record;
  const int n = batch.n, lane = threadIdx.x % 32, warp = fromLane(threadIdx.x / 32, 0), warps = blockDim.x / 32;

  // The matrix has whole panels, as residentShared in eliminate.go counts. What lies past the order reaches no result.
  const int padded = (n + 7) & -8;
  T* const a = dynamicShared<T>();

  Rows<T, 32, R> rows{n};  // of the first warp

  static INLINE int row(int r) { return Rows<T, 32, R>::row(r); }
  static INLINE bool hasRoom(int r) { return 32 * r + 32 <= N || row(r) < N; }

  // forEachLine shares out the rows or columns of a matrix in global memory among the warps.
  template <class Visit>
  INLINE void forEachLine(Visit visit) const {
#pragma unroll 4
    for (int line = warp; line < n; line += warps) visit(line);
  }

  INLINE void load() const {
    const Matrix<const T> input = batch.input(m);
    const int along = input.byRows() ? kLead : 1, between = input.byRows() ? 1 : kLead;
    forEachLine([&](int line) {
      const T* from = input.data + unsigned(line * input.lead() + lane);
#pragma unroll
      for (int r = 0; r < R; r++) {
        if (row(r) < n) __pipeline_memcpy_async(a + line * between + row(r) * along, from + 32 * r, sizeof(T));
      }
    });
    __pipeline_commit();
    __pipeline_wait_prior(0);
  }

  // expect starts a later thread block's matrix on its way to the L2 cache.
  INLINE void expect(unsigned later) const {
    if (later >= batch.layout.count || !batch.layout.input.packed) return;
    const T* matrix = batch.input(later).data;
    for (int e = threadIdx.x * 128 / sizeof(T); e < n * n; e += blockDim.x * 128 / sizeof(T)) prefetch(matrix + e);
  }

  // pivotRow returns that of step k, which is in column c of the panel. The leading bits of a magnitude and a row number
  // share one word, and seldom tie.
  template <int c>
  INLINE int pivotRow(const T (&v)[R][8], int k) const {
    unsigned keys[R], best = 0;
#pragma unroll
    for (int r = 0; r < R; r++) {
      keys[r] = rows.position[r] >= k ? (pivotRank(v[r][c]) & ~255u) | 1u << 31 | row(r) : 0;
      best = max(best, keys[r]);
    }
    best = groupMax<32>(best);
    bool ties = false;
#pragma unroll
    for (int r = 0; r < R; r++) ties |= (keys[r] ^ best) - 1 < 255;
    if (__builtin_expect(!__any_sync(kWholeWarp, ties), true)) return best & 255;
    Candidate exact = {};
#pragma unroll
    for (int r = 0; r < R; r++) {
      if (const Candidate next = Candidate::of(v[r][c], rows.position[r], row(r), rows.position[r] >= k); next.beats(exact)) exact = next;
    }
    return fromLane(exact.row(), exact.winner());
  }

  // step does step k to the panel, and puts its multipliers in shared memory.
  template <int c>
  INLINE void step(T (&v)[R][8], int k) {
    const int p = pivotRow<c>(v, k), firstSpared = invert ? k : 0;
    auto ofPivotRow = [&](auto values) { return fromLane(pick<R>(p / 32u, values), p); };
    const Divisor<T> d = pivotDivisor(ofPivotRow([&](int r) { return v[r][c]; }));
    const int other = ofPivotRow([&](int r) { return rows.position[r]; });
    if (lane == 0) record.steps[k] = {static_cast<unsigned char>(p), static_cast<unsigned char>(other)};
    T multiplier[R];
#pragma unroll
    for (int r = 0; r < R; r++) {
      rows.position[r] = moved(rows.position[r], k, other);
      const bool changes = unsigned(rows.position[r] - firstSpared) > k - firstSpared;
      const T quotient = d.divide(v[r][c]), finished = choose(changes, quotient, v[r][c]);
      if (hasRoom(r)) a[k * kLead + row(r)] = finished;
      multiplier[r] = choose(changes, quotient, T{});
    }
#pragma unroll
    for (int e = c + 1; e < 8; e++) {
      const T u = ofPivotRow([&](int r) { return v[r][e]; });
#pragma unroll
      for (int r = 0; r < R; r++) v[r][e] = subMul(v[r][e], multiplier[r], u);
    }
    if constexpr (c < 7) {
      if (k + 1 < n) step<c + 1>(v, k + 1);
    }
  }

  // findSteps is the first warp's work. Gauss-Jordan elimination leaves zeros wherever there is no multiplier.
  INLINE void findSteps(int k0) {
    T v[R][8];
#pragma unroll
    for (int e = 0; e < 8 * R; e++) v[e / 8][e % 8] = hasRoom(e / 8) ? a[(k0 + e % 8) * kLead + row(e / 8)] : T{};
    step<0>(v, k0);
#pragma unroll
    for (int r = 0; r < R; r++) {
      const int k = rows.position[r];
      if (k >= k0 && k < k0 + 8) {
        record.pivots[k] = a[k * kLead + row(r)], record.stepOfRow[row(r)] = k;
        if (invert) a[k * kLead + row(r)] = T{};
      }
      const unsigned spent = __ballot_sync(kWholeWarp, k < k0 + 8);
      if (lane == 0) record.spent[k0 / 8 % 2][r] = spent;
    }
    __syncwarp();  // other lanes have loaded the columns past the order
#pragma unroll 1
    for (int e = n * kLead + lane; e < (k0 + 8) * kLead; e += 32) a[e] = T{};
  }

  // substitute does a panel's steps to its pivot rows.
  INLINE void substitute(int k0) const {
#pragma unroll 1
    for (int j = (invert ? 0 : k0 + 8) + threadIdx.x; j < n; j += blockDim.x) {
      T u[8];
      T* source[8];
#pragma unroll
      for (int k = 0; k < 8; k++) {
        source[k] = a + record.steps[min(n - 1, k0 + k)].row;
        u[k] = unsigned(j - k0) < 8 ? fromReal<T>(j == k0 + k) : source[k][j * kLead];
#pragma unroll
        for (int earlier = 0; earlier < k; earlier++) u[k] = subMul(u[k], source[k][(k0 + earlier) * kLead], u[earlier]);
      }
#pragma unroll
      for (int q = 0; q < record.upper.kPlanes; q++) {
        Packet<T> packet;
#pragma unroll
        for (int e = 0; e < Packet<T>::kSize; e++) packet.x[e] = u[q * Packet<T>::kSize + e];
        record.upper.at[q][j] = packet;
      }
      if (invert) continue;
#pragma unroll
      for (int k = 1; k < 8; k++) source[k][j * kLead] = u[k];
    }
  }

  // updateColumns takes a panel's product from the columns from `from` up to `to`. Two blocks at once hide each other's latency.
  INLINE void updateColumns(const Strip<T, N>& strip, int from, int to) const {
#pragma unroll 1
    for (; from + 8 < to; from += 16) {
      auto first = strip.read(from, record.upper), second = strip.read(from + 8, record.upper);
      strip.subtract(first), strip.subtract(second);
      strip.write(from, first), strip.write(from + 8, second);
    }
    if (from >= to) return;
    auto last = strip.read(from, record.upper);
    strip.subtract(last);
    strip.write(from, last);
  }

  // update does a panel's steps to eight columns from `from` on, or to all the rest, in the strips of one of some warps.
  // For Gauss-Jordan elimination, the rest includes the earlier columns and the panel's own.
  template <bool kIsRest>
  INLINE void update(int k0, int from, int own, int count) const {
#pragma unroll 1
    for (int top = 16 * own; top < n; top += 16 * count) {
      Strip<T, N> strip{a + top};
      strip.load(k0);
      if (!invert) strip.clear(record.spent[k0 / 8 % 2][top / 32] >> top % 32);
      updateColumns(strip, from, kIsRest ? padded : from + 8);
      if (!kIsRest || !invert) continue;
      updateColumns(strip, 0, k0);
      auto spent = strip.read(k0, record.upper);
      strip.setOnes(spent, [&](int j) { return record.steps[min(n - 1, k0 + j)].row - top; });
      strip.subtract(spent);
      __syncwarp();
      strip.write(k0, spent);
    }
  }

  // A lone warp gains nothing by looking ahead, and so updates all the columns at once.
  INLINE void eliminate(unsigned later) {
    const int finders = warps > 1;  // warps that do nothing else while the others update
#pragma unroll 1
    for (int k0 = -8; k0 < (invert ? n : n - 8); k0 += 8) {
      if (k0 >= 0) {
        substitute(k0);
        __syncthreads();
        if (finders && k0 + 8 < n) update<false>(k0, k0 + 8, warp, warps);
      }
      __syncthreads();
      if (k0 == padded - 24) expect(later);
      if (k0 >= 0 && warp >= finders) update<true>(k0, k0 + 8 + 8 * finders, warp - finders, warps - finders);
      __syncwarp();
      if (warp == 0 && k0 + 8 < n) findSteps(k0 + 8);
      __syncthreads();
    }
  }

  INLINE int info() const {
    return firstBadStep<T, 32, R>(n, [&](int r) { return record.pivots[row(r)]; });
  }

  // store writes element(i, j) to the result. It first asks for ofRow(i) and ofColumn(j).
  template <class OfRow, class OfColumn, class Element>
  INLINE void store(OfRow ofRow, OfColumn ofColumn, Element element) const {
    const Matrix<T> result = batch.result(m);
    auto storeLines = [&](auto ofLane, auto ofLine, auto combine) {
      decltype(ofLane(0)) mine[R];
#pragma unroll
      for (int r = 0; r < R; r++) mine[r] = ofLane(min(n - 1, row(r)));
      forEachLine([&](int line) {
        T* to = result.data + unsigned(line * result.lead() + lane);
        const auto common = ofLine(line);
#pragma unroll
        for (int r = 0; r < R; r++) {
          const T x = combine(mine[r], common);
          if (row(r) < n) to[32 * r] = x;
        }
      });
    };
    if (result.byRows()) return storeLines(ofColumn, ofRow, [&](auto j, auto i) { return element(i, j); });
    storeLines(ofRow, ofColumn, element);
  }

  INLINE void storeFactors() const {
    for (int k = threadIdx.x; k < n; k += blockDim.x) batch.pivots(m)[k] = record.steps[k].position + 1;
    store([&](int i) { return a + record.steps[i].row; }, [&](int j) { return j * kLead; }, [](const T* row, int column) { return row[column]; });
  }

  // storeInverse scales and permutes: step k's pivot row is row k of the inverse, and its column belongs to that row.
  INLINE void storeInverse(int info) const {
    __syncthreads();
    for (int k = threadIdx.x; k < n; k += blockDim.x) record.pivots[k] = reciprocal(record.pivots[k]);
    __syncthreads();
    if (info != 0) {
      for (int i = threadIdx.x; i < n; i += blockDim.x) fillNaN(rowOf(batch.result(m), i), n);
      return;
    }
    struct Row {
      const T* start;
      T factor;
    };
    store([&](int i) { return Row{a + record.steps[i].row, record.pivots[i]}; }, [&](int j) { return record.stepOfRow[j] * kLead; },
          [&](Row row, int column) { return mul(row.start[column], row.factor); });
  }

  INLINE void run(bool solves, unsigned later) {
    load();
    eliminate(later);
    const int failed = info();
    if (threadIdx.x == 0) batch.info(m) = failed;
    if (invert) return storeInverse(failed);
    if (!solves) return storeFactors();
    const RowFactors<T, 32, R> factors{a, kLead, n, record.steps};
#pragma unroll 1
    for (int column = warp; column < batch.layout.columns; column += warps) factors.solveColumn(batch, m, column, failed, true);
  }
};

// Goal mirrors elimination in eliminate.go.
enum Goal { kToFactors, kToInverse, kToSolutions };

// capacity is how many thread blocks the GPU runs at once.
#define ELIMINATE_RESIDENT(t, N, WARPS, REGISTERS)                                                    \
  extern "C" __global__ void __maxnreg__(REGISTERS)                                                   \
      eliminate_resident_##t##N(TABLE_PARAMETERS(t), int goal, unsigned capacity) {                   \
    using Elimination = ResidentElimination<type_##t, N>;                                             \
    __shared__ Elimination::Record record;                                                            \
    const auto [batch, m] = TABLE(t).locate(blockIdx.x);                                              \
    Elimination{batch, m, goal == kToInverse, record}.run(goal == kToSolutions, m + capacity);        \
  }
#include "eliminate_resident.def"
