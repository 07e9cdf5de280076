// The arguments of a wgmma kernel, and which tiles each of its blocks takes.
#pragma once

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

  /// This block's place among them.
  __device__ int own_place() const { return (ptx::rank_in_cluster() & rank_bits) >> apart_shift; }
  __device__ int own_set() const { return first_set << (ptx::rank_in_cluster() & ~rank_bits); }
};

struct Arguments {
  CUtensorMap a;
  CUtensorMap b;
  CUtensorMap c;  ///< Set only if `tma_stores`.
  Output output;
  Scheduler scheduler;  ///< It counts in tiles as wide as a multicast, and hands out a whole one as one run.
  unsigned clusters;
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
  int first_stage;    ///< in bytes of shared memory
  int loaded_bytes;   ///< of a stage; a thin A loads only the rows that it has
  bool prefetches_b;  ///< Only where A has few rows. With more, asking early delays the first k-tile.
  bool tma_stores;
  Operand a_source;
  Operand b_source;
  int k_blocks;
  Moduli moduli;
};

__device__ inline int own_part(const Arguments& arguments) {
  return ptx::rank_in_cluster() >> __popc(arguments.multicast_blocks - 1);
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

/// Comes before the shared memory of the stages is put to another use, since the other warps may still be reading it.
template <class Shape>
__device__ void sync_consumers() {
  ptx::sync_named(3, Shape::kConsumers * kWarpgroup);  // Ping-pong has 1 and 2.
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

/// Calls `multiply` for each k-tile, and `store` for 0 to Stores - 1 at even intervals between them.
template <int Stores>
__device__ void interleave(int k_tiles, auto multiply, auto store) {
  const int interval = max(k_tiles / (Stores + 1), 1);
  int k_tile = 0;
  const auto multiply_until = [&](int end) {
#pragma unroll 1
    for (; k_tile < end; ++k_tile) multiply(k_tile);
  };
#pragma unroll
  for (int i = 0; i < Stores; ++i) {
    multiply_until(min(k_tile + interval, k_tiles));
    store(i);
  }
  multiply_until(k_tiles);
}

}  // namespace ulpbench::kernels::hopper
