// Barriers in shared memory, which warps can sleep at from sm_90 on. Each is named by its address there.
#pragma once

#include "common/scalar.cuh"

// initBarrier makes one whose every phase ends after so many arrivals.
INLINE void initBarrier(unsigned barrier, unsigned arrivals) {
  asm volatile("mbarrier.init.shared.b64 [%0], %1;" : : "r"(barrier), "r"(arrivals) : "memory");
}

INLINE void arrive(unsigned barrier) { asm volatile("mbarrier.arrive.shared.b64 _, [%0];" : : "r"(barrier) : "memory"); }
INLINE void arrive(unsigned barrier, unsigned times) {
  asm volatile("mbarrier.arrive.shared.b64 _, [%0], %1;" : : "r"(barrier), "r"(times) : "memory");
}

// awaitPhase waits for the end of an even phase, if parity is 0, or of an odd one.
INLINE void awaitPhase(unsigned barrier, unsigned parity) {
  asm volatile("{ .reg .pred over; again: mbarrier.try_wait.parity.shared.b64 over, [%0], %1; @!over bra again; }"
               : : "r"(barrier), "r"(parity) : "memory");
}
