// The analysis of a block triangle's pattern.
//
// `levels` makes the nodes and finds how deep each lies. bsrsv_bricks.cu gives them their positions, and
// `sources` then tells each link the position that it needs.
//
// Where the parts of long rows fall varies from run to run, but no sum depends on that.

#include "bsrsv.cuh"
#include "search.cuh"
#include "sort.cuh"

// Totals mirrors totals in bsrsv_analyze.go. All start at zero.
struct Totals {
  int ticket, parts, levels;
  unsigned links;
};

struct Graph {
  int rows, blocks, mode;
  int longRow;  // more links than this are split into parts
  const int *rowPtr, *colIdx;
  Totals* totals;
  // By node; the parts follow the rows.
  Node* nodes;
  int* level;  // from 1; zero until it is known

  // turned returns the ith block row of plain substitution.
  INLINE int turned(int i) const { return mode & kDescending ? rows - 1 - i : i; }
};

#define GRAPH_PARAMETERS int rows, int blocks, int mode, int longRow, const int *rowPtr, const int *colIdx, Totals *totals, Node *nodes, int *level
#define GRAPH Graph{rows, blocks, mode, longRow, rowPtr, colIdx, totals, nodes, level}

// A Walk goes through a row's links, the earliest first, as their levels become known.
struct Walk {
  const Graph& g;
  const int row, step = g.mode & kDescending ? -1 : 1;
  int first = 0, links = 0;
  int each = 0, firstPart = 0;  // links in a part, or 0 if there are no parts; the first part's node
  int done = 0, deepest = 0, deepestPart = 0;

  INLINE void begin() {
    const int from = g.rowPtr[row], to = g.rowPtr[row + 1];
    const int before = lowerBound(g.colIdx, from, to, row);  // the first block that is not left of the diagonal
    const bool stored = before < to && g.colIdx[before] == row;
    first = step > 0 ? from : to - 1, links = step > 0 ? before - from : to - before - stored;
    Node node = {row, stored && g.mode & (kForward | kBackward) ? before : -1, first, (unsigned short)links};
    if (g.mode & kInverses) node.diagonal = g.blocks + row, node.inverted = true;
    if (links > g.longRow) {
      each = max(g.longRow / 2, int(sqrtf(links)) + 1);
      node.links = (links + each - 1) / each;
      const int lowest = atomicAdd(&g.totals->parts, int(node.links)), part = step > 0 ? lowest : lowest + node.links - 1;
      firstPart = g.rows + part, node.firstLink = g.blocks + part;
    }
    g.nodes[row] = node;
  }

  INLINE int source(int ahead = 0) const { return g.colIdx[first + step * (done + ahead)]; }

  INLINE void pass(int level) {
    deepest = max(deepest, level), done++;
    if (each == 0 || (done % each != 0 && done < links)) return;
    const int part = (done - 1) / each, node = firstPart + step * part;
    g.nodes[node] = {-1, -1, first + step * part * each, (unsigned short)(done - part * each)};
    deepestPart = max(deepestPart, g.level[node] = deepest + 1), deepest = 0;
  }

  // Within a band the parts come last, so a long row must be in a later band than they are.
  INLINE int ownLevel() const { return max(deepest, (deepestPart + kDeepestBand - 1) & -kDeepestBand) + 1; }

  // hurry passes several links at once, as far as their levels are known.
  INLINE void hurry() {
    constexpr int kAtOnce = 16;
    if (links - done <= kAtOnce) return;
    int known[kAtOnce];
#pragma unroll
    for (int i = 0; i < kAtOnce; i++) known[i] = peek(g.level + source(i));
#pragma unroll
    for (int i = 0; i < kAtOnce && known[i] != 0; i++) pass(known[i]);
  }
};

// A thread takes a row. Rows are handed out in order by ticket, so those that it waits for are held
// by running threads. Levels pass within a warp by shuffles, and otherwise through memory.
extern "C" __global__ void __launch_bounds__(kThreads) bsrsv_levels(GRAPH_PARAMETERS) {
  __shared__ int ticket;
  if (threadIdx.x == 0) ticket = atomicAdd(&totals->ticket, 1);
  __syncthreads();
  const Graph g = GRAPH;
  const int index = ticket * kThreads + threadIdx.x, warpFirst = index & -32;
  Walk walk{g, g.turned(index)};
  if (index < rows) walk.begin();

  int mine = index < rows ? 0 : -1;
  while (__any_sync(kWholeWarp, mine == 0)) {
    const int source = walk.done < walk.links ? walk.source() : -1, lane = source < 0 ? 0 : g.turned(source) - warpFirst;
    int known = fromLane(mine, lane & 31);
    if (lane < 0) known = peek(level + source);
    if (source >= 0 && known != 0) walk.pass(known), walk.hurry();
    if (mine == 0 && walk.done == walk.links) publish(level + walk.row, mine = walk.ownLevel());
  }
  const int deepest = groupMax<32>(max(mine, 0));
  const unsigned links = sumUpTo(walk.links);
  if (threadIdx.x % 32 == 31) atomicMax(&totals->levels, deepest), atomicAdd(&totals->links, links);
}

// `items` lists the nodes with their levels from 0, for sorting: the rows in the order of substitution, and then the parts.
extern "C" __global__ void __launch_bounds__(kThreads) bsrsv_items(GRAPH_PARAMETERS, int count, Item* items) {
  const unsigned index = blockIdx.x * kThreads + threadIdx.x;
  if (index >= count) return;
  const int node = index < rows ? GRAPH.turned(index) : index;
  items[index] = {level[node] - 1, node};
}

extern "C" __global__ void __launch_bounds__(kThreads)
    bsrsv_sources(int rows, int blocks, int links, const int* colIdx, const int* position, int* sources) {
  const unsigned link = blockIdx.x * kThreads + threadIdx.x;
  if (link < links) sources[link] = position[link < blocks ? colIdx[link] : rows + (link - blocks)];
}
