// Block scaling, and operands that arrive already quantised.
#include <gmock/gmock.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <random>

#include "reference/gemm/bound.hpp"
#include "reference/gemm/extents.hpp"
#include "reference/gemm/product.hpp"
#include "reference/gemm/quantised.hpp"
#include "reference/numbers/distribution.hpp"
#include "reference/numbers/format.hpp"
#include "reference/numbers/metrics.hpp"
#include "tests/reference/other_scalings.hpp"
#include "tests/reference/same_bits.hpp"
#include "ulpbench/variants.hpp"

namespace ulpbench::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

const GemmArithmetic& named(std::string_view name) { return find_variant(Operation::gemm, name).gemm(); }

/// Each element has a power of two of its own, so that no two blocks share a factor.
Tensor draw(Operand which, const Shape& shape, std::uint64_t seed = 0) {
  return generate(product_input({Distribution::wide, DType::fp32, seed}, which, shape.back()), shape);
}

Tensor tensor_of(DType type, const Shape& shape, const std::vector<double>& values) {
  Tensor tensor(type, shape);
  for (std::int64_t i = 0; i < std::ssize(values); ++i) tensor.set(i, values[i]);
  return tensor;
}

/// One element of e4m3-block from the words of its recipe, with the unscaled variant for each chain. B is N×K.
float by_the_recipe(const Tensor& a, const Tensor& b, std::int64_t row, std::int64_t column) {
  const std::int64_t k = a.shape()[1];
  float total = 0;
  for (std::int64_t first = 0; first < k; first += 128) {
    const std::int64_t length = std::min<std::int64_t>(128, k - first);
    const auto scale = [&](const Tensor& operand, std::int64_t top, std::int64_t lines) {
      float largest = 1e-4F;
      for (std::int64_t line = top; line < std::min(top + lines, operand.shape()[0]); ++line) {
        for (const float x : operand.as<float>().subspan(line * k + first, length))
          largest = std::max(largest, std::abs(x));
      }
      return largest / 448;
    };
    const auto scaled = [&](const Tensor& operand, std::int64_t line, float factor) {
      Tensor part(DType::fp32, {1, length});
      for (int i = 0; i < length; ++i) part.set(i, operand.as<float>()[line * k + first + i] * (1 / factor));
      return part;
    };
    const float scale_a = scale(a, row, 1);
    const float scale_b = scale(b, column / 128 * 128, 128);
    const Tensor chain =
        replay_gemm(named("e4m3"), scaled(a, row, scale_a), scaled(b, column, scale_b), {.layout = Layout::nt});
    total = std::fma(scale_a * scale_b, chain.as<float>()[0], total);
  }
  return total;
}

TEST(BlockScaling, FollowsItsRecipeAtEdgeBlocksAndOnSelectedColumns) {
  const Tensor a = draw(Operand::a, {3, 300});
  const Tensor b = draw(Operand::b, {260, 300});
  const Selection selection{{0, 2}, {0, 127, 128, 259}};
  const Tensor result = replay_gemm(named("e4m3-block"), a, b, {.layout = Layout::nt, .selection = selection});
  for (int i = 0; i < 8; ++i) {
    EXPECT_EQ(result.at(i), by_the_recipe(a, b, selection.rows[i / 4], selection.columns[i % 4])) << i;
  }
}

TEST(BlockScaling, IgnoresAnInfinityInTheScaleAndTurnsItIntoNan) {
  const Tensor a = tensor_of(DType::fp32, {3, 2}, {kInfinity, 896, 448, 3, 0, 0});
  const Quantised quantised = quantise(named("e4m3-block").a, Operand::a, a, Layout::nt);
  EXPECT_THAT(quantised.scales.as<float>(), ::testing::ElementsAre(2, 1, 1e-4F / 448));
  const Tensor result = replay_gemm(named("e4m3-block"), a, tensor_of(DType::fp32, {2, 1}, {448, 64}));
  EXPECT_THAT(result.as<float>(), ::testing::ElementsAre(::testing::IsNan(), 448 * 448 + 192, 0));
}

