// The rules of the formats of 8 and 4 bits: a block's scale, a value's code, and the bits of both. All arithmetic is
// fp32 with subnormals. It builds for the host too, so that a CPU can test it.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include "kernels/runtime/integers.hpp"
#include "ulpbench/weight.hpp"

namespace ulpbench::kernels::codes {

constexpr std::uint32_t kInfinityBits = 0x7f800000;
constexpr std::uint32_t kSignBit = 0x80000000;

constexpr std::uint32_t bits_of(float x) { return std::bit_cast<std::uint32_t>(x); }
constexpr float float_of(std::uint32_t bits) { return std::bit_cast<float>(bits); }
/// These order as the magnitudes do, with the infinities and NaN above all others.
constexpr std::uint32_t magnitude_bits(float x) { return bits_of(x) & ~kSignBit; }

constexpr int code_bits(WeightFormat format) {
  return format == WeightFormat::int8 || format == WeightFormat::mxfp8 ? 8 : 4;
}

/// Zero stands for a whole row.
constexpr int block_length(WeightFormat format) {
  return format == WeightFormat::int8    ? 0
         : format == WeightFormat::int4  ? 128
         : format == WeightFormat::nvfp4 ? 16
                                         : 32;
}

constexpr std::int64_t bytes_in_row(WeightFormat format, std::int64_t k) { return ceil_div(k * code_bits(format), 8); }

constexpr std::int64_t scales_in_row(WeightFormat format, std::int64_t k) {
  return block_length(format) == 0 ? 1 : ceil_div(k, block_length(format));
}

/// Of the table in fragments.cuh: a word for each byte and lane.
constexpr int kPairTableBytes = 256 * 32 * 4;

/// The type of the scales that values of this type get. int8 stands for a byte of e8m0 or e4m3.
constexpr Type scale_type(WeightFormat format, Type values) {
  if (format == WeightFormat::int4 && size_of(values) == 2) return values;
  return format == WeightFormat::int4 || format == WeightFormat::int8 ? Type::fp32 : Type::int8;
}

/// To nearest even, in a format with subnormals and no largest number. Adding a power of two whose last bit is the
/// format's spacing makes the adder round. |x| is below 2^100.
template <int FractionBits, int MinExponent>
constexpr float round_to_float(float x) {
  constexpr std::uint32_t kSmallestNormal = (127 + MinExponent) << 23;
  const std::uint32_t binade = std::max(bits_of(x) & kInfinityBits, std::uint32_t{kSmallestNormal});
  const float shift = float_of(binade + ((23 - FractionBits) << 23));
  return float_of(bits_of((float_of(magnitude_bits(x)) + shift) - shift) | (bits_of(x) & kSignBit));
}

constexpr float round_to_type(float x, Type type) {
  if (type == Type::fp16) return round_to_float<10, -14>(x);
  return type == Type::bf16 ? float_of((bits_of(x) + 0x7fff + (bits_of(x) >> 16 & 1)) & 0xffff0000) : x;
}

/// Added to a small number, it leaves the nearest integer in the last bits, in two's complement.
constexpr float kIntegerShift = 0x1.8p23F;

constexpr float clamped(float x, float lowest, float highest) {
  return x < lowest ? lowest : x > highest ? highest : x;
}

/// nvfp4's, from the largest finite magnitude. Above its floor, no reciprocal of a block's scale overflows.
constexpr float tensor_scale_for(std::uint32_t largest) {
  return largest == 0 ? 1 : std::max(float_of(largest) / 2688, 0x1p-120F);
}

/// Turns the values of one block into codes.
template <WeightFormat Format>
class Quantiser {
 public:
  /// `largest` is the block's largest `magnitude_bits`. A block that is not finite gets zeros under an infinite scale.
  constexpr Quantiser(std::uint32_t largest, float tensor_scale, Type scales)
      : scale_type_(scales), is_finite_(largest < kInfinityBits) {
    if (!is_finite_) largest = 0;
    const float absmax = float_of(largest);
    if constexpr (Format == WeightFormat::int8) {
      scale_ = std::max(absmax / 127, 0x1p-126F);
    } else if constexpr (Format == WeightFormat::int4) {
      scale_ = round_to_type(std::max(absmax / 7.5F, scales == Type::fp16 ? 0x1p-24F : 0x1p-126F), scales);
    } else if constexpr (Format == WeightFormat::nvfp4) {
      scale_ = round_to_float<3, -6>(clamped(absmax / 6 / tensor_scale, 0x1p-6F, 448));
      multiplier_ = 1 / tensor_scale / scale_;
    } else {
      const std::uint32_t byte = std::max(static_cast<int>(largest >> 23) - (Format == WeightFormat::mxfp8 ? 8 : 2), 0);
      scale_ = float_of(std::max(byte << 23, 1U << 22));
      multiplier_ = float_of((254 - byte) << 23);
    }
    if (!is_finite_) scale_ = float_of(kInfinityBits);
  }

