// The shape of a wgmma kernel, and the ring of stages in shared memory through which its slices of K flow.
#pragma once

#include <algorithm>

#include "kernels/gemm/ptx/cluster.cuh"
#include "kernels/gemm/ptx/tma.cuh"
#include "kernels/gemm/residues/remainders.cuh"
#include "kernels/gemm/scheduler.hpp"
#include "kernels/gemm/tiles.hpp"

namespace ulpbench::kernels::hopper {

constexpr int kWarpgroup = 128;
/// What a block may have of an SM's shared memory.
constexpr int kWholeSharedBytes = 227 * 1024;

/// A short product gets so many stages. With more it would wait longer for its first slice.
constexpr int kFewStages = 6;
/// More than this gain nothing.
constexpr int kManyStages = 12;
/// Between the two, a block gets a stage for so many of its terms of K.
constexpr int kTermsPerStage = 256;

/// A warp stores its sums in chunks of this shape.
constexpr int kChunkRows = 16;
constexpr int kChunkColumns = 32;
constexpr int kChunkSums = kChunkRows * kChunkColumns / 32;  // In each lane.
constexpr int kChunkBytes = kChunkRows * kChunkColumns * sizeof(float);

template <class ThePolicy, int TileM, int TileN, Layout TheLayout>
struct Config {
  using Policy = ThePolicy;
  static constexpr int kTileM = TileM;
  static constexpr int kTileN = TileN;
  static constexpr bool kAIsKMajor = TheLayout != Layout::tn;
  static constexpr bool kBIsKMajor = TheLayout == Layout::nt;

  /// Each consumer warpgroup owns 64 rows of the tile.
  static constexpr int kConsumers = TileM / 64;
  static constexpr int kThreads = (kConsumers + 1) * kWarpgroup;
  static constexpr int kSums = TileN / 2;  // In each consumer thread.
  /// Two consumers need the registers that the producers do not.
  static constexpr bool kMovesRegisters = kConsumers == 2;
  static constexpr int kProducerRegisters = TileN < 224 || Policy::kScalesBlocks ? 40 : 24;
  static constexpr int kConsumerRegisters = kProducerRegisters == 40 ? 232 : 240;

  /// A chain needs accumulators beside the totals. The widest tile has room for half of them at a time.
  static constexpr int kChainN = std::min(TileN, 128);
  static constexpr bool kAInRegisters = Policy::kElement == Element::tf32_away;
  static constexpr bool kTakesTurns = kConsumers == 2 && Policy::kDecomposition == Decomposition::high_low;
  static constexpr bool kCanKeepParts = is_plain_16_bit(recipe_of(Policy::kMethod));
  /// A warp's buffers in shared memory, one chunk each.
  static constexpr int kBuffers = TileN <= 64 ? 2 : 4 / kConsumers;
  static constexpr int kBufferBytes = Policy::kIsModular ? 0 : kConsumers * 4 * kBuffers * kChunkBytes;
  /// How many chunks of a finished tile wait in spare registers, to be stored while the next tile is multiplied.
  static constexpr int kSpareChunks = Policy::kScalesBlocks ? 0
                                      : Policy::kPromotes   ? 256 / TileN
                                      : kAInRegisters       ? 4
                                                            : 6;
  static constexpr int kChunks = ceil_div(TileN, kChunkColumns);
  /// A block that takes the parts of K in turn keeps their sum so far in the spare registers, and what does not fit
  /// there in the buffers.
  static constexpr bool kKeepsInRegisters = kCanKeepParts && kChunks <= kSpareChunks;
  static constexpr int kHeldChunks = kKeepsInRegisters ? kChunks : std::clamp(kChunks - kBuffers, 0, kSpareChunks);

