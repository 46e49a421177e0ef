// Substitution with dense triangular factors.
#pragma once

#include "common/divide.cuh"

// A Triangle views a factor as lower triangular. An upper one is viewed with its rows and columns
// in reverse, so that substitution always runs forward.
template <class T>
struct Triangle {
  enum Diagonal { kOnes, kPositive, kGeneral };

  const T* a;
  int n, down, across;
  Diagonal diagonal;
  bool conjugated = false;

  INLINE Triangle reversed() const { return {a + (n - 1) * (down + across), n, -down, -across, diagonal, conjugated}; }
  INLINE T operator()(int i, int j) const {
    const T x = a[i * down + j * across];
    return conjugated ? conjugate(x) : x;
  }

  INLINE Divisor<T> divisorOf(int i) const {
    if (diagonal == kOnes) return {fromReal<T>(1), 1};
    if (diagonal == kGeneral) return divisor((*this)(i, i));
    return {fromReal<T>(1 / realPart((*this)(i, i))), 1};
  }

  // solveAlone solves for one vector in one thread, eight unknowns at a time. Entry i is x[i * step],
  // and those before `from` must be zero.
  INLINE void solveAlone(T* x, int step, int from) const {
    for (int i0 = from; i0 < n; i0 += 8) {
      T v[8];
      auto row = [&](int e) { return min(n - 1, i0 + e); };
#pragma unroll
      for (int e = 0; e < 8; e++) v[e] = x[row(e) * step];
#pragma unroll 2
      for (int k = from; k < i0; k++) {
        const T known = x[k * step];
#pragma unroll
        for (int e = 0; e < 8; e++) v[e] = subMul(v[e], known, (*this)(row(e), k));
      }
#pragma unroll
      for (int k = 0; k < 8; k++) {
        if (i0 + k >= n) break;
        x[(i0 + k) * step] = v[k] = diagonal == kOnes ? v[k] : divisorOf(i0 + k).divide(v[k]);
#pragma unroll
        for (int e = k + 1; e < 8; e++) v[e] = subMul(v[e], v[k], (*this)(row(e), i0 + k));
      }
    }
  }
};

// rowOfInverse writes row i of U⁻¹ to every step-th element of x, for the U in packed factors.
// Working by rows keeps I - X·A small, as zgetri does.
template <class T>
INLINE void rowOfInverse(const T* factors, int n, int i, T* x, int step) {
  for (int j = 0; j < n; j++) x[j * step] = fromReal<T>(j == i);
  Triangle<T>{factors, n, n, 1, Triangle<T>::kGeneral}.solveAlone(x, step, i & -32);
}
