// What real layers do: block scales, activations, several axes, integers and emulated fp64.
#include <algorithm>
#include <cmath>
#include <numbers>

#include "tests/explain/examples.hpp"
#include "ulpbench/replay.hpp"
#include "ulpbench/variants.hpp"

namespace ulpbench::explain {
namespace {

using ::testing::ThrowsMessage;

/// 1×128 scales of A and 128×32 scales of B, with ragged last blocks.
class BlockScaled : public ::testing::Test {
 protected:
  static Tensor scales(std::int64_t rows, std::int64_t columns, std::uint64_t seed) {
    return changed(random_factors(rows, 1, columns, {Distribution::uniform, DType::fp32, seed}).a,
                   [](auto, auto, double value) { return 0.5 + value; });
  }

  Tensor product(const std::function<std::int64_t(std::int64_t)>& a_block,
                 const std::function<std::int64_t(std::int64_t)>& b_block) const {
    const Tensor a = changed(factors.a.cast(DType::fp64), [&](std::int64_t row, std::int64_t k, double value) {
      return value * of_a.at(row * 5 + a_block(k / 128));
    });
    const Tensor b = changed(factors.b.cast(DType::fp64), [&](std::int64_t k, std::int64_t column, double value) {
      return value * of_b.at(b_block(k / 128) * 3 + column / 32);
    });
    return kBf16Result.multiply(a, b);
  }

  Factors factors = random_factors(12, 80, 600, {.type = DType::e4m3});
  Tensor of_a = scales(12, 5, 1);
  Tensor of_b = scales(5, 3, 2);
  Input scale_a{of_a};
  Input scale_b{of_b};
  Options options{.scale_a = &scale_a, .scale_b = &scale_b};
};

TEST_F(BlockScaled, IsHonestAndMeetsItsVariant) {
  options.expect = "e4m3";
  const Tensor c = product(std::identity(), std::identity());
  const Report report = gemm({factors.a}, {factors.b}, {{c}}, options);
  EXPECT_THAT(tags_of(report.results[0]), ElementsAre("bf16-output"));
  EXPECT_TRUE(passes(report));
  EXPECT_THAT(report.notes, ElementsAre(HasSubstr("1x128"), HasSubstr("128x32")));
}

TEST_F(BlockScaled, FollowsAWeightThatIsStoredTransposed) {
  const Tensor c = product(std::identity(), std::identity());
  of_b = of_b.transposed();
  EXPECT_TRUE(passes(gemm({factors.a}, {factors.b.transposed()}, {{c}}, options)));
}

TEST_F(BlockScaled, WithTheWrongBlocksScaleIsAFault) {
  EXPECT_THAT(line_of(factors, product(std::identity(), [](std::int64_t) { return 0; }), options),
              HasSubstr("scale-index (of K's blocks of 128 terms, blocks 1 to 4 take the scales of B from block 0"));
  EXPECT_THAT(
      line_of(factors, product([](std::int64_t block) { return block == 3 ? 1 : block; }, std::identity()), options),
      HasSubstr("block 3 takes the scales of A from block 1"));
}

TEST_F(BlockScaled, ScalesThatFitNoBlocksAreRefused) {
  of_a = scales(12, 7, 1);
  const Tensor c(DType::fp32, {12, 80});
  EXPECT_THAT([&] { explained(factors, c, options); },
              ThrowsMessage<std::invalid_argument>(AllOf(HasSubstr("--scale-a (12x7)"), HasSubstr("12x600"))));
}

TEST(BlockScales, ThatTheKernelChoseAreHonestWithoutBeingGiven) {
  const Factors factors = random_factors(40, 300, 300);
  const Tensor c = replay_gemm(find_variant(Operation::gemm, "e4m3-block").gemm(), factors.a, factors.b);
  const Explanation found = explained(factors, c, {.expect = "e4m3-block"});
  EXPECT_THAT(one_line(found), HasSubstr("arithmetic: e4m3-operands (A is scaled in blocks of 128 by"));
  EXPECT_TRUE(passes(found));
}

TEST(LineScales, OfWhichOnlyTheFirstIsUsedAreAFault) {
  const Factors factors = random_factors(16, 16, 64);
  const Tensor scales = random_factors(16, 1, 1, {Distribution::uniform}).a;
  const Input scale{scales};
  const Tensor c =
      changed(Kernel{}.multiply(factors.a, factors.b), [&](auto, auto, double value) { return value * scales.at(0); });
  EXPECT_THAT(tags_of(explained(factors, c, {.scale_a = &scale})), ElementsAre("scale-index"));
}

/// In fp32, as frameworks spell them.
float activated(float x, Activation activation) {
  if (activation == Activation::relu) return std::max(x, 0.0F);
  if (activation == Activation::silu) return x / (1 + std::exp(-x));
  if (activation == Activation::gelu) return 0.5F * x * (1 + std::erf(x / std::numbers::sqrt2_v<float>));
  return 0.5F * x * (1 + std::tanh(0.7978845608F * (x + 0.044715F * x * x * x)));
}

class Activated : public ::testing::TestWithParam<Activation> {
 protected:
  Tensor layer(const Tensor& products, DType type, Format before = Format::fp32) const {
    return changed(products,
                   [&](auto, std::int64_t column, double value) {
                     return activated(round_to(value + bias.at(column), before), GetParam());
                   })
        .cast(type);
  }

