// The block triangular solve for block sizes up to 32. bsrsv_solve.cuh describes the method, and
// bsrsv_packed.cuh the data.
//
// A warp has a task, and loads K lines before it waits. A lane polls one unknown of each link, and
// multiplies its column of the block by it. A lone warp takes several cycles over every instruction, so
// the time for a level is set by how few lie between the last poll and publishing.
//
// A thread block takes a brick, or a part of one: see bsrsv_bricks.cu. Within that, results pass from level
// to level through shared memory, in a fraction of the time that polling takes.

#include <climits>
#include <type_traits>

#include "bsrsv_packed.cuh"
#include "bsrsv_solve.cuh"
#include "stages.cuh"

template <class T, int B, int K, int W>
struct Warp {
  using Values = Row<T, W>;

  const Solve<T, W>& p;
  const Packed<T, B>& packed;
  Stages& stages;
  const Task task;
  const int groupFirst;  // the thread block's first position
  const int gate;        // an earlier one; until it is solved, more polling would only crowd the cache
  const int column;
  const unsigned local;  // the address in shared memory of the thread block's results

  const int lane = threadIdx.x % 32, r = lane % B, base = lane - r;
  const Slice me{task, lane / B};
  Values* const solved = p.solved + (size_t(column / W) * p.s.positions * B + r);

  T a[K][B];
  int source[K];
  int nearFrom;  // the first position that these lines take from shared memory
  Values y[K], sum;

  // Only the last lines wait for the stage before, so that the loads of the others need not.
  INLINE void load(int line) {
    const size_t first = size_t(task.firstLine) + line;
    const T* values = inGlobal(packed.values + (first * B * packed.kLanes + lane));
    const int* sources = inGlobal(packed.sources + (first * packed.kRoom + lane / B));
#pragma unroll
    for (int k = 0; k < K; k++) {
      const bool present = me.active && line + k < task.lines;
      source[k] = present ? sources[k * packed.kRoom] : -1;
#pragma unroll
      for (int j = 0; j < B; j++) {
        const T* at = values + (k * B + j) * packed.kLanes;
        a[k][j] = !present ? T{} : W == 1 ? readOnce(at) : *at;
      }
    }
    nearFrom = line + K >= task.lines && !stages.isFirst() ? groupFirst : INT_MAX;
  }

  INLINE const Values* awaited(int k) const { return inGlobal(solved + unsigned(source[k]) * B); }
  INLINE Values* kept(int position) const {
    return static_cast<Values*>(__cvta_shared_to_generic(held(local + unsigned((position - groupFirst) * B + r) * unsigned(sizeof(Values)))));
  }

  INLINE void ask() {
#pragma unroll
    for (int k = 0; k < K; k++) y[k] = unsigned(source[k]) < nearFrom ? peek(awaited(k)) : Values{};
  }

  // await completes y.
  INLINE void await() {
    const Values* at[K];
#pragma unroll
    for (int k = 0; k < K; k++) at[k] = awaited(k);
    awaitAll(y, [&](int k) { return at[k]; });
    if (nearFrom == INT_MAX) return;
    const Values* near[K];
#pragma unroll
    for (int k = 0; k < K; k++) near[k] = kept(source[k]);
    stages.wait();
#pragma unroll
    for (int k = 0; k < K; k++) {
      if (source[k] >= nearFrom) y[k] = *near[k];
    }
  }

  // subtract takes the loaded links' products from the sum. The lane j before this one has its row in slot j.
  INLINE void subtract() {
#pragma unroll
    for (int w = 0; w < W; w++) {
      T part[B];
#pragma unroll
      for (int j = 0; j < B; j++) {
        part[j] = j == 0 ? sum.at[w] : T{};
#pragma unroll
        for (int k = 0; k < K; k++) part[j] = subMul(part[j], a[k][j], y[k].at[w]);
        if (j > 0) part[j] = 32 % B == 0 ? fromLane(part[j], lane - j, B) : fromLane(part[j], lane - j + (r < j ? B : 0));
      }
#pragma unroll
      for (int d = 1; d < B; d *= 2) {
#pragma unroll
        for (int j = 0; j + d < B; j += 2 * d) part[j] = add(part[j], part[j + d]);
      }
      sum.at[w] = part[0];
    }
  }

  INLINE T multiplied(T b, const T (&inverse)[B]) const {
    T product = {};
#pragma unroll
    for (int c = 0; c < B; c++) {
      const T other = fromLane(b, base + c);
      if (c == r || p.s.counts(r, c)) product = subMul(product, inverse[c], negate(other));
    }
    return product;
  }

  // substituted leaves each row unscaled during a sweep, and scales it on use.
  INLINE T substituted(T b, const T (&factor)[B], T overDiagonal, int origin, bool unknown) const {
    const bool pivoted = p.s.pivoted();
    if (pivoted) b = fromLane(b, base + origin);
    if (p.s.mode & kForward) {
#pragma unroll
      for (int c = 0; c < B - 1; c++) {
        const T known = fromLane(pivoted ? b : mul(b, overDiagonal), base + c);
        if (r > c) b = subMul(b, factor[c], known);
      }
    }
    if (!unknown) b = T{};
    if (p.s.mode & kBackward) {
#pragma unroll
      for (int c = B - 1; c > 0; c--) {
        const T known = fromLane(mul(b, overDiagonal), base + c);
        if (r < c) b = subMul(b, factor[c], known);
      }
    }
    return mul(b, overDiagonal);
  }

  template <class Change>
  INLINE void forEachColumn(Change change) {
#pragma unroll
    for (int w = 0; w < W; w++) change(sum.at[w], w);
  }

