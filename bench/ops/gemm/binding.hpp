// Where a variant meets its launcher, and the launcher's plan meets the replay.
#pragma once

#include "bench/binding.hpp"
#include "bench/problem.hpp"
#include "kernels/gemm/plan.hpp"
#include "reference/gemm/extents.hpp"

namespace ulpbench::bench {

kernels::GemmMethod gemm_method(const Variant& variant);
/// Whether our kernel for this variant reads operands of this type.
bool takes_operands(const Variant& variant, DType stored);
/// The result's type in a call that names none.
constexpr DType native_result(DType stored) { return stored == DType::fp64 ? stored : DType::fp32; }

/// The launcher's descriptor for dense operands, without its pointers. No path means the usual one.
kernels::Gemm bind_gemm(const Variant& variant, const GemmExtents& extents, DType stored = DType::fp32,
                        DType result = DType::fp32, Layout layout = Layout::nt, std::optional<Path> path = {});
kernels::Gemm bind_gemm(const Problem& problem, const Contender& ours);

/// The order in which the launcher adds this problem's terms.
GemmOrder replay_order(const kernels::Gemm& problem, Arch arch);

GemmExtents gemm_extents(const Problem& problem);
/// With the order of our kernel. Of a vendor's or a user's only the architecture is known.
GemmOptions gemm_options(const Problem& problem, const Contender& contender, Arch arch, const Selection& selection);
/// Points the options at the operands' factors, if they have any.
GemmOptions with_scales(GemmOptions options, const Operands& operands);

}  // namespace ulpbench::bench
