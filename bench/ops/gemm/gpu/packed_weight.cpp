#include "bench/ops/gemm/gpu/packed_weight.hpp"

#include "kernels/gemm/codes/rules.hpp"
#include "kernels/gemm/method.hpp"

namespace ulpbench::bench {

PackedWeight::PackedWeight(const kernels::Gemm& product)
    : job_{.format = recipe_of(product.method).b_codes,
           .batch = product.batch,
           .n = product.n,
           .k = product.k,
           .type = product.operand_type,
           .is_transposed = product.layout != kernels::Layout::nt} {
  constexpr std::int64_t kAlignment = 256;
  const auto bytes_for = [&](std::int64_t in_row) {
    return kernels::round_up(job_.batch * job_.n * in_row, kAlignment);
  };
  const int scale_bytes = size_of(kernels::codes::scale_type(job_.format, job_.type));
  scales_offset_ = bytes_for(kernels::codes::bytes_in_row(job_.format, job_.k));
  tensor_scale_offset_ = scales_offset_ + bytes_for(kernels::codes::scales_in_row(job_.format, job_.k) * scale_bytes);
  memory_.grow_to(tensor_scale_offset_ + sizeof(float));
  workspace_.grow_to(kernels::workspace_bytes(job_));
  job_.codes = memory_.data();
  job_.scales = memory_.data() + scales_offset_;
  job_.tensor_scale = reinterpret_cast<float*>(memory_.data() + tensor_scale_offset_);
}

DeviceProblem PackedWeight::pack(DeviceProblem arrays, kernels::Stream stream) const {
  kernels::WeightQuantisation job = job_;
  job.values = arrays.operands[1].data;
  kernels::quantise_weight(job, {workspace_.data(), workspace_.size()}, stream);
  arrays.operands[1] = {memory_.data(), DType::int8, static_cast<std::int64_t>(memory_.size())};
  return arrays;
}

void PackedWeight::attach_scales(kernels::Gemm& product) const {
  const auto* weight = static_cast<const std::byte*>(product.b);
  product.weight_scales = {weight + scales_offset_, kernels::codes::scale_type(job_.format, job_.type),
                           reinterpret_cast<const float*>(weight + tensor_scale_offset_)};
}

}  // namespace ulpbench::bench
