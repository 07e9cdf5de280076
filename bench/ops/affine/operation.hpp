// The affine map y = R·b + t, as the benchmark sees it.
#pragma once

#include "bench/problem/operation.hpp"
#include "bench/problem/truth.hpp"

namespace ulpbench::bench {

const OperationModule& affine_module();
std::unique_ptr<Truth> solve_affine(const Problem& problem, const Operands& operands, Arch arch);

}  // namespace ulpbench::bench
