// Writes the slots of ilu_sweep.cuh, with a thread for each.

#include "ilu_sweep.cuh"

// Blocks are padded to so many rows, of so many bytes together, and a warp loads `depth` lines at once.
extern "C" __global__ void __launch_bounds__(kThreads)
    ilu_slots(SYSTEM_PARAMETERS(void), int padded, int bytes, int depth, int width, int tiles, const int* tileStarts, int taskCount,
                const Task* tasks, const int* sources, Slot* slots) {
  const int room = 32 / padded, ring = ringRows(bytes);
  const size_t index = size_t(blockIdx.x) * kThreads + threadIdx.x;
  if (index >= size_t(taskCount) * room) return;
  const Task task = tasks[index / room];
  const Slice slice{task, int(index % room)};
  Slot slot = {{Slot::kNone, Slot::kNone, Slot::kNone, Slot::kNone}, Slot::kNone, Slot::kNone, task.firstLine, unsigned(task.lines) << 8};
  if (slice.active) {
    // The other tasks of the step may overwrite the ring's oldest results.
    const int tile = lowerBound(tileStarts, 0, tiles, index / room / width + 1) - 1;
    const int recent = max(tasks[size_t(tileStarts[tile]) * width].first, task.first + width * room - ring);
    const Node node = nodes[slice.position];
#pragma unroll
    for (int k = 0; k < 4; k++) {
      const int link = slice.link(k);
      if (k >= depth || link >= node.links) continue;
      const int source = sources[SYSTEM_OF(void).link(node, link)];
      slot.sources[k] = source < recent ? source * padded : ~(source % ring * padded);
    }
    if (slice.leads()) slot.result = slice.position * padded;
    if (slice.leads() && node.row >= 0) slot.unknown = node.row * size;
    slot.shape += slice.reach;
  }
  slots[index] = slot;
}
