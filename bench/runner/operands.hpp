// A problem's operands on the host.
#pragma once

#include <vector>

#include "bench/runner/binding.hpp"
#include "bench/runner/problem.hpp"

namespace ulpbench::bench {

/// Each list is shaped as `operand_shapes` says.
struct Operands {
  std::vector<Tensor> stored;
  std::vector<Tensor> source;  ///< the values before they were stored; empty if storing changed nothing
};

Operands make_operands(const Problem& problem);

/// The elements of a product on which its errors are measured. Of a user's operands it also takes the row and the
/// column with the largest value, since one outlier is enough to overflow a narrow format.
Selection measured_elements(const Problem& problem, const Operands& operands, std::int64_t max_products);

}  // namespace ulpbench::bench
