// Cholesky for any order: left-looking, in tiles of 32×32, in one launch.
//
// A warp finishes a tile in one visit. It subtracts the product of the tiles to the left on the
// tensor cores, and then substitutes with the diagonal tile, a lane for each row. Multiplying by
// that tile's inverse instead would not be backward stable.
//
// Where the order is no multiple of 32, the first tiles are the narrow ones. They have no products, and take
// only as long as they are wide, whereas a narrow last tile would cost as much as a whole one.
//
// A task is a whole matrix or, where matrices are few and large, one tile. Tasks are handed out by
// ticket and wait only for earlier ones, so they cannot deadlock however few run at once.
//
// A tile comes from the input and goes to the result through shared memory, so each has any layout.

#include "potrf_task.cuh"

// counters are zero at the start; the first is the ticket. They are null if no task waits for another.
// Without tasks, each thread block takes a whole matrix of the table's one order.
template <class T, int C, class W>
INLINE void factor(const Table<T>& table, const Task* tasks, int* counters, bool upper) {
  const unsigned ticket = counters ? fromLane(threadIdx.x == 0 ? atomicAdd(counters, 1) : 0, 0) : blockIdx.x;
  const Task task = tasks ? tasks[ticket] : Task{0, ticket, -1};
  const TiledCholesky<T, C, W> matrix{table[task.layout], task.matrix, upper, task.progress < 0 ? nullptr : counters + task.progress};
  int i0 = matrix.start(task.row), j0 = matrix.start(task.column);
  if (i0 == 0) matrix.begin();
  do {
    matrix.finishTile(i0, j0);
    matrix.advance(i0, j0);
  } while (!matrix.progress && j0 < matrix.n);
  if (j0 >= matrix.n) matrix.markFailure();
}

#define KERNEL(name, t, C, W, WARPS)                                                                                               \
  extern "C" __global__ void __launch_bounds__(32, WARPS) name(TABLE_PARAMETERS(t), const Task* tasks, int* counters, int upper) { \
    factor<type_##t, C, W>(TABLE(t), tasks, counters, upper);                                                                      \
  }
#define POTRF_TILED(t, N, C, WARPS) KERNEL(potrf_tiled_##t##C, t, C, TensorSum<type_##t>, WARPS)
#define POTRF_TILED_FP32(t, C, WARPS) KERNEL(potrf_tiled_##t##C##_fp32, t, C, float, WARPS)
#include "potrf_tiled.def"
