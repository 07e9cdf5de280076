#include "ulpbench/replay.hpp"

#include <gmock/gmock.h>

#include <cmath>
#include <set>
#include <vector>

#include "reference/gemm/extents.hpp"
#include "reference/numbers/distribution.hpp"
#include "reference/numbers/format.hpp"
#include "tests/reference/same_bits.hpp"
#include "ulpbench/variants.hpp"

namespace ulpbench::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Optional;
using Values = std::vector<double>;

const GemmArithmetic& named(std::string_view name) { return find_variant(Operation::gemm, name).gemm(); }

Tensor row_of(const Values& values) {
  Tensor row(DType::fp32, {1, std::ssize(values)});
  for (std::int64_t i = 0; i < row.size(); ++i) row.set(i, values[i]);
  return row;
}

double dot(const GemmArithmetic& arithmetic, const Values& a, const Values& b, GemmOptions options = {}) {
  options.layout = Layout::nt;
  return replay_gemm(arithmetic, row_of(a), row_of(b), options).at(0);
}

/// `first`, then `count` copies of `rest`.
Values followed_by(double first, int count, double rest) {
  Values values(count + 1, rest);
  values[0] = first;
  return values;
}

Tensor random_tensor(const Shape& shape, Operand which) { return generate(product_input({}, which, 1), shape); }

TEST(Replay, TheThreeKindsOfTf32PartOnATie) {
  const Values ties = {1 + 0x1p-11, 1 + 0x3p-11};
  EXPECT_EQ(dot(named("tf32-trunc"), ties, {1, 1}), 2 + 0x1p-10);
  EXPECT_EQ(dot(named("tf32-rne"), ties, {1, 1}), 2 + 0x2p-10);
  EXPECT_EQ(dot(named("tf32-rna"), ties, {1, 1}), 2 + 0x3p-10);
}

TEST(Replay, FusingKeepsTheProductsLowBits) {
  const Values a = {-1, 1 + 0x1p-12};
  const Values b = {1 + 0x1p-11, 1 + 0x1p-12};
  EXPECT_EQ(dot(named("fp32-fma"), a, b), 0x1p-24);
  EXPECT_EQ(dot(named("fp32-nofma"), a, b), 0);
  EXPECT_FALSE(std::signbit(dot(named("fp32-fma"), {-1e-30}, {1e-30})));
}

TEST(Replay, ANarrowFusedAccumulatorRoundsOnce) {
  const GemmArithmetic bf16{.accumulator = Format::bf16};
  EXPECT_EQ(dot(bf16, {0x1p-100, 1 + 0x1p-8}, {1, 1}), 1 + 0x1p-7);
  EXPECT_EQ(dot(bf16, {-0x1p-100, 1 + 0x3p-8}, {1, 1}), 1 + 0x1p-7);
}

TEST(Replay, EachArchitectureKeepsItsOwnNumberOfAlignedBits) {
  const auto survives = [](Arch arch, double small) {
    return dot(named("fp16"), {1, -1, small * 0x1p12}, {1, 1, 0x1p-12}, {.order = {arch}}) == small;
  };
  for (const auto& [arch, last] : {std::pair{Arch::volta, 0x1p-23},
                                   {Arch::ampere, 0x1p-24},
                                   {Arch::ada, 0x1p-24},
                                   {Arch::hopper, 0x1p-25},
                                   {Arch::blackwell, 0x1p-25}}) {
    EXPECT_TRUE(survives(arch, last)) << name_of(arch);
    EXPECT_FALSE(survives(arch, last / 2)) << name_of(arch);
  }
}

TEST(Replay, Sm120RunsFp8MmaOnTheNativeUnitWhichCutsWhereSm100Rounds) {
  // 2^16 + 3·2^-9 lies three quarters of the way to the next float. The second term is in a later instruction.
  Values a(64, 0), b(64, 0);
  a[0] = b[0] = 256;
  a[32] = 0x3p-5;
  b[32] = 0x1p-4;
  EXPECT_EQ(dot(named("e4m3-fast"), a, b, {.order = {Arch::sm120, Path::mma}}), 0x1p16);
  EXPECT_EQ(dot(named("e4m3-fast"), a, b, {.order = {Arch::blackwell, Path::mma}}), 0x1p16 + 0x1p-7);
}

TEST(Replay, BlackwellAddsThirtyTwoOfTheLargestFp8Products) {
  const Values large(32, 240);
  EXPECT_EQ(dot(named("e4m3-fast"), large, large, {.order = {Arch::blackwell}}), 32 * 240 * 240);
  EXPECT_EQ(dot(named("e4m3-fast"), large, Values(32, -240), {.order = {Arch::blackwell}}), -32 * 240 * 240);
}

