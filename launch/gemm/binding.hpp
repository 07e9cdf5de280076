// From a variant to its launcher's descriptor, and from the launcher's plan to the order that the replay follows.
#pragma once

#include "kernels/gemm/plan.hpp"
#include "launch/binding.hpp"
#include "reference/gemm/extents.hpp"

namespace ulpbench::launch {

kernels::GemmMethod gemm_method(const Variant& variant);
/// Whether our kernel for this variant reads operands of this type.
bool takes_operands(const Variant& variant, DType stored);
/// Whether this is a product of ours whose kernel exists on each Path.
bool has_paths(const Variant& variant);
/// The result's type in a call that names none.
constexpr DType native_result(DType stored, bool has_scales = false) {
  if (stored == DType::int8 && !has_scales) return DType::int32;
  return stored == DType::fp64 ? stored : DType::fp32;
}

/// The variant of this name, or by default the one that leaves A as it is. Throws std::invalid_argument unless it takes
/// a weight that is already in this format, such as "nvfp4".
const Variant& variant_for_weight(std::string_view format, std::string_view name = {});
kernels::WeightFormat kernel_weight_format(std::string_view format);

/// The launcher's descriptor for dense operands, without its pointers. No path means the usual one.
kernels::Gemm bind_gemm(const Variant& variant, const GemmExtents& extents, DType stored = DType::fp32,
                        DType result = DType::fp32, Layout layout = Layout::nt, std::optional<Path> path = {});

/// The order in which the launcher adds this problem's terms.
GemmOrder replay_order(const kernels::Gemm& problem, Arch arch);

}  // namespace ulpbench::launch
