// Cholesky for orders up to 32, in one pass over memory.
//
// A warp stages its matrices in shared memory, and a group of G lanes factors each, left-looking.
// Lane l owns rows l, l+G, ... of L and keeps their finished entries in registers. Each column's
// square root is taken while the next column's products are under way.
//
// An upper triangle is the same work with the strides swapped: Aᵀ = Uᵀ·(Uᵀ)ᴴ.

#include "stage.cuh"

template <class F>
struct Root {
  F value, reciprocal;
};

// pivotRoot returns √p and its reciprocal, both rounded to nearest, or NaN unless p is positive and
// finite. It refines the hardware's estimate by Newton steps. Unlike sqrt() and division it has no
// branches, so the compiler can interleave it with other work.
INLINE Root<float> pivotRoot(float p) {
  bool tiny = p < 0x1p-100f;
  float q = tiny ? p * 0x1p60f : p, y, r;
  asm("rsqrt.approx.ftz.f32 %0, %1;" : "=f"(y) : "f"(q));
  float s = q * y;
  s = fma(fma(-s, s, q), 0.5f * y, s);
  if (tiny) s *= 0x1p-30f;
  asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(r) : "f"(s));
  return {s, fma(r, fma(-s, r, 1.f), r)};
}
INLINE Root<double> pivotRoot(double p) {
  bool tiny = __double2hiint(p) < (1023 - 900) << 20;
  double q = tiny ? p * 0x1p200 : p, y;
  asm("rsqrt.approx.ftz.f64 %0, %1;" : "=d"(y) : "d"(q));
  double e = fma(-q, y * y, 1.);
  y = fma(y * e, fma(e, 0.375, 0.5), y);
  double s = q * y;
  s = fma(fma(-s, s, q), 0.5 * y, s);
  // Newton's step always falls short. Raising e by a last bit settles the tie that is left when
  // the mantissa of s is all ones.
  e = fma(-s, y, 1.);
  y = fma(y, fma(fabs(e), 0x1p-52, e), y);
  return {tiny ? s * 0x1p-100 : s, tiny ? y * 0x1p100 : y};
}

template <class T, int N, int G>
struct Cholesky {
  static constexpr int R = (N + G - 1) / G;

  T* a;  // element (i, j) of L is at a[i * down + j * across]
  int n, down, across;
  T l[R][N];
  Real<T> pivot;  // of the last column begun
  const int lane = threadIdx.x % G;

  INLINE Cholesky(T* a, int n, int down, int across) : a(a), n(n), down(down), across(across) {}
  INLINE int row(int r) const { return r * G + lane; }
  INLINE T& at(int i, int j) const { return a[i * down + j * across]; }

  // subtract takes column k's share out of column j.
  INLINE void subtract(int j, int k) {
    T ljk = fromLane(l[j / G][k], j % G, G);
#pragma unroll
    for (int r = j / G; r < R; r++) l[r][j] = subMul(l[r][j], l[r][k], conjugate(ljk));
  }

  INLINE void finish(int k, Root<Real<T>> root) {
#pragma unroll
    for (int r = k / G; r < R; r++) {
      l[r][k] = scale(l[r][k], root.reciprocal);
      if (row(r) >= k && row(r) < n) at(row(r), k) = r == k / G && row(r) == k ? fromReal<T>(root.value) : l[r][k];
    }
  }

  // columnsFrom finishes column J-1, begins column J, and goes on to the last.
  template <int J>
  INLINE void columnsFrom() {
#pragma unroll
    for (int r = J / G; r < R; r++) l[r][J] = row(r) >= J && row(r) < n ? at(row(r), J) : T{};
    if constexpr (J > 0) {
      auto root = pivotRoot(pivot);
#pragma unroll
      for (int k = 0; k < J - 1; k++) subtract(J, k);
      finish(J - 1, root);
      subtract(J, J - 1);
    }
    pivot = fromLane(realPart(l[J / G][J]), J % G, G);
    if constexpr (J + 1 < N) {
      if (J + 1 < n) columnsFrom<J + 1>();
    }
  }

  // factor overwrites the triangle with L and returns info. The whole warp must call it.
  INLINE int factor() {
    columnsFrom<0>();
    Real<T> last = pivotRoot(pivot).value;
    if (lane == (n - 1) % G) at(n - 1, n - 1) = fromReal<T>(last);
    __syncwarp();
    // A bad pivot makes every later one NaN, so the last tells whether there was any.
    if (lane != 0 || !isnan(last)) return 0;
    int good = 0;
    while (!isnan(realPart(at(good, good)))) good++;
#pragma unroll 1
    for (int i = good; i < n; i++) {
#pragma unroll 1
      for (int j = 0; j <= i; j++) at(i, j) = notANumber<T>();
    }
    return good + 1;
  }
};

#define POTRF_SMALL(t, N, G)                                                                  \
  extern "C" __global__ void __launch_bounds__(32)                                            \
      potrf_small_##t##N(RUN_PARAMETERS(type_##t), STAGING_PARAMETERS, int down, int across) { \
    forEachStaged<G>(RUN_OF(type_##t), STAGING_OF, [&](type_##t* a, int) {                    \
      return Cholesky<type_##t, N, G>(a, n, down, across).factor();                           \
    });                                                                                       \
  }
#include "sizes.def"