TEST(Replay, Fp8ThroughMmaInterleavesItsBlocks) {
  // The small product survives only if the two large ones have cancelled in the block before it.
  const GemmOptions mma{.order = {Arch::hopper, Path::mma}};
  EXPECT_EQ(dot(named("e5m2-fast"), {256, 0, 0x1p-10, 0, -256}, {256, 0, 0x1p-10, 0, 256}, mma), 0x1p-20);
  EXPECT_EQ(dot(named("e5m2-fast"), {256, 0x1p-10, 0, 0, -256}, {256, 0x1p-10, 0, 0, 256}, mma), 0);
}

TEST(Replay, ChainsSaveSmallTermsFromALargeSum) {
  const Values values = followed_by(256, 255, 1);  // Beside 2^16, a term of 1 lies below the 13 aligned bits.
  EXPECT_EQ(dot(named("e4m3-fast"), values, values), 65536);
  EXPECT_EQ(dot(named("e4m3"), values, values), 65536 + 128);
}

TEST(Replay, PartsOfKStartFromZeroAndMeetInFp32) {
  const Values a = followed_by(4096, 383, 0x1p-4);
  const Values ones(384, 1);
  EXPECT_EQ(dot(named("fp16-acc16"), a, ones), 4096);
  EXPECT_EQ(dot(named("fp16-acc16"), a, ones, {.order = {.k_per_split = 128}}), 4096 + 8 + 8);
}

TEST(Replay, AnAccumulatorThatOverflowsStaysInfinite) {
  Values a(48, 0);
  a[0] = a[1] = 60000;
  a[16] = -60000;
  EXPECT_EQ(dot(named("fp16-acc16"), a, Values(48, 1)), kInfinity);
  a[32] = -kInfinity;
  EXPECT_TRUE(std::isnan(dot(named("fp16-acc16"), a, Values(48, 1))));
}

TEST(Replay, SplitOperandsKeepAllButTheLowTimesLowProduct) {
  const double x = 1 + 0x1p-9;
  EXPECT_EQ(dot(named("bf16x3"), {x}, {x}), 1 + 0x1p-8);
  EXPECT_EQ(dot(named("fp16x3"), {1 + 0x1p-20}, {3}), 3 + 0x3p-20);
  EXPECT_EQ(dot(named("tf32x3"), {kInfinity}, {1}), kInfinity);
}

TEST(Replay, SplitOperandsAddTheirSmallProductsFirst) {
  // One by one, each low product would be cut off beside the high ones' sum of 32.
  const Values a(32, 1 + 0x1p-23);
  EXPECT_EQ(dot(named("tf32x3"), a, Values(32, 1)), 32 + 0x1p-18);
}

TEST(Replay, ScalesReachPastTheFormatsRange) {
  EXPECT_EQ(dot(named("fp16"), {0x1p100}, {1}), kInfinity);
  EXPECT_EQ(dot(named("fp16-scaled"), {0x1p100, 0x1p90}, {0x1p-140, 0x1p-140}), 0x1p-40 + 0x1p-50);
  EXPECT_EQ(dot(named("e4m3-scaled"), {1.99e30F, 0}, {0, 0}), 0);
  EXPECT_EQ(dot(named("fp16-scaled"), {1, 0x1p-38}, {0, 1}), 0x1p-38);
  EXPECT_EQ(dot(named("fp16-scaled"), {1, 0x1p-39}, {0, 1}), 0);
  EXPECT_EQ(dot(named("fp16-scaled"), {kInfinity, 1}, {1, 1}), kInfinity);
}

TEST(Replay, RoundsTheResultToItsType) {
  EXPECT_EQ(dot(named("fp32-fma"), {257}, {1}, {.result_type = DType::bf16}), 256);
  EXPECT_EQ(dot(named("fp32-fma"), {300}, {300}, {.result_type = DType::fp16}), kInfinity);
}

TEST(Replay, EveryVariantIsExactOnSmallIntegersAndAddsItsInitialValue) {
  const Tensor initial = row_of({100});
  for (const Variant& variant : variants(Operation::gemm)) {
    if (variant.gemm().has_weight_format()) {  // No values are codes under exact scales in all of those formats.
      EXPECT_EQ(dot(variant.gemm(), {0, 2}, {4, 0}, {.initial = &initial}), 100) << variant.name;
    } else if (variant.gemm().a.scaling.rule ==
               ScaleRule::absmax) {  // Its scales are exact only if the largest value is 448.
      EXPECT_EQ(dot(variant.gemm(), {448, 2, 3}, {4, -5, 448}, {.initial = &initial}), 3226) << variant.name;
    } else {
      EXPECT_EQ(dot(variant.gemm(), {1, 2, 3}, {4, -5, 6}, {.initial = &initial}), 112) << variant.name;
    }
    EXPECT_EQ(dot(variant.gemm(), {}, {}, {.initial = &initial}), 100) << variant.name;
  }
}

