// How long a plan would take on an H100, roughly in microseconds. The weights were fitted to rank plans as their
// timings do; tools/tune does that.
#pragma once

#include <array>

#include "kernels/gemm/plan.hpp"

namespace ulpbench::kernels::hopper {

/// How many of the plan's clusters run at a time on a card with so many SMs. At least one.
std::int64_t room_for_clusters(const GemmPlan& plan, std::int64_t sms);

/// In one product, as the kernel sees it.
struct TileCounts {
  std::int64_t down;
  std::int64_t across;
};
TileCounts count_tiles(const Gemm& problem, const GemmPlan& plan);

/// Of work, each of which one cluster takes.
std::int64_t count_pieces(const Gemm& problem, const GemmPlan& plan);
std::int64_t count_waves(const Gemm& problem, const GemmPlan& plan);

using Weights = std::array<double, 26>;
extern const Weights kFittedWeights;

/// Of a product of fp16 or bf16.
double cost_of(const Gemm& problem, const GemmPlan& plan, const Weights& weights = kFittedWeights);

}  // namespace ulpbench::kernels::hopper
