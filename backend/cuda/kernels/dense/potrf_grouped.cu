// Cholesky for matrices so large that the warps of potrf_tiled.cu would wait for their operands. It gives the same bits.
//
// A task is a group of neighbouring tiles, with a warp for each. Together they sum the products of the columns left of
// the group, which pass through shared memory and so are loaded once. Each warp then finishes its tile alone.

#include "potrf_task.cuh"

template <class T, int kRows, int kColumns>
struct TileGroup {
  using Factor = TiledCholesky<T, 4, TensorSum<T>, false>;
  using Sum = typename Factor::Sum;

  // A stage has kDepth columns of the factor, in the rows of the group and then in those that mirror its columns.
  // Stages take the place of the warps' tiles.
  static constexpr int kStages = 4, kDepth = 16, kPanels = kRows + kColumns, kWarps = kRows * kColumns;
  static constexpr int kPacket = Sum::kPacket, kLead = 32 * kPanels + kPacket, kStage = kDepth * kLead;
  static_assert(kStages * kStage <= kWarps * 64 * Factor::kLead && kRows >= kColumns && kPacket == Sum::kSteps);

  const Factor& matrix;
  const Task task;
  const int lastTile = matrix.tileAt(matrix.n) - 1, warp = fromLane(threadIdx.x / 32, 0), lane = threadIdx.x % 32;

  // tileOf returns a panel's row of tiles. Those past the last repeat it.
  INLINE int tileOf(int panel) const { return min(lastTile, panel < kRows ? task.row + panel : task.column + panel - kRows); }

  // at returns an element's place in a stage, where the lanes meet in no bank.
  static INLINE int at(int i, int k) { return k * kLead + i; }

  // fetch starts to load a stage. A warp takes whole panels, kDown rows and kAcross columns at a time.
  template <int kDown, int kAcross>
  INLINE void fetch(T* stage, int k0) const {
    constexpr bool kByRows = kDown < 32;
    constexpr int kSize = kDown * kAcross / 32;  // a lane's elements
    const int i = kByRows ? lane / kAcross : lane * kSize % 32, k = kByRows ? lane % kAcross : lane * kSize / 32;
#pragma unroll
    for (int round = 0; round * kWarps < kPanels; round++) {
      const int panel = round * kWarps + warp;
      if (panel >= kPanels) break;
      const T* from = &matrix.l(matrix.start(tileOf(panel)) + i, k0 + k);
      T* to = stage + at(32 * panel + i, k);
#pragma unroll
      for (int down = 0; down < 32; down += kDown) {
#pragma unroll
        for (int across = 0; across < kDepth; across += kAcross) {
          __pipeline_memcpy_async(to + at(down, across), kByRows ? from + across : from, kSize * sizeof(T));
          if (!kByRows) from += kAcross * matrix.l.lead();
        }
        from += kDown * matrix.l.lead();
      }
    }
  }

  INLINE void addStage(Sum& sum, const T* stage) const {
    sum.template addStaged<true, kDepth, kLead>(stage + 32 * (warp % kRows), stage + 32 * (kRows + warp / kRows));
  }

  // addColumns sums the share of some finished columns. Its loads run a few stages ahead.
  INLINE void addColumns(Sum& sum, int from, int to) const {
    const bool inPackets = (size_t(&matrix.l(matrix.start(1), from)) | matrix.l.lead() * sizeof(T)) % 16 == 0;
    auto stageOf = [&](int k) { return dynamicShared<T>() + unsigned(k - from) / kDepth % kStages * kStage; };
#pragma unroll 1
    for (int k = from - (kStages - 1) * kDepth; k < to; k += kDepth) {
      __pipeline_wait_prior(kStages - 2);
      __syncthreads();
      if (k >= from) addStage(sum, stageOf(k));
      if (const int ahead = k + (kStages - 1) * kDepth; ahead < to) {
        T* stage = stageOf(ahead);
        matrix.l.byRows() ? fetch<4, 8>(stage, ahead) : inPackets ? fetch<32, kPacket>(stage, ahead) : fetch<32, 1>(stage, ahead);
      }
      __pipeline_commit();
    }
  }

  // awaitColumns waits until column k is finished in all the panels, and returns how many columns are.
  INLINE int awaitColumns(int k) const {
    __shared__ int finished;
    if (warp == 0) {
      int own = matrix.n;
      while (lane < kPanels && (own = matrix.start(acquire(matrix.progress + tileOf(lane)))) <= k) __nanosleep(40);
      __syncwarp();
      own = matrix.n - groupMax<32>(matrix.n - own);
      if (lane == 0) finished = own;
    }
    __syncthreads();
    return finished;
  }

  // The first tile of a row may be narrow, so each warp takes that alone too.
  INLINE void run() const {
    const int row = task.row + warp % kRows, column = task.column + warp / kRows;
    const int i0 = matrix.start(row), j0 = matrix.start(column), left = matrix.start(task.column);
    const bool hasTile = column <= row && row <= lastTile;
    Sum sum = {};
    if (hasTile && left > 0) matrix.addLeft(sum, i0, j0, 0, 0, matrix.start(1));
    for (int k = matrix.start(1), end; k < left; k = end) {
      end = min(left, awaitColumns(k));
      addColumns(sum, k, end);
    }
    __syncthreads();
    if (!hasTile) return;
    if (row == 0) matrix.begin();
    matrix.finishTile(i0, j0, sum, left);
    if (column == lastTile) matrix.markFailure();
  }
};

// counters are zero at the start; the first is the ticket.
template <class Group, class T>
INLINE void factor(const Table<T>& table, const Task* tasks, int* counters, bool upper) {
  __shared__ unsigned ticket;
  if (threadIdx.x == 0) ticket = atomicAdd(counters, 1);
  __syncthreads();
  const Task task = tasks[ticket];
  const typename Group::Factor matrix{table[task.layout], task.matrix, upper, counters + task.progress};
  Group{matrix, task}.run();
}

#define POTRF_GROUPED(t, ROWS, COLUMNS, BLOCKS)                                               \
  extern "C" __global__ void __launch_bounds__(32 * ROWS * COLUMNS, BLOCKS)                   \
      potrf_grouped_##t(TABLE_PARAMETERS(t), const Task* tasks, int* counters, int upper) {   \
    factor<TileGroup<type_##t, ROWS, COLUMNS>>(TABLE(t), tasks, counters, upper);             \
  }
#include "potrf_grouped.def"