  Factors factors = [] {
    Factors drawn = random_factors(24, 32, 80, {.type = DType::bf16});
    drawn.b = changed(drawn.b, [](auto, auto, double value) { return value / 4; });
    return drawn;
  }();
  Tensor sums = Kernel{}.multiply(factors.a, factors.b);
  Tensor bias = random_factors(1, 1, 32, {.type = DType::bf16, .seed = 1}).a;
  Input add{bias};
  Options declared{.add = &add, .activation = GetParam()};
};

TEST_P(Activated, IsHonestFusedOrNot) {
  EXPECT_THAT(tags_of(explained(factors, layer(sums, DType::fp32), declared)), ElementsAre("fp32-accumulator"));
  for (const Format before : {Format::fp32, Format::bf16}) {
    EXPECT_THAT(tags_of(explained(factors, layer(sums, DType::bf16, before), declared)), ElementsAre("bf16-output"));
  }
}

TEST_P(Activated, DoesNotHideLostTerms) {
  const Tensor c = layer(weighted(factors, [](std::int64_t k) { return k < 64; }), DType::bf16);
  EXPECT_THAT(line_of(factors, c, declared), HasSubstr("missing-terms (terms 64 to 79"));
}

TEST_P(Activated, IsSuggestedIfItWasNotDeclared) {
  const Explanation found = explained(factors, layer(sums, DType::fp32), {.add = &add});
  EXPECT_EQ(found.verdict, Verdict::inconclusive);
  EXPECT_THAT(found.causes[0].advice, HasSubstr("--activation " + std::string(name_of(GetParam())) + "."));
}

TEST_P(Activated, IsAFaultIfItWasLeftOut) {
  EXPECT_THAT(tags_of(explained(factors, sums, {.activation = GetParam()})), ElementsAre("missing-activation"));
}

INSTANTIATE_TEST_SUITE_P(Each, Activated,
                         ::testing::Values(Activation::relu, Activation::gelu, Activation::gelu_tanh,
                                           Activation::silu));

TEST(Activation, MayUseAnApproximateTanh) {
  const Factors factors = random_factors(24, 32, 4, {.type = DType::bf16});
  const Tensor c = changed(Kernel{}.multiply(factors.a, factors.b), [](auto, auto, double x) {
    return 0.5 * x * (1 + round_to(std::tanh(0.7978845608 * (x + 0.044715 * x * x * x)), Format::fp16));
  });
  const Explanation found = explained(factors, c, {.activation = Activation::gelu_tanh});
  EXPECT_TRUE(passes(found)) << one_line(found);
  EXPECT_THAT(found.evidence, Contains(HasSubstr("tanh.approx")));
}

TEST(Axes, NeedNotBeNeighbours) {
  Tensor x = changed(Tensor(DType::int32, {24}), [](auto, std::int64_t at, double) { return at; });
  x.reshape({2, 3, 4});
  const auto vector = [](std::vector<double> values) {
    return changed(Tensor(DType::int64, {std::ssize(values)}),
                   [&](auto, std::int64_t at, double) { return values[at]; });
  };
  EXPECT_EQ(sum_over({x}, {0, -1}, {{vector({60, 92, 124})}}).results[0].verdict, Verdict::exact);
  EXPECT_EQ(sum_over({x}, {1, 0}, {{vector({60, 66, 72, 78})}}).results[0].verdict, Verdict::exact);
  EXPECT_EQ(sum_over({x}, {0, 2}, {{vector({60, 92, 125})}}).results[0].verdict, Verdict::fault);
  EXPECT_THAT([&] { sum_over({x}, {2, -1}, {{x}}); }, ThrowsMessage<std::invalid_argument>(HasSubstr("axis 2 twice")));
}

TEST(Mean, WhoseCountOverflowsIsAnOverflow) {
  const Tensor x = random_factors(2, 1, 70000, {.type = DType::fp16}).a;
  const Explanation found = sum({x}, 1, {{Tensor(DType::fp16, {2})}}, {.mean = true}).results[0];
  EXPECT_THAT(one_line(found), HasSubstr("arithmetic: overflow (the number of terms, 70000"));
  EXPECT_THAT(tags_of(found.ties), Contains("unwritten-region"));
}

TEST(Fp64, SumsAreHeldToFp64) {
  for (const Distribution distribution : {Distribution::normal, Distribution::uniform, Distribution::cancelling}) {
    const Tensor x = changed(random_factors(20, 1, 3000, {distribution, DType::fp64}).a.transposed(),
                             [](auto, auto, double value) { return value / 3; });
    const Tensor y = kFp64.sum(x);
    EXPECT_TRUE(passes(sum({x}, 0, {{y}}, {.expect = "shuffle"})));
    const Tensor off = changed(
        y, [](auto, std::int64_t at, double value) { return at == 7 ? value + 1e-4 * (1 + std::abs(value)) : value; });
    if (distribution != Distribution::cancelling) {
      EXPECT_THAT(tags_of(sum({x}, 0, {{off}}).results[0]), ElementsAre("isolated-elements"));
    }
  }
}

/// Each row of `matrix` as integers times one scale.
Tensor quantised_rows(const Tensor& matrix, const std::function<double(double largest)>& unit, double (*cut)(double)) {
  const std::int64_t k = matrix.shape()[1];
  std::vector<double> largest(matrix.shape()[0]);
  for (std::int64_t at = 0; at < matrix.size(); ++at)
    largest[at / k] = std::max(largest[at / k], std::abs(matrix.at(at)));
  return changed(matrix.cast(DType::fp64), [&](std::int64_t row, auto, double value) {
    return cut(value / unit(largest[row])) * unit(largest[row]);
  });
}

Tensor quantised_product(const Factors& factors, const std::function<double(double)>& unit, double (*cut)(double)) {
  return kFp64.multiply(quantised_rows(factors.a, unit, cut),
                        quantised_rows(factors.b.transposed(), unit, cut).transposed());
}

TEST(FixedPoint, EmulatedFp64IsNamedWithItsBits) {
  Factors factors = random_factors(16, 16, 200, {.type = DType::fp64});
  for (Tensor* operand : {&factors.a, &factors.b})
    *operand = changed(*operand, [](auto, auto, double value) { return value / 3; });
  const auto unit = [](double largest) { return std::ldexp(1, std::ilogb(largest) + 1 - 39); };
  EXPECT_THAT(line_of(factors, quantised_product(factors, unit, std::trunc)),
              HasSubstr("fixed-point-operands (A and B are cut to integers of 39 bits"));
  const auto odd_unit = [](double largest) { return largest * 0x1p-41; };
  EXPECT_THAT(tags_of(explained(factors, quantised_product(factors, odd_unit, std::round))),
              Contains("fixed-point-operands"));
}

TEST(Int8, QuantisedFloatsAreFixedPoint) {
  const Factors factors = random_factors(16, 16, 200);
  const Tensor c =
      quantised_product(factors, [](double largest) { return largest / 127; }, std::nearbyint).cast(DType::fp32);
  EXPECT_THAT(line_of(factors, c), AllOf(HasSubstr("arithmetic: fixed-point-operands"), HasSubstr("int8")));
}

TEST(Int8, ProductsAreExactScaledSaturatedOrWrong) {
  Factors factors = random_factors(16, 16, 200);
  for (Tensor* operand : {&factors.a, &factors.b})
    *operand = changed(*operand, [](auto, auto, double value) { return 25 * value; }).cast(DType::int8);
  const Tensor sums = kFp64.multiply(factors.a, factors.b);
  EXPECT_EQ(explained(factors, sums.cast(DType::int32)).verdict, Verdict::exact);
  EXPECT_THAT(line_of(factors, weighted(
                                   factors, [](std::int64_t k) { return k < 192; }, kFp64)
                                   .cast(DType::int32)),
              HasSubstr("missing-terms (terms 192 to 199"));
  const auto held = [&](double factor) {
    return changed(sums, [=](auto, auto, double value) { return std::clamp(factor * value, -128.0, 127.0); })
        .cast(DType::int8);
  };
  EXPECT_THAT(line_of(factors, held(1)), HasSubstr("overflow (the sum saturates in int8"));

  const Tensor factor = filled(DType::fp32, {}, 0.0093);
  const Input scale{factor};
  EXPECT_TRUE(passes(explained(factors, held(factor.at(0)), {.scale_a = &scale})));
  const Tensor scaled = changed(sums, [&](auto, auto, double value) { return value * factor.at(0); }).cast(DType::bf16);
  EXPECT_THAT(tags_of(explained(factors, scaled, {.scale_a = &scale})), ElementsAre("bf16-output"));
}

TEST(DoubleRounding, IsFoundInEitherOrder) {
  for (const auto& [first, last] : {std::pair{Format::fp16, DType::bf16}, std::pair{Format::bf16, DType::fp16}}) {
    const Factors factors = random_factors(48, 48, 64, {.type = last});
    EXPECT_THAT(line_of(factors, Kernel{.output = first, .stored = last}.multiply(factors.a, factors.b)),
                HasSubstr("arithmetic: double-rounding"));
  }
}

TEST(Infinity, ThatASplitTurnsIntoNanIsAnOverflow) {
  Factors factors = random_factors(300, 100, 32);
  factors.a.set(123 * 32 + 5, kInfinity);
  GemmArithmetic unguarded = find_variant(Operation::gemm, "tf32x3").gemm();
  unguarded.guard = Guard::none;
  const Tensor c = replay_gemm(unguarded, factors.a, factors.b);
  EXPECT_THAT(line_of(factors, c), HasSubstr("arithmetic: overflow (an infinite operand gives NaN"));
  EXPECT_THAT(tags_of(explained(factors, Kernel{}.multiply(factors.a, factors.b))), Not(Contains("overflow")));
}

TEST(Architectures, Sm120RunsFp8OnTheNativeUnit) {
  const Factors factors = random_factors(32, 32, 512, {Distribution::wide, DType::e5m2});
  const auto product = [&](Arch arch) {
    return replay_gemm(find_variant(Operation::gemm, "e5m2-fast").gemm(), factors.a, factors.b,
                       {.order = {arch, Path::mma}});
  };
  EXPECT_THAT(explained(factors, product(Arch::sm120)).architectures, Contains(Arch::sm120));
  EXPECT_THAT(explained(factors, product(Arch::sm120), {.arch = Arch::sm120}).architectures, ElementsAre(Arch::sm120));
  EXPECT_THAT(explained(factors, product(Arch::blackwell)).architectures,
              AllOf(Contains(Arch::blackwell), Not(Contains(Arch::sm120))));
}

}  // namespace
}  // namespace ulpbench::explain
