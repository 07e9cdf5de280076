// The affine map y = R·b + t: its true answer, and the check of a result against it.
#pragma once

#include <memory>

#include "bench/truth.hpp"

namespace ulpbench::bench {

std::unique_ptr<Truth> solve_affine(const Problem& problem, const Operands& operands, Arch arch);

}  // namespace ulpbench::bench
