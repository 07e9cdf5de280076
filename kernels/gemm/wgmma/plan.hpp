// The choices that only the wgmma pipeline has.
#pragma once

#include <array>

#include "kernels/gemm/plan.hpp"

namespace ulpbench::kernels::hopper {

inline constexpr auto kMulticasts = std::to_array<Multicast>({{1, 1}, {2, 1}, {1, 2}, {4, 1}, {1, 4}, {2, 4}, {4, 2}});

/// The cluster must fit any card, and each block that shares B must fetch whole groups of eight lines.
constexpr bool can_launch(const GemmPlan& plan) {
  return cluster_size(plan) <= kMaxBlocksInCluster && plan.tile.n % (8 * plan.multicast.down) == 0;
}

/// Plans a product of fp16 or bf16 with an fp32 accumulator and no promotion, the arithmetic of a model's layers.
GemmPlan plan_layer(const Gemm& problem);

/// Adds a split-K reduction and a multicast to a plan that has its tile and its parts.
GemmPlan with_clusters(const Gemm& problem, GemmPlan plan);

}  // namespace ulpbench::kernels::hopper
