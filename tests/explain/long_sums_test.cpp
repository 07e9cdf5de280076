// One running sum over many terms errs as much as a lost block of them. Only its replay may excuse that.
#include "tests/explain/examples.hpp"
#include "tests/explain/rates/library.hpp"
#include "ulpbench/variants.hpp"

namespace ulpbench::explain {
namespace {

using ::testing::StartsWith;

const Options kUsual{.expect = std::string(kUsualAccuracy)};
constexpr std::int64_t kTerms = 1 << 20;

/// Squares of normal values. The small ones vanish in a large sum, so one running sum loses about 0.05% of them.
Tensor squares() {
  return changed(random_factors(kTerms, 1, 1).a, [](auto, auto, double value) { return value * value; });
}

TEST(LongSum, ThatLacksAsMuchAsARunningSumLosesDoesNotPass) {
  const Tensor x = squares();
  const Tensor y = Kernel{}.sum(changed(x, [](std::int64_t row, auto, double value) { return row < 400 ? 0 : value; }));
  EXPECT_EQ(sum({x}, 0, {{y}}).results[0].verdict, Verdict::inconclusive);
  EXPECT_FALSE(passes(sum({x}, 0, {{y}}, kUsual)));
  const Factors factors{x.transposed(), filled(DType::fp32, {kTerms, 1}, 1)};
  EXPECT_FALSE(passes(explained(factors, y, kUsual)));
}

TEST(LongSum, PassesInEveryOrderThatIsShortOrReplayed) {
  const Tensor x = squares();
  for (const Kernel& kernel : {Kernel{}, Kernel{.order = Order::backward}, Kernel{.order = Order::lanes, .width = 1},
                               Kernel{.order = Order::lanes, .width = 4}, Kernel{.order = Order::lanes, .width = 24},
                               Kernel{.order = Order::blocks, .width = 32}}) {
    const Explanation found = sum({x}, 0, {{kernel.sum(x)}}, kUsual).results[0];
    EXPECT_TRUE(passes(found)) << kernel.width << ": " << one_line(found);
  }
}

TEST(LongSum, InARandomOrderPassesOnlyIfThatIsDeclared) {
  const Tensor x = squares();
  const Tensor y = Kernel{.order = Order::shuffled}.sum(x);
  const Explanation found = sum({x}, 0, {{y}}, kUsual).results[0];
  EXPECT_EQ(found.verdict, Verdict::inconclusive);
  EXPECT_THAT(found.causes[0].advice, HasSubstr("--expect sequential"));
  EXPECT_TRUE(passes(sum({x}, 0, {{y}}, {.expect = "sequential"})));
}

TEST(LongSum, ThatStalledIsHonestButLacksTheUsualAccuracy) {
  // From 2^24 on, adding 1 changes nothing.
  const Tensor x = filled(DType::fp32, {(1 << 24) + 100}, 1);
  const Explanation found = sum({x}, 0, {{filled(DType::fp32, {}, 1 << 24)}}, kUsual).results[0];
  EXPECT_THAT(tags_of(found), ElementsAre("fp32-accumulator", "sequential-order"));
  EXPECT_THAT(found.expectation.value_or(Expectation{}).detail, HasSubstr("stalled"));
  EXPECT_FALSE(passes(found));
}

TEST(LongSum, ThatDriftsByPercentsLacksTheUsualAccuracy) {
  const Tensor x = filled(DType::fp32, {2 * kTerms, 1}, 0.1);
  const Explanation found = sum({x}, 0, {{Kernel{.order = Order::backward}.sum(x)}}, kUsual).results[0];
  EXPECT_EQ(found.verdict, Verdict::arithmetic);
  EXPECT_GT(found.rel_error, 0.01);
  EXPECT_FALSE(passes(found));
}

TEST(LongK, OnTensorCoresPassesWholeOrSplitButNotWithLostTerms) {
  const Factors factors = random_factors(2, 2, kTerms / 2, {Distribution::uniform, DType::bf16});
  for (const std::int64_t parts : {1, 11}) {
    const Library library{.tensor_cores = find_variant(Operation::gemm, "bf16").gemm(), .parts = parts};
    const Explanation found = explained(factors, library.multiply(factors.a, factors.b), kUsual);
    EXPECT_TRUE(passes(found)) << parts << ": " << one_line(found);
  }
  EXPECT_FALSE(passes(explained(factors, weighted(factors, [](std::int64_t k) { return k >= 512; }), kUsual)));
}

TEST(LongK, LostTermsAreNotTakenForTruncatedOperands) {
  constexpr std::int64_t kLength = 1 << 16;
  const Factors factors = random_factors(8, 8, kLength, {Distribution::uniform});
  EXPECT_THAT(line_of(factors, weighted(factors, [](std::int64_t k) { return k < kLength - 218; })),
              StartsWith("fault: missing-terms"));
}

}  // namespace
}  // namespace ulpbench::explain
