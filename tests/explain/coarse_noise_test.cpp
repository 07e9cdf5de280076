// Long products of positive bf16 operands, where a 16-bit or fp8 accumulator could be as far off as many a fault.
#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>

#include "reference/numbers/format.hpp"
#include "tests/explain/kernel.hpp"

namespace ulpbench::explain {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

constexpr Kernel kBf16Result{.output = Format::bf16, .stored = DType::bf16};

Factors positive_factors(std::int64_t k, DType type = DType::bf16, std::uint64_t seed = 0) {
  return random_factors(32, 24, k, {Distribution::uniform, type, seed});
}

Explanation explained(const Factors& factors, const Tensor& c) {
  return gemm({factors.a}, {factors.b}, {{c}}).results[0];
}

Tensor without_tail(Factors factors, std::int64_t lost) {
  const std::int64_t k = factors.a.shape()[1];
  for (std::int64_t at = 0; at < factors.a.size(); ++at) {
    if (at % k >= k - lost) factors.a.set(at, 0);
  }
  return kBf16Result.multiply(factors.a, factors.b);
}

TEST(CoarseNoise, DoesNotExcuseAnotherOperand) {
  const Factors factors = positive_factors(1024);
  const Tensor c = kBf16Result.multiply(positive_factors(1024, DType::bf16, 1).a, factors.b);
  EXPECT_THAT(tags_of(explained(factors, c)), ElementsAre("unexplained"));
}

TEST(CoarseNoise, DoesNotExcuseALostTail) {
  const Factors factors = positive_factors(1024);
  EXPECT_THAT(tags_of(explained(factors, without_tail(factors, 8))), ElementsAre("missing-terms"));
}

TEST(CoarseNoise, ALastTermThatASplitWouldAlsoLoseIsATie) {
  const Factors factors = positive_factors(1025);
  const Explanation found = explained(factors, without_tail(factors, 1));
  EXPECT_THAT(tags_of(found), ElementsAre("missing-terms"));
  EXPECT_THAT(found.evidence, Contains(HasSubstr("A tie")));
}

TEST(CoarseNoise, OfFp8IsNotInventedForASmallFactor) {
  const Factors factors = positive_factors(256, DType::fp32);
  Tensor c = Kernel{}.multiply(factors.a, factors.b);
  for (float& value : c.as<float>()) value *= 1.01F;
  EXPECT_THAT(tags_of(explained(factors, c)), ElementsAre("scaled"));
}

TEST(CoarseNoise, OfOperandsScaledToFillE4m3IsHonest) {
  const Factors factors = random_factors(32, 24, 200);
  Factors quantised = factors;
  for (Tensor* operand : {&quantised.a, &quantised.b}) {
    const float largest = std::abs(std::ranges::max(operand->as<float>(), {}, [](float x) { return std::abs(x); }));
    for (float& value : operand->as<float>()) {
      value = static_cast<float>(round_to(value * (448 / largest), Format::e4m3)) * (largest / 448);
    }
  }
  EXPECT_THAT(tags_of(explained(factors, Kernel{}.multiply(quantised.a, quantised.b))), ElementsAre("e4m3-operands"));
}

}  // namespace
}  // namespace ulpbench::explain
