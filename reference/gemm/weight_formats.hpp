// The named formats of 8 and 4 bits, and a weight in one of them as checkpoints hold it. A weight is N×K, with any
// axes in front, and its blocks run along K. Bad input throws std::invalid_argument, naming the argument.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "reference/gemm/quantised.hpp"

namespace ulpbench {

/// `min_absmax` gives a block of zeros the smallest scale.
inline constexpr Scaling kMxScaling{
    .rule = ScaleRule::power_of_two, .terms = 32, .format = Format::e8m0, .min_absmax = 0x1p-126F};

inline constexpr Conversion kInt8{.format = Format::int8,
                                  .scaling = {.rule = ScaleRule::absmax, .division = Division::quotient}};
inline constexpr Conversion kInt4{
    .format = Format::int4,
    .scaling = {.rule = ScaleRule::absmax, .terms = 128, .top = 7.5, .division = Division::narrow_quotient}};
inline constexpr Conversion kMxfp8{.format = Format::e4m3, .scaling = kMxScaling};
inline constexpr Conversion kMxfp4{.format = Format::e2m1, .scaling = kMxScaling};
inline constexpr Conversion kNvfp4{.format = Format::e2m1,
                                   .scaling = {.rule = ScaleRule::two_level, .terms = 16, .format = Format::e4m3}};

/// Of "int8", "int4", "mxfp8", "mxfp4" or "nvfp4", for a weight of this type.
Conversion weight_format(std::string_view format, DType weight = DType::fp32);
/// Whether it is one of those, decoded or not.
bool is_weight_format(Conversion conversion);
/// The bytes that K codes take.
std::int64_t bytes_in_row(Format codes, std::int64_t k);

/// An array of a checkpoint.
struct WeightPart {
  /// The bytes of "uint8" and of pairs are held as int8, and the other types of packed.hpp as their values.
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

/// int8's codes come as int8, and the scales of integers as floats. All else comes as "uint8", and 4 bits in pairs.
StoredWeight quantise_weight(std::string_view format, const Tensor& weight);

/// A weight with one value for each code.
struct UnpackedWeight {
  Tensor codes;   ///< e2m1 as bf16, and int4 as int8
  Tensor scales;  ///< in fp32
  float tensor_scale = 1;

  /// Each block's scale times the tensor's.
  Tensor whole_scales() const;
};

UnpackedWeight read_weight(std::string_view format, const StoredWeight& stored);
/// The bytes that `quantise_weight` gives for these codes.
Tensor pack_codes(std::string_view format, const Tensor& codes);
/// Each code times its scale, in fp32.
Tensor dequantise_weight(std::string_view format, const UnpackedWeight& weight);

}  // namespace ulpbench
