// The kernels' rules for the formats of 8 and 4 bits, held against the reference's on the CPU.
#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "kernels/gemm/codes/rules.hpp"
#include "launch/binding.hpp"
#include "reference/gemm/weight_formats.hpp"
#include "reference/numbers/format.hpp"

namespace ulpbench {
namespace {

namespace codes = kernels::codes;
using kernels::WeightFormat;

constexpr std::int64_t kRows = 48;
constexpr std::int64_t kTerms = 256;

/// Rows of many sizes up to 2^top. Values with few bits often lie at ties, and some blocks are zero.
Tensor weight_of(DType type, int top, std::mt19937& random) {
  Tensor weight(type, {kRows, kTerms});
  for (std::int64_t at = 0; at < weight.size(); ++at) {
    const int row = static_cast<int>(at / kTerms);
    const int bits = row % 3 == 0 ? 5 : 24;
    const double value = std::ldexp(static_cast<double>(random() % (2 << bits)), -bits) - 1;
    weight.set(at, row % 7 == 6 && at % kTerms < 128 ? 0 : std::ldexp(value, top - row * row / 40));
  }
  return weight;
}

template <WeightFormat Format>
void expect_as_the_reference(std::string_view name, const Tensor& weight) {
  const StoredWeight stored = quantise_weight(name, weight);
  const UnpackedWeight expected = read_weight(name, stored);
  const auto largest_in = [&](std::int64_t first, std::int64_t count) {
    std::uint32_t largest = 0;
    for (std::int64_t at = first; at < first + count; ++at)
      largest = std::max(largest, codes::magnitude_bits(static_cast<float>(weight.at(at))));
    return largest;
  };
  const float tensor_scale = Format == WeightFormat::nvfp4 ? codes::tensor_scale_for(largest_in(0, weight.size())) : 1;
  ASSERT_EQ(tensor_scale, expected.tensor_scale);
  const kernels::Type scale_type = codes::scale_type(Format, launch::kernel_type(weight.dtype()));
  ASSERT_EQ(scale_type, launch::kernel_type(stored.scales.values.dtype()));
  const std::int64_t length = kTerms / codes::scales_in_row(Format, kTerms);
  for (std::int64_t block = 0; block < expected.scales.size(); ++block) {
    const codes::Quantiser<Format> quantiser(largest_in(block * length, length), tensor_scale, scale_type);
    ASSERT_EQ(quantiser.scale(), expected.scales.at(block)) << "block " << block;
    if (scale_type == kernels::Type::int8) {
      const std::uint32_t byte = stored.scales.values.as<std::uint8_t>()[block];
      ASSERT_EQ(codes::byte_of_scale(Format, quantiser.scale()), byte);
      ASSERT_EQ(codes::scale_of_byte(Format, byte), quantiser.scale());
    }
    for (std::int64_t at = block * length; at < (block + 1) * length; ++at) {
      constexpr int kBits = codes::code_bits(Format);
      const float code = quantiser.code_of(static_cast<float>(weight.at(at)));
      const std::uint32_t bits = stored.data.values.as<std::uint8_t>()[at * kBits / 8] >> at * kBits % 8;
      ASSERT_EQ(code, expected.codes.at(at)) << "value " << at;
      ASSERT_EQ(codes::bits_of_code<Format>(code), bits % (1 << kBits)) << "value " << at;
      ASSERT_EQ(codes::value_of_code<Format>(bits | 0xffffff00), code) << "value " << at;
    }
  }
}

TEST(CodeRules, GiveTheReferencesScalesCodesAndBytesOverEachTypesRange) {
  std::mt19937 random(1);
  for (const DType type : {DType::fp32, DType::bf16, DType::fp16}) {
    for (const int top : {127, 15, 0, -12, -100, -126}) {
      if (top > traits_of(format_of(type)).max_exponent) continue;
      SCOPED_TRACE(std::string(name_of(type)) + " up to 2^" + std::to_string(top));
      const Tensor weight = weight_of(type, top, random);
      expect_as_the_reference<WeightFormat::int8>("int8", weight);
      expect_as_the_reference<WeightFormat::int4>("int4", weight);
      expect_as_the_reference<WeightFormat::mxfp8>("mxfp8", weight);
      expect_as_the_reference<WeightFormat::mxfp4>("mxfp4", weight);
      expect_as_the_reference<WeightFormat::nvfp4>("nvfp4", weight);
    }
  }
}

template <WeightFormat Format>
float through_bytes(float value) {
  const codes::Quantiser<Format> quantiser(codes::magnitude_bits(value), 1, kernels::Type::int8);
  return codes::value_of_code<Format>(codes::bits_of_code<Format>(quantiser.code_of(value))) *
         codes::scale_of_byte(Format, codes::byte_of_scale(Format, quantiser.scale()));
}

TEST(CodeRules, DecodeABlockThatWasNotFiniteToNan) {
  for (const float value : {INFINITY, -INFINITY, NAN}) {
    EXPECT_TRUE(std::isnan(through_bytes<WeightFormat::mxfp8>(value)));
    EXPECT_TRUE(std::isnan(through_bytes<WeightFormat::mxfp4>(value)));
    EXPECT_TRUE(std::isnan(through_bytes<WeightFormat::nvfp4>(value)));
  }
}

}  // namespace
}  // namespace ulpbench