  // Shared memory holds each stage's header, the writers' buffers, and then the stages.
  static constexpr int kABytes = TileM * kSliceBytes;  // Of one plane.
  static constexpr int kBBytes = TileN * kSliceBytes;
  static constexpr int kStageBytes = Policy::kPlanes * (kABytes + kBBytes);
  /// Beside its operands a stage has two barriers and, with block scales, one for each row and up to two for B.
  static constexpr int kHeaderBytes = 16 + (Policy::kScalesBlocks ? (TileM + 4) * sizeof(float) : 0);
  static constexpr int kFirstBuffer = round_up(kWholeSharedBytes / kStageBytes * kHeaderBytes, 1024);
  static constexpr int kFirstStage = kFirstBuffer + kBufferBytes;
  static constexpr int kMostStages = (kWholeSharedBytes - kFirstStage) / kStageBytes;
  /// A block that has only one tile needs no buffers until its ring has run dry, so the ring may begin where they do.
  /// Small tiles wait for memory, and gain from each further stage.
  static constexpr int kMostStagesOverBuffers =
      kCanKeepParts ? (kWholeSharedBytes - kFirstBuffer) / kStageBytes : kMostStages;
  /// Where the ring starts, and its length, are then known when the kernel is compiled.
  static constexpr bool kHasFixedRing = kMostStages <= kFewStages && kMostStagesOverBuffers == kMostStages;
  static_assert(kMostStages >= 2, "the ring needs one stage to fill while another is multiplied");
};

/// An operand that is not K-major lies in strips of 64 lines by one slice of K.
constexpr int kStripLines = 64;
constexpr int kStripBytes = kStripLines * kSliceBytes;

/// A block's rank in its cluster counts first down the patch, then across it, and then through the parts of K.
/// These are the blocks that share an operand.
struct Sharers {
  int rank_bits = 0;    ///< Their ranks differ only in these.
  int first_set = 1;    ///< A bit for each rank that shares with rank 0.
  int apart_shift = 0;  ///< log2 of the step from one of their ranks to the next
  int box = 0;          ///< Each fetches so many of a slice's rows in memory, for all of them.

  /// This block's place among them.
  __device__ int own_place() const { return (ptx::rank_in_cluster() & rank_bits) >> apart_shift; }
  __device__ int own_set() const { return first_set << (ptx::rank_in_cluster() & ~rank_bits); }
};

struct Arguments {
  CUtensorMap a;
  CUtensorMap b;
  CUtensorMap c;  ///< Set only if `tma_stores`.
  Output output;
  Scheduler scheduler;  ///< It counts in tiles as wide as a patch, and hands out a whole patch as one run.
  unsigned clusters;
  Sharers of_a;
  Sharers of_b;
  /// TMA is slow to fill in zeros past an edge. So a tile starts no later than this, and overlaps the one before it.
  /// Both store the same bits there.
  int last_row;
  int last_column;
  unsigned patch_blocks;
  int k_per_part;
  int parts_in_cluster;  ///< 1 unless the parts of K meet there
  int slices_in_part;    ///< All of them, unless the parts of K meet in registers.
  int stages;
  int first_stage;    ///< in bytes of shared memory
  int loaded_bytes;   ///< of a stage; a thin A loads only the rows that it has
  bool prefetches_b;  ///< Only where A has few rows. With more, asking early delays the first slice.
  bool tma_stores;
  Operand a_source;
  Operand b_source;
  int k_blocks;
  Moduli moduli;
};

/// A position in the ring. Producers and consumers each keep their own.
template <class Shape>
class Ring {
 public:
  __device__ Ring(const Arguments& arguments, ptx::SharedAddress base) : arguments_(arguments), base_(base) {}

  __device__ ptx::SharedAddress a(int plane) const {
    return base_ + first_stage() + stage_ * Shape::kStageBytes + plane * Shape::kABytes;
  }
  __device__ ptx::SharedAddress b(int plane) const { return a(Shape::Policy::kPlanes) + plane * Shape::kBBytes; }

  /// The stage has been filled.
  __device__ ptx::Barrier full() const { return {base_ + stage_ * Shape::kHeaderBytes}; }
  /// Every consumer that shares the stage is done with it.
  __device__ ptx::Barrier empty() const { return {full().address + 8}; }
  /// Those of the tile's rows, and then those of its blocks of B.
  __device__ ptx::SharedAddress scale(int index) const { return full().address + 16 + index * sizeof(float); }

