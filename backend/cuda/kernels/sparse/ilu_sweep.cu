// One triangle of a preconditioner, for block sizes up to 32, in the layout of bsrsv_packed.cuh. Its
// diagonal blocks are identities, or inverses that are folded into their rows.
//
// Passing a result through global memory takes most of a microsecond, and through shared memory a fraction of
// that. So a thread block has a tile: neighbouring block rows, which it solves level by level. A tile needs only
// earlier tiles, so tickets rule out deadlock. Package tiling cuts them so that a chain of rows crosses few.
//
// A step is some tasks of one level, one for each warp of a group. The groups take the steps in turn. A group
// loads its blocks and polls for the results of other tiles while the groups before it work. It then waits at a
// barrier for the step before, reads the tile's recent results from a ring, adds its own, and lets the next go.
// All results are also published in `solved`, which starts as all one bits.

#include "ilu_sweep.cuh"
#include "turns.cuh"

template <class T>
struct Triangle {
  int order, size;
  bool isUnit;
  int width, groups;      // a thread block has so many groups of so many warps
  const Slot* slots;      // [step][width][room]
  const int* tileStarts;  // their first steps, and the end of the last
  unsigned lines, positions;
  const T* b;
  T *x, *solved;  // x may be b
};

// These take an address within shared memory, which the compiler would otherwise work out at each use.
INLINE void readShared(float& x, unsigned at) { asm volatile("ld.shared.f32 %0, [%1];" : "=f"(x) : "r"(at) : "memory"); }
INLINE void readShared(double& x, unsigned at) { asm volatile("ld.shared.f64 %0, [%1];" : "=d"(x) : "r"(at) : "memory"); }
INLINE void writeShared(unsigned at, float x) { asm volatile("st.shared.f32 [%0], %1;" : : "r"(at), "f"(x) : "memory"); }
INLINE void writeShared(unsigned at, double x) { asm volatile("st.shared.f64 [%0], %1;" : : "r"(at), "d"(x) : "memory"); }
template <class F>
INLINE void readShared(Complex<F>& x, unsigned at) { readShared(x.re, at), readShared(x.im, at + sizeof(F)); }
template <class F>
INLINE void writeShared(unsigned at, Complex<F> x) { writeShared(at, x.re), writeShared(at + sizeof(F), x.im); }

template <class T, int B, int K>
struct Sweep {
  static constexpr int kRoom = Packed<T, B>::kRoom, kLanes = Packed<T, B>::kLanes, kRing = ringRows(B * sizeof(T));

  const Triangle<T>& t;
  const Packed<T, B>& packed;
  const unsigned ring;  // its address in shared memory
  // The lanes that are left over copy the last, but store nothing.
  const bool isSpare = threadIdx.x % 32 >= kLanes;
  const unsigned lane = held(min(threadIdx.x % 32, kLanes - 1)), r = held(lane % B);

  const unsigned warp = __shfl_sync(kWholeWarp, threadIdx.x / 32, 0), group = warp / t.width;
  Turns turns{group, unsigned(t.groups), t.width * 32u};

  T a[K][B], y[K], sum;

  INLINE T* published(unsigned element) const { return inGlobal(t.solved) + (element + r); }
  INLINE unsigned ringAddress(unsigned element) const { return held(ring + (element + r) * unsigned(sizeof(T))); }

  // load takes K lines, and asks for the results that they need from `solved`.
  INLINE void load(const int* sources, unsigned line) {
    const T* values = inGlobal(packed.values + (size_t(line) * (B * kLanes) + lane));
#pragma unroll
    for (int k = 0; k < K; k++) {
#pragma unroll
      for (int j = 0; j < B; j++) a[k][j] = sources[k] == Slot::kNone ? T{} : readOnce(values + (k * B + j) * kLanes);
    }
#pragma unroll
    for (int k = 0; k < K; k++) y[k] = sources[k] >= 0 ? peek(published(sources[k])) : T{};
  }

  INLINE void await(const int* sources) { awaitAll(y, [&](int k) { return published(sources[k]); }); }

  // subtract takes the loaded links' products from the sum. The lane j before this one has its row in slot j.
  INLINE void subtract() {
    constexpr int kSums = B < 4 ? B : 4;
    T sums[kSums];
#pragma unroll
    for (int j = 0; j < B; j++) {
      T part = j == 0 ? sum : T{};
#pragma unroll
      for (int k = 0; k < K; k++) part = subMul(part, a[k][j], y[k]);
      if (j > 0) part = 32 % B == 0 ? fromLane(part, lane - j, B) : fromLane(part, lane - j + (r < j ? B : 0));
      sums[j % kSums] = j < kSums ? part : add(sums[j % kSums], part);
    }
#pragma unroll
    for (int d = 1; d < kSums; d *= 2) {
#pragma unroll
      for (int j = 0; j + d < kSums; j += 2 * d) sums[j] = add(sums[j], sums[j + d]);
    }
    sum = sums[0];
  }

  // subtractFarLines takes the lines past the first K, whose links are to the earliest rows, without the ring.
  INLINE void subtractFarLines(const Slot& slot) {
#pragma unroll 1
    for (unsigned line = K; __any_sync(kWholeWarp, line < slot.lines()); line += K) {
      int sources[K];
#pragma unroll
      for (int k = 0; k < K; k++) {
        const int position = line + k < slot.lines() ? packed.sources[size_t(slot.firstLine + line + k) * kRoom + lane / B] : -1;
        sources[k] = position < 0 ? Slot::kNone : position * B;
      }
      load(sources, slot.firstLine + line);
      await(sources);
      subtract();
    }
  }

