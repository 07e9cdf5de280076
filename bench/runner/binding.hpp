// The reference and the kernels know nothing of each other. This is where a variant meets its launcher, and a
// launcher's plan meets the replay. It builds without nvcc.
#pragma once

#include <optional>

#include "kernels/gemm/plan.hpp"
#include "kernels/reduce/plan.hpp"
#include "reference/gemm/extents.hpp"
#include "ulpbench/affine.hpp"
#include "ulpbench/variants.hpp"

namespace ulpbench::bench {

/// These throw std::invalid_argument for a peer, or a variant of another operation.
kernels::GemmMethod gemm_method(const Variant& variant);
kernels::SumMethod sum_method(const Variant& variant);
kernels::AffineMethod affine_method(const Variant& variant);

/// Volta has no kernels. It is replayed in the order that Ampere's plans give.
kernels::Arch kernel_arch(Arch arch);
Arch reference_arch(kernels::Arch arch);
/// wgmma on Hopper, and mma elsewhere.
Path usual_path(Arch arch);

/// Launcher descriptors for dense operands, without their pointers. No path means the usual one.
kernels::Gemm bind_gemm(const Variant& variant, const GemmExtents& extents, DType stored = DType::fp32,
                        DType result = DType::fp32, Layout layout = Layout::nt, std::optional<Path> path = {});
kernels::Sum bind_sum(const Variant& variant, const SumExtents& extents, DType stored, DType result);

/// The order in which the launcher adds this problem's terms.
GemmOrder replay_order(const kernels::Gemm& problem, Arch arch);
SumOrder replay_order(const kernels::Sum& problem);

}  // namespace ulpbench::bench
