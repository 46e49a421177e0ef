// Groups of warps that take turns. Each waits only for the group before it, and then sees all that the
// earlier turns wrote to shared memory. The others go on with their own work meanwhile.
#pragma once

#include "mbarrier.cuh"
#include "system.cuh"

// The whole thread block constructs Turns, and synchronises before it uses them. There are 2 to 15 groups.
// Each wait needs one pass from the group before.
#if __CUDA_ARCH__ >= 900

// These barriers are as quick as the named ones below, and racecheck can follow them if every lane arrives.
class Turns {
  unsigned own, next, phase = 0;

 public:
  INLINE Turns(unsigned group, unsigned groups, unsigned threadsEach) {
    __shared__ unsigned long long barriers[15];
    own = held(__cvta_generic_to_shared(barriers + group));
    next = held(__cvta_generic_to_shared(barriers + (group + 1) % groups));
    if (threadIdx.x == group * threadsEach) initBarrier(own, threadsEach);
  }

  INLINE void wait() {
    awaitPhase(own, phase);
    phase ^= 1;
  }
  INLINE void pass() const { arrive(next); }
};

#else

// Earlier GPUs cannot sleep at a barrier in memory. racecheck takes these handovers for hazards.
class Turns {
  const unsigned own, next, threads;

 public:
  INLINE Turns(unsigned group, unsigned groups, unsigned threadsEach)
      : own(1 + group), next(1 + (group + 1) % groups), threads(2 * threadsEach) {}

  INLINE void wait() const { asm volatile("bar.sync %0, %1;" : : "r"(own), "r"(threads) : "memory"); }
  INLINE void pass() const { asm volatile("bar.arrive %0, %1;" : : "r"(next), "r"(threads) : "memory"); }
};

#endif