TEST(BlockScaling, RefusesAPartThatEndsInsideABlock) {
  const Tensor a = draw(Operand::a, {1, 300});
  EXPECT_THROW(replay_gemm(named("e4m3-block"), a, a, {.order = {.k_per_split = 192}, .layout = Layout::nt}),
               std::invalid_argument);
}

/// The scale of the block around one value of an e4m3 operand with K last, from the words of ScaleRule.
float scale_around(const Scaling& scaling, const Tensor& operand, std::int64_t line, std::int64_t k) {
  if (scaling.rule == ScaleRule::none) return 1;
  const auto together = [](int side, std::int64_t i, std::int64_t j) { return side == kWhole || i / side == j / side; };
  const std::int64_t length = operand.shape()[1];
  float largest = 0;
  for (std::int64_t i = 0; i < operand.size(); ++i) {
    if (together(scaling.lines, i / length, line) && together(scaling.terms, i % length, k))
      largest = std::max(largest, std::abs(operand.as<float>()[i]));
  }
  if (scaling.rule == ScaleRule::power_of_two) return std::ldexp(1.0F, std::ilogb(largest) - 8 + scaling.headroom);
  const double least = scaling.format == Format::fp16 ? 0x1p-14 : 0x1p-126;
  return static_cast<float>(round_to(std::max<double>(largest / 448, least), scaling.format));
}

/// One element with plain floats, as fused multiply-adds on CUDA cores give it. B is N×K.
float by_the_rules(const GemmArithmetic& arithmetic, const Tensor& a, const Tensor& b, std::int64_t row,
                   std::int64_t column) {
  const std::int64_t length = a.shape()[1];
  const bool by_chain = arithmetic.a.scaling.terms > 0 || arithmetic.b.scaling.terms > 0;
  const auto code = [](float value, float scale) {
    return static_cast<float>(round_to(std::clamp(value * (1 / scale), -448.0F, 448.0F), Format::e4m3));
  };
  float total = 0;
  float scale_a = 1;
  float scale_b = 1;
  for (std::int64_t first = 0; first < length; first += arithmetic.chain_length) {
    scale_a = scale_around(arithmetic.a.scaling, a, row, first);
    scale_b = scale_around(arithmetic.b.scaling, b, column, first);
    float chain = 0;
    for (std::int64_t k = first; k < std::min(first + arithmetic.chain_length, length); ++k) {
      chain += code(a.as<float>()[row * length + k], scale_a) * code(b.as<float>()[column * length + k], scale_b);
    }
    total = by_chain ? std::fma(scale_a * scale_b, chain, total) : total + chain;
  }
  return by_chain ? total : total * std::min(scale_a, scale_b) * std::max(scale_a, scale_b);
}

/// Over some 12 binades that change from line to line and along K, and within the range of unscaled e4m3.
Tensor draw_uneven(Operand which, const Shape& shape) {
  Tensor values = generate(product_input({}, which, shape.back()), shape);
  for (std::int64_t i = 0; i < values.size(); ++i)
    values.set(i, std::ldexp(values.at(i), 4 - static_cast<int>(i / 23 % 13)));
  return values;
}

TEST(OtherScalings, FollowTheirRulesInEveryLayout) {
  const Tensor a = draw_uneven(Operand::a, {5, 150});
  const Tensor b = draw_uneven(Operand::b, {12, 150});
  const Selection selection{{0, 2, 4}, {0, 4, 5, 11}};
  for (GemmArithmetic arithmetic : kOtherScalings) {
    arithmetic.multiplier = Multiplier::fused;
    const Tensor result = replay_gemm(arithmetic, a, b, {.layout = Layout::nt, .selection = selection});
    for (int i = 0; i < 12; ++i) {
      EXPECT_EQ(result.at(i), by_the_rules(arithmetic, a, b, selection.rows[i / 4], selection.columns[i % 4]))
          << describe(arithmetic);
    }
    EXPECT_TRUE(same_bits(
        replay_gemm(arithmetic, a.transposed(), b.transposed(), {.layout = Layout::tn, .selection = selection}),
        result));
  }
}

