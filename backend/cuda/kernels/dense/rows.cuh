// Elimination and substitution for a group of G lanes, of which lane g holds rows g, g + G, and so on, R in all.
// The whole warp must call these, with one order.
#pragma once

#include "batch.cuh"
#include "pivot.cuh"

// pick returns values(which) for a run-time index, as a chain of selects.
template <int R, class Values>
INLINE auto pick(int which, Values values) {
  auto chosen = values(0);
#pragma unroll
  for (int r = 1; r < R; r++) {
    auto candidate = values(r);
    chosen = which == r ? candidate : chosen;
  }
  return chosen;
}

// A Step records a pivot row, and the position that it had before.
struct alignas(2) Step {
  unsigned char row, position;
};

template <class T, int G, int R>
struct Rows {
  int position[R];  // as in pivot.cuh; -1 past the last row

  static INLINE int row(int r) { return r * G + threadIdx.x % G; }

  INLINE explicit Rows(int n) {
#pragma unroll
    for (int r = 0; r < R; r++) position[r] = row(r) < n ? row(r) : -1;
  }

  // pivot finds step k in a column, moves the positions on, and divides the column by its pivot.
  template <int C>
  INLINE Step pivot(const T (&v)[R][C], int k, T (&quotient)[R]) {
    Candidate best = Candidate::of(v[0][0], position[0], row(0), position[0] >= k);
    T value = v[0][0];
#pragma unroll
    for (int r = 1; r < R; r++) {
      const Candidate next = Candidate::of(v[r][0], position[r], row(r), position[r] >= k);
      const bool isBetter = next.beats(best);
      best = {isBetter ? next.size : best.size, isBetter ? next.tag : best.tag};
      value = choose(isBetter, v[r][0], value);
    }
    Divisor<T> d = pivotDivisor(value);  // every lane's, so that it overlaps the search
    if constexpr (G > 1) {
      const int winner = best.winner<G>();
      best.tag = fromLane(best.tag, winner, G);
      d = {fromLane(d.unit, winner, G), fromLane(d.power, winner, G)};
    }
#pragma unroll
    for (int r = 0; r < R; r++) {
      position[r] = moved(position[r], k, best.position());
      quotient[r] = d.divide(v[r][0]);
    }
    return {static_cast<unsigned char>(best.row()), static_cast<unsigned char>(best.position())};
  }
};

// firstBadStep returns the first step, from 1, whose pivot is not usable, or 0. pivot(r) is that of the lane's row r.
template <class T, int G, int R, class Pivot>
INLINE int firstBadStep(int n, Pivot pivot) {
  unsigned fromEnd = 0;
#pragma unroll
  for (int r = R - 1; r >= 0; r--) {
    const int step = Rows<T, G, R>::row(r);
    fromEnd = step < n && !usablePivot(pivot(r)) ? n - step : fromEnd;
  }
  fromEnd = groupMax<G>(fromEnd);
  return fromEnd == 0 ? 0 : n - fromEnd + 1;
}

// Factors are L and U in shared memory, column-major, in the rows that they began in.
template <class T, int G, int R>
struct RowFactors {
  const int lead, n;
  int source[R];     // the pivot rows of the steps that have the numbers of the lane's rows
  const T* line[R];  // where those start

  static INLINE int row(int r) { return Rows<T, G, R>::row(r); }

  INLINE RowFactors(const T* factors, int lead, int n, const Step* steps) : lead(lead), n(n) {
#pragma unroll
    for (int r = 0; r < R; r++) {
      source[r] = steps[min(row(r), n - 1)].row;
      line[r] = factors + source[r];
    }
  }

  INLINE T pivot(int r) const { return line[r][min(row(r), n - 1) * lead]; }

  INLINE int info() const {
    return firstBadStep<T, G, R>(n, [&](int r) { return pivot(r); });
  }

  // solve turns the lane's elements of the interchanged right-hand side into those of the solution.
  INLINE void solve(T (&x)[R]) const {
    const int lane = threadIdx.x % G;
#pragma unroll
    for (int r = 0; r < R; r++) {
      const int count = min(G, n - r * G);
#pragma unroll 4
      for (int g = 0; g < count; g++) {
        const T known = fromLane(x[r], g, G);
#pragma unroll
        for (int below = r; below < R; below++) {
          const T less = subMul(x[below], line[below][(r * G + g) * lead], known);
          x[below] = below > r ? less : choose(lane > g, less, x[r]);
        }
      }
    }
#pragma unroll
    for (int r = R - 1; r >= 0; r--) {
      const Divisor<T> d = divisor(pivot(r));
#pragma unroll 4
      for (int g = min(G, n - r * G) - 1; g >= 0; g--) {
        const T known = fromLane(d.divide(x[r]), g, G);
#pragma unroll
        for (int above = r; above >= 0; above--) {
          const T less = subMul(x[above], line[above][(r * G + g) * lead], known);
          x[above] = above < r ? less : choose(lane < g, less, x[r]);
        }
      }
      x[r] = d.divide(x[r]);
    }
  }

  // solveColumn solves for a column of matrix m's right-hand sides.
  INLINE void solveColumn(const Batch<T>& batch, unsigned m, int column, int info, bool writes) const {
    const Vector<const T> b = batch.rightSide(m, column);
    T x[R];
#pragma unroll
    for (int r = 0; r < R; r++) x[r] = b[source[r]];
    solve(x);
    __syncwarp();  // b may be x
    const Vector<T> solution = batch.solution(m, column);
#pragma unroll
    for (int r = 0; r < R; r++) {
      const T element = choose(info == 0, x[r], notANumber<T>());
      if (writes && row(r) < n) solution[row(r)] = element;
    }
  }
};
