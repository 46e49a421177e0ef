// What the block triangular kernels share. A position is a block row's place in the solve
// order, which sorts the rows by dependency level.
#pragma once

#include "constants.cuh"
#include "divide.cuh"

// The bits of `mode`, as in bsrsv.go.
enum : int {
  kTransposed = 1,
  kConjugated = 2,
  kForward = 4,    // a diagonal block has a lower triangular factor
  kBackward = 8,   // it has an upper one; with both, they are a pivoted LU and the lower is unit
  kUnit = 16,      // its diagonal is taken as ones
};

template <class T>
struct System {
  int order, size, rows;  // of the matrix; of a block; block rows
  int mode;
  const T* values;        // column-major blocks
  const int* rowAt;       // position → block row
  T* factors;             // position → factors of the diagonal block, with reciprocals on the diagonal
  int* pivots;            // position → for each row of the factors, the row of the block it came from

  INLINE bool pivoted() const { return (mode & kForward) && (mode & kBackward); }
  // height is less than size only in a padded last block row.
  INLINE int height(int blockRow) const { return min(size, order - blockRow * size); }
  // element returns entry (r, c) of op(block).
  INLINE T element(int block, int r, int c) const {
    T x = values[size_t(block) * size * size + (mode & kTransposed ? r * size + c : c * size + r)];
    return mode & kConjugated ? conjugate(x) : x;
  }
};

#define SYSTEM_PARAMETERS(T) \
  int order, int size, int rows, int mode, const T *values, const int *rowAt, T *factors, int *pivots
#define SYSTEM_OF(T) System<T>{order, size, rows, mode, values, rowAt, factors, pivots}
