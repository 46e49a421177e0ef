// Packs the nodes of a block triangle into tasks, and the tasks into bricks: one for each warp of a thread block.
//
// A band is a few consecutive levels. The nodes come sorted by band, and within each in the order of
// substitution, so a stretch of them is neighbouring rows of several levels, which mostly need each other.
// A brick is as long a stretch as fits its tasks. It is then sorted by level, which gives the positions.
//
// `pack` has a warp take a range of the nodes one by one, with a lane for each task of the open brick.
// The host adds up the room that the ranges take, and `join` puts them one after another.

#include <climits>

#include "bsrsv.cuh"
#include "sort.cuh"

// Extent mirrors extent in bsrsv_analyze.go.
struct Extent {
  int tasks;
  unsigned lines;
};

struct Bands {
  int count, range;   // of the nodes; that a warp takes
  int mode, shift;    // a band has 2^shift levels
  int room, depth;    // a warp has room for so many slices, and each loads so many links at once
  int warps;          // in a brick
  const Item* items;  // the level and the number of each node
  const Node* nodes;
  int* starts;      // each band's first item, or -1
  int* places;      // the position of each item
  Task* tasks;      // their lines count from the first of their range
  Extent* extents;  // of each range; for `join`, of all before it, and last of them all

  INLINE int first() const { return blockIdx.x * range; }
  INLINE int end() const { return first() + min(range, count - first()); }
  // Of two neighbouring bricks one has no idle task, but for a range's last.
  INLINE Task* ownTasks() const { return tasks + size_t(blockIdx.x) * 2 * (range + warps); }
};

struct Packer {
  static constexpr int kIdle = INT_MAX;
  struct Pair {
    Item item, before;
  };

  const Bands& bands;
  unsigned short* const seats;  // of the open brick's nodes: 32 times the task, plus the nodes before it there

  const int lane = threadIdx.x;
  Extent end = {};                 // of the closed bricks
  int brickFirst = bands.first();  // the open brick's first item
  bool followsFull = true;         // the brick before had no idle task
  // The lane's task:
  int level = kIdle, slices = 0, lines = 0;
  unsigned starts = 0;

  // close sorts the open brick's tasks by level. The idle ones come last.
  INLINE void close(int brickEnd) {
    Task task = {brickFirst, end.lines, starts, (unsigned short)lines, (unsigned char)slices, level != kIdle};
    int rank = 0;
#pragma unroll 4
    for (int other = 0; other < bands.warps; other++) {
      const int otherLevel = fromLane(level, other), members = fromLane(__popc(starts), other), otherLines = fromLane(lines, other);
      const bool precedes = otherLevel < level || (otherLevel == level && other < lane);
      rank += precedes, task.first += precedes * members, task.firstLine += precedes * otherLines;
      task.opensLevel &= !precedes || otherLevel != level;
      end.lines += otherLines;
    }
    if (lane < bands.warps) bands.ownTasks()[end.tasks + rank] = task;
    __syncwarp();
    for (int i = lane, count = brickEnd - brickFirst; i - lane < count; i += 32) {
      const int seat = seats[min(i, count - 1)], position = fromLane(task.first, seat / 32) + seat % 32;
      if (i < count) bands.places[brickFirst + i] = position;
    }
    __syncwarp();
    end.tasks += bands.warps, brickFirst = brickEnd, followsFull = fromLane(level, bands.warps - 1) != kIdle;
    level = kIdle, slices = 0, lines = 0, starts = 0;
  }

  // add takes the nodes of some lanes in turn, and puts each in the first task that is idle, or is of its level and
  // has room. It stops at a node for which there is none, and returns that lane, or else `to`.
  INLINE int add(int firstItem, int from, int to, int ownLevel, int ownLinks) {
    const int ownSlices = min(bands.room, max(1, (ownLinks + bands.depth - 1) / bands.depth)), ownLines = (ownLinks + ownSlices - 1) / ownSlices;
    const int members = __popc(starts), room = lane < bands.warps ? bands.room : 0;
    const unsigned earlier = ~(~0u << lane);
    unsigned ownChoices = 0;
    int next = from, nextLevel = fromLane(ownLevel, from), nextSlices = fromLane(ownSlices, from);
#pragma unroll 1
    for (; next < to; next++) {
      const int nodeLevel = nextLevel, nodeSlices = nextSlices, nodeLines = fromLane(ownLines, next);
      nextLevel = fromLane(ownLevel, next + 1), nextSlices = fromLane(ownSlices, next + 1);
      const bool fits = ((level == nodeLevel) | (level == kIdle)) & (slices + nodeSlices <= room);
      const unsigned choices = __ballot_sync(kWholeWarp, fits);
      if (choices == 0) break;
      if (lane == next) ownChoices = choices;
      if (fits & ((choices & earlier) == 0)) level = nodeLevel, starts |= 1u << slices, slices += nodeSlices, lines = max(lines, nodeLines);
    }
    const int task = __ffs(ownChoices) - 1, member = fromLane(members, task) + __popc(__match_any_sync(kWholeWarp, task) & earlier);
    if (task >= 0) seats[firstItem + lane - brickFirst] = 32 * task + member;
    return next;
  }

