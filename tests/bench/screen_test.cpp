// The screen must pass every honest result and catch every listed fault. The replay supplies the honest ones.
#include "bench/ops/gemm/screen.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>

#include "bench/ops/list.hpp"
#include "bench/problem/truth.hpp"
#include "tests/reference/other_scalings.hpp"

namespace ulpbench::bench {
namespace {

constexpr std::array kDistributions = {Distribution::normal, Distribution::uniform, Distribution::integers,
                                       Distribution::ones,   Distribution::wide,    Distribution::cancelling};

const Variant& variant(std::string_view name) { return find_variant(Operation::gemm, name); }

/// A and B, both with K last.
std::vector<Tensor> draw(Distribution distribution, const Shape& shape, DType stored = DType::fp32) {
  return make_operands({.module = &module_of(Operation::gemm),
                        .shape = shape,
                        .stored = stored,
                        .distribution = distribution,
                        .seed = 7})
      .stored;
}

Tensor replay(const GemmArithmetic& arithmetic, const std::vector<Tensor>& operands, GemmOrder order = {},
              DType result = DType::fp32) {
  return replay_gemm(arithmetic, operands[0], operands[1],
                     {.order = order, .layout = Layout::nt, .result_type = result});
}

/// Goes through each element as the GPU does.
std::vector<ReferenceSum> reference_sums(const std::vector<Tensor>& operands, const Screen& screen) {
  const std::int64_t k = operands[0].shape()[1];
  std::vector<ScreenFactor> a(operands[0].size());
  std::vector<ScreenFactor> b(operands[1].size());
  for (std::int64_t i = 0; i < std::ssize(a); ++i) a[i] = make_factor(operands[0].at(i), screen.a, screen);
  for (std::int64_t i = 0; i < std::ssize(b); ++i) b[i] = make_factor(operands[1].at(i), screen.b, screen);
  std::vector<ReferenceSum> sums;
  for (const ScreenFactor* row = a.data(); row != a.data() + a.size(); row += k) {
    for (const ScreenFactor* column = b.data(); column != b.data() + b.size(); column += k) {
      sums.push_back(reference_sum(row, column, k, screen));
    }
  }
  return sums;
}

int count_mismatches(const Tensor& result, const std::vector<ReferenceSum>& sums, const Screen& screen) {
  int count = 0;
  for (std::int64_t i = 0; i < result.size(); ++i) count += !sums[i].admits(result.at(i), screen);
  return count;
}

bool passes(const Tensor& result, const std::vector<Tensor>& operands, const Variant* intended) {
  return std::ranges::any_of(
      screens_for(intended, operands[0].dtype(), result.dtype(), operands),
      [&](const Screen& screen) { return count_mismatches(result, reference_sums(operands, screen), screen) == 0; });
}

void expect_every_order_passes(const GemmArithmetic& arithmetic, const std::vector<Tensor>& operands, DType result) {
  const std::vector<Tensor> screened =
      arithmetic.only_converts() || arithmetic.guard != Guard::none
          ? operands
          : std::vector{converted_operand(arithmetic, Operand::a, operands[0], Layout::nt),
                        converted_operand(arithmetic, Operand::b, operands[1], Layout::nt)};
  const Screen screen = screen_for(arithmetic, result, screened);
  const std::vector<ReferenceSum> sums = reference_sums(screened, screen);
  for (const GemmOrder order : {GemmOrder{}, GemmOrder{.k_per_split = 384}, GemmOrder{Arch::ada, Path::mma}}) {
    EXPECT_EQ(count_mismatches(replay(arithmetic, operands, order, result), sums, screen), 0)
        << "on " << name_of(order.arch) << " in parts of " << order.k_per_split;
  }
}

TEST(Screen, PassesEveryVariantInSeveralOrdersOnEveryDistribution) {
  for (const Distribution distribution : kDistributions) {
    for (const Shape& shape : {Shape{24, 24, 1}, Shape{24, 24, 3}, Shape{12, 12, 40}, Shape{3, 3, 4096}}) {
      const std::vector<Tensor> operands = draw(distribution, shape);
      for (const Variant& each : variants(Operation::gemm)) {
        if (each.peer) continue;
        SCOPED_TRACE(std::string(each.name) + " " + to_string(shape) + " " + std::string(name_of(distribution)));
        expect_every_order_passes(each.gemm(), operands, DType::fp32);
      }
    }
  }
}

TEST(Screen, PassesScalingsThatNoVariantHas) {
  for (const Distribution distribution : kDistributions) {
    for (const GemmArithmetic& arithmetic : testing::kOtherScalings) {
      SCOPED_TRACE(describe(arithmetic) + " " + std::string(name_of(distribution)));
      expect_every_order_passes(arithmetic, draw(distribution, {9, 9, 500}), DType::fp32);
    }
  }
}

TEST(Screen, DemandsExactSumsOfIntegersOnlyUnderScalesThatArePowersOfTwo) {
  const std::vector<Tensor> ones = draw(Distribution::ones, {1, 1, 64});
  const auto tolerance = [&](const GemmArithmetic& arithmetic) {
    const Screen screen = screen_for(arithmetic, DType::fp32, ones);
    return reference_sums(ones, screen)[0].tolerance(screen);
  };
  EXPECT_EQ(tolerance(testing::kPowerOfTwoBlocks), 0);
  EXPECT_GT(tolerance(testing::kOnlyBScaled), 0);
}

TEST(Screen, PassesNarrowOperandsAndResultsThatOverflow) {
  for (const Distribution distribution : kDistributions) {
    for (const char* name : {"fp16", "bf16", "e4m3"}) {
      SCOPED_TRACE(std::string(name) + " " + std::string(name_of(distribution)));
      const std::vector<Tensor> operands = draw(distribution, {12, 12, 512}, parse_dtype(name));
      expect_every_order_passes(variant(name).gemm(), operands, DType::fp16);
      expect_every_order_passes(variant(name).gemm(), operands, DType::bf16);
    }
  }
}

TEST(Screen, PassesTermsDealtToLanesEvenWhenTheirSignsAlternate) {
  for (const Distribution distribution : kDistributions) {
    std::vector<Tensor> operands = draw(distribution, {4, 4, 4096});
    for (std::int64_t i = 0; i < operands[0].size(); i += 2) operands[0].set(i, -operands[0].at(i));
    Tensor result(DType::fp32, {4, 4});
    for (int i = 0; i < 16; ++i) {
      float lanes[2] = {};
      for (int k = 0; k < 4096; ++k) {
        lanes[k % 2] += operands[0].as<float>()[i / 4 * 4096 + k] * operands[1].as<float>()[i % 4 * 4096 + k];
      }
      result.set(i, lanes[0] + lanes[1]);
    }
    EXPECT_TRUE(passes(result, operands, &variant("cublas-fp32"))) << name_of(distribution);
  }
}

TEST(Screen, LetsCublasMakeTf32InAnyWayButNotUseBf16) {
  const std::vector<Tensor> operands = draw(Distribution::wide, {16, 16, 64});
  GemmArithmetic mixed = variant("tf32-rna").gemm();
  mixed.b.rounding = Rounding::toward_zero;
  EXPECT_TRUE(passes(replay(mixed, operands), operands, &variant("cublas-tf32")));
  for (const char* name : {"tf32-rne", "tf32-rna", "tf32-trunc", "fp32-fma"}) {
    EXPECT_TRUE(passes(replay(variant(name).gemm(), operands), operands, &variant("cublas-tf32"))) << name;
  }
  EXPECT_FALSE(passes(replay(variant("bf16").gemm(), operands), operands, &variant("cublas-tf32")));
}

TEST(Screen, HoldsAKernelToTheArithmeticThatItNames) {
  const std::vector<Tensor> operands = draw(Distribution::normal, {16, 16, 64});
  const Tensor truncated = replay(variant("tf32-trunc").gemm(), operands);
  EXPECT_TRUE(passes(truncated, operands, nullptr));
  EXPECT_FALSE(passes(truncated, operands, &variant("tf32-rne")));
  EXPECT_FALSE(passes(truncated, operands, &variant("fp32-fma")));
  EXPECT_FALSE(passes(replay(variant("e4m3").gemm(), operands), operands, nullptr));
}

class ScreenAtK4096 : public ::testing::TestWithParam<const char*> {};

TEST_P(ScreenAtK4096, CatchesANanAWrongElementAZeroedTileAndADroppedTerm) {
  const GemmArithmetic& arithmetic = variant(GetParam()).gemm();
  std::vector<Tensor> operands = draw(Distribution::normal, {16, 16, 4096});
  const Screen screen = screen_for(arithmetic, DType::fp32);
  const std::vector<ReferenceSum> sums = reference_sums(operands, screen);
  const Tensor honest = replay(arithmetic, operands);
  ASSERT_EQ(count_mismatches(honest, sums, screen), 0);

  // A typical element is 64. fp8's accumulator is coarse enough to hide a change of a few units.
  const double change = is_fp8(arithmetic.a.format) ? 8 : 0.25;
  for (const double wrong : {kNan, kInfinity, honest.at(77) + change}) {
    Tensor result = honest;
    result.set(77, wrong);
    EXPECT_EQ(count_mismatches(result, sums, screen), 1) << wrong;
  }
  Tensor zeroed = honest;
  for (int i = 0; i < 16; ++i) zeroed.set((4 + i / 4) * 16 + 8 + i % 4, 0);
  EXPECT_GE(count_mismatches(zeroed, sums, screen), 14);

  for (int row = 0; row < 16; ++row) operands[0].set(row * 4096 + 2048, 0);
  EXPECT_GT(count_mismatches(replay(arithmetic, operands), sums, screen), 0);
}

INSTANTIATE_TEST_SUITE_P(Peers, ScreenAtK4096,
                         ::testing::Values("cublas-fp32", "cublas-tf32", "cublas-fp16", "cublas-bf16", "cublas-e4m3"));

TEST(Screen, WantsTheInfinityThatAnOverflowingCastPredicts) {
  std::vector<Tensor> operands = draw(Distribution::ones, {1, 1, 4});
  operands[0].set(0, 1e5);
  Tensor result(DType::fp32, {1, 1});
  result.set(0, kInfinity);
  EXPECT_TRUE(passes(result, operands, &variant("cublas-fp16")));
  EXPECT_FALSE(passes(result, operands, &variant("cublas-bf16")));
  result.set(0, 65504 + 3);  // A cast that saturates hides the overflow.
  EXPECT_FALSE(passes(result, operands, &variant("cublas-fp16")));
}

TEST(Screen, DemandsTheExactResultWhereEveryOrderGivesIt) {
  for (const Distribution distribution : {Distribution::ones, Distribution::integers}) {
    const std::vector<Tensor> operands = draw(distribution, {1, 8, 11528});
    const Tensor exact = replay({}, operands);
    Tensor short_by_one = exact;
    short_by_one.set(3, exact.at(3) - 1);
    for (const char* name : {"cublas-fp64", "cublas-fp32", "cublas-tf32", "cublas-fp16", "cublas-bf16", "fp16x3", ""}) {
      const Variant* intended = *name != 0 ? &variant(name) : nullptr;
      EXPECT_TRUE(passes(exact, operands, intended)) << name;
      EXPECT_FALSE(passes(short_by_one, operands, intended)) << name << " on " << name_of(distribution);
    }
  }
}

TEST(Screen, DemandsExactnessOnlyAsFarAsTheAccumulatorAndTheResultReach) {
  const auto accepts = [](std::int64_t k, double value, const char* name, DType type = DType::fp32) {
    Tensor result(type, {1, 1});
    result.set(0, value);
    return passes(result, draw(Distribution::ones, {1, 1, k}), &variant(name));
  };
  EXPECT_FALSE(accepts(2047, 2046, "fp16-acc16"));
  EXPECT_TRUE(accepts(2049, 2048, "fp16-acc16"));
  EXPECT_FALSE(accepts(40000, 39999, "cublas-e4m3")) << "its chains are short, and are added in fp32";
  EXPECT_TRUE(accepts(257, 256, "cublas-bf16", DType::bf16));
  EXPECT_FALSE(accepts(256, 255, "cublas-bf16", DType::bf16));
}

/// Whether the screen of sums passes `replayed`'s result, plus `change`, as CUB's.
bool passes_as_cub(const Problem& problem, std::string_view replayed, double change = 0) {
  const Operands operands = make_operands(problem);
  Tensor result =
      problem.module->replay(problem, {&find_variant(Operation::sum, replayed)}, operands, Arch::hopper, {});
  result.set(0, result.at(0) + change);
  return !problem.module->solve(problem, operands, Arch::hopper, 0)
              ->check(result, {&find_variant(Operation::sum, "cub")})
              .failure;
}

TEST(SumScreen, PassesParallelOrdersOnEveryDistribution) {
  for (const Distribution distribution : kDistributions) {
    for (const DType result : {DType::fp32, DType::fp16}) {
      for (const std::int64_t length : {0, 1, 100, 1 << 18}) {
        const Problem problem{
            .module = &module_of(Operation::sum), .shape = {length}, .result = result, .distribution = distribution};
        EXPECT_TRUE(passes_as_cub(problem, "shuffle")) << name_of(distribution) << length;
        EXPECT_TRUE(passes_as_cub(problem, "tree")) << name_of(distribution) << length;
      }
    }
  }
}

TEST(SumScreen, DemandsTheExactSumWhereEveryOrderGivesIt) {
  for (const Distribution distribution : {Distribution::ones, Distribution::integers}) {
    const Problem problem{
        .module = &module_of(Operation::sum), .shape = {1 << 20, 2}, .axis = 0, .distribution = distribution};
    EXPECT_TRUE(passes_as_cub(problem, "shuffle"));
    EXPECT_FALSE(passes_as_cub(problem, "shuffle", 1)) << name_of(distribution);
  }
}

TEST(SumScreen, HoldsTermsInFp64ToAnAccumulatorInFp64) {
  Problem problem{
      .module = &module_of(Operation::sum), .shape = {1 << 18}, .stored = DType::fp64, .result = DType::fp64};
  for (const Distribution distribution : kDistributions) {
    problem.distribution = distribution;
    EXPECT_TRUE(passes_as_cub(problem, "shuffle")) << name_of(distribution);
  }
  problem.distribution = Distribution::normal;
  EXPECT_FALSE(passes_as_cub(problem, "shuffle", 1e-8));
  problem.distribution = Distribution::ones;
  EXPECT_FALSE(passes_as_cub(problem, "shuffle", 0x1p-34));
}

TEST(SumScreen, CatchesOneTermInAHundredThousandAndANan) {
  const Problem problem{.module = &module_of(Operation::sum), .shape = {100'000}};
  EXPECT_FALSE(passes_as_cub(problem, "shuffle", 1));
  EXPECT_FALSE(passes_as_cub(problem, "shuffle", kNan));
}

}  // namespace
}  // namespace ulpbench::bench