  INLINE void solve() {
    const int marked = me.leads() ? packed.rows[me.position] : -1, row = marked & (packed.kSweeps - 1);
    const T* diagonal = inGlobal(packed.diagonals + (size_t(me.position) * (B * B) + r));
    T factor[B];
#pragma unroll
    for (int c = 0; c < B; c++) factor[c] = !me.leads() ? T{} : W == 1 ? readOnce(diagonal + c * B) : diagonal[c * B];
    load(0);

    const bool sweeps = marked >= packed.kSweeps, anySweeps = __any_sync(kWholeWarp, sweeps);
    const bool unknown = marked >= 0 && r < p.s.height(row), padding = r >= p.s.size || (marked >= 0 && !unknown);
    const T* const given = inGlobal(&p.b(row * p.s.size + r, column));
    auto exists = [&](int w) { return unknown && (W == 1 || column + w < p.columns); };
    forEachColumn([&](T& b, int w) { b = exists(w) ? given[w * p.b.across] : T{}; });
    ask();
    const T* const gateAt = (solved - r + unsigned(gate) * B)->at;
    T opened = unsigned(gate) < groupFirst ? peek(gateAt) : T{};
    const T overDiagonal = sweeps ? diagonal[r * B] : T{};
    const int origin = sweeps && p.s.pivoted() ? packed.pivots[me.position * B + r] : r;
    forEachColumn([&](T& b, int) {
      b = unknown ? mul(p.alpha, b) : T{};
      if (const T product = multiplied(b, factor); !sweeps) b = product;
    });
    Values* const result = inGlobal(solved + me.position * B);
    Values* const ownKept = kept(me.position);
    const unsigned slices = held(groupMax<32>(me.reach));
    const bool isInvolved = held(slices > 1 || anySweeps);
    while (pending(opened)) opened = peek(gateAt);

    // Out of the loop, the last lines take fewer branches. That is only worth its code where a level is otherwise quick.
    constexpr bool kPeels = W == 1 && B <= 8;
#pragma unroll 1
    for (int line = K; !kPeels || line < task.lines; line += K) {
      await();
      subtract();
      if (!kPeels && line >= task.lines) break;
      load(line), ask();
    }
    if (kPeels) await(), subtract();
    if (__builtin_expect(isInvolved, false)) {
#pragma unroll 1
      for (int d = 1; d < slices; d *= 2) {
        forEachColumn([&](T& b, int) {
          if (const T other = fromLane(b, lane + d * B); d < me.reach) b = add(b, other);
        });
      }
      if (anySweeps) {
        forEachColumn([&](T& b, int) {
          if (const T solution = substituted(b, factor, overDiagonal, origin, unknown); sweeps) b = solution;
        });
      }
    }
    // Padding stays zero even beside an infinity.
    forEachColumn([&](T& b, int) { b = padding ? T{} : finished(b); });
    if (me.leads()) *ownKept = sum;
    stages.pass();
    if (me.leads()) publish(result, sum);
    forEachColumn([&](T& b, int w) {
      if (exists(w)) p.x(row * p.s.size + r, column + w) = b;
    });
  }
};

template <class T, int B, int K, int W, int kWarps>
INLINE void solveNarrow(const Solve<T, W>& p, const Packed<T, B>& packed, const int* gates, bool isEager) {
  __shared__ Row<T, W> results[32 * kWarps];
  const int warps = blockDim.x / 32, warp = fromLane(threadIdx.x / 32, 0), lane = threadIdx.x % 32;
  Stages stages{unsigned(warp)};
  p.forEachTicket(warps, isEager, [&](int group, int column) {
    const Task* tasks = p.tasks + group * warps;
    const int mine = group * warps + warp, groupFirst = tasks->first, gate = gates[mine];
    const Task task = tasks[warp];
    const bool opensLevel = lane < warps && tasks[lane].opensLevel;
    if (lane == 0 && mine + kTasksAhead < p.taskCount) prefetch(p.tasks + mine + kTasksAhead), prefetch(gates + mine + kTasksAhead);
    stages.begin(__ballot_sync(kWholeWarp, opensLevel));
    Warp<T, B, K, W>{p, packed, stages, task, groupFirst, gate, column, unsigned(__cvta_generic_to_shared(results))}.solve();
  });
}

// Several right-hand sides go kRowBytes' worth at a time.
template <class T>
constexpr int kSeveral = kRowBytes / (sizeof(T) < 8 ? 8 : sizeof(T));

template <class T>
__host__ __device__ constexpr int mostWarps(int size) {
#define BSRSV_WARPS(t, largest, warps) std::is_same_v<T, type_##t> && size <= largest ? warps:
  return
#include "bsrsv_warps.def"
      0;
}

#define KERNEL(name, T, B, K, W, WARPS)                                                 \
  extern "C" __global__ void __launch_bounds__(32 * WARPS)                              \
      name(SOLVE_PARAMETERS(T, W), PACKED_PARAMETERS(T), const int* gates, int isEager) { \
    solveNarrow<T, B, K, W, WARPS>(SOLVE_OF(T, W), PACKED_OF(T, B), gates, isEager);    \
  }
#define KERNELS_0(t, B, K) KERNEL(bsrsv_one_##t##B, type_##t, B, K, 1, mostWarps<type_##t>(B))
#define KERNELS_1(t, B, K) KERNELS_0(t, B, K) KERNEL(bsrsv_several_##t##B, type_##t, B, K, kSeveral<type_##t>, kSeveralWarps)
#define BSRSV_NARROW(all, B, K, S) KERNELS_##S(s, B, K) KERNELS_##S(d, B, K) KERNELS_##S(c, B, K) KERNELS_##S(z, B, K)
#include "bsrsv_narrow.def"
