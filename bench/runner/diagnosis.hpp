// Why a user's kernel gave a wrong result.
#pragma once

#include <string>

#include "bench/runner/operands.hpp"

namespace ulpbench::bench {

/// What `ulpbench explain` says about the whole result of a product or a sum, on one line.
std::string diagnose(const Problem& problem, const Operands& operands, const Tensor& result, Arch arch);

}  // namespace ulpbench::bench