TEST(OtherScalings, StayWithinTheBoundAndUseSomeOfIt) {
  for (const GemmArithmetic& arithmetic : kOtherScalings) {
    for (const std::int64_t k : {1, 3, 150}) {
      const Tensor a = draw_uneven(Operand::a, {20, k});
      const Tensor b = draw_uneven(Operand::b, {20, k});
      const GemmOptions options{.layout = Layout::nt};
      const ErrorMetrics error = measure_error(replay_gemm(arithmetic, a, b, options), reference_product(a, b, options),
                                               error_bounds(arithmetic, a, b, options));
      EXPECT_LE(error.bound_used.value_or(2), 1) << describe(arithmetic) << " at " << k;
      EXPECT_GT(error.bound_used.value_or(0), 0.1) << describe(arithmetic) << " at " << k;
    }
  }
}

TEST(OtherScalings, SaturateAValueThatThePowerOfTwoLeavesTooLarge) {
  const Tensor a = tensor_of(DType::fp32, {1, 2}, {1000, 3});
  const Quantised quantised = quantise(kPowerOfTwoBlocks.a, Operand::a, a, Layout::nt);
  EXPECT_EQ(quantised.scales.at(0), 2);
  EXPECT_EQ(quantised.values.at(0), 448);
  EXPECT_EQ(quantised.values.at(1), 1.5);
}

TEST(OtherScalings, AreDescribedByTheirParameters) {
  EXPECT_THAT(describe(kUnlikeBlocks),
              HasSubstr("A scaled per 2x48 by absmax in bf16, rounded to e4m3; B scaled per 16x5 by absmax in fp16,"));
  EXPECT_THAT(describe(kOnlyBScaled), HasSubstr("A rounded to e4m3; B scaled per line by absmax,"));
  EXPECT_THAT(describe(kMatrixAndLines),
              HasSubstr("A scaled per MxK by absmax, rounded to e4m3; B scaled per line by a power of two,"));
}

TEST(OtherScalings, NeedChainsThatStayWithinABlock) {
  GemmArithmetic arithmetic = kUnlikeBlocks;
  for (const int chain_length : {0, 32}) {
    arithmetic.chain_length = chain_length;
    EXPECT_THAT(why_unsupported(arithmetic, {}), ::testing::Optional(HasSubstr("blocks of 48 along K need chains")));
  }
}

TEST(OtherScalings, AreRefusedWithANegativeSide) {
  const Tensor a(DType::fp32, {2, 2});
  const GemmArithmetic arithmetic = e4m3_under({ScaleRule::absmax, -1}, {}, 0);
  EXPECT_THROW(replay_gemm(arithmetic, a, a), std::invalid_argument);
  EXPECT_THROW(converted_operand(arithmetic, Operand::a, a), std::invalid_argument);
}

TEST(Quantising, BeforehandGivesTheSameBitsInEveryLayout) {
  std::vector arithmetics = {named("e4m3-scaled"), named("e4m3-block")};
  arithmetics.insert(arithmetics.end(), kOtherScalings.begin(), kOtherScalings.end());
  const std::array sources = {draw_uneven(Operand::a, {2, 19, 1100}), draw_uneven(Operand::b, {2, 131, 1100})};
  for (const GemmArithmetic& arithmetic : arithmetics) {
    GemmOptions options{.order = {.k_per_split = 512}, .layout = Layout::nt, .selection = {{37, 0, 19}, {130, 5}}};
    const Tensor expected = replay_gemm(arithmetic, sources[0], sources[1], options);
    for (const Layout layout : {Layout::nt, Layout::nn, Layout::tn}) {
      SCOPED_TRACE(describe(arithmetic) + " " + std::string(name_of(layout)));
      const auto stored = [&](Operand which, const Tensor& lines) -> Quantised {
        const Tensor source = has_k_last(which, layout) ? lines : lines.transposed();
        const Conversion& conversion = arithmetic.of(which);
        if (!conversion.is_scaled()) return {source};
        Quantised quantised = quantise(conversion, which, source, layout);
        EXPECT_TRUE(same_bits(dequantise(conversion, which, quantised.values, quantised.scales, layout),
                              converted_operand(arithmetic, which, source, layout)));
        return quantised;
      };
      const Quantised a = stored(Operand::a, sources[0]);
      const Quantised b = stored(Operand::b, sources[1]);
      options.layout = layout;
      options.scale_a = arithmetic.a.is_scaled() ? &a.scales : nullptr;
      options.scale_b = arithmetic.b.is_scaled() ? &b.scales : nullptr;
      EXPECT_TRUE(same_bits(replay_gemm(arithmetic, a.values, b.values, options), expected));
    }
  }
}