  // prepare does all that need not wait for the step before.
  INLINE void prepare(const Slot& slot, bool isUnknown) {
    sum = T{};
    subtractFarLines(slot);
    const T given = isUnknown ? t.b[slot.unknown + r] : T{};
    const T* const diagonal = inGlobal(packed.diagonals + (size_t(unsigned(slot.result)) * B + r));
    T inverse[B];
#pragma unroll
    for (int c = 0; c < B; c++) inverse[c] = isUnknown && !t.isUnit ? readOnce(diagonal + c * B) : T{};
    load(slot.sources, slot.firstLine);
    if (t.isUnit) {
      sum = add(sum, given);
    } else {
#pragma unroll
      for (int c = 0; c < B; c++) sum = addMul(sum, inverse[c], fromLane(given, lane - r + c));
    }
    await(slot.sources);
  }

  // expect starts what later turns will load on its way to the L2 cache. All of it lies in the order of solving,
  // so each task asks for as much as it has itself, some way ahead.
  INLINE void expect(const Slot& slot, const Slot* nextSlot, int stepsLeft) const {
    constexpr unsigned kLineBytes = B * kLanes * sizeof(T);
    const unsigned tasks = blockDim.x / 32, line = slot.firstLine + tasks * K, at = threadIdx.x % 32 * 128;
    const char* values = reinterpret_cast<const char*>(packed.values) + size_t(line) * kLineBytes;
    const unsigned bytes = line < t.lines ? min(slot.lines(), t.lines - line) * kLineBytes : 0;
#pragma unroll
    for (unsigned from = 0; from < K * kLineBytes; from += 32 * 128) {
      if (from + at < bytes) prefetch(values + from + at);
    }
    const unsigned result = slot.result + tasks / 2 * kLanes;
    if (!t.isUnit && slot.result >= 0 && result < t.positions * B) prefetch(packed.diagonals + size_t(result + r) * B);
    if (3 * t.groups < stepsLeft && r == 0) prefetch(nextSlot + 2 * t.groups * t.width * kRoom);
  }

  INLINE void solve(int tile) {
    const int steps = t.tileStarts[tile + 1] - t.tileStarts[tile];
    const Slot* slots = t.slots + ((size_t(t.tileStarts[tile]) * t.width + warp) * kRoom + lane / B);
    Slot coming = group < steps ? *slots : Slot{};

#pragma unroll 1
    for (int step = group; step < steps; step += t.groups) {
      const Slot slot = coming;
      slots += t.groups * t.width * kRoom;
      if (step + t.groups < steps) coming = *inGlobal(slots);
      const bool isUnknown = !isSpare && r < t.size && slot.unknown + r < unsigned(t.order), isResult = !isSpare && slot.result >= 0;
      expect(slot, slots, steps - step);
      prepare(slot, isUnknown);
      if (step + t.groups < steps && coming.unknown >= 0) prefetch(t.b + coming.unknown);
      unsigned from[K];
#pragma unroll
      for (int k = 0; k < K; k++) from[k] = ringAddress(~slot.sources[k]);
      const unsigned to = ringAddress(unsigned(slot.result) % (kRing * B));
      const unsigned slices = groupMax<32>(slot.reach());

      if (step > 0) turns.wait();
#pragma unroll
      for (int k = 0; k < K; k++) {
        if (unsigned(slot.sources[k]) > unsigned(Slot::kNone)) readShared(y[k], from[k]);
      }
      subtract();
#pragma unroll 1
      for (unsigned d = 1; d < slices; d *= 2) {
        if (const T other = fromLane(sum, lane + d * B); d < slot.reach()) sum = add(sum, other);
      }
      if (isResult) writeShared(to, sum);
      if (step + 1 < steps) turns.pass();

      if (isResult) publish(published(slot.result), finished(sum));
      if (isUnknown) t.x[slot.unknown + r] = sum;
    }
  }
};

template <class T, int B, int K>
INLINE void sweep(const Triangle<T>& t, const Packed<T, B>& packed, int tiles, unsigned* ticket) {
  __shared__ T ring[Sweep<T, B, K>::kRing * B];
  Sweep<T, B, K> warp{t, packed, held(__cvta_generic_to_shared(ring))};
  for (unsigned tile; (tile = nextTicket(ticket)) < tiles;) warp.solve(tile);
}

constexpr int warpsFor(int bytes) {
#define ILU_SWEEP_WARPS(all, most, warps) bytes <= most ? warps:
  return
#include "ilu_sweep.def"
      0;
}

#define KERNEL(t, T, B, K)                                                                                                         \
  extern "C" __global__ void __launch_bounds__(32 * warpsFor((K + 1) * B * sizeof(T)), 1)                                          \
      ilu_sweep_##t##B(PACKED_PARAMETERS(T), int order, int size, int isUnit, int width, int groups, int tiles, const Slot* slots, \
                   const int* tileStarts, unsigned lines, unsigned positions, const T* b, T* x, T* solved, unsigned* ticket) {     \
    const Triangle<T> triangle = {order, size, isUnit != 0, width, groups, slots, tileStarts, lines, positions, b, x, solved};     \
    sweep<T, B, K>(triangle, PACKED_OF(T, B), tiles, ticket);                                                                      \
  }
#define BSRSV_NARROW(all, B, K, S) KERNEL(s, type_s, B, K) KERNEL(d, type_d, B, K) KERNEL(c, type_c, B, K) KERNEL(z, type_z, B, K)
#include "bsrsv_narrow.def"