  __device__ void wait_until_full() const { full().wait(lap_parity_); }
  /// On the first lap this waits for the phase before the first, which counts as complete.
  __device__ void wait_until_empty() const { empty().wait(lap_parity_ ^ 1); }

  __device__ Ring at(int stage) const {
    Ring other = *this;
    other.stage_ = stage;
    return other;
  }

  __device__ void advance() {
    if (++stage_ == stages()) {
      stage_ = 0;
      lap_parity_ ^= 1;
    }
  }

 private:
  // Constants where they can be: the time between two wgmmas counts.
  __device__ int stages() const { return Shape::kHasFixedRing ? Shape::kMostStages : arguments_.stages; }
  __device__ int first_stage() const { return Shape::kHasFixedRing ? Shape::kFirstStage : arguments_.first_stage; }

  const Arguments& arguments_;
  ptx::SharedAddress base_;
  int stage_ = 0;
  std::uint32_t lap_parity_ = 0;
};

__device__ inline int own_part(const Arguments& arguments) {
  return ptx::rank_in_cluster() >> __popc(arguments.patch_blocks - 1);
}

/// This block's share of a cluster's piece of work.
template <class Shape>
__device__ Work own_work(const Arguments& arguments, unsigned index) {
  Work work = arguments.scheduler(index, ptx::rank_in_cluster() & arguments.of_b.rank_bits);
  work.row = min(work.row, arguments.last_row);
  work.column = min(work.column + arguments.of_a.own_place() * Shape::kTileN, arguments.last_column);
  if (arguments.parts_in_cluster > 1) {
    work.k_begin = own_part(arguments) * arguments.k_per_part;
    work.k_end = work.k_begin + min(arguments.k_per_part, work.k_end - work.k_begin);
  }
  return work;
}

/// Comes before shared memory of the ring is put to another use, since the other warps may still be reading it.
template <class Shape>
__device__ void sync_consumers() {
  ptx::sync_named(3, Shape::kConsumers * kWarpgroup);  // The consumers' turns have 1 and 2.
}

/// Calls `body` for each tile of this block. The grid is persistent: each cluster takes every n-th piece of work.
template <class Shape>
__device__ void for_each_tile(const Arguments& arguments, auto body) {
  const int matrices = Shape::Policy::kIsModular ? residues::matrices_in_use(arguments.moduli) : 0;
  for (unsigned index = ptx::cluster_index(); index < arguments.scheduler.count(); index += arguments.clusters) {
    const Work work = own_work<Shape>(arguments, index);
    if (Shape::Policy::kIsModular && work.batch >= matrices) return;
    body(work);
  }
}

/// The same, when the first tile is known already. A consumer has no registers to spare for this.
template <class Shape>
__device__ void for_each_tile(const Arguments& arguments, Work work, auto body) {
  const int matrices = Shape::Policy::kIsModular ? residues::matrices_in_use(arguments.moduli) : 0;
  for (unsigned index = ptx::cluster_index(); !Shape::Policy::kIsModular || work.batch < matrices;) {
    body(work);
    index += arguments.clusters;
    if (index >= arguments.scheduler.count()) return;
    work = own_work<Shape>(arguments, index);
  }
}

/// Calls `multiply` for each slice, and `store` for 0 to Stores - 1 at even intervals between them.
template <int Stores>
__device__ void interleave(int slices, auto multiply, auto store) {
  const int interval = max(slices / (Stores + 1), 1);
  int slice = 0;
  const auto multiply_until = [&](int end) {
#pragma unroll 1
    for (; slice < end; ++slice) multiply(slice);
  };
#pragma unroll
  for (int i = 0; i < Stores; ++i) {
    multiply_until(min(slice + interval, slices));
    store(i);
  }
  multiply_until(slices);
}

}  // namespace ulpbench::kernels::hopper
