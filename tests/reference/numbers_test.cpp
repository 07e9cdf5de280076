#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <random>
#include <vector>

#include "reference/numbers/format.hpp"
#include "reference/numbers/metrics.hpp"

namespace ulpbench {
namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

static_assert(encode(1.0, Format::fp16) == 0x3c00 && decode(0x7e, Format::e4m3) == 448);

/// The format's finite values from zero upward, by the textbook formula.
std::vector<double> values_of(int fraction_bits, int min_exponent, double largest) {
  std::vector<double> values = {0};
  while (values.back() < largest) {
    const int exponent = values.back() == 0 ? min_exponent : std::max(std::ilogb(values.back()), min_exponent);
    values.push_back(values.back() + std::ldexp(1, exponent - fraction_bits));
  }
  return values;
}

void expect_roundings(Format format, const std::vector<double>& values) {
  for (std::uint32_t code = 0; code + 1 < values.size(); ++code) {
    const double tie = (values[code] + values[code + 1]) / 2;
    ASSERT_EQ(decode(code, format), values[code]);
    ASSERT_EQ(encode(values[code], format), code);
    ASSERT_EQ(encode(tie, format), code + code % 2);
    ASSERT_EQ(encode(std::nextafter(tie, 0), format), code);
    ASSERT_EQ(encode(std::nextafter(tie, kInfinity), format), code + 1);
    ASSERT_EQ(round_to(-tie, format, Rounding::nearest_away), -values[code + 1]);
    ASSERT_EQ(encode(std::nextafter(values[code + 1], 0), format, Rounding::toward_zero), code);
  }
  EXPECT_EQ(largest_finite(format), values.back());
}

TEST(Format, EveryValueAndTieOfTheNarrowFormatsRoundsByTheRule) {
  expect_roundings(Format::e4m3, values_of(3, -6, 448));
  expect_roundings(Format::e5m2, values_of(2, -14, 57344));
  expect_roundings(Format::fp16, values_of(10, -14, 65504));
  expect_roundings(Format::bf16, values_of(7, -126, 0x1.fep127));
  expect_roundings(Format::tf32, values_of(10, -126, 0x1.ffcp127));
}

TEST(Format, WithoutInfinityOrNanSpendsEveryCodeOnANumberAndSaturates) {
  constexpr FormatTraits kE2m1{2, 1, 0, 2, NonFinite::none};
  const std::vector<double> values = {0, 0.5, 1, 1.5, 2, 3, 4, 6};
  for (std::uint32_t code = 0; code < 8; ++code) {
    EXPECT_EQ(decode(code, kE2m1), values[code]);
    EXPECT_EQ(decode(code + 8, kE2m1), -values[code]);
    EXPECT_EQ(encode(-values[code], kE2m1), code + 8);
    if (code == 7) break;
    const double tie = (values[code] + values[code + 1]) / 2;
    EXPECT_EQ(encode(tie, kE2m1), code + code % 2);
    EXPECT_EQ(encode(std::nextafter(tie, 0), kE2m1), code);
    EXPECT_EQ(encode(std::nextafter(tie, 9), kE2m1), code + 1);
  }
  EXPECT_EQ(largest_code(kE2m1), 7U);
  for (const double beyond : {7.0, 8.0, 1e300, kInfinity}) EXPECT_EQ(decode(encode(-beyond, kE2m1), kE2m1), -6);
  EXPECT_EQ(decode(encode(kNan, kE2m1), kE2m1), 6);
}

TEST(Format, RoundsToFp32AsTheProcessorDoes) {
  std::mt19937_64 random(1);
  for (int i = 0; i < 100000; ++i) {
    const auto significand = static_cast<double>(static_cast<std::int64_t>(random()) >> (random() % 48));
    const double value = std::ldexp(significand, static_cast<int>(random() % 340) - 220);
    ASSERT_EQ(encode(value, Format::fp32), std::bit_cast<std::uint32_t>(static_cast<float>(value))) << value;
  }
}

TEST(Format, OverflowIsNeverHidden) {
  EXPECT_EQ(round_to(65519.9, Format::fp16), 65504);
  EXPECT_EQ(round_to(-65520, Format::fp16), -kInfinity);
  EXPECT_EQ(round_to(1e300, Format::bf16, Rounding::toward_zero), kInfinity);
  EXPECT_EQ(round_to(464, Format::e4m3), 448);
  EXPECT_TRUE(std::isnan(round_to(464.1, Format::e4m3)));
  EXPECT_TRUE(std::isnan(round_to(-kInfinity, Format::e4m3)));
}

TEST(Format, OnlyTruncationTurnsANanIntoAnInfinity) {
  const auto nan = std::bit_cast<float>(0x7f800001U);
  EXPECT_EQ(convert(nan, {Format::tf32, Rounding::toward_zero}), kInfinity);
  EXPECT_TRUE(std::isnan(convert(nan, {Format::tf32, Rounding::nearest_away})));
  EXPECT_TRUE(std::isnan(convert(nan, {Format::bf16})));
}

Tensor vector_of(DType type, const std::vector<double>& values) {
  Tensor tensor(type, {std::ssize(values)});
  for (std::int64_t i = 0; i < tensor.size(); ++i) tensor.set(i, values[i]);
  return tensor;
}

TEST(Tensor, CastsEveryElementAsSetDoes) {
  Tensor source(DType::fp64, {200001});
  for (std::int64_t i = 0; i < source.size(); ++i) source.set(i, static_cast<double>(i - 100000) / 257);
  for (const DType type : {DType::fp32, DType::fp16, DType::bf16, DType::e5m2, DType::int8, DType::boolean}) {
    Tensor expected(type, source.shape());
    for (std::int64_t i = 0; i < source.size(); ++i) expected.set(i, source.at(i));
    EXPECT_TRUE(std::ranges::equal(source.cast(type).bytes(), expected.bytes())) << name_of(type);
    EXPECT_TRUE(std::ranges::equal(expected.cast(DType::fp64).cast(type).bytes(), expected.bytes())) << name_of(type);
  }
}

TEST(Tensor, IntegersWrapAndKeepAllTheirBits) {
  Tensor large(DType::int64, {1});
  large.set_integer(0, (std::int64_t{1} << 60) + 200);
  EXPECT_EQ(large.cast(DType::int32).integer_at(0), 200);
  EXPECT_EQ(large.cast(DType::int8).integer_at(0), -56);
  EXPECT_EQ(vector_of(DType::int16, {-2.5}).integer_at(0), -2);
  EXPECT_EQ(vector_of(DType::fp64, {16777217}).integer_at(0), 16777217);
}

TEST(Tensor, TransposesEachMatrixOfABatch) {
  Tensor tensor = vector_of(DType::fp16, {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11});
  tensor.reshape({2, 2, 3});
  const Tensor transposed = tensor.transposed().cast(DType::fp32);
  EXPECT_EQ(transposed.shape(), (Shape{2, 3, 2}));
  EXPECT_TRUE(std::ranges::equal(transposed.as<float>(), std::vector<float>{0, 3, 1, 4, 2, 5, 6, 9, 7, 10, 8, 11}));
}

TEST(Tensor, RefusesImpossibleShapesAndNames) {
  EXPECT_THROW(element_count({2, -1}), std::invalid_argument);
  EXPECT_THROW(element_count({1 << 30, 1 << 30, 1 << 30}), std::invalid_argument);
  EXPECT_THROW(Tensor(DType::fp32, {6}).reshape({4}), std::invalid_argument);
  EXPECT_THAT([] { parse_dtype("half"); }, ThrowsMessage<std::invalid_argument>(HasSubstr("fp32, fp16, bf16")));
}

TEST(Metrics, MatchAHandCalculation) {
  const std::vector<long double> reference = {3, -4};
  const ErrorMetrics error = measure_error(vector_of(DType::fp16, {3.75, -5}), reference, std::vector<double>{1, 4});
  EXPECT_DOUBLE_EQ(error.rel_error, 0.25);
  EXPECT_DOUBLE_EQ(error.bias, 0.25);
  EXPECT_EQ(error.max_abs_error, 1);
  EXPECT_EQ(error.max_ulp_error, 0.75 * 512);
  EXPECT_EQ(error.mean_ulp_error, (0.75 * 512 + 256) / 2);
  EXPECT_EQ(error.bound_used, 0.75);
  EXPECT_EQ(error.checked_elements, 2);
}

TEST(Metrics, OverflowNeverLooksAccurate) {
  const Tensor result = vector_of(DType::fp32, {1, kInfinity});
  const ErrorMetrics overflowed = measure_error(result, std::vector<long double>{1, 2});
  EXPECT_EQ(overflowed.rel_error, kInfinity);
  EXPECT_EQ(overflowed.nonfinite, 1);
  EXPECT_EQ(measure_error(result, std::vector<long double>{1, kInfinity}).rel_error, 0);
}

TEST(Metrics, AReferenceOfZerosGivesNoNan) {
  const ErrorMetrics error = measure_error(vector_of(DType::fp32, {0}), std::vector<long double>{0}, std::vector{0.0});
  EXPECT_EQ(error.rel_error, 0);
  EXPECT_EQ(error.bias, 0);
  EXPECT_EQ(error.bound_used, 0);
}

}  // namespace
}  // namespace ulpbench
