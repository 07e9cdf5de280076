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
  const int part_bytes = arguments.parts_in_cluster > 1 ? ClusterReduction<Shape>::kBytes : 0;
  return std::max(arguments.first_stage + arguments.stages * Shape::kStageBytes, Shape::kFirstStage + part_bytes);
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

/// Of `count` blocks whose ranks lie `apart`.
constexpr Sharers sharers_for(int count, int apart, int box) {
  int set = 0;
  for (int i = 0; i < count; ++i) set |= 1 << i * apart;
  return {
      .rank_bits = (count - 1) * apart, .first_set = set, .apart_shift = std::countr_zero<unsigned>(apart), .box = box};
}

template <class Shape>
Arguments arguments_for(const Mainloop& job, const GemmPlan& plan) {
  using Policy = Shape::Policy;
  Mainloop scheduled = job;
  if (plan.reduction != SplitKReduction::second_launch) {
    scheduled.splits = 1;
    scheduled.k_per_split = job.k;
  }
  const Multicast multicast = plan.multicast;
  if (Policy::kScalesBlocks && multicast.blocks() > 1)
    throw std::logic_error("block scales cannot be used with multicast");
  const Scheduler scheduler(scheduled, {Shape::kTileM, Shape::kTileN * multicast.across}, multicast.down);

  // A thin A is not filled up with zeros. The sums of the missing rows are never stored.
  const bool a_is_whole = !Shape::kAIsKMajor || multicast.across > 1;
  const int a_lines = a_is_whole ? Shape::kTileM : std::min(Shape::kTileM, round_up(job.a.rows, 8));
  const int a_box = (Shape::kAIsKMajor ? a_lines : Policy::kTileK) / multicast.across;
  const int b_box = (Shape::kBIsKMajor ? Shape::kTileN : Policy::kTileK) / multicast.down;
  const int planes = job.batch * Policy::kPlanes;
  const bool streams_b = job.a.rows <= kFewRows;

  const unsigned clusters = count_clusters(scheduler.count(), plan);
  const bool can_cover_buffers =
      clusters == scheduler.count() && (plan.reduction != SplitKReduction::registers || Shape::kKeepsInRegisters);
  const int k_in_block = plan.reduction == SplitKReduction::registers ? job.k : job.k_per_split;
  const int useful_stages = streams_b ? kManyStages : std::clamp(k_in_block / kTermsPerStage, kFewStages, kManyStages);
  const int stages = std::min(useful_stages, can_cover_buffers ? Shape::kMostStagesOverBuffers : Shape::kMostStages);

  // TMA stores whole units of 16 bytes.
  const int element_bytes = size_of(job.output.type);
  const bool tma_stores = !Policy::kIsModular && plan.reduction != SplitKReduction::cluster && is_aligned(job.output) &&
                          std::int64_t{job.output.columns} * element_bytes % 16 == 0;
  return {.a = map_operand(job.a, Policy::kElement, job.k, planes, a_box, Fetch::line),
          .b = map_operand(job.b, Policy::kElement, job.k, planes, b_box, streams_b ? Fetch::two_lines : Fetch::line),
          .c = tma_stores ? map_output(job.output, job.batch * scheduled.splits, kChunkRows) : CUtensorMap{},
          .output = job.output,
          .scheduler = scheduler,
          .clusters = clusters,
          .of_a = sharers_for(multicast.across, multicast.down, a_box),
          .of_b = sharers_for(multicast.down, 1, b_box),
          .last_row = last_start(job.a.rows, Shape::kTileM, Shape::kAIsKMajor ? 1 : 8),
          .last_column = last_start(job.b.rows, Shape::kTileN, Policy::kScalesBlocks ? kScaleBlock : 8),
          .multicast_blocks = static_cast<unsigned>(multicast.blocks()),
          .k_per_part = job.k_per_split,
          .parts_in_cluster = plan.reduction == SplitKReduction::cluster ? job.splits : 1,
          .k_tiles_in_part = plan.reduction == SplitKReduction::registers ? job.k_per_split / Policy::kTileK : INT_MAX,
          .stages = stages,
          .first_stage = stages > Shape::kMostStages ? Shape::kFirstBuffer : Shape::kFirstStage,
          .loaded_bytes = Policy::kPlanes * (a_lines * kKTileBytes + Shape::kBBytes),
          .prefetches_b = streams_b,
          .tma_stores = tma_stores,
          .a_source = job.a,
          .b_source = job.b,
          .k_blocks = ceil_div(job.k, kScaleBlock),
          .moduli = job.moduli};
}

}  // namespace ulpbench::kernels::hopper
