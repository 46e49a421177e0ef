// The work on a matrix's values, for each analysis and each update: transposing them if need be, and
// factoring the diagonal blocks in place.
//
// A group of lanes owns a diagonal block, a lane for every few rows. A block that proves well conditioned
// is replaced by its inverse, which is quicker to apply. For any other that would not be backward stable.

#include "bsrsv.cuh"

template <class T>
struct Diagonal {
  const System<T>& s;
  const int lanes;
  T* const f;  // the block, and then its factors, with reciprocals on the diagonal
  int* const pivots;
  const int size = s.size, lane = threadIdx.x % lanes;

  // largest is of the group. Like all that follows, it needs the whole warp.
  template <class X>
  INLINE X largest(X x) const {
    for (int d = 1; d < lanes; d *= 2) x = max(x, __shfl_xor_sync(kWholeWarp, x, d));
    return x;
  }

  // load takes the part of a block that counts, padded with the identity, and returns whether it is finite.
  INLINE bool load(const T* block, int height) const {
    bool finite = true;
    for (int c = 0; c < size; c++) {
      for (int r = lane; r < size; r += lanes) {
        const bool stored = s.counts(r, c) && r < height && c < height && !(r == c && s.mode & kUnit);
        finite &= isFinite(f[c * size + r] = stored ? block[c * size + r] : fromReal<T>(r == c));
      }
    }
    __syncwarp();
    return finite;
  }

  // factor is LU with partial pivoting, among the rows that are not padding.
  INLINE void factor(int height) const {
    for (int r = lane; r < size; r += lanes) pivots[r] = r;
    for (int k = 0; k < size; k++) {
      unsigned long long best = 0;
      for (int r = k + lane; r < max(height, k + 1); r += lanes) {
        best = max(best, (unsigned long long)pivotRank(f[k * size + r]) << 32 | ~unsigned(r));
      }
      const int p = ~unsigned(largest(best));
      __syncwarp();
      for (int c = lane; c < size; c += lanes) exchange(f[c * size + p], f[c * size + k]);
      if (lane == 0) exchange(pivots[p], pivots[k]);
      __syncwarp();
      const T overPivot = reciprocal(f[k * size + k]);
      for (int r = k + 1 + lane; r < height; r += lanes) {
        const T m = f[k * size + r] = mul(f[k * size + r], overPivot);
        for (int c = k + 1; c < height; c++) f[c * size + r] = subMul(f[c * size + r], m, f[c * size + k]);
      }
      __syncwarp();
    }
  }

  template <class X>
  static INLINE void exchange(X& a, X& b) {
    const X moved = a;
    a = b, b = moved;
  }

  // invertPivots returns whether this lane's were usable.
  INLINE bool invertPivots() const {
    bool usable = true;
    for (int r = lane; r < size; r += lanes) {
      usable &= usablePivot(f[r * size + r]);
      f[r * size + r] = reciprocal(f[r * size + r]);
    }
    __syncwarp();
    return usable;
  }

  // norm returns the 1-norm, by |re| + |im|, of a block whose rows and columns are so far apart. It
  // takes NaN for infinity.
  INLINE Real<T> norm(const T* a, int down, int across, int height) const {
    Real<T> sum = 0;
    for (int r = 0; r < height && lane < height; r++) {
      const T x = a[r * down + lane * across];
      sum += fabs(realPart(x)) + fabs(imaginaryPart(x));
    }
    return largest(isnan(sum) ? Real<T>(INFINITY) : sum);
  }

  // invert has each lane solve for a column of the inverse, which is stored by rows.
  INLINE void invert(T* inverse) const {
    T* x = inverse + lane;
    for (int r = 0; r < size && lane < size; r++) {
      T sum = fromReal<T>((s.pivoted() ? pivots[r] : r) == lane);
      for (int c = 0; c < r && s.mode & kForward; c++) sum = subMul(sum, f[c * size + r], x[c * size]);
      x[r * size] = s.mode & kBackward ? sum : mul(sum, f[r * size + r]);
    }
    for (int r = size - 1; r >= 0 && lane < size && s.mode & kBackward; r--) {
      T sum = x[r * size];
      for (int c = r + 1; c < size; c++) sum = subMul(sum, f[c * size + r], x[c * size]);
      x[r * size] = mul(sum, f[r * size + r]);
    }
    __syncwarp();
  }
};

