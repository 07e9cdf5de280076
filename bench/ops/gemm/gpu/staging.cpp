#include "bench/ops/gemm/gpu/staging.hpp"

#include <algorithm>
#include <string>

#include "bench/ops/gemm/gpu/cast.hpp"
#include "bench/ops/gemm/gpu/scale_sums.hpp"
#include "bench/ops/gemm/operation.hpp"
#include "kernels/gemm/stages.hpp"
#include "kernels/runtime/integers.hpp"
#include "reference/numbers/format.hpp"

namespace ulpbench::bench {
namespace {

std::size_t bytes_of_copy(bool is_copied, const DeviceArray& stored, DType type) {
  return is_copied ? kernels::round_up(stored.size * size_of(type), 256) : 0;
}

/// cuBLASLt's blocks along an axis.
std::int64_t scale_blocks(std::int64_t extent) { return kernels::ceil_div(extent, 128); }

/// cuBLASLt pads the scales of 128×128 blocks to a multiple of four along K.
std::int64_t padded_blocks(std::int64_t k) { return kernels::round_up(scale_blocks(k), 4); }

/// From a dense operand to dense lines of e4m3.
kernels::Packing packing_for(const DeviceArray& from, const DeviceArray& to, std::int64_t lines, std::int64_t k,
                             bool k_last, float* scales) {
  const std::int64_t bytes = size_of(from.type);
  return {.source = {static_cast<const std::byte*>(from.data), static_cast<int>(lines), k_last,
                     (k_last ? k : lines) * bytes, lines * k * bytes},
          .planes = static_cast<std::byte*>(to.data),
          .pitch_bytes = k,
          .scales = scales,
          .scales_in_band = padded_blocks(k)};
}

/// From ⌈K/128⌉×⌈N/128⌉ to cuBLASLt's padded transpose of that.
Tensor padded_scales_b(const Tensor& scales, const GemmExtents& extents) {
  const std::int64_t columns = scale_blocks(extents.n);
  const std::int64_t padded = padded_blocks(extents.k);
  Tensor result(DType::fp32, {columns, padded});
  for (std::int64_t i = 0; i < scales.size(); ++i) result.set(i % columns * padded + i / columns, scales.at(i));
  return result;
}

}  // namespace

CublasForm::CublasForm(const Problem& problem, const GemmArithmetic& arithmetic)
    : operands(dtype_of(arithmetic.a.format)),
      accumulator(operands == DType::int8 ? DType::int32 : dtype_of(arithmetic.accumulator)),
      result(problem.result == operands || (is_fp8(arithmetic.a.format) && size_of(problem.result) == 2)
                 ? problem.result
                 : accumulator),
      layout(size_of(operands) == 1 ? Layout::nt : problem.layout),
      quantises(arithmetic.has_scales() && !problem.quantised),
      copies_a(quantises || operands != problem.stored ||
               has_k_last(Operand::a, layout) != has_k_last(Operand::a, problem.layout)),
      copies_b(copies_a || layout != problem.layout) {}

double CublasForm::bytes(const Problem& problem) const {
  return (copies_b ? operand_elements(problem) * size_of(operands) : 0) +
         (result == problem.result ? 0 : result_elements(problem) * size_of(result));
}

Staging::Staging(const DeviceProblem& device, const GemmArithmetic& arithmetic, std::size_t offset)
    : form_(device.problem, arithmetic),
      transposes_(form_.layout != device.problem.layout),
      offset_a_(offset),
      offset_b_(offset_a_ + bytes_of_copy(form_.copies_a, device.operands[0], form_.operands)),
      offset_c_(offset_b_ + bytes_of_copy(form_.copies_b, device.operands[1], form_.operands)),
      end_(offset_c_ + bytes_of_copy(form_.result != device.result.type, device.result, form_.result)) {
  if (form_.operands == DType::int8) {
    set_up_int8(device);
    return;
  }
  const GemmExtents extents = gemm_extents(device.problem);
  const bool can_quantise = device.problem.stored != DType::fp64 && extents.k % 16 == 0 &&
                            std::max({extents.batch, extents.m, extents.n, extents.k}) <= kernels::kMaxExtent;
  if ((transposes_ || form_.quantises) && !can_quantise) {
    throw Unsupported(
        "to be transposed or scaled for cuBLASLt's fp8, operands must be fp32 or narrower, K a multiple of 16, and "
        "each extent at most " +
        std::to_string(kernels::kMaxExtent));
  }
  if (!arithmetic.scales_chains()) return;
  if (extents.batch > 1 || extents.m % 4 != 0 || extents.n % 4 != 0) {
    throw Unsupported("this peer takes no batch, and cuBLASLt's block scaling needs M and N to be multiples of 4");
  }
  if (form_.quantises) {
    scales_a_.grow_to(scale_blocks(extents.k) * extents.m * sizeof(float));
    scales_b_.grow_to(scale_blocks(extents.n) * padded_blocks(extents.k) * sizeof(float));
  } else {
    scales_a_ = DeviceBuffer(device.scales[0].transposed().bytes());
    scales_b_ = DeviceBuffer(padded_scales_b(device.scales[1], extents).bytes());
  }
}

void Staging::set_up_int8(const DeviceProblem& device) {
  const Problem& problem = device.problem;
  const Contender ours{.variant = &find_variant(Operation::gemm, "int8")};
  if (const auto reason = problem.module->why_unsupported(problem, ours, {device.arch, true}))
    throw Unsupported(*reason);
  const GemmExtents extents = gemm_extents(problem);
  scales_a_.grow_to(extents.batch * extents.m * sizeof(float));
  scales_b_.grow_to(extents.batch * extents.n * sizeof(float));
  for (const Operand which : {Operand::a, Operand::b})
    int8_workspace_.grow_to(kernels::workspace_bytes(int8_job(device, which, nullptr)));
}

kernels::WeightQuantisation Staging::int8_job(const DeviceProblem& arrays, Operand which, void* codes) const {
  const GemmExtents extents = gemm_extents(arrays.problem);
  const bool is_a = which == Operand::a;
  return {.format = kernels::WeightFormat::int8,
          .batch = extents.batch,
          .n = is_a ? extents.m : extents.n,
          .k = extents.k,
          .values = arrays.operands[is_a ? 0 : 1].data,
          .type = launch::kernel_type(arrays.problem.stored),
          .is_transposed = !has_k_last(which, arrays.problem.layout),
          .codes = codes,
          .scales = is_a ? scales_a() : scales_b()};
}

std::string_view Staging::describe() const {
  if (form_.operands == DType::int8) return ", between quantising and a pass for the scales";
  if (form_.quantises) return transposes_ ? ", after quantising and transposing" : ", after quantising";
  if (transposes_) return ", after a transposing cast";
  return form_.copies_a ? ", after a cast" : "";
}

Staging::Arrays Staging::prepare(const DeviceProblem& arrays, const DeviceBuffer& workspace,
                                 kernels::Stream stream) const {
  const auto staged = [&](bool is_copied, const DeviceArray& stored, DType type, std::size_t offset) {
    return is_copied ? DeviceArray{workspace.data() + offset, type, stored.size} : stored;
  };
  const DeviceArray& a = arrays.operands[0];
  const DeviceArray& b = arrays.operands[1];
  const Arrays found{staged(form_.copies_a, a, form_.operands, offset_a_),
                     staged(form_.copies_b, b, form_.operands, offset_b_),
                     staged(form_.result != arrays.result.type, arrays.result, form_.result, offset_c_)};
  if (form_.operands == DType::int8) {
    const kernels::Workspace scratch{int8_workspace_.data(), int8_workspace_.size()};
    kernels::quantise_weight(int8_job(arrays, Operand::b, found.b.data), scratch, stream);
    kernels::quantise_weight(int8_job(arrays, Operand::a, found.a.data), scratch, stream);
  } else if (form_.quantises || transposes_) {
    const auto [batch, m, n, k] = gemm_extents(arrays.problem);
    const Layout layout = arrays.problem.layout;
    kernels::quantise(
        {.a = packing_for(a, found.a, form_.copies_a ? m : 0, k, has_k_last(Operand::a, layout), scales_a()),
         .b = packing_for(b, found.b, n, k, has_k_last(Operand::b, layout), scales_b()),
         .stored = launch::kernel_type(a.type),
         .recipe = recipe_of(form_.quantises ? kernels::GemmMethod::e4m3_block : kernels::GemmMethod::e4m3),
         .k = static_cast<int>(k),
         .batch = static_cast<int>(batch)},
        stream);
  } else if (form_.copies_a) {
    cast({a, found.a}, {b, found.b}, stream);
  }
  return found;
}

void Staging::finish(const DeviceArray& c, const DeviceProblem& arrays, kernels::Stream stream) const {
  if (c.type == DType::int32) {
    scale_sums(c, scales_a(), scales_b(), gemm_extents(arrays.problem), arrays.result, stream);
  } else if (c.type != arrays.result.type) {
    cast({c, arrays.result}, {}, stream);
  }
}

}  // namespace ulpbench::bench
