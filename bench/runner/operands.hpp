// A problem's operands on the host, and the CPU's replay of a variant on them.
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

/// The descriptors of our launchers, without their pointers.
kernels::Gemm our_gemm(const Problem& problem, const Contender& contender);
kernels::Sum our_sum(const Problem& problem, const Contender& contender);

/// The order of our kernel. Of a vendor's or a user's only the architecture is known.
GemmOptions gemm_options(const Problem& problem, const Contender& contender, Arch arch, const Selection& selection);
SumOrder sum_order(const Problem& problem, const Contender& contender);

/// Such as "wgmma 128x256", for our kernels.
std::string describe_plan(const Problem& problem, const Contender& contender, Arch arch);

/// The whole result of a sum or an affine map.
Tensor replay_reduction(const Problem& problem, const Contender& contender, const Operands& operands);

}  // namespace ulpbench::bench
