// What the dense kernels share: a run of matrices of one order, and the list of those that failed.
#pragma once

#include "scalar.cuh"

// Only failures are recorded. An info value for every matrix would add up to half again to the
// memory traffic of the smallest orders.
struct Failures {
  unsigned long long count;
  struct {
    unsigned matrix;
    int info;
  } list[1];
};

// A Run is `count` column-major matrices of order n, back to back. It mirrors run.args in Go.
template <class T>
struct Run {
  T* data;
  int n;
  unsigned count;
  unsigned firstIndex;  // of the run's first matrix in the whole batch
  Failures* failures;

  INLINE T* matrix(unsigned m) const { return data + size_t(m) * n * n; }
  INLINE void fail(unsigned m, int info) const {
    failures->list[atomicAdd(&failures->count, 1ull)] = {firstIndex + m, info};
  }
};

#define RUN_PARAMETERS(T) T *data, int n, unsigned count, unsigned firstIndex, Failures *failures
#define RUN_OF(T) Run<T>{data, n, count, firstIndex, failures}
