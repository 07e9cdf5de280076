// The exact sum, the true values and the bounds, against MPFR and sums worked out by hand.
#include <gtest/gtest.h>

#include <array>

#include "reference/numbers/distribution.hpp"
#include "reference/reduce/truth.hpp"
#include "tests/reduce/sums.hpp"
#include "tests/support/unrounded.hpp"

namespace ulpbench::testing {
namespace {

double exact_sum(const Tensor& x, DType result = DType::fp32) {
  return replay_sum(x, {}, {Accumulator::exact}, {}, result).at(0);
}

TEST(ExactSum, GivesTheHandWorkedAnswerOnHardCases) {
  for (const HardSum& hard : hard_sums()) {
    EXPECT_PRED2(same_number, exact_sum(tensor_of(hard.terms)), hard.fp32_sum) << hard.name;
  }
}

TEST(ExactSum, EqualsMpfrOnTermsOfEveryExponent) {
  std::mt19937_64 random(1);
  for (int trial = 0; trial < 600; ++trial) {
    const DType type = std::array{DType::fp32, DType::fp16, DType::bf16}[trial % 3];
    const Tensor x = cancelling_bit_patterns(trial < 594 ? 1 + trial / 3 : 150'000, type, random);
    const Unrounded expected(x);
    ASSERT_EQ(exact_sum(x), expected.to_float()) << "trial " << trial;
    ASSERT_EQ(exact_sum(x, DType::fp64), expected.to_double()) << "trial " << trial;
  }
}

TEST(ExactSum, EqualsMpfrAcrossTheRangeOfFp64) {
  std::mt19937_64 random(2);
  for (int trial = 0; trial < 2000; ++trial) {
    const int exponent = static_cast<int>(random() % 2100) - 1140;
    std::vector<double> terms(4);
    for (double& term : terms) term = std::ldexp(static_cast<std::int64_t>(random()), exponent - random() % 70);
    const Tensor x = tensor_of(terms, DType::fp64);
    ASSERT_EQ(exact_sum(x, DType::fp64), Unrounded(x).to_double()) << "trial " << trial;
  }
}

TEST(ExactSum, RoundsOnlyOnceIntoANarrowResult) {
  EXPECT_EQ(exact_sum(tensor_of({1, 0x1p-11, 0x1p-140}), DType::fp16), 1 + 0x1p-10);
  EXPECT_EQ(exact_sum(tensor_of({1 + 0x1p-7, 0x1p-8, -0x1p-140}), DType::bf16), 1 + 0x1p-7);
}

TEST(TrueSums, StayTrueWhereLongDoubleLosesEverything) {
  const TrueSums truth = true_sums(tensor_of({0x1p100, 3, -0x1p100}), {});
  EXPECT_EQ(truth.values[0], 3);
  EXPECT_DOUBLE_EQ(condition_number(truth), 0x1p101 / 3);
}

TEST(TrueSums, EqualMpfrWhateverTheSpreadOfTheTerms) {
  std::mt19937_64 random(5);
  for (int trial = 0; trial < 400; ++trial) {
    std::vector<double> terms(1 + random() % 5000);
    const int bits = 1 + static_cast<int>(random() % 53);
    const int spread = 1 + static_cast<int>(random() % 80);
    for (double& term : terms) {
      term = std::ldexp(static_cast<std::int64_t>(random()) >> (64 - bits), -static_cast<int>(random() % spread));
    }
    // All but the last term cancel, so any bit that is lost shows.
    for (std::size_t i = terms.size() - 1; i-- > 0;) terms.push_back(-terms[i]);
    const Tensor x = tensor_of(terms, DType::fp64);
    ASSERT_EQ(true_sums(x, {}).values[0], Unrounded(x).to_double()) << "trial " << trial;
  }
}

TEST(TrueSums, DoNotWrap) {
  Tensor x(DType::int64, {4});
  for (int i = 0; i < 4; ++i) x.set_integer(i, INT64_MIN);
  EXPECT_EQ(true_sums(x, {}).values[0], -0x1p65L);
}

TEST(TrueSums, FollowTheAxis) {
  const Shape shape{3, 5000, 37};
  const Tensor x = generate(sum_input({Distribution::wide}, shape, 1), shape);
  const TrueSums truth = true_sums(x, -2);
  ASSERT_EQ(truth.values.size(), 3 * 37);
  for (const int index : {0, 31, 32, 36, 37, 110}) {
    Unrounded expected;
    double magnitude = 0;
    for (int k = 0; k < 5000; ++k) {
      const double term = x.at((index / 37 * 5000 + k) * 37 + index % 37);
      expected.add(term);
      magnitude += std::abs(term);
    }
    EXPECT_EQ(static_cast<double>(truth.values[index]), expected.to_double());
    EXPECT_NEAR(truth.magnitudes[index], magnitude, 1e-12 * magnitude);
  }
}

TEST(SumBound, HoldsForEveryVariantTypeAndDistribution) {
  for (const Variant& variant : variants(Operation::sum)) {
    if (variant.peer) continue;
    for (const DType type : {DType::fp64, DType::fp32, DType::fp16, DType::bf16}) {
      for (const auto distribution : {Distribution::normal, Distribution::uniform, Distribution::cancelling}) {
        for (const Shape& shape : {Shape{2, 200}, Shape{7, 100}, Shape{900, 5}, Shape{20'000, 1}}) {
          const Tensor x = generate(sum_input({distribution, type}, shape, 0), shape);
          const TrueSums truth = true_sums(x, 0);
          for (const DType result : {DType::fp64, DType::fp32, DType::bf16}) {
            const Tensor y = replay(variant, x, 0, result);
            const SumOrder order = launch::replay_order(problem_for(variant, x, 0, result));
            const ReductionBound bound = sum_bound(variant.sum(), order, shape[0], type, result);
            for (std::int64_t i = 0; i < y.size(); ++i) {
              if (type == DType::fp16 && !std::isfinite(y.at(i))) continue;
              ASSERT_LE(std::abs(y.at(i) - truth.values[i]), bound.at(truth, i))
                  << variant.name << " " << name_of(type) << " " << name_of(distribution) << " " << to_string(shape);
            }
          }
        }
      }
    }
  }
}

TEST(SumBound, IsNearlyReachedByASequentialSumThatLosesEveryTerm) {
  std::vector<double> terms(1001, 0x1p-24);
  terms[0] = 1;
  const Tensor x = tensor_of(terms);
  const SumArithmetic sequential{.schedule = Schedule::sequential};
  const TrueSums truth = true_sums(x, {});
  const long double error = truth.values[0] - replay_sum(x, {}, sequential, {}, DType::fp32).at(0);
  const double bound = sum_bound(sequential, {}, x.size(), DType::fp32, DType::fp32).at(truth, 0);
  EXPECT_LE(error, bound);
  EXPECT_GT(error, 0.999 * bound);
}

TEST(Affine, TrueValuesEqualMpfrAndEveryArithmeticKeepsItsBound) {
  constexpr int kBatch = 1000;
  for (const auto distribution : {Distribution::normal, Distribution::uniform, Distribution::wide}) {
    const Tensor a = generate(product_input({distribution}, Operand::a, 4), {kBatch, 3, 4});
    const Tensor b = generate(product_input({distribution}, Operand::b, 3), {kBatch, 3});
    const TrueSums truth = true_affine(a, b);
    for (int row = 0; row < 3 * kBatch; ++row) {
      Unrounded expected;
      for (int k = 0; k < 4; ++k) expected.add(a.at(4 * row + k), k < 3 ? b.at(row / 3 * 3 + k) : 1);
      ASSERT_LE(std::abs(truth.values[row] - expected.to_long_double()), 0x1p-63L * std::abs(truth.values[row]));
    }
    for (const Variant& variant : variants(Operation::affine)) {
      const Tensor y = replay_affine(a, b, variant.affine());
      const ReductionBound bound = affine_bound(variant.affine());
      for (int row = 0; row < 3 * kBatch; ++row) {
        ASSERT_LE(std::abs(y.at(row) - truth.values[row]), bound.at(truth, row)) << variant.name;
      }
    }
  }
}

TEST(ExactSum, OfIntegersIsTrueOrRefused) {
  const auto sum = [](const std::vector<std::int64_t>& terms, DType result) {
    Tensor x(DType::int64, {std::ssize(terms)});
    std::ranges::copy(terms, x.as<std::int64_t>().begin());
    return replay_sum(x, {}, {Accumulator::exact}, {}, result).integer_at(0);
  };
  EXPECT_EQ(sum({INT64_MAX, INT64_MAX, INT64_MIN, 1}, DType::int64), INT64_MAX);
  EXPECT_EQ(sum({-100, -28}, DType::int8), -128);
  EXPECT_THROW(sum({100, 28}, DType::int8), SumOverflow);
  EXPECT_THROW(sum({INT64_MIN, INT64_MIN}, DType::int64), SumOverflow);
}

TEST(ExactSum, TheKernelTakesNarrowIntegersOnlyIfTheyCannotOverflow) {
  using kernels::Type;
  const auto takes = [](Type terms, std::int64_t length, Type result) {
    return !kernels::why_unsupported(
        {.method = kernels::SumMethod::exact, .length = length, .operand_type = terms, .result_type = result});
  };
  EXPECT_TRUE(takes(Type::int32, 1LL << 32, Type::int64));
  EXPECT_FALSE(takes(Type::int32, (1LL << 32) + 1, Type::int64));
  EXPECT_TRUE(takes(Type::boolean, 127, Type::int8));
  EXPECT_FALSE(takes(Type::boolean, 128, Type::int8));
  EXPECT_FALSE(takes(Type::int64, 1, Type::int32));
}

}  // namespace
}  // namespace ulpbench::testing
