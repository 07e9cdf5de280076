// The arguments of a wgmma kernel, and which tiles each of its blocks takes.
#pragma once

#include "kernels/gemm/epilogue.cuh"
#include "kernels/gemm/ptx/cluster.cuh"
#include "kernels/gemm/ptx/tma.cuh"
#include "kernels/gemm/residues/remainders.cuh"
#include "kernels/gemm/scheduler.hpp"
#include "kernels/gemm/wgmma/config.cuh"

namespace ulpbench::kernels::hopper {

/// A block's rank in its cluster counts first down the multicast, then across it, and then through the parts of K.
/// These are the blocks that share an operand.
struct Sharers {
  int rank_bits = 0;    ///< Their ranks differ only in these.
  int first_set = 1;    ///< A bit for each rank that shares with rank 0.
  int apart_shift = 0;  ///< log2 of the step from one of their ranks to the next
  int box = 0;          ///< Each fetches so many of a k-tile's rows in memory, for all of them.
  int last_box = 0;     ///< Where the last one starts. Boxes are whole groups of eight rows, so it may overlap.

  /// This block's place among them.
  __device__ int own_place() const { return (ptx::rank_in_cluster() & rank_bits) >> apart_shift; }
  __device__ int own_set() const { return first_set << (ptx::rank_in_cluster() & ~rank_bits); }
};

struct Arguments {
  CUtensorMap a;
  CUtensorMap b;
  CUtensorMap c;  ///< Set only if `tma_stores`.
  Output output;  ///< As it lies in memory, also when the operands are exchanged.
  bool exchanged;
  Scheduler scheduler;  ///< It counts in tiles as wide as a multicast, and hands out a whole one as one run.
  unsigned clusters;
  bool grid_is_result;  ///< Each block has one tile, and lies in the grid as that does in the result.
  Sharers of_a;
  Sharers of_b;
  /// TMA is slow to fill in zeros past an edge. So a tile starts no later than this, and overlaps the one before it.
  /// Both store the same bits there.
  int last_row;
  int last_column;
  unsigned multicast_blocks;
  int k_per_part;
  int parts_in_cluster;  ///< 1 unless the split-K reduction is there
  int k_tiles_in_part;   ///< All of them, unless the split-K reduction is in registers.
  int stages;
  int first_stage;   ///< in bytes of shared memory
  int loaded_bytes;  ///< of a stage; a thin A loads only the rows that it has
  /// The caller's A has few rows, so each byte of the other operand, the weight, comes from memory and is used once.
  /// L2 is asked for it early, and told to give it up first.
  bool streams_weight;
  bool tma_stores;
  Operand a_source;
  Operand b_source;
  int k_blocks;
  Moduli moduli;
  CodeScales code_scales;
};

/// Waits for the whole cluster's barriers and for the operands, and lets the next launch begin. Every thread must call
/// it once, since the split-K reduction later uses the same cluster barrier.
__device__ inline void await_start() {
  ptx::wait_for_cluster();
  ptx::wait_for_prior_grid();
  ptx::launch_dependents();
}

/// The grid's first side is a cluster.
__device__ inline unsigned cluster_index() { return blockIdx.y + blockIdx.z * gridDim.y; }

template <class Shape>
__device__ bool is_exchanged(const Arguments& arguments) {
  return Shape::Policy::kDecodes || (Shape::kCanExchange && arguments.exchanged);
}

/// From a place in the result as the kernel sees it.
template <class Shape>
__device__ ResultIndex in_memory(const Arguments& arguments, ResultIndex place) {
  return is_exchanged<Shape>(arguments) ? ResultIndex{place.matrix, place.column, place.row} : place;
}

__device__ inline int own_part(const Arguments& arguments) {
  return ptx::rank_in_cluster() >> __popc(arguments.multicast_blocks - 1);
}

/// This block's share of a piece of work, given where its row of the multicast starts.
template <class Shape>
__device__ Work share_of(const Arguments& arguments, Work work) {
  work.row = min(work.row, arguments.last_row);
  work.column = min(work.column + arguments.of_a.own_place() * Shape::kTileN, arguments.last_column);
  if (arguments.parts_in_cluster > 1) {
    work.k_begin = own_part(arguments) * arguments.k_per_part;
    work.k_end = work.k_begin + min(arguments.k_per_part, work.k_end - work.k_begin);
  }
  return work;
}

template <class Shape>
__device__ Work own_work(const Arguments& arguments, unsigned index) {
  return share_of<Shape>(arguments, arguments.scheduler(index, ptx::rank_in_cluster() & arguments.of_b.rank_bits));
}

/// The scheduler's divisions would hold up a small product's first load for a tenth of its time.
template <class Shape>
__device__ Work first_work(const Arguments& arguments) {
  if (!__builtin_expect(arguments.grid_is_result, true)) return own_work<Shape>(arguments, cluster_index());
  const int last_in_run = arguments.of_b.rank_bits;
  const int down = blockIdx.y * (last_in_run + 1) + (ptx::rank_in_cluster() & last_in_run);
  return share_of<Shape>(arguments, {.row = down * Shape::kTileM,
                                     .column = static_cast<int>(blockIdx.z) * arguments.scheduler.tile().n,
                                     .k_end = arguments.scheduler.k(),
                                     .run_is_straight = true});
}

/// Comes before the shared memory of the stages is put to another use, since the other warps may still be reading it.
template <class Shape>
__device__ void sync_consumers() {
  ptx::sync_named(3, Shape::kConsumers * kWarpgroup);  // Ping-pong has 1 and 2.
}

/// Calls `body` for each tile of this block. The grid is persistent: each cluster takes every n-th piece of work.
template <class Shape>
__device__ void for_each_tile(const Arguments& arguments, auto body) {
  const int matrices = Shape::Policy::kIsModular ? residues::matrices_in_use(arguments.moduli) : 0;
  for (unsigned index = cluster_index(); index < arguments.scheduler.count(); index += arguments.clusters) {
    const Work work = own_work<Shape>(arguments, index);
    if (Shape::Policy::kIsModular && work.batch >= matrices) return;
    body(work);
  }
}

/// The same, when the first tile is known already. A consumer has no registers to spare for this.
template <class Shape>
__device__ void for_each_tile(const Arguments& arguments, Work work, auto body) {
  const int matrices = Shape::Policy::kIsModular ? residues::matrices_in_use(arguments.moduli) : 0;
  for (unsigned index = cluster_index(); !Shape::Policy::kIsModular || work.batch < matrices;) {
    body(work);
    index += arguments.clusters;
    if (index >= arguments.scheduler.count()) return;
    work = own_work<Shape>(arguments, index);
  }
}

}  // namespace ulpbench::kernels::hopper
