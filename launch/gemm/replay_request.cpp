#include "launch/gemm/replay_request.hpp"

#include <fmt/format.h>

#include <cmath>
#include <stdexcept>

#include "launch/gemm/binding.hpp"
#include "launch/gemm/scale_shapes.hpp"
#include "reference/architectures/table.hpp"
#include "reference/numbers/format.hpp"

namespace ulpbench::launch {
namespace {

struct ReplayChoices {
  const Variant& variant;
  Arch arch;
  Path path;
  int split_k;
  std::optional<DType> stored;
  std::optional<DType> result;
};

ReplayChoices choices_of(const GemmReplayRequest& request) {
  const Variant& variant = variant_to_replay(Operation::gemm, request.variant);
  const Arch arch = request.arch.empty() ? kDefaultArch : parse_arch(request.arch);
  const Path path = request.path.empty() ? traits_of(arch).usual_path : parse_path(request.path);
  if (!has_path(arch, path)) throw std::invalid_argument("--path wgmma exists only with --arch hopper");
  const auto stored = request.dtype.empty() ? std::nullopt : std::optional(parse_dtype(request.dtype));
  if (stored && !takes_operands(variant, *stored)) {
    throw std::invalid_argument(
        "--dtype " + request.dtype +
        ": a product's operands are fp32, fp16, bf16, e4m3 or e5m2, or for fp64-fma and fp64-int8 also fp64, or for "
        "int8 also int8");
  }
  const auto result = request.result_dtype.empty() ? std::nullopt : std::optional(parse_dtype(request.result_dtype));
  const kernels::Type operands = takes_operands(variant, DType::int8) ? kernels::Type::int8 : kernels::Type::fp32;
  if (result && kernels::why_types_do_not_fit(gemm_method(variant), operands, kernel_type(*result))) {
    throw std::invalid_argument(
        "--result-dtype " + request.result_dtype +
        ": a product's result is fp32, fp16 or bf16, or for exact, fp64-fma and fp64-int8 also fp64");
  }
  const int split_k = request.split_k.empty() ? kernels::kSplitAuto : parse_split(request.split_k);
  return {variant, arch, path, split_k, stored, result};
}

/// The type in which a kernel would be given these operands, on which its plan depends.
DType stored_type(const Variant& variant, std::optional<DType> declared, io::TensorFile& a, io::TensorFile& b) {
  if (!declared) {
    const DType type = a.tensor.dtype();
    const bool has_doubles = type == DType::fp64 || b.tensor.dtype() == DType::fp64;
    if (has_doubles && takes_operands(variant, DType::fp64)) return DType::fp64;
    if (type == b.tensor.dtype() && takes_operands(variant, type)) return type;
    if (gemm_method(variant) != kernels::GemmMethod::exact) return DType::fp32;
    declared = DType::fp32;  // Operands that fp32 would round are refused: the result would not be exact.
  }
  io::convert_exactly(a, *declared);
  io::convert_exactly(b, *declared);
  return *declared;
}

void fit_scale_file(io::TensorFile& file, const Variant& variant, Operand which, const MatmulShape& product) {
  io::require_whole(file);
  const Shape given = io::is_text_column(file) ? Shape{file.tensor.size()} : file.tensor.shape();
  const Shape folded = fit_scales(variant, which, product, given, file.argument);
  io::convert_exactly(file, DType::fp32);
  file.tensor.reshape(folded);
  for (const float scale : file.tensor.as<float>()) {
    if (scale >= 0 && std::isfinite(scale)) continue;
    throw std::invalid_argument(
        fmt::format("{}: it holds {}, but a scale must be finite and not negative", file.argument, scale));
  }
}

/// Call it while the operands still have the shapes that were given.
void fit_scale_files(GivenScales& scales, const ReplayChoices& choices, io::TensorFile& a, const io::TensorFile& b) {
  if (!scales.a || !scales.b) {
    throw std::invalid_argument((scales.a ? scales.a : scales.b)->argument +
                                ": give the scales of both A and B, or of neither");
  }
  const DType quantised = dtype_of(choices.variant.gemm().a.format);
  if (choices.variant.gemm().takes_scales() && choices.stored.value_or(quantised) != quantised) {
    throw std::invalid_argument(
        fmt::format("--dtype {}: operands with scales are {}", name_of(*choices.stored), name_of(quantised)));
  }
  io::fit_left_vector(a, b);
  const MatmulShape product = matmul_shape(a.tensor.shape(), b.tensor.shape(), a.argument + " and " + b.argument);
  fit_scale_file(*scales.a, choices.variant, Operand::a, product);
  fit_scale_file(*scales.b, choices.variant, Operand::b, product);
}

/// Returns the stored type, which is that of A alone.
DType fit_weight(GivenScales& scales, const ReplayChoices& choices, io::TensorFile& a, const io::TensorFile& b) {
  const MatmulShape product = matmul_shape(a.tensor.shape(), b.tensor.shape(), a.argument + " and " + b.argument);
  Tensor& factors = scales.b->tensor;
  factors.reshape(fit_scales(choices.variant, Operand::b, product, factors.shape(), b.argument, true));
  if (choices.stored) io::convert_exactly(a, *choices.stored);
  if (is_float(a.tensor.dtype()) && takes_operands(choices.variant, a.tensor.dtype())) return a.tensor.dtype();
  a.tensor = a.tensor.cast(DType::fp32);
  return DType::fp32;
}

}  // namespace

void check_flags(const GemmReplayRequest& request) { choices_of(request); }

ReplayedProduct replay_product(const GemmReplayRequest& request, io::TensorFile a, io::TensorFile b,
                               std::optional<io::TensorFile> add, GivenScales scales) {
  const ReplayChoices choices = choices_of(request);
  if (add && choices.split_k > 1) throw std::invalid_argument("--add does not go with a --split-k of several parts");
  const bool has_weight = scales.weight_tensor_scale.has_value();
  const bool has_scales = !has_weight && (scales.a || scales.b);
  if (has_scales) fit_scale_files(scales, choices, a, b);
  const std::optional<DType> declared = has_scales ? dtype_of(choices.variant.gemm().a.format) : choices.stored;
  const DType stored = has_weight ? fit_weight(scales, choices, a, b) : stored_type(choices.variant, declared, a, b);
  const DType result = choices.result.value_or(native_result(stored, has_scales));
  const io::ProductShape product = io::fit_product(a, b);

  GemmOptions options{.order = {choices.arch, choices.path}, .result_type = result};
  if (scales.a) options.scale_a = &scales.a->tensor;
  if (scales.b) options.scale_b = &scales.b->tensor;
  options.tensor_scale_b = scales.weight_tensor_scale.value_or(1);
  if (add) {
    io::broadcast(*add, product.result);
    add->tensor.reshape({product.batch, product.m, product.n});
    options.initial = &add->tensor;
  } else {
    const GemmExtents extents{product.batch, product.m, product.n, product.k};
    kernels::Gemm gemm = bind_gemm(choices.variant, extents, stored, result, Layout::nt, choices.path);
    gemm.split_k = choices.split_k;
    options.order = replay_order(gemm, choices.arch);
  }

  ReplayedProduct replayed{replay_gemm(choices.variant.gemm(), a.tensor, b.tensor, options), options.order, a.notes};
  replayed.result.reshape(product.result);
  replayed.notes.insert(replayed.notes.end(), b.notes.begin(), b.notes.end());
  for (const auto* file : {&add, &scales.a, &scales.b}) {
    if (*file) replayed.notes.insert(replayed.notes.end(), (*file)->notes.begin(), (*file)->notes.end());
  }
  return replayed;
}

}  // namespace ulpbench::launch
