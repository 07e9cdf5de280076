// Values that were lost to a range narrower than the result's type do not pass, and nor does a comparison of nothing.
#include <cmath>

#include "tests/explain/examples.hpp"

namespace ulpbench::explain {
namespace {

using ::testing::StartsWith;

const Options kUsual{.expect = std::string(kUsualAccuracy)};

Factors times(double factor, Factors factors) {
  for (Tensor* operand : {&factors.a, &factors.b})
    *operand = changed(*operand, [=](auto, auto, double value) { return factor * value; });
  return factors;
}

Tensor through_fp16(const Factors& factors, DType stored) {
  return Kernel{.output = Format::fp16, .stored = stored}.multiply(factors.a, factors.b);
}

TEST(IntegerRange, PassesOnlyIfItIsTheResultsOwn) {
  const Tensor x = filled(DType::int8, {3}, 100);
  const auto judged = [&](DType type, double value, int unsigned_bits = 0) {
    const Tensor y = filled(type, {}, value);
    return sum({x}, 0, {{.values = y, .unsigned_bits = unsigned_bits}}).results[0];
  };
  for (const auto& [value, tag] : {std::pair{44, "integer-wrap"}, std::pair{127, "overflow"}}) {
    EXPECT_TRUE(passes(judged(DType::int8, value)));
    const Explanation widened = judged(DType::int32, value);
    EXPECT_EQ(widened.verdict, Verdict::arithmetic);
    EXPECT_THAT(tags_of(widened), ElementsAre(tag));
    EXPECT_FALSE(passes(widened));
  }
  for (const int value : {44, 255}) {
    EXPECT_TRUE(passes(judged(DType::int16, value, 8)));
    EXPECT_FALSE(passes(judged(DType::int32, value, 16)));
  }
}

TEST(IntegerRange, KeepsEveryDigitOfALargeBias) {
  Tensor bias(DType::int64, {});
  Tensor y(DType::int64, {});
  bias.set_integer(0, (std::int64_t{1} << 60) + 1);
  y.set_integer(0, (std::int64_t{1} << 60) + 4);
  const Input add{bias};
  EXPECT_EQ(sum({filled(DType::int64, {3}, 1)}, 0, {{y}}, {.add = &add}).results[0].verdict, Verdict::exact);
}

TEST(Overflow, PassesOnlyInTheResultsOwnType) {
  const Factors factors = times(100, random_factors(40, 40, 64, {.type = DType::bf16}));
  for (const DType stored : {DType::fp16, DType::bf16, DType::fp32}) {
    const Tensor c = through_fp16(factors, stored);
    const Report report = gemm({factors.a}, {factors.b}, {{c}});
    EXPECT_THAT(one_line(report.results[0]), StartsWith("arithmetic: overflow (sums pass 65504"));
    EXPECT_EQ(passes(report), stored == DType::fp16);
    EXPECT_EQ(passes(explained(factors, c, kUsual)), stored == DType::fp16);
    EXPECT_EQ(to_text(report).find("Honest arithmetic") != std::string::npos, stored == DType::fp16);
  }
}

TEST(Overflow, OfOneOperandIsFoundAmongInfinitiesThatAreRight) {
  Factors factors = random_factors(300, 300, 16);
  factors.a.set(0, kInfinity);
  const Kernel in_fp16{.a = {Format::fp16}, .b = {Format::fp16}};
  EXPECT_TRUE(passes(explained(factors, in_fp16.multiply(factors.a, factors.b))));
  factors.a.set(171 * 16, 1e5);
  const Explanation found = explained(factors, in_fp16.multiply(factors.a, factors.b));
  EXPECT_THAT(one_line(found), StartsWith("arithmetic: overflow (operands pass 65504"));
  EXPECT_FALSE(passes(found));
}

TEST(Overflow, BeforeAMeansDivisionLacksTheUsualAccuracy) {
  const Tensor x = filled(DType::fp16, {3000}, 100);
  const Tensor y = filled(DType::fp16, {}, kInfinity);
  EXPECT_TRUE(passes(sum({x}, 0, {{y}}, kUsual)));
  EXPECT_FALSE(passes(sum({x}, 0, {{y}}, {.mean = true, .expect = kUsual.expect})));
}

TEST(Overflow, ExcusesNoFiniteValue) {
  const Tensor x = filled(DType::fp32, {1000}, 1000.5);
  const Tensor bias = filled(DType::fp32, {}, 1);
  const Input add{bias};
  EXPECT_EQ(sum({x}, 0, {{filled(DType::fp32, {}, 712345)}}, {.add = &add}).results[0].verdict, Verdict::fault);
  EXPECT_EQ(sum({x}, 0, {{filled(DType::fp32, {}, 712.345)}}, {.mean = true}).results[0].verdict, Verdict::fault);
}

TEST(Underflow, ToZeroInANarrowerRangeDoesNotPass) {
  const Factors factors = times(1e-5, random_factors(40, 40, 64, {.type = DType::bf16}));
  const Explanation found = explained(factors, through_fp16(factors, DType::bf16));
  EXPECT_THAT(one_line(found), StartsWith("arithmetic: underflow"));
  EXPECT_FALSE(passes(found));
  EXPECT_TRUE(passes(explained(factors, through_fp16(factors, DType::fp16))));
}

TEST(Underflow, OfSomeResultsDoesNotPassThoughTheOthersOnlyLoseDigits) {
  for (const DType type : {DType::bf16, DType::fp32}) {
    const Factors factors = times(2e-4, random_factors(40, 40, 64, {.type = type}));
    const Explanation found = explained(factors, through_fp16(factors, type));
    EXPECT_THAT(one_line(found), StartsWith("arithmetic: underflow"));
    EXPECT_FALSE(passes(found));
    EXPECT_TRUE(passes(explained(factors, through_fp16(factors, DType::fp16))));
  }
}

TEST(SpecialValues, OfTheWrongKindAreFoundInAnyElement) {
  for (const double operand : {kInfinity, kNan}) {
    Factors factors = random_factors(300, 300, 16);
    factors.a.set(171 * 16, operand);
    Tensor c = Kernel{}.multiply(factors.a, factors.b);
    EXPECT_TRUE(passes(explained(factors, c, kUsual)));
    const std::int64_t at = 171 * 300 + 77;
    c.set(at, std::isnan(operand) ? kInfinity : -c.at(at));
    EXPECT_EQ(explained(factors, c).verdict, Verdict::fault);
    c.set(at, kNan);
    EXPECT_EQ(passes(explained(factors, c, kUsual)), std::isnan(operand));
  }
}

TEST(NothingToCompare, IsInconclusiveWhateverIsExpected) {
  const Tensor nan = filled(DType::fp32, {100, 100}, kNan);
  const Factors empty{Tensor(DType::fp32, {0, 3}), Tensor(DType::fp32, {3, 2})};
  for (const std::string expect : {"", "usual", "fp32-fma"}) {
    for (const Explanation& found : {explained({nan, nan}, nan, {.expect = expect}),
                                     explained(empty, Tensor(DType::fp32, {0, 2}), {.expect = expect})}) {
      EXPECT_THAT(one_line(found), StartsWith("inconclusive: nothing-compared"));
      EXPECT_FALSE(found.tolerance);
    }
  }
  EXPECT_EQ(explained({nan, nan}, Tensor(DType::fp32, {100, 100})).verdict, Verdict::fault);
}

}  // namespace
}  // namespace ulpbench::explain
