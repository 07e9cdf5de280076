// Sums of fp64 terms: the replay, and the exact kernel's arithmetic and plan, against MPFR and sums worked out by hand.
#include <gmock/gmock.h>

#include "kernels/reduce/double_bins.hpp"
#include "reference/reduce/truth.hpp"
#include "tests/reduce/sums.hpp"
#include "tests/support/unrounded.hpp"

namespace ulpbench::testing {
namespace {

using kernels::DoubleBins;
using ::testing::HasSubstr;
using ::testing::Optional;

void add_within_32_bits(int& bin, int amount) { ASSERT_FALSE(__builtin_add_overflow(bin, amount, &bin)); }

/// What the kernel makes of the terms in one of its columns.
double binned_sum(const std::vector<double>& terms, DType result = DType::fp64) {
  DoubleBins::Table table = {};
  const DoubleBins bins(table, DoubleBins::kColumns - 1);
  for (std::size_t i = 0; i < terms.size(); ++i) {
    bins.add(terms[i], add_within_32_bits);
    if ((i + 1) % DoubleBins::kTermsPerCarry == 0) bins.carry();
  }
  return round_to(bins.rounded(result != DType::fp64), format_of(result));
}

double replayed_sum(const std::vector<double>& terms, std::string_view variant, DType result = DType::fp64) {
  return replay(sum_variant(variant), tensor_of(terms, DType::fp64), {}, result).at(0);
}

TEST(ExactDoubles, GiveTheHandWorkedAnswerOnHardCases) {
  for (const HardDoubleSum& hard : hard_double_sums()) {
    EXPECT_PRED2(same_number, binned_sum(hard.terms, hard.result), hard.sum) << hard.name;
    EXPECT_PRED2(same_number, replayed_sum(hard.terms, "exact", hard.result), hard.sum) << hard.name;
  }
}

void assert_equals_mpfr(const std::vector<double>& terms) {
  const Unrounded expected(tensor_of(terms, DType::fp64));
  ASSERT_EQ(binned_sum(terms), expected.to_double());
  ASSERT_EQ(replayed_sum(terms, "exact"), expected.to_double());
  ASSERT_EQ(binned_sum(terms, DType::fp32), expected.to_float());
  ASSERT_EQ(replayed_sum(terms, "exact", DType::fp32), expected.to_float());
}

TEST(ExactDoubles, EqualMpfrOnTermsOfEveryExponent) {
  std::mt19937_64 random(1);
  for (int trial = 0; trial < 600; ++trial) {
    const Tensor x = cancelling_bit_patterns(trial < 597 ? 1 + trial / 3 : 50'000, DType::fp64, random);
    ASSERT_NO_FATAL_FAILURE(assert_equals_mpfr({x.as<double>().begin(), x.as<double>().end()})) << "trial " << trial;
  }
}

TEST(ExactDoubles, EqualMpfrOnAndBesideTiesAtEveryExponent) {
  std::mt19937_64 random(2);
  for (int exponent = -1074; exponent <= 1023; ++exponent) {
    for (const int bits : {53, 24}) {
      const auto sign = [&] { return random() % 2 == 0 ? 1.0 : -1.0; };
      const std::uint64_t fraction = random() % 4 == 0 ? 0 : random();
      const double large = sign() * std::ldexp((fraction | 1ULL << 63) >> (64 - bits), exponent + 1 - bits);
      const double half_ulp = std::ldexp(sign(), exponent - bits - static_cast<int>(random() % 4 == 0));
      const double near = std::ldexp(sign(), exponent - bits - 1 - static_cast<int>(random() % 80));
      for (const double nudge : {0.0, near, sign() * 0x1p-1074}) {
        ASSERT_NO_FATAL_FAILURE(assert_equals_mpfr({large, half_ulp, nudge}))
            << std::hexfloat << large << " " << half_ulp << " " << nudge;
      }
    }
  }
}

TEST(ExactDoubles, BinsHoldTheLargestSignificandsAtEveryShift) {
  constexpr int kCount = 4 * DoubleBins::kTermsPerCarry;
  for (int exponent = 0; exponent < 16; ++exponent) {
    for (const double significand : {0x1.fffffffffffffp0, -0x1.fffffffffffffp0}) {
      const double term = std::ldexp(significand, exponent);
      EXPECT_EQ(binned_sum(std::vector<double>(kCount, term)), kCount * term);
    }
  }
}

/// Multiplying every bin stands in for adding up that many equal parts: 2^38 terms in all.
TEST(ExactDoubles, BinsHoldTheLongestSumOfTheLargestDouble) {
  for (const double sign : {1.0, -1.0}) {
    DoubleBins::Table table = {};
    const DoubleBins bins(table, 0);
    bins.add(sign * largest_finite(Format::fp64), add_within_32_bits);
    bins.carry();
    for (const int factor : {DoubleBins::kColumnsPerCarry, DoubleBins::kColumnsPerCarry, 1 << 8}) {
      for (auto& row : table) ASSERT_FALSE(__builtin_mul_overflow(row[0], factor, &row[0]));
      bins.carry();
    }
    long double total = 0;
    for (int row = 0; row < DoubleBins::kDigits; ++row) total += std::ldexp(1.0L * table[row][0], 16 * row - 1074);
    EXPECT_EQ(total, sign * 0x1p38L * largest_finite(Format::fp64));
    EXPECT_EQ(bins.rounded(false), sign * kInfinity);
  }
}

TEST(ExactDoubles, PlansCoverTheAxisAndFitTheKernel) {
  for (const std::int64_t outer : {1, 5, 3000, 20'000}) {
    for (const std::int64_t inner : {1, 3, 32, 1000}) {
      for (std::int64_t length = 0; outer * length * inner <= std::int64_t{1} << 38; length = length * 3 / 2 + 1) {
        const kernels::Sum problem =
            launch::bind_sum(sum_variant("exact"), {outer, length, inner}, DType::fp64, DType::fp64);
        const kernels::SumPlan plan = kernels::plan_sum(problem);
        const std::int64_t last_part = length - (plan.parts - 1) * plan.part_length;
        EXPECT_GE(last_part, std::min<std::int64_t>(length, 1));
        EXPECT_LE(last_part, plan.parts > 1 ? plan.part_length : INT32_MAX);
        EXPECT_LE(plan.part_length, INT32_MAX);
        EXPECT_LE(plan.parts, DoubleBins::kColumnsPerCarry);
        EXPECT_LE(kernels::kSumThreads / plan.lanes, DoubleBins::kColumns);
      }
    }
  }
  const auto too_many = launch::bind_sum(sum_variant("exact"), {std::int64_t{1} << 36, 1, 1}, DType::fp64, DType::fp64);
  EXPECT_THAT(kernels::why_unsupported(too_many), Optional(HasSubstr("2^35 results")));
}

TEST(DoubleSums, AccumulateInFp64AndCompensationKeepsWhatThatLoses) {
  for (const char* name : {"sequential", "atomic", "shuffle-atomic", "shuffle", "tree", "shuffle-narrow", "fp64"}) {
    EXPECT_EQ(replayed_sum({1, 0x1p-52}, name), 1 + 0x1p-52) << name;
    EXPECT_EQ(replayed_sum({0x1p53, 1, -0x1p53}, name), 0) << name;
  }
  EXPECT_EQ(replayed_sum({0x1p53, 1, -0x1p53}, "kahan"), 1);
}

TEST(DoubleSums, TheTrueValueResolvesAnErrorOfLessThanAnUlp) {
  const TrueSums truth = true_sums(tensor_of({0x1p1000, 1, 0x1p-60, -0x1p1000}, DType::fp64), {});
  EXPECT_EQ(truth.values[0] - 1, 0x1p-60L);
}

TEST(DoubleSums, TheExactSumKeepsItsBoundWhereTheMagnitudesOverflow) {
  const Tensor x = tensor_of({0x1p1023, 0x1p1023, 3, -0x1p1023, -0x1p1023}, DType::fp64);
  const ReductionBound bound = sum_bound({Accumulator::exact}, {}, x.size(), DType::fp64, DType::fp64);
  EXPECT_EQ(bound.at(true_sums(x, {}), 0), 3 * 0x1p-53);
}

}  // namespace
}  // namespace ulpbench::testing
