// The factorization for small blocks, where elimination changes only the diagonal ones:
// D(i) = A(i, i) - Σ A(i, k)·D(k)⁻¹·A(k, i). That is DILU, and ILU(0) too on 5- and 7-point grids. Gauss-Seidel
// and Jacobi leave out the sum. factor.cuh has the rest of the design.
//
// A team of B·B lanes has a block row, with a lane for each element of a block. All but the inverses is loaded
// before they are awaited. Their memory starts as all one bits, so each value is its own ready flag.

#include "factor.cuh"

template <class T, int B>
struct Team {
  static constexpr int kArea = B * B, kTeams = 32 / kArea, kLinks = 3;  // links that are loaded at once

  const Factorization<T>& f;
  const int* mirrors;
  const int lane = threadIdx.x % 32, element = lane % kArea, r = element % B, c = element / B;

  INLINE size_t at(int block) const { return size_t(block) * kArea + element; }

  template <class X>
  INLINE X from(X x, int row, int column) const { return B == 1 ? x : fromLane(x, lane - element + column * B + row); }

  // subProduct returns this lane's element of sum - x·y.
  INLINE T subProduct(T sum, T x, T y) const {
#pragma unroll
    for (int m = 0; m < B; m++) sum = subMul(sum, from(x, r, m), from(y, m, c));
    return sum;
  }

  // eliminate writes L's blocks in [first, split), and returns what they add to the pivot block. Summed apart from
  // that block, many small terms lose less to rounding.
  INLINE T eliminate(int first, int split) const {
    T sum = {};
    for (; __any_sync(kWholeWarp, first < split); first += kLinks) {
      T left[kLinks], above[kLinks], inverse[kLinks];
      int column[kLinks], mirror[kLinks];
#pragma unroll
      for (int k = 0; k < kLinks; k++) {
        const bool present = first + k < split;
        column[k] = present ? f.a.colIdx[first + k] : -1;
        mirror[k] = present && f.kind != kSGS ? mirrors[first + k] : -1;
        left[k] = present ? f.a.values[at(first + k)] : T{};
      }
#pragma unroll
      for (int k = 0; k < kLinks; k++) {
        above[k] = mirror[k] >= 0 ? f.a.values[at(mirror[k])] : T{};
        inverse[k] = column[k] >= 0 ? peek(f.inverses + at(column[k])) : T{};
      }
      awaitAll(inverse, [&](int k) { return f.inverses + at(column[k]); });
#pragma unroll
      for (int k = 0; k < kLinks; k++) left[k] = subProduct(T{}, negate(left[k]), inverse[k]);
#pragma unroll
      for (int k = 0; k < kLinks; k++) {
        if (const T rest = subProduct(sum, left[k], above[k]); mirror[k] >= 0) sum = rest;
        if (column[k] >= 0) f.factors[at(first + k)] = left[k];
      }
    }
    return sum;
  }

  // invert publishes the inverse of x for a block row, unless that is -1, and returns whether this lane saw no fault.
  INLINE bool invert(T x, int row) const {
    T y = fromReal<T>(r == c), overOwnPivot = {};
    int step = -1;  // in which this lane's row was the pivot
    bool good = isFinite(x);
#pragma unroll
    for (int k = 0; k < B; k++) {
      const unsigned rank = step < 0 ? pivotRank(x) | (31 - r) : 0;
      unsigned best = 0;
#pragma unroll
      for (int m = 0; m < B; m++) best = max(best, from(rank, m, k));
      const int p = 31 - (best & 31);
      const T pivot = from(x, p, k), overPivot = reciprocal(pivot), multiplier = mul(from(x, r, k), overPivot);
      const T pivotX = from(x, p, c), pivotY = from(y, p, c);
      good &= usablePivot(pivot);
      if (r == p) {
        step = k, overOwnPivot = overPivot;
      } else {
        x = subMul(x, multiplier, pivotX), y = subMul(y, multiplier, pivotY);
      }
    }
    y = mul(y, overOwnPivot);
    if (row >= 0) publish(f.inverses + (size_t(row) * kArea + c * B + step), finished(y));
    return good && isFinite(y);
  }

  // factor takes block rows of one level, from a place in the schedule.
  INLINE void factor(unsigned place) const {
    const int row = lane < kTeams * kArea && place < f.length ? f.schedule[place + lane / kArea] : -1;
    const int split = row < 0 ? 0 : f.splits[row], end = row < 0 ? 0 : f.a.rowPtr[row + 1];
    const int first = row < 0 || f.kind == kJacobi ? split : f.a.rowPtr[row];
    for (int block = split + 1; block < min(end, split + 1 + kLinks) && f.kind != kJacobi; block++) prefetch(f.a.values + at(block));
    const bool isStored = f.hasDiagonal(row, split, end);
    const T given = split < end ? f.a.values[at(split)] : T{}, pivot = add(given, eliminate(first, split));
    const bool good = invert(row >= 0 && max(r, c) < f.a.height(row) ? pivot : fromReal<T>(r == c), row);
    if (row >= 0 && !(good && isStored)) f.fail(row, isStored);
    if (!isStored || f.kind == kJacobi) return;
    f.factors[at(split)] = pivot;
    for (int block = split + 1; block < end; block += kLinks) {
      T right[kLinks];
#pragma unroll
      for (int k = 0; k < kLinks; k++) right[k] = block + k < end ? f.a.values[at(block + k)] : T{};
#pragma unroll
      for (int k = 0; k < kLinks; k++) {
        if (block + k < end) f.factors[at(block + k)] = right[k];
      }
    }
  }
};

template <class T, int B>
INLINE void factorDiagonal(const Factorization<T>& f, const int* mirrors) {
  constexpr unsigned kTeams = Team<T, B>::kTeams, kRows = kDiluThreads / 32 * kTeams;
  for (unsigned place; (place = nextTicket(f.ticket) * kRows) < f.length;) {
    Team<T, B>{f, mirrors}.factor(place + threadIdx.x / 32 * kTeams);
  }
}

#define KERNEL(t, T, B)                                                                                                          \
  extern "C" __global__ void __launch_bounds__(kDiluThreads) factor_diagonal_##t##B(FACTORIZATION_PARAMETERS(T), const int* mirrors) { \
    factorDiagonal<T, B>(FACTORIZATION_OF(T), mirrors);                                                                          \
  }
#define KERNELS(t, T) KERNEL(t, T, 1) KERNEL(t, T, 2) KERNEL(t, T, 3) KERNEL(t, T, 4) KERNEL(t, T, 5)
static_assert(kLargestDilu == 5);
FOR_EACH_TYPE(KERNELS)
