// Cholesky for matrices so large that the warps of potrf_tiled.cu would wait for their operands. It gives the same bits.
//
// A task is a group of neighbouring tiles, with a warp for each. Together they sum the products of the columns left of
// the group, which pass through shared memory and so are loaded once. Each warp then finishes its tile alone.

#include "fragment.cuh"
#include "potrf_task.cuh"

template <class T, int kRows, int kColumns>
struct TileGroup {
  using Factor = TiledCholesky<T, 4, TensorSum<T>, false>;
  using Sum = typename Factor::Sum;

  // A stage has kDepth columns of the factor, in the rows of the group and then in those that mirror its columns.
  // Stages take the place of the warps' tiles.
  static constexpr int kStages = 4, kDepth = 16, kPanels = kRows + kColumns, kWarps = kRows * kColumns;
  static constexpr int kPacket = Sum::kPacket, kRun = 4 * Sum::kSteps, kLead = 32 * kPanels + kPacket, kStage = kDepth * kLead;
  static_assert(kStages * kStage <= kWarps * 64 * Factor::kLead && kRows >= kColumns && kPacket == Sum::kSteps);

  const Factor& matrix;
  const Task task;
  const int lastTile = matrix.tileAt(matrix.n) - 1, warp = fromLane(threadIdx.x / 32, 0), lane = threadIdx.x % 32;

  // tileOf returns a panel's row of tiles. Those past the last repeat it.
  INLINE int tileOf(int panel) const { return min(lastTile, panel < kRows ? task.row + panel : task.column + panel - kRows); }

  // at returns an element's place in a stage. What is adjacent in global memory stays so, and lanes meet in no bank.
  template <bool kByRows>
  static INLINE int at(int i, int k) { return kByRows ? (k / kRun * 32 * kPanels + i) * kRun + k % kRun : k * kLead + i; }

  // fetch starts to load a stage. A warp takes whole panels.
  template <bool kByRows, bool kInPackets>
  INLINE void fetch(T* stage, int k0) const {
    constexpr int kSize = kInPackets ? kPacket : 1, kAcross = (kByRows ? kDepth : 32) / kSize, kLines = 32 / kAcross;
    const int along = lane % kAcross * kSize, line = lane / kAcross, i = kByRows ? line : along, k = kByRows ? along : line;
#pragma unroll
    for (int round = 0; round * kWarps < kPanels; round++) {
      const int panel = round * kWarps + warp;
      if (panel >= kPanels) break;
      const T* from = &matrix.l(matrix.start(tileOf(panel)) + i, k0 + k);
      T* to = stage + at<kByRows>(32 * panel + i, k);
#pragma unroll
      for (int ahead = 0; ahead < (kByRows ? 32 : kDepth); ahead += kLines) {
        __pipeline_memcpy_async(to + (kByRows ? at<true>(ahead, 0) : at<false>(0, ahead)), from, kSize * sizeof(T));
        from += kLines * matrix.l.lead();
      }
    }
  }

  template <bool kByRows>
  INLINE void addStage(Sum& sum, const T* stage) const {
    const int k = Sum::t() * kPacket;
    const T* left = stage + at<kByRows>(32 * (warp % kRows) + Sum::g(), k);
    const T* right = stage + at<kByRows>(32 * (kRows + warp / kRows) + Sum::g(), k);
#pragma unroll
    for (int run = 0; run < kDepth; run += kRun) {
      Packet<T> a[4], b[4];
      auto read = [&](const T* from, int r) {
        Packet<T> packet;
#pragma unroll
        for (int s = 0; s < kPacket; s++) packet.x[s] = from[at<false>(8 * r, run + s)];
        return kByRows ? Packet<T>::at(from + at<true>(8 * r, run)) : packet;
      };
#pragma unroll
      for (int r = 0; r < 4; r++) a[r] = read(left, r), b[r] = read(right, r);
#pragma unroll
      for (int s = 0; s < kPacket; s++) {
        const typename Sum::Left now({a[0].x[s], a[1].x[s], a[2].x[s], a[3].x[s]});
#pragma unroll
        for (int c = 0; c < 4; c++) sum.add(c, now, conjugate(b[c].x[s]));
      }
    }
  }

  // addColumns sums the share of some finished columns. Its loads run a few stages ahead.
  template <bool kByRows>
  INLINE void addColumns(Sum& sum, int from, int to) const {
    const bool inPackets = (size_t(&matrix.l(matrix.start(1), from)) | matrix.l.lead() * sizeof(T)) % 16 == 0;
    auto stageOf = [&](int k) { return dynamicShared<T>() + unsigned(k - from) / kDepth % kStages * kStage; };
#pragma unroll 1
    for (int k = from - (kStages - 1) * kDepth; k < to; k += kDepth) {
      __pipeline_wait_prior(kStages - 2);
      __syncthreads();
      if (const int ahead = k + (kStages - 1) * kDepth; ahead < to) {
        inPackets ? fetch<kByRows, true>(stageOf(ahead), ahead) : fetch<kByRows, false>(stageOf(ahead), ahead);
      }
      __pipeline_commit();
      if (k >= from) addStage<kByRows>(sum, stageOf(k));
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
      matrix.l.byRows() ? addColumns<true>(sum, k, end) : addColumns<false>(sum, k, end);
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
