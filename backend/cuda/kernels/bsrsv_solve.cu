// Block triangular solve in one launch, with no barrier between dependency levels.
//
// Work is handed out in solve order by an atomic ticket, so whatever a warp waits for is already
// held by a running warp: the kernel cannot deadlock, whatever the grid and whoever shares the GPU.
// Results are published in `solved`, in solve order, where neighbours in a level are neighbours in
// memory. It starts as all one bits, a NaN that no result is allowed to be, so each value is its
// own ready flag. Sums are taken in a fixed order, so every run gives the same bits.

#include "bsrsv.cuh"

INLINE bool pending(float x) { return __float_as_int(x) == -1; }
INLINE bool pending(double x) { return __double2hiint(x) == -1; }
template <class F>
INLINE bool pending(Complex<F> x) { return pending(x.re) | pending(x.im); }

template <class F>
INLINE F peek(const F* p) { return *(const volatile F*)p; }
template <class F>
INLINE Complex<F> peek(const Complex<F>* p) { return {peek(&p->re), peek(&p->im)}; }

template <class F>
INLINE void publish(F* p, F x) { *(volatile F*)p = pending(x) ? notANumber<F>() : x; }
template <class F>
INLINE void publish(Complex<F>* p, Complex<F> x) { publish(&p->re, x.re), publish(&p->im, x.im); }

// A Link is one off-diagonal block and the position of the block row that it multiplies.
struct alignas(8) Link {
  int position, block;
};

// A Task is one warp's work: consecutive positions of one level, each split into `slices`.
struct alignas(8) Task {
  int first;
  short rows, slices;
};

template <class T>
struct Solve {
  System<T> s;
  const int* linkStart;  // position → its first link
  const Link* links;
  const Task* tasks;
  unsigned taskCount, columns;
  T alpha;
  T* x;       // order×columns; holds B at the start
  T* solved;  // (rows·size)×columns
  unsigned long long* ticket;

  INLINE unsigned long long tickets() const { return (unsigned long long)taskCount * columns; }
  INLINE T* unknowns(unsigned column, int blockRow) const { return x + size_t(column) * s.order + blockRow * s.size; }
  INLINE T* published(unsigned column) const { return solved + size_t(column) * s.rows * s.size; }
};

// solveTask serves block sizes up to B ≤ 32. A slice is `size` lanes, one for each row of a block,
// and takes every slices-th link of its block row, K at a time. A lane loads its rows of those blocks
// before it waits, then polls one unknown of each and gets the others by shuffles.
template <class T, int B, int K>
INLINE void solveTask(const Solve<T>& p, Task task, unsigned column) {
  const System<T>& s = p.s;
  const int size = s.size, lane = threadIdx.x % 32, r = lane % size, base = lane - r;
  const int slice = lane / size % task.slices, member = lane / size / task.slices;
  const bool active = member < task.rows, leader = active && slice == 0;
  const size_t position = task.first + (active ? member : 0);
  const int blockRow = s.rowAt[position];
  const bool unknown = leader && r < s.height(blockRow);
  T* solved = p.published(column);
  int next = p.linkStart[position] + slice;
  const int end = active ? p.linkStart[position + 1] : 0;

  const bool sweeps = leader && s.mode & (kForward | kBackward);
  const T* factorRow = s.factors + position * size * size + r;
  const T overDiagonal = sweeps ? factorRow[r * size] : T{};
  T factor[B];
#pragma unroll
  for (int c = 0; c < B; c++) factor[c] = sweeps && c < size ? factorRow[c * size] : T{};
  const int source = leader && s.pivoted() ? s.pivots[position * size + r] : r;
  T* x = p.unknowns(column, blockRow) + r;
  T sum = unknown ? mul(p.alpha, *x) : T{};

  while (__any_sync(kWholeWarp, next < end)) {
    T a[K][B], y[K];
    const T* awaited[K];
#pragma unroll
    for (int k = 0; k < K; k++, next += task.slices) {
      Link link = next < end ? p.links[next] : Link{};
      awaited[k] = next < end ? solved + size_t(link.position) * size + r : nullptr;
#pragma unroll
      for (int c = 0; c < B; c++) a[k][c] = next < end && c < size ? s.element(link.block, r, c) : T{};
    }
#pragma unroll
    for (int k = 0; k < K; k++) y[k] = awaited[k] ? peek(awaited[k]) : T{};
    for (;;) {
      bool waiting = false;
#pragma unroll
      for (int k = 0; k < K; k++) waiting |= pending(y[k]);
      if (!__any_sync(kWholeWarp, waiting)) break;
#pragma unroll
      for (int k = 0; k < K; k++) {
        if (pending(y[k])) y[k] = peek(awaited[k]);
      }
    }
#pragma unroll
    for (int k = 0; k < K; k++) {
      T part = {};
#pragma unroll
      for (int c = 0; c < B; c++) {
        if (c < size) part = subMul(part, a[k][c], fromLane(y[k], base + c));
      }
      sum = add(sum, part);
    }
  }
  for (int d = 1; d < task.slices; d *= 2) {
    T other = fromLane(sum, lane + d * size);
    if (slice + d < task.slices) sum = add(sum, other);
  }

  // A sweep leaves each row unscaled, and scales it on use.
  const bool pivoted = s.pivoted();
  if (pivoted) sum = fromLane(sum, base + source);
  if (s.mode & kForward) {
#pragma unroll
    for (int c = 0; c < B - 1; c++) {
      T y = fromLane(pivoted ? sum : mul(sum, overDiagonal), base + c);
      if (r > c) sum = subMul(sum, factor[c], y);
    }
  }
  if (!unknown) sum = T{};  // padding stays zero even beside an infinity
  if (s.mode & kBackward) {
#pragma unroll
    for (int c = B - 1; c > 0; c--) {
      T y = fromLane(mul(sum, overDiagonal), base + c);
      if (r < c && c < size) sum = subMul(sum, factor[c], y);
    }
  }
  if (sweeps) sum = mul(sum, overDiagonal);
  if (leader) publish(solved + position * size + r, sum);
  if (unknown) *x = sum;
}

