// The lane, for kernels that are short of registers.
#pragma once

#include "common/scalar.cuh"

// laneAfresh keeps the compiler from holding all that follows from the lane in registers, through the products.
INLINE int laneAfresh() {
  int lane;
  asm volatile("mov.u32 %0, %%laneid;" : "=r"(lane));
  return lane;
}
