// The matrix product, as the benchmark sees it.
#pragma once

#include "bench/problem/operation.hpp"
#include "bench/problem/truth.hpp"
#include "launch/gemm/binding.hpp"

namespace ulpbench::bench {

const OperationModule& gemm_module();
std::unique_ptr<Truth> solve_gemm(const Problem& problem, const Operands& operands, Arch arch,
                                  std::int64_t max_products);

GemmExtents gemm_extents(const Problem& problem);
/// Our launcher's descriptor, without its pointers.
kernels::Gemm bind_gemm(const Problem& problem, const Contender& ours);
/// The replay's options, with the order of our kernel. Of a vendor's or a user's order only the architecture is known.
GemmOptions gemm_options(const Problem& problem, const Contender& contender, Arch arch, const Selection& selection);
/// Points the options at the operands' factors, if they have any.
GemmOptions with_scales(GemmOptions options, const Operands& operands);

}  // namespace ulpbench::bench
