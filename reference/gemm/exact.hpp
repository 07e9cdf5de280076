// Products in which nothing is rounded between the operands and the result.
#pragma once

#include <vector>

#include "reference/gemm/lines.hpp"

namespace ulpbench {

/// The replay of Multiplier::exact. Each value is one that the result's format holds.
std::vector<double> replay_exactly(const GemmArithmetic& arithmetic, const LineProduct& product, Format result);

/// The lines that this arithmetic multiplies, one after another: converted, and rounded to integers if it has moduli.
std::vector<double> exactly_multiplied(const GemmArithmetic& arithmetic, const Lines& lines);

/// As `reference_product`, but each element is off by less than its last bit, however much its terms cancel.
std::vector<long double> exact_product(const Tensor& a, const Tensor& b, const GemmOptions& options = {},
                                       const GemmArithmetic& quantised = {});

}  // namespace ulpbench
