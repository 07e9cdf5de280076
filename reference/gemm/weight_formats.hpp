// The named formats of 8 and 4 bits, and a weight in one of them as checkpoints hold it. A weight is N×K, with any
// axes in front, and its blocks run along K. Bad input throws std::invalid_argument, naming the argument.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "reference/gemm/quantised.hpp"

namespace ulpbench {

/// Of "int8", "int4", "mxfp8", "mxfp4" or "nvfp4", for a weight of this type.
Conversion weight_format(std::string_view format, DType weight = DType::fp32);

/// An array of a checkpoint.
struct WeightPart {
  /// The bytes of "uint8" are held as int8, and the types of packed.hpp as their values.
  Tensor values;
  /// As the frameworks name it.
  std::string type;
};

struct StoredWeight {
  WeightPart data;
  WeightPart scales;
  std::optional<double> tensor_scale;
  /// Needed only if K is odd and two codes share a byte.
  std::optional<std::int64_t> k;
};

/// Integer codes come as int8, with float scales. All other codes and scales come as "uint8", and e2m1 in pairs.
StoredWeight quantise_weight(std::string_view format, const Tensor& weight);

/// The codes, with e2m1 as bf16 and int4 as int8, and each block's scale in fp32, times the tensor's.
Quantised read_weight(std::string_view format, const StoredWeight& stored);

/// Each code times its scale, in fp32.
Tensor dequantise_weight(std::string_view format, const Quantised& weight);

}  // namespace ulpbench
