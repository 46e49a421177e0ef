// Writes the layout of bsrsv_packed.cuh, with a warp for each task.

#include "bsrsv_packed.cuh"

template <class T, int B, int K>
INLINE void pack(const System<T>& s, const Packed<T, B>& to, const int* sources, const Task& task) {
  const int lane = threadIdx.x % 32, place = lane / B, size = s.size, c = lane % B;
  if (place >= to.kRoom) return;
  const Slice me{task, place};
  const Node node = me.active ? s.nodes[me.position] : Node{-1, -1};
  const bool stored = node.diagonal >= 0;
  auto diagonal = [&](int i, int j) { return stored && i < size && j < size ? s.block(node.diagonal)[j * size + i] : fromReal<T>(i == j); };

  if (me.leads()) {
    const bool sweeps = stored && !node.inverted;
    if (c == 0) to.rows[me.position] = sweeps ? node.row | to.kSweeps : node.row;
    if (sweeps && s.pivoted()) to.pivots[me.position * B + c] = c < size ? s.pivots[size_t(node.row) * size + c] : c;
#pragma unroll(B <= 5 ? B : 1)
    for (int j = 0; j < B; j++) to.diagonals[(size_t(me.position) * B + j) * B + c] = diagonal(c, j);
  }

  // Small blocks keep their rows of the inverse in registers, and read several lines at once.
  constexpr bool kSmall = B <= 5;
  constexpr int kAtOnce = kSmall ? K : 1;
  auto inverse = [&](int j, int m) { return diagonal((c + j) % B, m); };
  T kept[kSmall ? B * B : 1];
#pragma unroll
  for (int e = 0; e < B * B && kSmall; e++) kept[e] = node.inverted ? inverse(e / B, e % B) : T{};

#pragma unroll 1
  for (int first = 0; first < task.lines; first += kAtOnce) {
    T columns[kAtOnce][B];
    int source[kAtOnce];
#pragma unroll
    for (int k = 0; k < kAtOnce; k++) {
      const int index = me.link(first + k), link = s.link(node, index);
      const bool present = index < node.links && c < size, hasBlock = present && link < s.blocks;
      const T* column = inGlobal(s.block(link) + c * size);
      source[k] = present ? sources[link] : -1;
      // A link to a part adds it, so its block is -I.
#pragma unroll(kSmall ? B : 4)
      for (int i = 0; i < B; i++) columns[k][i] = hasBlock && i < size ? column[i] : fromReal<T>(-(present && i == c));
    }
#pragma unroll
    for (int k = 0; k < kAtOnce && first + k < task.lines; k++) {
      const size_t line = size_t(task.firstLine) + first + k;
      if (c == 0) to.sources[line * to.kRoom + place] = source[k];
#pragma unroll(kSmall ? B : 1)
      for (int j = 0; j < B; j++) {
        const int i = (c + j) % B;
        T x = {};
#pragma unroll(kSmall ? B : 2)
        for (int m = 0; m < B; m++) {
          if (!node.inverted && m == i) x = columns[k][m];
          if (node.inverted && i < size && s.counts(i, m)) x = subMul(x, kSmall ? kept[j * B + m] : inverse(j, m), negate(columns[k][m]));
        }
        to.values[(line * B + j) * to.kLanes + lane] = x;
      }
    }
  }
}

constexpr int blocksThatFit(int blockBytes) { return blockBytes < 100 ? 3 : blockBytes <= 200 ? 2 : 1; }

#define PACK(t, B, K)                                                                                                    \
  extern "C" __global__ void __launch_bounds__(kThreads, blocksThatFit(B * B * sizeof(type_##t)))                        \
      bsrsv_pack_##t##B(SYSTEM_PARAMETERS(type_##t), PACKED_PARAMETERS(type_##t), const int* sources, const Task* tasks, \
                        int taskCount) {                                                                                 \
    const int task = blockIdx.x * (kThreads / 32) + threadIdx.x / 32;                                                    \
    if (task < taskCount) pack<type_##t, B, K>(SYSTEM_OF(type_##t), PACKED_OF(type_##t, B), sources, Task(tasks[task])); \
  }
#define BSRSV_NARROW(all, B, K, S) PACK(s, B, K) PACK(d, B, K) PACK(c, B, K) PACK(z, B, K)
#include "bsrsv_narrow.def"
