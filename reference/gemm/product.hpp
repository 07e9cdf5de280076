// The product that errors are measured against.
#pragma once

#include <span>
#include <vector>

#include "reference/gemm/lines.hpp"
#include "ulpbench/replay.hpp"

namespace ulpbench {

/// A·B of the stored values, by Eigen in long double, in the order of `replay_gemm`'s result.
/// Of the options it uses the layout, the initial value, the selection and the scales, whose blocks are those
/// of `quantised`.
std::vector<long double> reference_product(const Tensor& a, const Tensor& b, const GemmOptions& options = {},
                                           const GemmArithmetic& quantised = {});

/// Adds to each of the product's elements the dot product of its lines, which `a` and `b` hold as `gather` would.
void add_dot_products(const LineProduct& product, std::span<const double> a, std::span<const double> b,
                      std::span<double> sums);

}  // namespace ulpbench
