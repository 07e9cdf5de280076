// The time of one plan for one product, as a line of text.
#pragma once

#include <istream>
#include <ostream>

#include "kernels/gemm/plan.hpp"

namespace ulpbench::tools {

struct PlanTiming {
  kernels::Gemm problem{
      .method = kernels::GemmMethod::bf16, .operand_type = kernels::Type::bf16, .result_type = kernels::Type::bf16};
  kernels::GemmPlan plan{.pipeline = kernels::Pipeline::wgmma};
  double time_us = 0;
};

inline constexpr const char* kTimingColumns = "m n k exchanged tile_m tile_n down across parts reduction time_us";

inline std::ostream& operator<<(std::ostream& out, const PlanTiming& timing) {
  const auto& [problem, plan, time_us] = timing;
  return out << problem.m << ' ' << problem.n << ' ' << problem.k << ' ' << plan.exchanged << ' ' << plan.tile.m << ' '
             << plan.tile.n << ' ' << plan.multicast.down << ' ' << plan.multicast.across << ' ' << plan.splits << ' '
             << static_cast<int>(plan.reduction) << ' ' << time_us;
}

inline std::istream& operator>>(std::istream& in, PlanTiming& timing) {
  auto& [problem, plan, time_us] = timing = {};
  int parts = 0;
  int reduction = 0;
  in >> problem.m >> problem.n >> problem.k >> plan.exchanged >> plan.tile.m >> plan.tile.n >> plan.multicast.down >>
      plan.multicast.across >> parts >> reduction >> time_us;
  plan = with_parts(plan, problem.k, parts);
  plan.reduction = static_cast<kernels::SplitKReduction>(reduction);
  return in;
}

}  // namespace ulpbench::tools
