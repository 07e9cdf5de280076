#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <numbers>
#include <set>

#include "reference/numbers/generator.hpp"
#include "tests/reference/same_bits.hpp"

namespace ulpbench::testing {
namespace {

constexpr std::int64_t kCount = 1 << 17;
constexpr Distribution kAll[] = {Distribution::normal,   Distribution::uniform, Distribution::integers,
                                 Distribution::ones,     Distribution::wide,    Distribution::cancelling,
                                 Distribution::outliers, Distribution::units};

Tensor terms(const Draw& draw, std::int64_t count = kCount) { return generate(sum_input(draw, {count}, {}), {count}); }

double mean_power(const Tensor& values, int power) {
  double sum = 0;
  for (std::int64_t i = 0; i < values.size(); ++i) sum += std::pow(values.at(i), power);
  return sum / static_cast<double>(values.size());
}

TEST(Distribution, BitsAreSplitMix64s) {
  EXPECT_EQ(random_bits(0, 0), 0xe220a8397b1dcdafU);
  EXPECT_EQ(random_bits(0, 1), 0x6e789e6aa1b965f4U);
}

TEST(Distribution, NormalIsBoxMullerToFp32Accuracy) {
  for (std::uint64_t i = 0; i < 10000; ++i) {
    const std::uint64_t bits = random_bits(7, i) >> (i % 32);
    const double radius = std::sqrt(-2 * std::log((static_cast<double>(bits >> 33) + 0.5) / 0x1p31));
    const double expected = radius * std::sin((static_cast<std::int32_t>(bits) + 0.5) * std::numbers::pi / 0x1p32);
    ASSERT_NEAR(generator::normal(bits), expected, std::abs(expected) * 7e-8);
  }
}

TEST(Distribution, MomentsAreRight) {
  const Tensor normal = terms({Distribution::normal});
  EXPECT_NEAR(mean_power(normal, 1), 0, 0.012);
  EXPECT_NEAR(mean_power(normal, 2), 1, 0.016);
  EXPECT_NEAR(mean_power(normal, 4), 3, 0.11);
  EXPECT_NEAR(mean_power(terms({Distribution::uniform}), 2), 1.0 / 3, 0.004);
  EXPECT_NEAR(mean_power(terms({Distribution::integers}), 2), 24, 0.25);
  EXPECT_NEAR(mean_power(terms({Distribution::uniform, DType::boolean}), 1), 0.5, 0.006);
}

TEST(Distribution, WideHasEveryExponentFromMinus20To20) {
  const Tensor values = terms({Distribution::wide}, 4000);
  std::set<int> exponents;
  for (const float value : values.as<float>()) exponents.insert(std::ilogb(value));
  EXPECT_EQ(exponents.size(), 41);
  EXPECT_EQ(*exponents.begin(), -20);
  EXPECT_EQ(*exponents.rbegin(), 20);
}

TEST(Distribution, StoredValuesAreTheRoundedSourceAndNeverOverflow) {
  for (const DType type :
       {DType::fp16, DType::bf16, DType::e4m3, DType::e5m2, DType::int8, DType::int16, DType::int32}) {
    for (const Distribution distribution : kAll) {
      const Input input = sum_input({distribution, type}, {5000}, {});
      const Tensor source = generate_source(input, {5000});
      const Tensor stored = generate(input, {5000});
      ASSERT_TRUE(same_bits(stored, source.cast(type)));
      for (std::int64_t i = 0; i < stored.size(); ++i) {
        ASSERT_EQ(source.at(i), source_value(input, i));
        ASSERT_NEAR(stored.at(i), source.at(i), std::abs(source.at(i)) / 8 + 0x1p-10) << name_of(type);
      }
    }
  }
}

TEST(Distribution, UnitsScaleEachColumnOfAAndUndoThatInB) {
  const auto operand = [](Distribution distribution, Operand which) {
    return generate(product_input({distribution}, which, 512), {4, 512});
  };
  const auto factor = [&](Operand which) {
    return [units = operand(Distribution::units, which), normal = operand(Distribution::normal, which)](int index) {
      return units.at(index) / normal.at(index);
    };
  };
  const auto of_a = factor(Operand::a);
  const auto of_b = factor(Operand::b);
  std::vector<double> factors;
  for (int k = 0; k < 512; ++k) {
    factors.push_back(of_a(k));
    EXPECT_NEAR(of_a(3 * 512 + k) / of_a(k), 1, 1e-6);
    EXPECT_NEAR(of_b(2 * 512 + k) * of_a(k), 1, 1e-6);
  }
  EXPECT_NEAR(std::log10(std::ranges::min(factors)), -5.9, 0.1);
  EXPECT_NEAR(std::log10(std::ranges::max(factors)), 5.9, 0.1);
}

/// Saved results and their hashes depend on these bits.
TEST(Distribution, EveryTypeButFp64KeepsTheBitsOfTheFirstRelease) {
  using enum DType;
  const std::pair<DType, std::uint64_t> fingerprints[] = {{fp32, 0x216e3f0dff958635U},  {fp16, 0x63979b89d828c046U},
                                                          {bf16, 0x0dee07f72c024dc2U},  {e4m3, 0x59ec6b77bcee0683U},
                                                          {e5m2, 0x0b01b9080a368c52U},  {int8, 0x43aad47c000eb1aaU},
                                                          {int16, 0xe79068ccc47d6e53U}, {int32, 0x27e12aada34a458fU},
                                                          {int64, 0xd9cd0a23a031a402U}, {boolean, 0x9fb1e2a50fc47399U}};
  for (const auto& [type, expected] : fingerprints) {
    std::uint64_t fingerprint = 0;
    for (const Distribution distribution : kAll) {
      if (distribution == Distribution::units) continue;  // The first release lacked it.
      for (const Operand operand : {Operand::a, Operand::b}) {
        const Tensor values = generate({{distribution, type, 5}, operand, 1100, 3}, {2, 1100, 3});
        for (const std::byte byte : values.bytes()) fingerprint = random_bits(fingerprint, std::to_integer<int>(byte));
      }
    }
    EXPECT_EQ(fingerprint, expected) << name_of(type);
  }
}

TEST(Distribution, Fp64ValuesRoundToTheFp32OnesAndEachFurtherBitIsRandom) {
  constexpr std::int64_t kLength = 8192;
  for (const Distribution distribution : kAll) {
    for (const Operand operand : {Operand::a, Operand::b}) {
      SCOPED_TRACE(name_of(distribution));
      const Input input = product_input({distribution, DType::fp64}, operand, kLength);
      const Tensor values = generate(input, {kLength});
      const Tensor narrow = generate(product_input({distribution}, operand, kLength), {kLength});
      ASSERT_TRUE(same_bits(values, generate_source(input, {kLength})));
      ASSERT_TRUE(same_bits(values.cast(DType::fp32), narrow));
      const bool is_whole = distribution == Distribution::integers || distribution == Distribution::ones;
      for (int bit = 0; bit < 29; ++bit) {
        double share = 0;
        for (const double value : values.as<double>()) share += (std::bit_cast<std::uint64_t>(value) >> bit) & 1;
        EXPECT_NEAR(share / kLength, is_whole ? 0 : 0.5, is_whole ? 0 : 0.03) << "bit " << bit;
      }
    }
  }
}

TEST(Distribution, Fp64ValuesStayWithinTheirRange) {
  for (std::int64_t index = 0; index < 100; ++index) {
    EXPECT_GE(generator::with_all_digits(0x1p-20F, {}, index), 0x1p-20);
    EXPECT_LT(generator::with_all_digits(0x1.fffffep-1F, {}, index), 1);
    EXPECT_EQ(generator::with_all_digits(0, {}, index), 0);
  }
}

TEST(Distribution, EachLargeCancellingProductInFp64HasItsExactNegative) {
  constexpr std::int64_t kLength = 1000;
  const Draw draw{Distribution::cancelling, DType::fp64};
  const Tensor a = generate(product_input(draw, Operand::a, kLength), {2, kLength});
  const Tensor b = generate(product_input(draw, Operand::b, kLength), {2, kLength});
  std::set<std::pair<double, double>> factors;
  for (std::int64_t k = 1; k < kLength; k += 2) factors.emplace(a.at(kLength + k), b.at(k));
  EXPECT_EQ(factors.size(), kLength / 2);
  for (const auto& [of_a, of_b] : factors) ASSERT_TRUE(factors.contains({-of_a, of_b}));
}

TEST(Distribution, SeedsAndOperandsAreIndependent) {
  const Input input = product_input({}, Operand::a, 8);
  EXPECT_NE(source_value(input, 0), source_value(product_input({}, Operand::b, 8), 0));
  EXPECT_NE(source_value(input, 0), source_value(product_input({.seed = 1}, Operand::a, 8), 0));
}

TEST(Distribution, LargeCancellingTermsVanishAlongTheSummedAxis) {
  for (const std::int64_t length : {4, 9, 100, 1001}) {
    const Shape shape = {2, length, 3};
    const Tensor values = generate(sum_input({Distribution::cancelling}, shape, 1), shape);
    double sum = 0;
    double magnitudes = 0;
    for (std::int64_t k = 1; k < length / 4 * 4; k += 2) {
      sum += values.at((length + k) * 3 + 2);
      magnitudes += std::abs(values.at((length + k) * 3 + 2));
    }
    EXPECT_EQ(sum, 0);
    EXPECT_GT(magnitudes, 10 * length);
  }
}

TEST(Distribution, CancellingProductsCancelToo) {
  const Draw draw{Distribution::cancelling};
  double sum = 0;
  double magnitudes = 0;
  for (std::int64_t k = 0; k < kCount; ++k) {
    const double term = source_value(product_input(draw, Operand::a, kCount), k) *
                        source_value(product_input(draw, Operand::b, kCount), 5 * kCount + k);
    sum += term;
    magnitudes += std::abs(term);
  }
  EXPECT_GT(magnitudes / std::abs(sum), 4e4);
}

}  // namespace
}  // namespace ulpbench::testing
