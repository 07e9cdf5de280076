// The host's part of a wgmma launch: from a plan to the kernel's arguments.
#pragma once

#include <bit>
#include <climits>
#include <stdexcept>

#include "kernels/gemm/wgmma/cluster_reduction.cuh"
#include "kernels/gemm/wgmma/cost.hpp"
#include "kernels/gemm/wgmma/tensor_map.hpp"
#include "kernels/runtime/device.hpp"

namespace ulpbench::kernels::hopper {

template <class Shape>
std::size_t shared_bytes_for(const Arguments& arguments) {
  const int end_bytes = arguments.parts_in_cluster > 1 ? ClusterReduction<Shape>::kBytes : Shape::kHeldBytes;
  return std::max(arguments.first_stage + arguments.stages * Shape::kStageBytes, Shape::kFirstStage + end_bytes);
}

/// The fewest clusters that need no extra wave. Tiles that start together then stay in step, and share more in L2.
inline unsigned count_clusters(unsigned tiles, const GemmPlan& plan) {
  if (plan.reduction == SplitKReduction::cluster) return tiles;  // The reduction overwrites the stages.
  const auto room = static_cast<unsigned>(room_for_clusters(plan, multiprocessor_count()));
  return ceil_div(tiles, ceil_div(tiles, room));
}

/// Where the last tile starts if it is to end at the edge. No limit if it cannot start there.
constexpr int last_start(int extent, int tile, int granule) {
  return extent >= tile && extent % granule == 0 ? extent - tile : INT_MAX;
}

/// Of `count` blocks whose ranks lie `apart`, and who share k-tiles of so many rows in memory.
constexpr Sharers sharers_for(int count, int apart, int rows) {
  int set = 0;
  for (int i = 0; i < count; ++i) set |= 1 << i * apart;
  const int box = round_up(ceil_div(rows, count), 8);
  return {.rank_bits = (count - 1) * apart,
          .first_set = set,
          .apart_shift = std::countr_zero<unsigned>(apart),
          .box = box,
          .last_box = rows - box};
}

struct Stages {
  int count;
  int first_byte;
};

/// A block that has only one tile needs no buffers until its stages are empty, so the stages may cover them. Small
/// tiles wait for memory, and gain from each further stage.
template <class Shape>
Stages stages_for(const Mainloop& job, const GemmPlan& plan, bool streams_weight, bool has_one_tile) {
  const bool in_turn = plan.reduction == SplitKReduction::registers;
  const int k_in_block = in_turn ? job.k : job.k_per_split;
  const int useful = streams_weight ? kManyStages : std::clamp(k_in_block / kTermsPerStage, kFewStages, kManyStages);
  const bool can_cover_buffers = has_one_tile && (!in_turn || Shape::kHeldBoxes == Shape::kFp32Boxes);
  const int count = std::min(useful, can_cover_buffers ? Shape::kMostStagesOverBuffers : Shape::kMostStages);
  return {count, count > Shape::kMostStages ? Shape::kFirstBuffer : Shape::kFirstStage};
}

template <class Shape>
Arguments arguments_for(Mainloop job, const GemmPlan& plan) {
  using Policy = Shape::Policy;
  const bool exchanged = plan.exchanged;
  if ((exchanged && !Shape::kCanExchange) || (Policy::kDecodes && (!exchanged || plan.multicast.across > 1)) ||
      (plan.reduction == SplitKReduction::registers && !Shape::kCanKeepParts))
    throw std::logic_error("no kernel was compiled for the plan");
  const bool streams_weight = job.a.rows <= kFewRows;
  if (exchanged) std::swap(job.a, job.b);
  Mainloop scheduled = job;
  if (plan.reduction != SplitKReduction::second_launch) {
    scheduled.splits = 1;
    scheduled.k_per_split = job.k;
  }
  const Multicast multicast = plan.multicast;
  const Scheduler scheduler(scheduled, {Shape::kTileM, Shape::kTileN * multicast.across}, multicast.down);
  const unsigned clusters = count_clusters(scheduler.count(), plan);
  const Stages stages = stages_for<Shape>(job, plan, streams_weight, clusters == scheduler.count());

  // A thin A is not filled up with zeros. The sums of the missing rows are never stored.
  const bool a_is_whole = !Shape::kAIsKMajor || multicast.across > 1;
  const int a_lines = a_is_whole ? Shape::kTileM : std::min(Shape::kTileM, round_up(job.a.rows, 8));
  const Sharers of_a = sharers_for(multicast.across, multicast.down, Shape::kAIsKMajor ? a_lines : Policy::kTileK);
  const Sharers of_b = sharers_for(multicast.down, 1, Shape::kBIsKMajor ? Shape::kTileN : Policy::kTileK);
  const int b_lines = Shape::kBIsKMajor ? of_b.box * multicast.down : Shape::kTileN;
  const auto map = [&](const Operand& operand, const Sharers& sharers) {
    return map_operand(operand, Policy::kElement, job.k, job.batch * Policy::kPlanes, sharers.box);
  };

  // TMA stores whole units of 16 bytes. It stops at the result's edge, but a box's rows may run over that of a narrow
  // tile.
  const int element_bytes = size_of(job.output.type);
  const bool tma_stores = !Policy::kIsModular && plan.reduction != SplitKReduction::cluster && is_aligned(job.output) &&
                          std::int64_t{job.output.columns} * element_bytes % 16 == 0 &&
                          (exchanged || Shape::kTileN >= std::min(box_columns(element_bytes), job.b.rows));
  const int row_bytes = box_row_bytes(element_bytes, exchanged);
  const int box_rows = exchanged ? std::min(box_columns(element_bytes), Shape::kTileN) : kBoxRows;
  return {.a = Policy::kDecodes ? map_codes(job.a, job.k, job.batch, of_a.box, 1) : map(job.a, of_a),
          .b = map(job.b, of_b),
          .c = tma_stores ? map_output(job.output, job.batch * scheduled.splits, box_rows, row_bytes) : CUtensorMap{},
          .output = job.output,
          .exchanged = exchanged,
          .scheduler = scheduler,
          .clusters = clusters,
          .grid_is_result = clusters == scheduler.count() && scheduler.runs_in_column() > 0,
          .of_a = of_a,
          .of_b = of_b,
          .last_row = last_start(job.a.rows, Shape::kTileM, Shape::kAIsKMajor && !exchanged ? 1 : 8),
          .last_column = last_start(job.b.rows, Shape::kTileN,
                                    Policy::kScalesBlocks ? kScaleBlock
                                    : exchanged           ? 1
                                                          : 8),
          .multicast_blocks = static_cast<unsigned>(multicast.blocks()),
          .k_per_part = job.k_per_split,
          .parts_in_cluster = plan.reduction == SplitKReduction::cluster ? job.splits : 1,
          .k_tiles_in_part = plan.reduction == SplitKReduction::registers ? job.k_per_split / Policy::kTileK : INT_MAX,
          .stages = stages.count,
          .first_stage = stages.first_byte,
          .loaded_bytes = Policy::kPlanes * (a_lines * Shape::kALineBytes + b_lines * kKTileBytes),
          .streams_weight = streams_weight,
          .tma_stores = tma_stores,
          .a_source = job.a,
          .b_source = job.b,
          .k_blocks = ceil_div(job.k, kScaleBlock),
          .moduli = job.moduli,
          .code_scales = job.code_scales};
}

}  // namespace ulpbench::kernels::hopper
