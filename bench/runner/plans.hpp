// What a contender does on a problem: its launcher's descriptor, its plan, and the replay's order that follows.
#pragma once

#include <string>

#include "bench/runner/binding.hpp"
#include "bench/runner/operands.hpp"

namespace ulpbench::bench {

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
