// The guard on the CPU.
#pragma once

#include <functional>

#include "reference/gemm/lines.hpp"

namespace ulpbench {

/// Calls `replace(index, sum)`, from several threads, for each element of the result that the arithmetic's guard
/// computes again. The sum is in fp64, and includes the initial value.
void for_each_guarded(const GemmArithmetic& arithmetic, const LineProduct& product,
                      const std::function<void(std::int64_t, double)>& replace);

}  // namespace ulpbench
