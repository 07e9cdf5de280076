// Worst-case errors of a product. A result past its bound proves a fault; one within it proves nothing.
#pragma once

#include <cstdint>
#include <vector>

#include "ulpbench/replay.hpp"

namespace ulpbench {

/// For operands that are already converted, and in their formats' normal range: |error| <= this · Σ|a||b|.
/// It covers the blocks, chains and splits of K, but not the rounding to the result's type.
double accumulation_bound(const GemmArithmetic& arithmetic, const GemmOrder& order, std::int64_t k);

/// The same with the error of converting fp32 operands.
double relative_bound(const GemmArithmetic& arithmetic, const GemmOrder& order, std::int64_t k);

/// The most that each element of `replay_gemm`'s result can differ from the true product of the stored values,
/// unless something overflows. It covers subnormal operands and results and the rounding to the result's type, and
/// charges nothing for a conversion that is exact.
std::vector<double> error_bounds(const GemmArithmetic& arithmetic, const Tensor& a, const Tensor& b,
                                 const GemmOptions& options = {});

}  // namespace ulpbench
