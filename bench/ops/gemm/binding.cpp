#include "bench/ops/gemm/binding.hpp"

namespace ulpbench::bench {
namespace {

/// The switch has no default, so the compiler reports a method that lacks its name.
std::string_view gemm_variant_name(kernels::GemmMethod method) {
  using enum kernels::GemmMethod;
  switch (method) {
    case fp32_fma: return "fp32-fma";
    case fp32_nofma: return "fp32-nofma";
    case tf32_trunc: return "tf32-trunc";
    case tf32_rna: return "tf32-rna";
    case tf32_rne: return "tf32-rne";
    case fp16: return "fp16";
    case bf16: return "bf16";
    case fp16_acc16: return "fp16-acc16";
    case e4m3: return "e4m3";
    case e5m2: return "e5m2";
    case e4m3_fast: return "e4m3-fast";
    case e5m2_fast: return "e5m2-fast";
    case fp16_scaled: return "fp16-scaled";
    case e4m3_scaled: return "e4m3-scaled";
    case e4m3_block: return "e4m3-block";
    case fp16x3: return "fp16x3";
    case bf16x3: return "bf16x3";
    case tf32x3: return "tf32x3";
    case exact: return "exact";
    case fp64_int8: return "fp64-int8";
    case fp64_fma: return "fp64-fma";
  }
  return {};
}

kernels::Layout kernel_layout(Layout layout) {
  if (layout == Layout::tn) return kernels::Layout::tn;
  return layout == Layout::nt ? kernels::Layout::nt : kernels::Layout::nn;
}

}  // namespace

kernels::GemmMethod gemm_method(const Variant& variant) {
  if (variant.operation() == Operation::gemm && variant.gemm().moduli > 0) return kernels::GemmMethod::fp64_int8;
  return method_of(variant, Operation::gemm, gemm_variant_name);
}

bool takes_operands(const Variant& variant, DType stored) {
  return !kernels::why_types_do_not_fit(gemm_method(variant), kernel_type(stored), kernels::Type::fp32);
}

kernels::Gemm bind_gemm(const Variant& variant, const GemmExtents& extents, DType stored, DType result, Layout layout,
                        std::optional<Path> path) {
  kernels::Gemm problem{.method = gemm_method(variant),
                        .m = extents.m,
                        .n = extents.n,
                        .k = extents.k,
                        .operand_type = kernel_type(stored),
                        .result_type = kernel_type(result),
                        .layout = kernel_layout(layout),
                        .batch = extents.batch};
  if (variant.gemm().moduli > 0) problem.moduli = variant.gemm().moduli;
  if (path) problem.path = *path == Path::wgmma ? kernels::Path::wgmma : kernels::Path::mma;
  return problem;
}

kernels::Gemm bind_gemm(const Problem& problem, const Contender& ours) {
  kernels::Gemm gemm =
      bind_gemm(*ours.variant, gemm_extents(problem), problem.stored, problem.result, problem.layout, ours.path);
  gemm.split_k = ours.split_k;
  return gemm;
}

GemmOrder replay_order(const kernels::Gemm& problem, Arch arch) {
  const kernels::GemmPlan plan = kernels::plan_gemm(problem, kernel_arch(arch));
  return {arch, plan.pipeline == kernels::Pipeline::wgmma ? Path::wgmma : Path::mma, plan.k_per_split};
}

GemmExtents gemm_extents(const Problem& problem) {
  const auto last = problem.shape.rbegin();
  return {.batch = problem.shape.size() == 4 ? last[3] : 1, .m = last[2], .n = last[1], .k = last[0]};
}

GemmOptions gemm_options(const Problem& problem, const Contender& contender, Arch arch, const Selection& selection) {
  const bool ours = contender.origin() == Origin::ours;
  return {.order = ours ? replay_order(bind_gemm(problem, contender), arch) : GemmOrder{arch, usual_path(arch)},
          .layout = problem.layout,
          .result_type = problem.result,
          .selection = selection};
}

GemmOptions with_scales(GemmOptions options, const Operands& operands) {
  if (operands.scales.empty()) return options;
  options.scale_a = &operands.scales.front();
  options.scale_b = &operands.scales.back();
  return options;
}

}  // namespace ulpbench::bench
