// What sort.cu sorts.
#pragma once

#include "common/scalar.cuh"

struct alignas(8) Item {
  int key, value;
};

// sumUpTo returns the sum of x over the warp's lanes, up to and with the caller's. The whole warp must call it.
INLINE unsigned sumUpTo(unsigned x) {
  const int lane = threadIdx.x % 32;
#pragma unroll
  for (int d = 1; d < 32; d *= 2) {
    if (const unsigned before = fromLane(x, lane - d); lane >= d) x += before;
  }
  return x;
}
