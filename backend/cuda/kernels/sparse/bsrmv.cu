// The product y = A·x and the residual y = b - A·x, straight from block sparse row form.
//
// A block row's values are one column-major matrix of `size` rows. A team of lanes takes up to 32 of
// those rows, in slices: slice s has columns s, s + slices and so on, so the team's loads are contiguous.
// The host chooses the slices that keep most lanes loading. A far longer row gets a whole
// thread block instead, at the start of the grid.

#include "system.cuh"

// stepped is p + count·step in one instruction.
template <class T>
INLINE const T* stepped(const T* p, unsigned count, unsigned step) {
  return reinterpret_cast<const T*>(reinterpret_cast<const char*>(p) + size_t(count) * unsigned(step * sizeof(T)));
}

// Sums are of type S.
template <class T, class S>
struct Product {
  const Matrix<T> a;
  const T *x, *b;  // b is null for a product, and may be y
  T* y;
  const int strip = min(a.size, 32);  // rows that a team takes

  // A Walk is a slice's way through a block row: its first block and column, and its step.
  struct Walk {
    int block, column, blocksOn, columnsOn;
    INLINE Walk(int slice, int slices, int size) : block(slice / size), column(slice % size), blocksOn(slices / size), columnsOn(slices % size) {}
  };

  // share returns a slice's part of the sum for row r of the blocks in [from, to). Past their end it loads the last
  // again, since the compiler would have loads with conditions wait for each other. The whole warp must call it.
  INLINE S share(int from, int to, int r, Walk walk) const {
    const int size = a.size;
    S sum = {};
#pragma unroll 1
    for (int k = from + walk.block, c = walk.column; __any_sync(kWholeWarp, k < to);) {
      const int first = k < to ? k : 0, last = to - 1 - k;
      const int* const blocks = inGlobal(a.colIdx + first);
      const T* const elements = inGlobal(a.values + (size_t(first) * size * size + r));
      T values[kProductLoads], unknowns[kProductLoads];
      int blockColumns[kProductLoads], columns[kProductLoads], ahead = 0, count = 0;
#pragma unroll
      for (int u = 0; u < kProductLoads; u++) {
        const unsigned block = max(0, min(ahead, last));
        blockColumns[u] = __ldg(blocks + block), columns[u] = c;
        values[u] = readOnce(elements + (block * size + c) * size);
        count += ahead <= last;
        ahead += walk.blocksOn;
        if ((c += walk.columnsOn) >= size) c -= size, ahead++;
      }
      __syncwarp();  // or the compiler would put loads off
      // The elements past the order are zero.
#pragma unroll
      for (int u = 0; u < kProductLoads; u++) unknowns[u] = x[unsigned(min(blockColumns[u] * size + columns[u], a.order - 1))];
      __syncwarp();
#pragma unroll
      for (int u = 0; u < kProductLoads; u++) {
        if (u < count) sum = addMul(sum, converted<S>(values[u]), converted<S>(unknowns[u]));
      }
      k = min(k + ahead, to);
    }
    return sum;
  }

  // shareOfColumn is share for a walk that keeps its column, in fewer instructions.
  INLINE S shareOfColumn(int from, int to, int r, Walk walk) const {
    const int size = a.size;
    const unsigned overStep = 65536 / walk.blocksOn + 1;  // exact as a reciprocal, for up to a round's blocks
    S sum = {};
#pragma unroll 1
    for (int k = from + walk.block; __any_sync(kWholeWarp, k < to); k = min(k + kProductLoads * walk.blocksOn, to)) {
      const unsigned first = k < to ? k : 0, left = min(max(to - k, 0), 32 * kProductLoads);
      const unsigned steps = (left + walk.blocksOn - 1) * overStep >> 16, lastStep = max(steps, 1u) - 1;
      const int* const blocks = inGlobal(a.colIdx + first);
      const T* const elements = inGlobal(stepped(a.values + (walk.column * size + r), first, size * size));
      T values[kProductLoads], unknowns[kProductLoads];
      int blockColumns[kProductLoads];
#pragma unroll
      for (unsigned u = 0; u < kProductLoads; u++) blockColumns[u] = __ldg(stepped(blocks, min(u, lastStep), walk.blocksOn));
#pragma unroll
      for (unsigned u = 0; u < kProductLoads; u++) values[u] = readOnce(stepped(elements, min(u, lastStep), walk.blocksOn * size * size));
      __syncwarp();
#pragma unroll
      for (int u = 0; u < kProductLoads; u++) unknowns[u] = x[unsigned(min(blockColumns[u] * size + walk.column, a.order - 1))];
      __syncwarp();
#pragma unroll
      for (int u = 0; u < kProductLoads; u++) {
        if (u < steps) sum = addMul(sum, converted<S>(values[u]), converted<S>(unknowns[u]));
      }
    }
    return sum;
  }

