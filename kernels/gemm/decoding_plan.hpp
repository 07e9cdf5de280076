// The plan of a product whose weight has 4 bits.
#pragma once

#include "kernels/gemm/plan.hpp"

namespace ulpbench::kernels::codes {

/// Whether the mainloop takes the weight's codes as they are. Otherwise Prepare leaves it the weight in 16 bits.
bool decodes_in_registers(const Gemm& problem, Pipeline pipeline);

/// The parts of K are the same whether or not the weight comes quantised, and so are the bits.
std::int64_t choose_parts(const Gemm& problem, Pipeline pipeline);

/// For a product that decodes in registers.
GemmPlan plan_decoding(const Gemm& problem, Pipeline pipeline);

}  // namespace ulpbench::kernels::codes
