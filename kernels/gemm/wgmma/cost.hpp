// How long a plan would take on an H100, roughly in microseconds. The weights were fitted to rank plans as their
// timings do; docs/gemm-kernels.md says how.
#pragma once

#include "kernels/gemm/plan.hpp"

namespace ulpbench::kernels::hopper {

/// Of work, each of which one cluster takes.
std::int64_t count_pieces(const Gemm& problem, const GemmPlan& plan);
std::int64_t count_waves(const Gemm& problem, const GemmPlan& plan);

/// Of a product of fp16 or bf16.
double cost_of(const Gemm& problem, const GemmPlan& plan);

}  // namespace ulpbench::kernels::hopper
