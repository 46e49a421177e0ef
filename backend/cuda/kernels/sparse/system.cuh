// What the kernels of a whole system share.
#pragma once

#include <type_traits>

#include "common/divide.cuh"
#include "constants.cuh"
#include "poll.cuh"
#include "search.cuh"

#define CONSTANT(name, value) constexpr int name = value;
#include "system.def"
#undef CONSTANT

// A Matrix is in block sparse row form, with column-major blocks.
template <class T>
struct Matrix {
  int order, size, rows;  // of the matrix; of a block; block rows
  const int *rowPtr, *colIdx;
  const T* values;

  // height is less than size only in a padded last block row.
  INLINE int height(int row) const { return min(size, order - row * size); }
};

#define MATRIX_PARAMETERS(T) int order, int size, int rows, const int *rowPtr, const int *colIdx, const T *values
#define MATRIX_OF(T) Matrix<T>{order, size, rows, rowPtr, colIdx, values}
#define FOR_EACH_TYPE(KERNELS) KERNELS(s, type_s) KERNELS(d, type_d) KERNELS(c, type_c) KERNELS(z, type_z)

template <class T>
INLINE T addMul(T c, T a, T b) { return subMul(c, negate(a), b); }

template <class To, class From>
INLINE To converted(From x) { return Traits<To>::make(realPart(x), imaginaryPart(x)); }

// Double is the type of double precision that is real or complex as T is.
template <class T>
using Double = std::conditional_t<std::is_same_v<T, Real<T>>, double, Complex<double>>;

// nextTicket hands out 0, 1, 2 and so on, from a counter that starts as all one bits. The whole thread
// block must call it.
INLINE unsigned nextTicket(unsigned* counter) {
  __shared__ unsigned ticket;
  __syncthreads();
  if (threadIdx.x == 0) ticket = atomicAdd(counter, 1) + 1;
  __syncthreads();
  return ticket;
}
