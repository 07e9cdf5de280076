// The matrix product: its true answer, and the check of a result against it.
#pragma once

#include <memory>

#include "bench/truth.hpp"

namespace ulpbench::bench {

std::unique_ptr<Truth> solve_gemm(const Problem& problem, const Operands& operands, Arch arch,
                                  std::int64_t max_products);

}  // namespace ulpbench::bench
