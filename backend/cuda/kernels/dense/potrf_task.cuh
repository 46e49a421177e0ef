// A warp's work on the tiles of a Cholesky factor. potrf_tiled.cu describes the method.
#pragma once

#include "potrf_tiles.cuh"
#include "tile.cuh"

// Task mirrors tileTask in cholesky.go.
struct alignas(16) Task {
  int layout;
  unsigned matrix;
  int progress;  // index of the matrix's counters, or -1 if the task is the whole matrix
  short row, column;
};

// kIsAlone says that the warp is a whole thread block.
template <class T, int C, class W, bool kIsAlone = true>
struct TiledCholesky {
  using Sum = Tile<T, C, W>;
  static constexpr int kLead = Tiles<T>::kLead;

  const Batch<T> batch;
  const unsigned m;
  const bool upper;
  int* const progress;  // for each row of tiles, how many are finished; null if one warp does them all
  const Matrix<T> l = asLower(batch.result(m), upper);
  const int n = batch.n, lane = kIsAlone ? threadIdx.x : threadIdx.x % 32;
  const bool looksAhead = l.byRows() || sizeof(Real<T>) == 4 || n > 224;  // other reads keep enough bytes in flight without
  const Tiles<T> tiles{n, (n - 1) % 32 + 1, lane, dynamicShared<T>() + (kIsAlone ? 0 : threadIdx.x / 32 * 64 * kLead)};

  // start returns the first row of a row of tiles.
  INLINE int start(int tile) const { return max(0, tiles.first + 32 * (tile - 1)); }
  static INLINE int tileAt(int start) { return (start + 31) / 32; }

  // input returns that of this matrix, or of a later one. In place it spares reading the table, which
  // would wait behind the warp's other transfers.
  INLINE Matrix<const T> input(unsigned ahead) const {
    if (batch.inPlace()) return {l.data + ahead * batch.layout.result.stride, l.down, l.across};
    return asLower(batch.input(m + ahead), upper);
  }

  // awaitColumns waits until column k is finished in the tiles' rows i0 and j0, and returns how many columns are.
  INLINE int awaitColumns(int i0, int j0, int k) const {
    if (!progress) return j0;
    int finished = 0;
    while (lane == 0 && (finished = start(min(acquire(progress + tileAt(i0)), acquire(progress + tileAt(j0))))) <= k) __nanosleep(40);
    __syncwarp();
    return min(fromLane(finished, 0), j0);
  }

  // addLeft sums the share of the columns from k up to `to` in 8·C columns of a tile, from `first` on.
  INLINE void addLeft(Sum& sum, int i0, int j0, int first, int k, int to) const {
    auto rowsFrom = [&](int i) { return typename Sum::Operand{&l(i, k), 31, unsigned(l.down), unsigned(l.across)}; };
    if (const int odd = n % (4 * sum.kSteps); k == 0 && odd > 0) {
      awaitColumns(i0, j0, 0);
      sum.template addShortProduct<true>(rowsFrom(i0), rowsFrom(j0 + first), odd);
      k = odd;
    }
    for (int end; k < to; k = end) {
      end = awaitColumns(i0, j0, k);
      if (!kIsAlone) end = min(end, to);
      sum.template addProduct<true>(rowsFrom(i0), rowsFrom(j0 + first), end - k, [&](int done) {
        if (looksAhead && k + done + 32 < end) tiles.expect(l, i0, k + done + 32), tiles.expect(l, j0, k + done + 32);
      });
    }
  }

  // subtractLeft takes the share of all earlier columns out of those, in a tile that is being fetched. sum has that of the first k.
  INLINE void subtractLeft(int i0, int j0, T* tile, int first, Sum sum, int k) const {
    addLeft(sum, i0, j0, first, k, j0);
    tiles.awaitFetch();
    sum.forEach([&](int c, int r, int e) {
      const int i = sum.row(r), j = first + sum.column(c, e);
      const T x = sum.from(tile[j * kLead + i], c, r, e);
      if (i0 + i >= j0 + j) tile[j * kLead + i] = x;
    });
  }

  INLINE void factorDiagonal(int j0) const {
    tiles.template substitute<true>(tiles.diagonal, tiles.width(j0));
    if (!progress && j0 + tiles.width(j0) < n) tiles.invertPivots();
    if (batch.inPlace()) return;
#pragma unroll
    for (int j = 1; j < 32; j++) {
      if (lane < j) tiles.diagonal[j * kLead + lane] = T{};
    }
    __syncwarp();
  }

  INLINE void solveBelow(int j0) const {
    if (progress) {
      awaitColumns(j0, j0, j0);
      tiles.fetch(l, j0, j0, tiles.diagonal);
      tiles.awaitFetch();
      tiles.invertPivots();
    }
    tiles.template substitute<false>(tiles.below, tiles.width(j0));
  }

  // clearMirror sets the mirror image of a tile below the diagonal to zero.
  INLINE void clearMirror(int i0, int j0) const {
    tiles.forEachLine(l, j0, i0, tiles.below, false, [](const T&, T& to, bool belongs) {
      if (belongs) to = T{};
    });
  }

  // begin precedes the first tile.
  INLINE void begin() const {
    if (lane == 0) batch.info(m) = 0;
    if (!progress && m + kLookAhead < batch.layout.count) tiles.expect(input(kLookAhead), 0, 0);
  }

  // advance moves on to a whole matrix's next tile.
  INLINE void advance(int& i0, int& j0) const {
    i0 += tiles.width(i0);
    if (i0 >= n) i0 = j0 += tiles.width(j0);
  }

  // finishTile may be given the sum over the first k columns, if C is 4.
  INLINE void finishTile(int i0, int j0, const Sum& sum = {}, int k = 0) const {
    T* tile = i0 == j0 ? tiles.diagonal : tiles.below;
    const Matrix<const T> a = input(0);
    tiles.fetch(a, i0, j0, tile);
    if (const int next = i0 + tiles.width(i0); looksAhead && !progress && next < n) tiles.expect(a, next, j0);
#pragma unroll 1
    for (int first = 0; j0 > 0 && first < 32; first += 8 * C) subtractLeft(i0, j0, tile, first, sum, k);
    tiles.awaitFetch();
    if (i0 == j0) {
      factorDiagonal(j0);
    } else {
      solveBelow(j0);
    }
    tiles.store(l, i0, j0, tile, i0 == j0 && batch.inPlace());
    if (i0 != j0 && !batch.inPlace()) clearMirror(i0, j0);
    __syncwarp();
    if (progress && lane == 0) release(progress + tileAt(i0), tileAt(j0) + 1);
  }

  // markFailure follows the last tile, which has waited for all the others, and whose last pivot is NaN if any was bad.
  INLINE void markFailure() const {
    if (!isnan(realPart(tiles.diagonal[min(n - 1, 31) * (kLead + 1)]))) return;
    unsigned fromEnd = 0;
#pragma unroll 1
    for (int k = lane; k < n; k += 32) fromEnd = max(fromEnd, isnan(realPart(l(k, k))) ? n - k : 0);
    const int good = n - groupMax<32>(fromEnd);
#pragma unroll 1
    for (int i = good + lane; i < n; i += 32) fillNaN(rowOf(l, i), i + 1);
    if (lane == 0) batch.info(m) = good + 1;
  }
};