TEST(CallersScales, TakeTheSmallerFactorFirst) {
  const Tensor operand = tensor_of(DType::e4m3, {1, 1}, {448});
  const Tensor large = tensor_of(DType::fp32, {1}, {3e37});
  const Tensor small = tensor_of(DType::fp32, {1, 1}, {7e-30});
  const Tensor result = replay_gemm(named("e4m3-scaled"), operand, operand, {.scale_a = &large, .scale_b = &small});
  EXPECT_EQ(result.at(0), 448 * 448 * 7e-30F * 3e37F);
}

TEST(CallersScales, StayWithinTheBound) {
  std::mt19937 random(3);
  for (std::uint64_t seed = 0; seed < 60; ++seed) {
    const GemmArithmetic& arithmetic = named(seed % 2 == 0 ? "e4m3-scaled" : "e4m3-block");
    const std::int64_t k = std::array{1, 3, 130, 600}[random() % 4];
    Quantised a = quantise(arithmetic.a, Operand::a, draw(Operand::a, {4, k}, seed), Layout::nt);
    Quantised b = quantise(arithmetic.b, Operand::b, draw(Operand::b, {130, k}, seed), Layout::nt);
    const int exponent = seed % 3 == 0 ? -90 : -20;  // The first makes sa·sb subnormal.
    for (Tensor* scales : {&a.scales, &b.scales}) {
      for (float& scale : scales->as<float>())
        scale = std::ldexp(static_cast<float>(1 + random() % (1 << 23)), exponent);
    }
    const GemmOptions options{.layout = Layout::nt, .scale_a = &a.scales, .scale_b = &b.scales};
    const ErrorMetrics error = measure_error(replay_gemm(arithmetic, a.values, b.values, options),
                                             reference_product(a.values, b.values, options, arithmetic),
                                             error_bounds(arithmetic, a.values, b.values, options));
    EXPECT_LE(error.bound_used.value_or(2), 1) << seed;
    EXPECT_LT(error.rel_error, 2e-3) << seed;
  }
}

TEST(CallersScales, AreRefusedWithTheCause) {
  const Tensor a(DType::e4m3, {2, 200});
  const Tensor scale_a(DType::fp32, {2, 2});
  const Tensor scale_b(DType::fp32, {2, 1});
  const auto refuses = [&](const char* name, const Tensor& operand, const Tensor* second, const char* cause) {
    const GemmOptions options{.layout = Layout::nt, .scale_a = &scale_a, .scale_b = second};
    EXPECT_THAT([&] { replay_gemm(named(name), operand, operand, options); },
                ThrowsMessage<std::invalid_argument>(HasSubstr(cause)));
  };
  refuses("e4m3-block", a, nullptr, "or neither");
  refuses("fp16-scaled", a, &scale_b, "only e4m3-scaled, e4m3-block and int8");
  refuses("e4m3-block", a.cast(DType::bf16), &scale_b, "in e4m3, not in bf16");
  refuses("e4m3-block", a, &scale_a, "scale_b is 2x2, but this variant needs 2x1");
  refuses("e4m3-scaled", a, &scale_b, "scale_a is 2x2, but this variant needs 2x1");
}

}  // namespace
}  // namespace ulpbench::testing
