// The choices that only the wgmma pipeline has.
#pragma once

#include <vector>

#include "kernels/gemm/plan.hpp"

namespace ulpbench::kernels::hopper {

/// Every tile, orientation, multicast and reduction that has a kernel, with K in so many parts. All give the same bits.
std::vector<GemmPlan> launchable_plans(const Gemm& problem, std::int64_t parts);

/// Those of them that are worth a cost.
std::vector<GemmPlan> candidate_plans(const Gemm& problem, std::int64_t parts);

/// The numbers of parts among which kSplitAuto chooses.
std::vector<std::int64_t> candidate_parts(const Gemm& problem);

/// Plans a product of fp16 or bf16 with an fp32 accumulator and no promotion, the arithmetic of a model's layers.
GemmPlan plan_layer(const Gemm& problem);

/// Adds a split-K reduction and a multicast to a plan that has its tile and its parts.
GemmPlan with_clusters(const Gemm& problem, GemmPlan plan);

}  // namespace ulpbench::kernels::hopper
