// What the block triangular kernels share. They see only plain lower and upper systems, since the
// analysis transposes the matrix if it must.
//
// A node is a block row, or a part of a very long one. A position is a node's place in the solve
// order, in which every node follows those that it needs.
#pragma once

#include "common/divide.cuh"
#include "constants.cuh"
#include "poll.cuh"

// The bits of `mode`, as in bsrsv.go.
enum : int {
  kDescending = 1,  // the system is upper, so rows, and the links of each, are taken from the last
  kConjugated = 2,
  kForward = 4,   // a diagonal block has a lower triangular factor
  kBackward = 8,  // it has an upper one; with both, they are a pivoted LU and the lower is unit
  kUnit = 16,     // its diagonal is taken as ones
  kInverses = 32, // the inverses of the diagonal blocks follow the stored blocks
};

// A link is a stored block, which multiplies the result of another node. Links from System.blocks
// on have no block: they add the result of a part.
struct alignas(16) Node {
  int row;       // or -1 for a part
  int diagonal;  // the stored block that holds its factors, or -1 for the identity
  int firstLink;
  unsigned short links;
  bool inverted;  // the diagonal block holds its inverse, not factors
};

// A Task is one warp's work: consecutive positions of one level. A warp has room for some slices, of which
// a node takes as many neighbouring ones as its links call for.
struct alignas(16) Task {
  int first;
  unsigned firstLine;    // in the packed copy
  unsigned starts;       // a bit for the first slice of each node
  unsigned short lines;  // the most links that a slice has
  unsigned char slices;
  bool opensLevel;  // it may need the task before
};

// A Slice is what a task has in one place of the warp's room.
struct Slice {
  bool active;
  unsigned position;
  int index, reach;  // the node's slices before this one, and from this one on

  INLINE Slice(Task task, int place) : active(place < task.slices) {
    const unsigned upTo = task.starts << (31 - place), after = task.starts >> place >> 1;
    position = task.first + __popc(upTo) - 1, index = __clz(upTo);
    reach = after != 0 ? __ffs(after) : max(0, task.slices - place);
  }
  INLINE bool leads() const { return active && index == 0; }
  // link returns which of the node's links the slice has in a line.
  INLINE int link(int line) const { return index + line * (index + reach); }
};

template <class T>
struct System {
  int order, size;  // of the matrix; of a block
  int blocks, positions, mode;
  T* values;    // column-major blocks
  Node* nodes;  // by position
  int* pivots;  // by row: for each row of pivoted factors, the row of the block that it came from

  INLINE bool pivoted() const { return (mode & kForward) && (mode & kBackward); }
  // counts reports whether entry (r, c) of a diagonal block is part of the system.
  INLINE bool counts(int r, int c) const { return mode & (r > c ? kForward : r < c ? kBackward : kForward | kBackward); }
  // height is less than size only in a padded last block row.
  INLINE int height(int blockRow) const { return min(size, order - blockRow * size); }
  INLINE int link(const Node& node, int i) const { return node.firstLink + (mode & kDescending ? -i : i); }
  INLINE T* block(int k) const { return values + size_t(k) * (size * size); }
};

#define SYSTEM_PARAMETERS(T) int order, int size, int blocks, int positions, int mode, T *values, Node *nodes, int *pivots
#define SYSTEM_OF(T) System<T>{order, size, blocks, positions, mode, values, nodes, pivots}