template <class T, int B, int K>
INLINE void solveNarrow(Solve<T> p) {
  if (B <= 6) p.s.size = B;  // these classes hold one size each, which then folds into the code
  for (;;) {
    unsigned long long ticket = 0;
    if (threadIdx.x % 32 == 0) ticket = atomicAdd(p.ticket, 1ull);
    ticket = __shfl_sync(kWholeWarp, ticket, 0);
    if (ticket >= p.tickets()) return;
    solveTask<T, B, K>(p, p.tasks[ticket / p.columns], ticket % p.columns);
  }
}

// solveRow serves any block size, with a thread block for one block row. Its sums, and the unknowns
// that it awaits, pass through two vectors of `size` elements in shared memory.
template <class T>
INLINE void solveRow(const Solve<T>& p, size_t position, unsigned column, T* sum, T* y) {
  const System<T>& s = p.s;
  const int size = s.size, blockRow = s.rowAt[position], height = s.height(blockRow);
  T *x = p.unknowns(column, blockRow), *solved = p.published(column);
  auto forRows = [&](int from, int to, auto visit) {
    for (int r = from + threadIdx.x; r < to; r += kSolveThreads) visit(r);
    __syncthreads();
  };

  forRows(0, height, [&](int r) { sum[r] = mul(p.alpha, x[r]); });
  for (int e = p.linkStart[position]; e < p.linkStart[position + 1]; e++) {
    const Link link = p.links[e];
    forRows(0, size, [&](int r) {
      T value;
      while (pending(value = peek(solved + size_t(link.position) * size + r))) {}
      y[r] = value;
    });
    forRows(0, height, [&](int r) {
      T part = {};
      for (int c = 0; c < size; c++) part = subMul(part, s.element(link.block, r, c), y[c]);
      sum[r] = add(sum[r], part);
    });
  }

  const T* f = s.factors + position * size * size;
  const bool scaled = s.mode & (kForward | kBackward);
  auto result = [&](int r) { return scaled ? mul(y[r], f[r * size + r]) : y[r]; };
  forRows(0, height, [&](int r) { y[r] = sum[s.pivoted() ? s.pivots[position * size + r] : r]; });
  for (int c = 0; c < height && s.mode & kForward; c++) {
    T known = s.pivoted() ? y[c] : result(c);
    forRows(c + 1, height, [&](int r) { y[r] = subMul(y[r], f[c * size + r], known); });
  }
  for (int c = height - 1; c > 0 && s.mode & kBackward; c--) {
    T known = result(c);
    forRows(0, c, [&](int r) { y[r] = subMul(y[r], f[c * size + r], known); });
  }
  forRows(0, size, [&](int r) { publish(solved + position * size + r, r < height ? x[r] = result(r) : T{}); });
}

template <class T>
INLINE void solveWide(Solve<T> p) {
  __shared__ unsigned long long ticket;
  for (;;) {
    if (threadIdx.x == 0) ticket = atomicAdd(p.ticket, 1ull);
    __syncthreads();
    const unsigned long long mine = ticket;
    if (mine >= p.tickets()) return;
    solveRow(p, p.tasks[mine / p.columns].first, mine % p.columns, dynamicShared<T>(), dynamicShared<T>() + p.s.size);
  }
}

#define SOLVE(T, name, ...)                                                                              \
  extern "C" __global__ void __launch_bounds__(kSolveThreads)                                            \
      name(SYSTEM_PARAMETERS(T), const int* linkStart, const Link* links, const Task* tasks,             \
           unsigned taskCount, unsigned columns, double alphaRe, double alphaIm, T* x, T* solved,        \
           unsigned long long* ticket) {                                                                 \
    __VA_ARGS__(Solve<T>{SYSTEM_OF(T), linkStart, links, tasks, taskCount, columns,                      \
                         Traits<T>::make(alphaRe, alphaIm), x, solved, ticket});                         \
  }
#define NARROW(t, B, K) SOLVE(type_##t, bsrsv_narrow_##t##B, solveNarrow<type_##t, B, K>)
#define BSRSV_NARROW(all, B, K) NARROW(s, B, K) NARROW(d, B, K) NARROW(c, B, K) NARROW(z, B, K)
#include "sizes.def"

#define WIDE(t) SOLVE(type_##t, bsrsv_wide_##t, solveWide)
WIDE(s) WIDE(d) WIDE(c) WIDE(z)
