// How long a plan would take on an H100, roughly in microseconds. The weights were fitted to rank plans as their
// timings do; docs/gemm-kernels.md says how.
#pragma once

#include "kernels/gemm/plan.hpp"

namespace ulpbench::kernels::hopper {

/// How many of the plan's clusters run at a time on a card with so many SMs. At least one.
std::int64_t room_for_clusters(const GemmPlan& plan, std::int64_t sms);

/// Of work, each of which one cluster takes.
std::int64_t count_pieces(const Gemm& problem, const GemmPlan& plan);
std::int64_t count_waves(const Gemm& problem, const GemmPlan& plan);

/// Of a product of fp16 or bf16.
double cost_of(const Gemm& problem, const GemmPlan& plan);

}  // namespace ulpbench::kernels::hopper