  constexpr bool is_finite() const { return is_finite_; }
  /// The block's own, without the tensor's.
  constexpr float scale() const { return scale_; }

  constexpr float code_of(float x) const {
    if (!is_finite_) x = 0;
    if constexpr (Format == WeightFormat::int8) {
      return (x / scale_ + kIntegerShift) - kIntegerShift;
    } else if constexpr (Format == WeightFormat::int4) {
      return (round_to_type(clamped(x / scale_, -8, 7), scale_type_) + kIntegerShift) - kIntegerShift;
    } else if constexpr (Format == WeightFormat::mxfp8) {
      return round_to_float<3, -6>(clamped(x * multiplier_, -448, 448));
    } else {
      return round_to_float<1, 0>(clamped(x * multiplier_, -6, 6));
    }
  }

 private:
  Type scale_type_;
  bool is_finite_;
  float scale_ = 1;
  float multiplier_ = 1;
};

// A small float has the bits of an fp32 whose exponent has the same bias, subnormals included. One multiplication by a
// power of two changes the bias.

constexpr std::uint32_t e4m3_bits(float x) {
  return magnitude_bits(x * 0x1p-120F) >> 20 | (bits_of(x) & kSignBit) >> 24;
}
constexpr float e4m3_value(std::uint32_t bits) { return float_of((bits & 127) << 20 | (bits & 128) << 24) * 0x1p120F; }

template <WeightFormat Format>
constexpr std::uint32_t bits_of_code(float code) {
  if constexpr (Format == WeightFormat::int8) return bits_of(code + kIntegerShift) & 255;
  if constexpr (Format == WeightFormat::int4) return bits_of(code + (kIntegerShift + 8)) & 15;
  if constexpr (Format == WeightFormat::mxfp8) return e4m3_bits(code);
  return magnitude_bits(code * 0x1p-126F) >> 22 | (bits_of(code) & kSignBit) >> 28;
}

/// It reads only the code's own bits, which are the lowest.
template <WeightFormat Format>
constexpr float value_of_code(std::uint32_t bits) {
  constexpr std::uint32_t kShift = bits_of(kIntegerShift);
  if constexpr (Format == WeightFormat::int8) return float_of(kShift | ((bits & 255) ^ 128)) - (kIntegerShift + 128);
  if constexpr (Format == WeightFormat::int4) return float_of(kShift | (bits & 15)) - (kIntegerShift + 8);
  if constexpr (Format == WeightFormat::mxfp8) return e4m3_value(bits);
  return float_of((bits & 7) << 22 | (bits & 8) << 28) * 0x1p126F;
}

// The scales of one byte. Their NaN decodes to an infinity, whose product with a code of zero is NaN again.

constexpr std::uint32_t byte_of_scale(WeightFormat format, float scale) {
  if (format != WeightFormat::nvfp4) return bits_of(scale) >> 23;
  return bits_of(scale) == kInfinityBits ? 127 : e4m3_bits(scale);
}

constexpr float scale_of_byte(WeightFormat format, std::uint32_t byte) {
  if (format != WeightFormat::nvfp4) return float_of(std::max(byte << 23, 1U << 22));
  return (byte & 127) == 127 ? float_of(kInfinityBits) : e4m3_value(byte);
}

}  // namespace ulpbench::kernels::codes