  // expect has the cache fetch the start of the blocks in [from, to), a line for each lane of a team.
  INLINE void expect(int from, int to, int lane) const {
    const unsigned elements = a.size * a.size, offset = lane * (128 / sizeof(T));
    if (offset < (to - from) * elements) prefetch(stepped(a.values + offset, from, elements));
    if (lane == 0 && from < to) prefetch(a.colIdx + from);
  }

  INLINE void store(int i, S sum) const { y[i] = converted<T>(b ? add(converted<S>(b[i]), negate(sum)) : sum); }

  // A Seat is a lane's row r of a block row, which is -1 if it has none, and that row's blocks.
  struct Seat {
    int row, r, from, to;
  };

  // byTeams has a thread block take its rows in turns, but for those with more than longRow blocks.
  template <bool kKeepsColumn>
  INLINE void byTeams(unsigned block, int turns, int slices, int longRow) const {
    const int lane = threadIdx.x % 32, slot = lane / strip, member = slot / slices, slice = slot % slices;
    const unsigned teams = 32 / (strip * slices), strips = kKeepsColumn ? 1 : (a.size + 31) / 32, inTurn = kThreads / 32 * teams;
    auto seatIn = [&](unsigned team) {
      const int row = strips == 1 ? team : team / strips, r = (team - row * strips) * 32 + lane % strip;
      if (member >= teams || row >= a.rows || r >= a.height(row)) return Seat{-1};
      return Seat{row, r, a.rowPtr[row], a.rowPtr[row + 1]};
    };
    unsigned team = block * turns * inTurn + threadIdx.x / 32 * teams + member;
    const Walk walk(slice, slices, a.size);
    // Moved on by a turn's blocks on average, the teams' rows cover the next turn's, wherever those begin.
    const unsigned blocks = a.rowPtr[a.rows], inNextTurn = fminf(float(blocks) / a.rows * inTurn, blocks);
    Seat coming = seatIn(team);
#pragma unroll 1
    for (int turn = 1; turn <= turns; turn++) {
      const Seat me = coming;
      if (turn < turns) coming = seatIn(team += inTurn);
      const bool active = me.row >= 0 && me.to - me.from <= longRow;
      const int to = active ? me.to : me.from;
      if (kKeepsColumn && turn < turns) expect(min(me.from + inNextTurn, blocks), min(to + inNextTurn, blocks), slice * strip + me.r);
      S sum = kKeepsColumn ? shareOfColumn(me.from, to, me.r, walk) : share(me.from, to, me.r, walk);
      for (int d = 1; d < slices; d *= 2) {
        if (const S other = fromLane(sum, lane + d * strip); slice + d < slices) sum = add(sum, other);
      }
      if (active && slice == 0) store(me.row * a.size + me.r, sum);
    }
  }

  // byThreadBlock is for blocks of up to 32 rows.
  INLINE void byThreadBlock(int row) const {
    __shared__ S shares[kThreads];
    const int slices = kThreads / strip, slice = threadIdx.x / strip;
    shares[threadIdx.x] = share(a.rowPtr[row], a.rowPtr[row + (slice < slices)], threadIdx.x % strip, {slice, slices, a.size});
    __syncthreads();
    if (threadIdx.x >= a.height(row)) return;
    S sum = {};
    for (int s = 0; s < slices; s++) sum = add(sum, shares[s * strip + threadIdx.x]);
    store(row * a.size + threadIdx.x, sum);
  }
};

#define KERNEL(name, T, S)                                                                                                               \
  extern "C" __global__ void __launch_bounds__(kThreads, sizeof(S) < 16 ? 4 : 2)                                                         \
      name(MATRIX_PARAMETERS(T), int turns, int slices, int longRow, int longCount, const int* longRows, const T* x, const T* b, T* y) { \
    const Product<T, S> product{MATRIX_OF(T), x, b, y};                                                                                  \
    if (blockIdx.x < longCount) return product.byThreadBlock(longRows[blockIdx.x]);                                                      \
    if (slices % size == 0) return product.byTeams<true>(blockIdx.x - longCount, turns, slices, longRow);                                \
    product.byTeams<false>(blockIdx.x - longCount, turns, slices, longRow);                                                              \
  }
#define KERNELS(t, T) KERNEL(bsrmv_##t, T, T)
FOR_EACH_TYPE(KERNELS)
KERNEL(bsrmv_precise_s, type_s, type_d)
KERNEL(bsrmv_precise_c, type_c, type_z)
