// The hash of a result, and its count of infinities and NaN. Each is a sum over the elements, so a GPU can take it in
// any order and agree with a CPU.
#pragma once

#include <cmath>
#include <cstdint>
#include <span>

#include "bench/problem/row.hpp"
#include "reference/numbers/generator.hpp"

namespace ulpbench::bench {

/// The bits of one element. All NaNs count as one value, since no arithmetic promises which it gives.
ULPBENCH_HOST_DEVICE inline std::uint64_t canonical_bits(const void* data, DType type, std::int64_t index) {
  const auto unless_nan = [](std::uint64_t bits, std::uint64_t sign, std::uint64_t infinity) {
    return (bits & (sign - 1)) > infinity ? sign - 1 : bits;
  };
  const auto* words8 = static_cast<const std::uint8_t*>(data);
  const auto* words16 = static_cast<const std::uint16_t*>(data);
  const auto* words32 = static_cast<const std::uint32_t*>(data);
  const auto* words64 = static_cast<const std::uint64_t*>(data);
  switch (type) {
    case DType::fp64: return unless_nan(words64[index], 1ULL << 63, 0x7ffULL << 52);
    case DType::fp32: return unless_nan(words32[index], 1U << 31, 0xffU << 23);
    case DType::fp16: return unless_nan(words16[index], 1U << 15, 0x1fU << 10);
    case DType::bf16: return unless_nan(words16[index], 1U << 15, 0xffU << 7);
    case DType::int64: return words64[index];
    case DType::int32: return words32[index];
    case DType::int16: return words16[index];
    default: return words8[index];
  }
}

ULPBENCH_HOST_DEVICE inline std::uint64_t hash_term(const void* data, DType type, std::int64_t index) {
  return random_bits(mix_bits(canonical_bits(data, type, index)), index);
}

ULPBENCH_HOST_DEVICE inline bool is_nonfinite(const void* data, DType type, std::int64_t index) {
  if (!traits_of(type).is_float) return false;
  const double value = type == DType::fp64 ? static_cast<const double*>(data)[index] : load_as_fp32(data, type, index);
  return !std::isfinite(value);
}

Hash hash_of(const Tensor& tensor);
/// Of several tensors, in their order.
Hash hash_of(std::span<const Tensor> tensors);
std::int64_t count_nonfinite(const Tensor& tensor);

}  // namespace ulpbench::bench
