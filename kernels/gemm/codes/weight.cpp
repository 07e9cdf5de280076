// The launchers of weight.hpp.
#include "ulpbench/weight.hpp"

#include <algorithm>
#include <stdexcept>
#include <string>

#include "kernels/gemm/codes/rules.hpp"
#include "kernels/gemm/codes/stages.hpp"
#include "kernels/runtime/device.hpp"

namespace ulpbench::kernels {
namespace {

void require_weight(WeightFormat format, std::int64_t batch, std::int64_t n, std::int64_t k) {
  if (format == WeightFormat::none) throw std::invalid_argument("a weight needs a format");
  const auto [smallest, largest] = std::minmax({batch, n, k});
  if (smallest < 0 || largest > kMaxExtent || batch * n > kMaxExtent) {
    throw std::invalid_argument("a weight's K, and its batch times N, must be between 0 and " +
                                std::to_string(kMaxExtent));
  }
}

void require_pointers(WeightFormat format, const void* values, const void* codes, const void* scales,
                      const void* tensor_scale) {
  if (values == nullptr || codes == nullptr || scales == nullptr ||
      (format == WeightFormat::nvfp4 && tensor_scale == nullptr)) {
    throw std::invalid_argument("the pointers to a weight's values, codes and scales must not be null");
  }
}

/// Adds the workspace that it takes to `bytes`.
codes::Encoding encoding_of(const WeightQuantisation& job, void* workspace, std::size_t& bytes) {
  require_weight(job.format, job.batch, job.n, job.k);
  if (auto reason = why_types_do_not_fit(GemmMethod::bf16, job.type, Type::fp32)) throw std::invalid_argument(*reason);
  const std::int64_t value_bytes = size_of(job.type);
  codes::Encoding encoding{
      .format = job.format,
      .source = {static_cast<const std::byte*>(job.values), static_cast<int>(job.n), !job.is_transposed,
                 (job.is_transposed ? job.n : job.k) * value_bytes, job.n * job.k * value_bytes},
      .stored = job.type,
      .k = static_cast<int>(job.k),
      .batch = static_cast<int>(job.batch),
      .to = {static_cast<std::byte*>(job.codes), codes::bytes_in_row(job.format, job.k)},
      .scales = job.scales,
      .tensor_scale = job.tensor_scale,
      .nonfinite = job.nonfinite};
  codes::allocate_scratch(encoding, [&](std::int64_t more) {
    const std::uintptr_t address = reinterpret_cast<std::uintptr_t>(workspace) + bytes;
    bytes += round_up(more, 256);
    return reinterpret_cast<std::byte*>(address);  // NOLINT(performance-no-int-to-ptr): the base may be null
  });
  return encoding;
}

}  // namespace

std::size_t workspace_bytes(const WeightQuantisation& job) {
  std::size_t bytes = 0;
  encoding_of(job, nullptr, bytes);
  return bytes;
}

void quantise_weight(const WeightQuantisation& job, Workspace workspace, Stream stream) {
  std::size_t bytes = 0;
  const codes::Encoding encoding = encoding_of(job, workspace.data, bytes);
  if (job.nonfinite != nullptr) check(cudaMemsetAsync(job.nonfinite, 0, sizeof(int), stream), "quantising a weight");
  if (job.batch * job.n == 0 || job.k == 0) return;
  require_pointers(job.format, job.values, job.codes, job.scales, job.tensor_scale);
  require_workspace(workspace, bytes);
  codes::encode(encoding, stream);
}

void dequantise_weight(const WeightDequantisation& job, Stream stream) {
  require_weight(job.format, 1, job.n, job.k);
  const auto is_wide = [](Type type) { return type == Type::fp32 || type == Type::fp16 || type == Type::bf16; };
  if (!is_wide(job.type) || (job.format == WeightFormat::int4 && !is_wide(job.scales.type)))
    throw std::invalid_argument("a weight's values, and the scales of int4, must be fp32, fp16 or bf16");
  if (job.n == 0 || job.k == 0) return;
  require_pointers(job.format, job.values, job.codes, job.scales.blocks, job.scales.tensor);
  WeightScales scales = job.scales;
  if (job.format != WeightFormat::nvfp4) scales.tensor = nullptr;
  codes::decode({job.format,
                 static_cast<const std::byte*>(job.codes),
                 scales,
                 static_cast<int>(job.n),
                 static_cast<int>(job.k),
                 {static_cast<std::byte*>(job.values), job.k * size_of(job.type), job.type}},
                stream);
}

}  // namespace ulpbench::kernels