// A thread block is one warp. Blocks of up to 32 rows pass through shared memory, which prepareShared
// in bsrsv_values.go sizes. lowestBad receives twice the lowest bad block row, plus one unless it is missing.
template <class T, bool kNarrow>
INLINE void prepare(const System<T>& s, int lanes, unsigned* lowestBad) {
  const int group = threadIdx.x / lanes, size = s.size, elements = size * size;
  const int position = blockIdx.x * (32 / lanes) + group;
  const Node node = position < s.positions ? s.nodes[position] : Node{-1, -1};
  const bool stored = node.diagonal >= 0;
  if (node.row >= 0 && !stored && !(s.mode & kUnit)) atomicMin(lowestBad, 2u * node.row);
  if (!__any_sync(kWholeWarp, stored)) return;

  // A group with no block works on the identity.
  const int height = stored ? s.height(node.row) : 0;
  T *const block = s.block(max(0, node.diagonal)), *const staged = dynamicShared<T>() + group * (2 * elements + 1);
  int* const pivots = s.pivots + size_t(max(0, node.row)) * size;
  int* const stagedPivots = reinterpret_cast<int*>(dynamicShared<T>() + 32 / lanes * (2 * elements + 1)) + group * size;
  const Diagonal<T> d{s, lanes, kNarrow ? staged : block, kNarrow ? stagedPivots : pivots};
  bool good = d.load(block, height);
  const Real<T> norm = kNarrow ? d.norm(staged, 1, size, height) : 0;
  if (s.pivoted()) d.factor(height);
  __syncwarp();
  good &= d.invertPivots();
  if (!good) atomicMin(lowestBad, 2u * node.row + 1);
  if (!kNarrow) return;

  T* inverse = staged + elements;
  d.invert(inverse);
  // Its row is multiplied by the inverse, so the scale must be moderate too.
  const Real<T> extreme = sizeof(Real<T>) == 4 ? 0x1p30 : 0x1p200, inverseNorm = d.norm(inverse, size, 1, height);
  const bool inverted = norm * inverseNorm <= kInvertCondition && norm < extreme && inverseNorm < extreme;
  if (!stored || d.lane >= size) return;
  for (int c = 0; c < size; c++) block[c * size + d.lane] = inverted ? inverse[d.lane * size + c] : staged[c * size + d.lane];
  if (s.pivoted()) pivots[d.lane] = stagedPivots[d.lane];
  if (d.lane == 0) s.nodes[position].inverted = inverted;
}

// gather fills the values from those of the stored matrix, where block k of the system is origins[k],
// or k if there are none. It transposes each block if `turns` is set. A thread block takes `each` blocks.
template <class T>
INLINE void gather(const System<T>& s, const T* __restrict__ stored, const int* __restrict__ origins, bool turns, int each) {
  const unsigned size = s.size, elements = size * size;
  const size_t first = size_t(blockIdx.x) * each;
  const unsigned count = min(size_t(each), s.blocks - first) * elements;
#pragma unroll 4
  for (unsigned e = threadIdx.x; e < count; e += kThreads) {
    const unsigned within = e % elements;
    const size_t block = origins ? origins[first + e / elements] : first + e / elements;
    const T x = stored[block * elements + (turns ? within % size * size + within / size : within)];
    s.values[first * elements + e] = s.mode & kConjugated ? conjugate(x) : x;
  }
}

#define PREPARE(t, T)                                                                                                        \
  extern "C" __global__ void __launch_bounds__(32) bsrsv_prepare_##t(SYSTEM_PARAMETERS(T), int lanes, unsigned* lowestBad) { \
    size <= 32 ? prepare<T, true>(SYSTEM_OF(T), lanes, lowestBad) : prepare<T, false>(SYSTEM_OF(T), lanes, lowestBad);       \
  }                                                                                                                          \
  extern "C" __global__ void __launch_bounds__(kThreads)                                                                     \
      bsrsv_gather_##t(SYSTEM_PARAMETERS(T), const T* stored, const int* origins, int turns, int each) {                     \
    gather(SYSTEM_OF(T), stored, origins, turns, each);                                                                      \
  }
PREPARE(s, type_s) PREPARE(d, type_d) PREPARE(c, type_c) PREPARE(z, type_z)

extern "C" __global__ void bsrsv_info(const unsigned* lowestBad, int* info) { *info = *lowestBad == ~0u ? 0 : *lowestBad / 2 + 1; }
