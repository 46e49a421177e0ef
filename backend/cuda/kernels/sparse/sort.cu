// One pass of a stable radix sort, by the digit of the keys that starts at bit `shift`.
//
// A warp has a range of the items. `count` counts its digits, and `scan` turns each count into the sum
// over the earlier ranges. `move` then takes the range in order, and puts each item in its place.

#include "constants.cuh"
#include "sort.cuh"

constexpr int kDigits = 1 << kDigitBits;

// counts has a row for each digit, with an entry for each range and then their total.
#define PASS_PARAMETERS const Item *__restrict__ items, unsigned count, int shift, unsigned ranges, unsigned *counts

// forEachItem calls visit(item, digit) from the whole warp. Past the last item, the digit is kDigits.
template <class Visit>
INLINE void forEachItem(const Item* items, unsigned count, int shift, Visit visit) {
  constexpr int kAtOnce = 8;
  for (unsigned first = blockIdx.x * kSortRange; first < min(count, (blockIdx.x + 1) * kSortRange); first += 32 * kAtOnce) {
    Item own[kAtOnce];
#pragma unroll
    for (int i = 0; i < kAtOnce; i++) own[i] = items[min(count - 1, first + 32 * i + threadIdx.x)];
#pragma unroll
    for (int i = 0; i < kAtOnce; i++) visit(own[i], first + 32 * i + threadIdx.x < count ? own[i].key >> shift & (kDigits - 1) : kDigits);
  }
}

extern "C" __global__ void __launch_bounds__(32) sort_count(PASS_PARAMETERS) {
  __shared__ unsigned own[kDigits];
  for (int digit = threadIdx.x; digit < kDigits; digit += 32) own[digit] = 0;
  __syncwarp();
  forEachItem(items, count, shift, [&](Item, int digit) {
    if (digit < kDigits) atomicAdd(own + digit, 1);
  });
  __syncwarp();
  for (int digit = threadIdx.x; digit < kDigits; digit += 32) counts[digit * (ranges + 1) + blockIdx.x] = own[digit];
}

// A thread block takes a digit, and each thread some neighbouring ranges.
extern "C" __global__ void __launch_bounds__(kThreads) sort_scan(PASS_PARAMETERS) {
  __shared__ unsigned ofWarps[kThreads / 32];
  unsigned* const row = counts + blockIdx.x * (ranges + 1);
  const unsigned each = (ranges + kThreads - 1) / kThreads, from = threadIdx.x * each, to = min(ranges, from + each);
  unsigned own = 0;
  for (unsigned range = from; range < to; range++) own += row[range];
  unsigned sum = sumUpTo(own);
  if (threadIdx.x % 32 == 31) ofWarps[threadIdx.x / 32] = sum;
  __syncthreads();
  for (int warp = 0; warp < threadIdx.x / 32; warp++) sum += ofWarps[warp];
  if (threadIdx.x == kThreads - 1) row[ranges] = sum;
  for (unsigned range = to; range > from; range--) row[range - 1] = sum -= row[range - 1];
}

extern "C" __global__ void __launch_bounds__(32) sort_move(PASS_PARAMETERS, Item* __restrict__ sorted) {
  __shared__ unsigned next[kDigits + 1];
  unsigned lower = 0;  // items with lower digits than the warp's 32
#pragma unroll
  for (int first = 0; first < kDigits; first += 32) {
    const unsigned* row = counts + (first + threadIdx.x) * (ranges + 1);
    const unsigned total = row[ranges], upTo = lower + sumUpTo(total);
    next[first + threadIdx.x] = upTo - total + row[blockIdx.x];
    lower = fromLane(upTo, 31);
  }
  forEachItem(items, count, shift, [&](Item item, int digit) {
    const unsigned alike = __match_any_sync(kWholeWarp, digit), rank = __popc(alike & ~(~0u << threadIdx.x));
    __syncwarp();
    const unsigned place = next[digit];
    __syncwarp();
    if (rank == 0) next[digit] = place + __popc(alike);
    if (digit < kDigits) sorted[place + rank] = item;
  });
}
