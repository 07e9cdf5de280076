#include "launch/gemm/binding.hpp"

#include "kernels/gemm/method.hpp"

namespace ulpbench::launch {
namespace {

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
    case int8: return "int8";
    case int4_weights: return "int4-weights";
    case mxfp4_weights: return "mxfp4-weights";
    case nvfp4_weights: return "nvfp4-weights";
    case int8_weights: return "int8-weights";
    case mxfp8_weights: return "mxfp8-weights";
    case mxfp8: return "mxfp8";
    case mxfp4: return "mxfp4";
    case nvfp4: return "nvfp4";
  }
  return {};
}

kernels::Layout kernel_layout(Layout layout) {
  switch (layout) {
    case Layout::nt: return kernels::Layout::nt;
    case Layout::nn: return kernels::Layout::nn;
    case Layout::tn: return kernels::Layout::tn;
  }
  return {};
}

Path replayed_path(kernels::Pipeline pipeline) {
  switch (pipeline) {
    case kernels::Pipeline::wgmma: return Path::wgmma;
    case kernels::Pipeline::cuda_cores:  // The replay of these two does not read the path.
    case kernels::Pipeline::dmma:
    case kernels::Pipeline::mma: return Path::mma;
  }
  return {};
}

}  // namespace

kernels::GemmMethod gemm_method(const Variant& variant) {
  if (variant.operation() == Operation::gemm && variant.gemm().moduli > 0) return kernels::GemmMethod::fp64_int8;
  return method_of(variant, Operation::gemm, gemm_variant_name);
}

bool takes_operands(const Variant& variant, DType stored) {
  return !kernels::why_types_do_not_fit(gemm_method(variant), kernel_type(stored), kernels::Type::fp32);
}

bool has_paths(const Variant& variant) {
  if (variant.peer || variant.operation() != Operation::gemm) return false;
  return variant.gemm().multiplier != Multiplier::fused && variant.gemm().multiplier != Multiplier::separate;
}

const Variant& variant_for_weight(std::string_view format, std::string_view name) {
  const std::string only_b = std::string(format) + "-weights";
  const Variant* both = variant_named(Operation::gemm, format);
  if (name.empty() || name == only_b) return find_variant(Operation::gemm, only_b);
  if (both != nullptr && name == format) return *both;
  throw std::invalid_argument("variant: " + std::string(name) + " takes no weight in " + std::string(format) +
                              "; choose " + only_b + (both != nullptr ? " or " + std::string(format) : "") +
                              ", or give it b.dequantize()");
}

kernels::WeightFormat kernel_weight_format(std::string_view format) {
  return kernels::recipe_of(gemm_method(variant_for_weight(format))).b_codes;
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
  if (path) problem.path = kernel_path(*path);
  return problem;
}

GemmOrder replay_order(const kernels::Gemm& problem, Arch arch) {
  const kernels::GemmPlan plan = kernels::plan_gemm(problem, kernel_arch(arch));
  return {arch, replayed_path(plan.pipeline), plan.k_per_split};
}

}  // namespace ulpbench::launch
