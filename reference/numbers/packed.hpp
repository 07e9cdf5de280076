// Types that frameworks and files have, but no Tensor: their bytes are decoded into a type that holds every value.
#pragma once

#include <optional>
#include <string_view>

#include "ulpbench/tensor.hpp"

namespace ulpbench {

/// In a pair, the earlier code is the low half of the byte. A single code of 4 bits is the low half too.
enum class Packed {
  e2m1,
  e2m1_pairs,
  e8m0,        ///< 2^(byte - 127), and NaN for 255
  int4,        ///< in two's complement
  int4_pairs,  ///< each as its value plus 8
};

/// From our name, such as "e2m1x2", or that of PyTorch and ml_dtypes, such as "float4_e2m1fn_x2".
std::optional<Packed> packed_named(std::string_view name);

/// Whether a view with these strides is the transpose of what was packed.
inline bool is_transposed(const Shape& strides) {
  return strides.size() >= 2 && strides.end()[-2] == 1 && strides.back() != 1;
}

/// The same bytes as another type. If that is narrower, the last axis grows.
Tensor with_same_bits(const Tensor& tensor, DType type);

/// e2m1 becomes bf16, e8m0 fp32, and int4 int8. `bytes` has a type of one byte, or int32 for int4's pairs. Pairs double
/// its last axis, or the one before that if it is the `transposed` view of what was packed.
Tensor unpack(const Tensor& bytes, Packed packed, bool transposed = false);

}  // namespace ulpbench
