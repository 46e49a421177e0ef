// Cholesky for orders up to 40 at most, in one pass over memory.
//
// A warp stages its matrices in shared memory, and a group of G lanes factors each, left-looking.
// Lane l owns rows l, l+G, ... of L and keeps their finished entries in registers. Each column's
// square root is taken while the next column's products are under way.
//
// An upper triangle is the same work with the strides swapped: Aᵀ = Uᵀ·(Uᵀ)ᴴ. So is a row-major matrix.

#include "root.cuh"
#include "stage.cuh"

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
      const T x = r == k / G ? choose(row(r) == k, fromReal<T>(root.value), l[r][k]) : l[r][k];
      if (row(r) >= k && row(r) < n) at(row(r), k) = x;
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
    return good + 1;
  }
};

template <class T, int N, int G>
INLINE void factor(const Place<T>& place, bool upper) {
  const Batch<T>& batch = place.batch;
  const bool byRows = upper != (batch.layout.input.down != 1);  // whether the staged lines are rows of L
  const int n = batch.n, lead = batch.layout.staging.lead, down = byRows ? lead : 1, across = byRows ? 1 : lead;
  const Needed needed = byRows ? Needed{Needed::kAny, 0} : Needed{0, Needed::kAny};
  auto work = [&](T* a, int) {
    const int info = Cholesky<T, N, G>(a, n, down, across).factor();
#pragma unroll 1
    for (int j = 1; j < n && !batch.inPlace(); j++) {
#pragma unroll 1
      for (int i = threadIdx.x % G; i < j; i += G) a[i * down + j * across] = T{};
    }
    return info;
  };
  auto fail = [&](T* a, int info) {
#pragma unroll 1
    for (int i = info - 1; i < n; i++) fillNaN(Vector<T>{a + i * down, across}, i + 1);
  };
  constexpr bool kSkips = N >= kTriangleFrom && N * N * sizeof(T) / G <= 32 * sizeof(int4);  // a lane has a bit for each packet
  forEachStaged<G, kSkips, (N > kBusyCholesky && sizeof(T) > sizeof(Real<T>))>(place, needed, work, fail);
}

#define POTRF_SMALL(t, N, G)                                                                            \
  extern "C" __global__ void __launch_bounds__(32) potrf_small_##t##N(TABLE_PARAMETERS(t), int upper) { \
    factor<type_##t, N, G>(TABLE(t).locate(blockIdx.x), upper);                                         \
  }
#include "potrf_small.def"