  // take adds up to 32 nodes, one from each lane. The rows at the end of a wide band are solved long after those at
  // the start of the next one could be, so they share no brick.
  INLINE void take(int firstItem, Item item, Item before, int links) {
    const int count = min(32, bands.end() - firstItem);
    const bool startsBand = lane < count && item.key >> bands.shift != before.key >> bands.shift;
    if (startsBand || (firstItem == 0 && lane == 0)) bands.starts[item.key >> bands.shift] = firstItem + lane;
    const unsigned turnsBack = __ballot_sync(kWholeWarp, startsBand && (item.value < before.value) != bool(bands.mode & kDescending));
    bool isFull = false;
#pragma unroll 1
    for (int from = 0; from < count;) {
      if (isFull || (turnsBack >> from & 1 && followsFull && firstItem + from > brickFirst)) close(firstItem + from);
      const unsigned later = turnsBack >> from >> 1;
      const int to = later != 0 ? from + __ffs(later) : count;
      from = add(firstItem, from, to, item.key, links);
      isFull = from < to;
    }
  }

  // The items are read two turns ahead, and their nodes one.
  INLINE void pack() {
    auto itemAt = [&](unsigned index) { return bands.items[min(index, unsigned(bands.count - 1))]; };
    auto pairAt = [&](unsigned index) { return Pair{itemAt(index), itemAt(max(1u, index) - 1)}; };
    Pair now = pairAt(brickFirst + lane), next = pairAt(brickFirst + 32u + lane);
    int links = bands.nodes[now.item.value].links;
#pragma unroll 1
    for (unsigned first = brickFirst; first < bands.end(); first += 32) {
      const int nextLinks = bands.nodes[next.item.value].links;
      const Pair later = pairAt(first + 64 + lane);
      take(first, now.item, now.before, links);
      now = next, next = later, links = nextLinks;
    }
    close(bands.end());
    if (lane == 0) bands.extents[blockIdx.x] = end;
  }
};

#define BANDS_PARAMETERS                                                                                                      \
  int count, int range, int mode, int shift, int room, int depth, int warps, const Item *items, const Node *nodes, int *starts, \
      int *places, Task *tasks, Extent *extents
#define BANDS Bands{count, range, mode, shift, room, depth, warps, items, nodes, starts, places, tasks, extents}

extern "C" __global__ void __launch_bounds__(32) bsrsv_bricks_pack(BANDS_PARAMETERS) {
  __shared__ unsigned short seats[32 * 32];
  const Bands bands = BANDS;
  Packer{bands, seats}.pack();
}

// A thread block takes a range. A task's gate, which bsrsv_narrow.cu describes, is the start of the band so many before its own.
extern "C" __global__ void __launch_bounds__(kThreads)
    bsrsv_bricks_join(BANDS_PARAMETERS, int gateBands, Node* ordered, int* position, Task* joined, int* gates) {
  const Bands bands = BANDS;
  for (unsigned index = bands.first() + threadIdx.x; index < bands.end(); index += kThreads) {
    const int node = items[index].value;
    ordered[position[node] = places[index]] = nodes[node];
  }
  const Extent before = extents[blockIdx.x];
  for (int i = threadIdx.x; i < extents[blockIdx.x + 1].tasks - before.tasks; i += kThreads) {
    Task task = bands.ownTasks()[i];
    task.firstLine += before.lines;
    const int band = task.slices > 0 ? (items[task.first].key >> shift) - gateBands : -1;
    joined[before.tasks + i] = task, gates[before.tasks + i] = band >= 0 ? starts[band] : -1;
  }
}