TEST(Replay, LayoutsAndSelectionsDoNotChangeTheBits) {
  const Tensor a = random_tensor({3, 35, 150}, Operand::a);
  const Tensor b = random_tensor({3, 150, 70}, Operand::b);
  const Selection selection{{104, 0, 34, 35, 70}, {69, 3, 64}};
  for (const Variant& variant : variants(Operation::gemm)) {
    const Tensor whole = replay_gemm(variant.gemm(), a, b);
    EXPECT_EQ(whole.shape(), (Shape{3, 35, 70}));
    GemmOptions options{.layout = Layout::nt, .selection = selection};
    EXPECT_TRUE(same_bits(replay_gemm(variant.gemm(), a, b.transposed(), options), select(whole, selection)))
        << variant.name;
    options.layout = Layout::tn;
    EXPECT_TRUE(same_bits(replay_gemm(variant.gemm(), a.transposed(), b, options), select(whole, selection)))
        << variant.name;
  }
}

TEST(Replay, OneMatrixServesAWholeBatch) {
  Tensor a = random_tensor({2, 5, 9}, Operand::a);
  const Tensor b = random_tensor({9, 4}, Operand::b);
  Tensor batched = replay_gemm(named("bf16"), a, b);
  EXPECT_TRUE(same_bits(replay_gemm(named("bf16"), b.transposed(), a.transposed()), batched.transposed()));
  a.reshape({10, 9});
  batched.reshape({10, 4});
  EXPECT_TRUE(same_bits(replay_gemm(named("bf16"), a, b), batched));
}

TEST(Replay, ConvertsAnOperandAsTheVariantDoes) {
  Tensor b = row_of({1e6 + 1, 0x1p-60, 1 + 0x1p-12, 1});
  b.reshape({2, 2});
  const Tensor by_rows = converted_operand(named("fp16-scaled"), Operand::b, b, Layout::nt);
  EXPECT_THAT(by_rows.as<double>(), ::testing::ElementsAre(999936, 0, 1, 1));
  const Tensor by_columns = converted_operand(named("fp16x3"), Operand::b, b, Layout::nn);
  EXPECT_THAT(by_columns.as<double>(), ::testing::ElementsAre(1e6 + 1, 0, 1 + 0x1p-12, 1));
}

TEST(Replay, SaysWhatAnArchitectureLacks) {
  EXPECT_THAT(why_unsupported(named("bf16"), {Arch::volta}), Optional(HasSubstr("volta has no bf16")));
  EXPECT_THAT(why_unsupported(named("e4m3"), {Arch::ampere}), Optional(HasSubstr("ampere has no e4m3")));
  EXPECT_EQ(why_unsupported(named("e4m3"), {Arch::ada}), std::nullopt);
  EXPECT_THROW(dot(named("tf32-rne"), {1}, {1}, {.order = {Arch::volta}}), std::invalid_argument);
}

TEST(Replay, RefusesShapesThatDoNotFit) {
  const Tensor square(DType::fp32, {2, 2});
  EXPECT_THROW(dot(named("fp16"), {1, 2}, {1}), std::invalid_argument);
  EXPECT_THROW(dot(named("fp16"), {1}, {1}, {.initial = &square}), std::invalid_argument);
  EXPECT_THROW(dot(named("fp16"), {1}, {1}, {.selection = {{1}, {}}}), std::invalid_argument);
  EXPECT_THROW(replay_gemm(named("fp16"), Tensor(DType::fp32, {2, 1, 1}), Tensor(DType::fp32, {3, 1, 1})),
               std::invalid_argument);
  EXPECT_EQ(replay_gemm(named("fp16x3"), Tensor(DType::fp32, {0, 2}), square).shape(), (Shape{0, 2}));
}

TEST(Variants, AreFoundByOperationAndName) {
  for (const Variant& variant : variants()) EXPECT_EQ(&find_variant(variant.operation(), variant.name), &variant);
  EXPECT_THAT([] { find_variant(Operation::sum, "fp16"); },
              ::testing::ThrowsMessage<std::invalid_argument>(HasSubstr("sequential, atomic")));
}

TEST(Variants, HaveDescriptionsThatTellThemApart) {
  std::set<std::string> descriptions;
  for (const Variant& variant : variants()) EXPECT_TRUE(descriptions.insert(describe(variant)).second) << variant.name;
}

}  // namespace
}  // namespace ulpbench::testing
