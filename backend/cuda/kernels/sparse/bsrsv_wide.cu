// The block triangular solve for any block size. bsrsv_solve.cuh describes the method.
//
// A thread block takes one node and one column. Its sums, and the unknowns that it awaits, pass
// through two vectors of `size` elements in shared memory. Each is padded to a multiple of four, since the
// compiler's 16-byte loads read past the end of one.

#include "bsrsv_solve.cuh"

template <class T>
INLINE void solveNode(const Solve<T, 1>& p, const int* sources, size_t position, int column) {
  const System<T>& s = p.s;
  const Node node = s.nodes[position];
  const int size = s.size, height = node.row < 0 ? size : s.height(node.row);
  T *const sum = dynamicShared<T>(), *const y = sum + (size + 3) / 4 * 4;
  Row<T, 1>* solved = p.solved + size_t(column) * s.positions * size;
  auto forRows = [&](int from, int to, auto visit) {
    for (int r = from + threadIdx.x; r < to; r += blockDim.x) visit(r);
    __syncthreads();
  };

  forRows(0, height, [&](int r) { sum[r] = node.row < 0 ? T{} : mul(p.alpha, p.b(node.row * size + r, column)); });
  for (int i = 0; i < node.links; i++) {
    const int link = s.link(node, i);
    forRows(0, size, [&](int r) {
      while (pending(y[r] = peek(solved + size_t(sources[link]) * size + r).at[0])) {}
    });
    forRows(0, height, [&](int r) {
      T part = link < s.blocks ? T{} : y[r];
      for (int c = 0; c < size && link < s.blocks; c++) part = subMul(part, s.block(link)[c * size + r], y[c]);
      sum[r] = add(sum[r], part);
    });
  }

  const bool divides = node.diagonal >= 0 && !node.inverted;
  const T* f = s.block(max(0, node.diagonal));
  auto result = [&](int r) { return divides ? mul(y[r], f[r * size + r]) : y[r]; };
  forRows(0, height, [&](int r) {
    T first = node.inverted ? T{} : sum[divides && s.pivoted() ? s.pivots[size_t(node.row) * size + r] : r];
    for (int c = 0; c < height && node.inverted; c++) first = subMul(first, f[c * size + r], negate(sum[c]));
    y[r] = first;
  });
  for (int c = 0; c < height && divides && s.mode & kForward; c++) {
    const T known = s.pivoted() ? y[c] : result(c);
    forRows(c + 1, height, [&](int r) { y[r] = subMul(y[r], f[c * size + r], known); });
  }
  for (int c = height - 1; c > 0 && divides && s.mode & kBackward; c--) {
    const T known = result(c);
    forRows(0, c, [&](int r) { y[r] = subMul(y[r], f[c * size + r], known); });
  }
  forRows(0, size, [&](int r) {
    const T x = r < height ? finished(result(r)) : T{};
    publish(solved + position * size + r, Row<T, 1>{x});
    if (r < height && node.row >= 0) p.x(node.row * size + r, column) = x;
  });
}

#define WIDE(t)                                                                                                                   \
  extern "C" __global__ void __launch_bounds__(kThreads) bsrsv_wide_##t(SOLVE_PARAMETERS(type_##t, 1), const int* sources) { \
    const auto p = SOLVE_OF(type_##t, 1);                                                                                         \
    p.forEachTicket(1, true, [&](int task, int column) { solveNode(p, sources, tasks[task].first, column); });                    \
  }
WIDE(s) WIDE(d) WIDE(c) WIDE(z)
