// Staging of small matrices through shared memory.
//
// A thread block is one warp. It copies a span of the run in and out in 16-byte packets, whole and
// in address order. Moving only a triangle is slower: it leaves sectors partly written, which the
// L2 cache must then fetch again.
#pragma once

#include <cuda_pipeline.h>

#include "batch.cuh"

// Staging lays a span out in shared memory, with spare packets against bank conflicts.
// staging.go computes it.
struct Staging {
  int matrices;         // in one span: one for each group of lanes, or any multiple of 32 for single lanes
  int lead, stride;     // elements from one column, and from one matrix, to the next
  unsigned overColumn;  // 2³² over the packets in a column if a spare one follows each, or 0
  unsigned overMatrix;  // 2³² over the packets in a matrix
  int matrixGap;        // spare packets after each matrix
};

#define STAGING_PARAMETERS int matrices, int lead, int stride, unsigned overColumn, unsigned overMatrix, int matrixGap
#define STAGING_OF Staging{matrices, lead, stride, overColumn, overMatrix, matrixGap}

// forEachStaged calls work(matrix, position in the span) from each group of G lanes, on the staged
// copy, and records the info that the group's first lane returns. The run must start on a packet
// boundary and own the rest of its last packet.
template <int G, class T, class Work>
INLINE void forEachStaged(Run<T> run, Staging staging, Work work) {
  constexpr int kPerPacket = sizeof(int4) / sizeof(T);
  const unsigned first = blockIdx.x * staging.matrices;
  const int count = min(run.count - first, unsigned(staging.matrices));
  const int packets = (count * run.n * run.n + kPerPacket - 1) / kPerPacket;
  int4* global = reinterpret_cast<int4*>(run.matrix(first));
  auto staged = [&](unsigned p) {
    return dynamicShared<int4>() + p + __umulhi(p, staging.overColumn) + __umulhi(p, staging.overMatrix) * staging.matrixGap;
  };

#pragma unroll 8
  for (int p = threadIdx.x; p < packets; p += 32) __pipeline_memcpy_async(staged(p), global + p, sizeof(int4));
  __pipeline_commit();
  __pipeline_wait_prior(0);
  __syncwarp();

  // Groups past the end of the run work on unused slots, since shuffles need the whole warp.
  // Only single lanes take several matrices: around larger work, a loop makes the compiler hoist
  // addresses into a hundred more registers.
  int m = threadIdx.x / G;
#pragma unroll 1
  do {
    int info = work(dynamicShared<T>() + m * staging.stride, m);
    if (info != 0 && m < count && threadIdx.x % G == 0) run.fail(first + m, info);
    m += 32;
  } while (G == 1 && m < staging.matrices);
  __syncwarp();

#pragma unroll 8
  for (int p = threadIdx.x; p < packets; p += 32) global[p] = *staged(p);
}
