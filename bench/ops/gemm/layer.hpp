// The three products of a linear layer.
#pragma once

#include <vector>

#include "bench/problem.hpp"

namespace ulpbench::bench {

/// `problem` has a layer. Each array lies as PyTorch keeps it: X is tokens×in, W is out×in, and dY is tokens×out.
std::vector<Problem> layer_products(const Problem& problem);

}  // namespace ulpbench::bench
