// Binary search.
#pragma once

#include "common/scalar.cuh"

// firstWhere returns the first index in [from, to) of which something holds, or else to. It must hold of all later ones.
template <class Holds>
INLINE int firstWhere(int from, int to, Holds holds) {
  while (from < to) {
    const int middle = from + (to - from) / 2;
    holds(middle) ? to = middle : from = middle + 1;
  }
  return from;
}

// lowerBound returns the first index in [from, to) whose element is at least x, or else to.
INLINE int lowerBound(const int* ascending, int from, int to, int x) {
  return firstWhere(from, to, [&](int i) { return ascending[i] >= x; });
}

// find returns the index of x in [from, to), or -1.
INLINE int find(const int* ascending, int from, int to, int x) {
  const int at = lowerBound(ascending, from, to, x);
  return at < to && ascending[at] == x ? at : -1;
}
