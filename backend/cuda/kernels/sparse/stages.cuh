// The warps of a thread block, in stages that follow each other. A warp waits only for the stage before its own,
// and then sees all that the earlier stages wrote to shared memory. Unlike the turns of turns.cuh, the
// stages are cut anew for each round.
#pragma once

#include "mbarrier.cuh"
#include "poll.cuh"

// The whole thread block constructs Stages, and synchronises before each round. Every warp then calls begin, with
// a bit for each warp that opens a stage; wait, unless it is in the first stage; and pass.
#if __CUDA_ARCH__ >= 900

// A stage has the barrier of its first warp. Every barrier expects all the threads in every round, so
// each warp arrives for those that will not come to its own.
class Stages {
  const unsigned warp;
  unsigned own, before, phase = 1;

  static INLINE unsigned barrierOf(unsigned warp) {
    __shared__ unsigned long long barriers[32];
    return __cvta_generic_to_shared(barriers + warp);
  }

 public:
  INLINE explicit Stages(unsigned warp) : warp(warp) {
    if (threadIdx.x % 32 == 0) initBarrier(barrierOf(warp), blockDim.x);
  }

  INLINE void begin(unsigned opening) {
    const unsigned upTo = (opening | 1) & ~0u >> (31 - warp), first = 31 - __clz(upTo), after = opening >> warp >> 1;
    const unsigned absent = first != warp ? blockDim.x : after != 0 ? blockDim.x - 32 * __ffs(after) : 32 * warp;
    if (threadIdx.x % 32 == 0 && absent > 0) arrive(barrierOf(warp), absent);
    own = held(barrierOf(first));
    before = held(first == 0 ? own : barrierOf(31 - __clz(upTo ^ 1u << first)));
    phase ^= 1;
  }

  INLINE bool isFirst() const { return before == own; }
  INLINE void wait() const { awaitPhase(before, phase); }
  INLINE void pass() const { arrive(own); }
};

#else

// Earlier GPUs cannot sleep at a barrier in memory, so they watch a count of the warps that have passed.
// racecheck takes that for a hazard.
class Stages {
  const unsigned warp;
  unsigned first, ofEarlierRounds = -(blockDim.x / 32);

  static INLINE unsigned* passed() {
    __shared__ unsigned count;
    return &count;
  }

 public:
  INLINE explicit Stages(unsigned warp) : warp(warp) {
    if (threadIdx.x == 0) *passed() = 0;
  }

  INLINE void begin(unsigned opening) {
    first = 31 - __clz((opening | 1) & ~0u >> (31 - warp));
    ofEarlierRounds += blockDim.x / 32;
  }

  INLINE bool isFirst() const { return first == 0; }
  INLINE void wait() const {
    while (*static_cast<volatile unsigned*>(passed()) - ofEarlierRounds < first) {}
    __threadfence_block();
  }
  INLINE void pass() const {
    __threadfence_block();
    __syncwarp();
    if (threadIdx.x % 32 == 0) atomicAdd(passed(), 1);
  }
};

#endif
