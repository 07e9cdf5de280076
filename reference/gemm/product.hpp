// The product that errors are measured against.
#pragma once

#include <vector>

#include "ulpbench/replay.hpp"

namespace ulpbench {

/// A·B of the stored values, by Eigen in long double, in the order of `replay_gemm`'s result.
/// Of the options it uses the layout, the initial value and the selection.
std::vector<long double> reference_product(const Tensor& a, const Tensor& b, const GemmOptions& options = {});

}  // namespace ulpbench
