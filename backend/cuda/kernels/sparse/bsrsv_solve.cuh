// A block triangular solve is one launch, with no barrier across the GPU between levels.
//
// Work is handed out in solve order by an atomic ticket, so whatever a warp waits for is already
// held by a running warp: the kernel cannot deadlock, whatever the grid and whoever shares the GPU.
// Results are published in `solved`, by position. It starts as all one bits, a NaN that no result is
// allowed to be, so each value is its own ready flag. Sums are taken in an order that only the row's
// own length decides, so every run gives the same bits.
#pragma once

#include "bsrsv.cuh"

// A Row is one unknown of W right-hand sides.
template <class T, int W>
struct alignas(W * sizeof(T) < 16 ? W * sizeof(T) : 16) Row {
  T at[W];

  friend INLINE bool pending(const Row& x) {
    bool any = false;
#pragma unroll
    for (int w = 0; w < W; w++) any |= pending(x.at[w]);
    return any;
  }
};

// Sides are order×columns right-hand sides or solutions.
template <class T>
struct Sides {
  T* data;
  unsigned down;
  size_t across;

  INLINE T& operator()(int i, int column) const { return data[column * across + i * down]; }
};

template <class T, int W>
struct Solve {
  System<T> s;
  const Task* tasks;
  int taskCount, columns;
  T alpha;
  Sides<const T> b;
  Sides<T> x;         // which may be b
  Row<T, W>* solved;  // for each W columns: a block for each position
  unsigned long long* counter;
  const unsigned* lowestBad;  // from bsrsv_prepare.cu; all one bits if every diagonal block is good

  // forEachTicket calls work(group of tasks, first column) from the whole thread block. The groups must come out
  // even. All the columns of a group have neighbouring tickets, so that they share one pass over the matrix.
  // If there is no solution, it fills x with NaN instead.
  //
  // An eager thread block takes its next ticket before it works, which hides the time for that. Where
  // neighbouring tickets need each other, that would make them wait for whatever it is working on.
  template <class Work>
  INLINE void forEachTicket(int tasksEach, bool isEager, Work work) const {
    if (*lowestBad != ~0u) return fail();
    __shared__ unsigned long long tickets[2];
    const unsigned sets = (columns + W - 1) / W;
    const unsigned long long end = (unsigned long long)(taskCount / tasksEach) * sets;
    if (threadIdx.x == 0) tickets[0] = atomicAdd(counter, 1ull);
    for (int turn = 0;; turn ^= 1) {
      __syncthreads();
      const unsigned long long ticket = tickets[turn];
      if (ticket >= end) return;
      const unsigned long long next = threadIdx.x == 0 && isEager ? atomicAdd(counter, 1ull) : 0;
      work(int(sets == 1 ? ticket : ticket / sets), sets == 1 ? 0 : int(ticket % sets) * W);
      if (threadIdx.x == 0) tickets[turn ^ 1] = isEager ? next : atomicAdd(counter, 1ull);
    }
  }

  INLINE void fail() const {
#pragma unroll 1
    for (int column = 0; column < columns; column++) {
#pragma unroll 1
      for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < s.order; i += gridDim.x * blockDim.x) x(i, column) = notANumber<T>();
    }
  }
};

#define SOLVE_PARAMETERS(T, W)                                                                                     \
  SYSTEM_PARAMETERS(T), const Task *tasks, int taskCount, int columns, double alphaRe, double alphaIm, const T *b, \
      unsigned bDown, size_t bAcross, T *x, unsigned xDown, size_t xAcross, Row<T, W> *solved,                     \
      unsigned long long *counter, const unsigned *lowestBad
#define SOLVE_OF(T, W)                                                                                        \
  Solve<T, W>{SYSTEM_OF(T), tasks, taskCount, columns, Traits<T>::make(alphaRe, alphaIm), {b, bDown, bAcross}, \
              {x, xDown, xAcross}, solved, counter, lowestBad}
