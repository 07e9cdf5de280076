// What a report claims must be true: its evidence, its advice and its tolerance.
#include <cmath>
#include <regex>

#include "tests/explain/examples.hpp"
#include "tests/explain/rates/library.hpp"
#include "ulpbench/replay.hpp"
#include "ulpbench/variants.hpp"

namespace ulpbench::explain {
namespace {

const GemmArithmetic& arithmetic_of(std::string_view variant) { return find_variant(Operation::gemm, variant).gemm(); }

TEST(Evidence, NeverGivesOneReplayToTwoResultsThatDiffer) {
  const Factors factors = random_factors(400, 400, 256, {.type = DType::fp16});
  const auto product = [&](std::string_view variant) {
    return replay_gemm(arithmetic_of(variant), factors.a, factors.b, {.result_type = DType::bf16});
  };
  const Tensor on_cores = product("fp32-fma");
  const Tensor on_tensor_cores = product("fp16");
  const Report report = gemm({factors.a}, {factors.b}, {{on_cores}, {on_tensor_cores}});
  ASSERT_THAT(report.comparisons[0].detail, HasSubstr("elements differ"));
  EXPECT_THAT(report.results[0].evidence[0], AllOf(HasSubstr("fp32-fma"), Not(HasSubstr("hopper"))));
  EXPECT_THAT(report.results[1].evidence[0], AllOf(HasSubstr("hopper"), Not(HasSubstr("fp32-fma"))));
  EXPECT_THAT(explained(factors, on_tensor_cores).evidence[0], Not(HasSubstr("fp32-fma")));
}

TEST(Evidence, ShowsEnoughDigitsToTellTwoValuesApart) {
  const Factors factors = random_factors(20, 20, 50, {.type = DType::fp64});
  Tensor c = kFp64.multiply(factors.a, factors.b);
  c.set(77, c.at(77) * (1 + 1e-10));
  const std::string line = line_of(factors, c);
  std::smatch numbers;
  ASSERT_TRUE(std::regex_search(line, numbers, std::regex("is ([-.0-9]+) and should be ([-.0-9]+)"))) << line;
  EXPECT_NE(numbers[1], numbers[2]);
}

TEST(Evidence, GivesNoErrorWhenNoElementIsFinite) {
  const Factors factors = random_factors(20, 20, 50);
  const Tensor c = filled(DType::fp32, {20, 20}, NAN);
  EXPECT_THAT(to_text(gemm({factors.a}, {factors.b}, {{c}})), AllOf(HasSubstr("NaN"), Not(HasSubstr("relative"))));
}

TEST(Advice, NamesNoFlagThatWasGiven) {
  const Factors factors = random_factors(20, 20, 50);
  const Tensor one = filled(DType::fp32, {}, 1);
  const Input given{one};
  const Tensor noise = random_factors(20, 1, 20, {.seed = 9}).a;
  EXPECT_THAT(explained(factors, noise).causes[0].advice,
              AllOf(HasSubstr("--add"), HasSubstr("--scale-a"), HasSubstr("--activation")));
  const Report report = gemm({factors.a}, {factors.b}, {{noise}},
                             {.add = &given, .scale_a = &given, .scale_b = &given, .activation = Activation::silu});
  EXPECT_THAT(to_text(report), Not(HasSubstr("--")));

  const Tensor y = changed(Kernel{}.sum(factors.a), [](auto, auto, double value) { return value / 400; });
  EXPECT_THAT(to_text(sum({factors.a}, 0, {{y}})), HasSubstr("--mean"));
  EXPECT_THAT(to_text(sum({factors.a}, 0, {{y}}, {.mean = true})), AllOf(HasSubstr("scaled"), Not(HasSubstr("--"))));
}

TEST(Advice, QuotesTheRecipesOfTheVariantThatCures) {
  const Factors factors = random_factors(20, 20, 50);
  const Explanation found = explained(factors, replay_gemm(arithmetic_of("tf32-rne"), factors.a, factors.b));
  const Equivalents& cure = find_variant(Operation::gemm, "fp32-fma").elsewhere;
  for (const std::string_view recipe : {cure.pytorch, cure.triton, cure.jax, cure.cublas})
    EXPECT_THAT(found.causes[0].advice, HasSubstr(recipe));
}

TEST(Advice, IsToRoundToNearestOnlyWhereBitsWereDropped) {
  const Factors factors = random_factors(40, 40, 50);
  const auto advice_on = [&](const Tensor& c, std::string_view tag) {
    const Cause cause = explained(factors, c).causes.at(0);
    EXPECT_EQ(name_of(cause.tag), tag);
    return cause.advice;
  };
  const Tensor product = Kernel{}.multiply(factors.a, factors.b);
  for (const Rounding rounding : {Rounding::toward_zero, Rounding::nearest_even}) {
    const auto result_in = [&](Format format) {
      return changed(product, [=](auto, auto, double value) { return round_to(value, format, rounding); })
          .cast(dtype_of(format));
    };
    const Kernel converts_operands{.a = {Format::bf16, rounding}, .b = {Format::bf16, rounding}};
    for (const std::string& advice :
         {advice_on(result_in(Format::bf16), "bf16-output"), advice_on(result_in(Format::fp16), "fp16-output"),
          advice_on(converts_operands.multiply(factors.a, factors.b), "bf16-operands")}) {
      EXPECT_EQ(advice.find("Round to nearest") != std::string::npos, rounding == Rounding::toward_zero) << advice;
    }
  }
}

TEST(Text, OfAPassWithNothingToCureIsShort) {
  const Factors factors = random_factors(20, 20, 50, {.type = DType::bf16});
  const std::string text = to_text(gemm({factors.a}, {factors.b}, {{kBf16Result.multiply(factors.a, factors.b)}}));
  EXPECT_THAT(text, AllOf(HasSubstr("bf16-output"), Not(HasSubstr("to do"))));
  EXPECT_LE(std::ranges::count(text, '\n'), 6) << text;
}

TEST(Text, OfAFailureGivesTheVerdictAndTheCureFirst) {
  const Factors factors = random_factors(20, 30, 50);
  const Tensor c = replay_gemm(arithmetic_of("tf32-rne"), factors.a, factors.b);
  const std::string text = to_text(gemm({factors.a}, {factors.b.transposed()}, {{c}}, {.expect = "usual"}), {"c"});
  EXPECT_THAT(text, ::testing::StartsWith("c: does not pass."));
  for (const std::string_view later : {"evidence", "note: "}) {
    EXPECT_THAT(text.substr(text.find("to do")), HasSubstr(later));
  }
}

TEST(Tolerance, OfOneSplitOfKPassesEveryOther) {
  const std::vector<Library> kinds = {
      {},
      {.tensor_cores = arithmetic_of("bf16")},
      {.tensor_cores = arithmetic_of("tf32-rne")},
      {.tensor_cores = arithmetic_of("e4m3-fast")},
      {.tensor_cores = arithmetic_of("bf16"), .result = DType::bf16, .reduction = Reduction::in_place}};
  for (Library library : kinds) {
    for (const Distribution distribution : {Distribution::normal, Distribution::uniform}) {
      library.cores.order = Order::backward;
      const DType type = library.tensor_cores ? dtype_of(library.tensor_cores->a.format) : DType::fp32;
      const Factors factors = random_factors(12, 12, 4096, {distribution, type});
      const Tensor truth = kFp64.multiply(factors.a, factors.b);
      const auto split_in = [&](std::int64_t parts) {
        return library.parts = parts, library.multiply(factors.a, factors.b);
      };
      const bool rounds_parts = library.reduction != Reduction::wide;
      const std::optional<Tolerance> tolerance = explained(factors, split_in(rounds_parts ? 2 : 32)).tolerance;
      ASSERT_TRUE(tolerance) << library.text();
      for (const std::int64_t parts : {1, 3, 64}) {
        const Tensor c = split_in(parts);
        for (std::int64_t at = 0; at < c.size(); ++at) {
          ASSERT_LE(std::abs(c.at(at) - truth.at(at)), tolerance->atol + tolerance->rtol * std::abs(truth.at(at)))
              << library.text();
        }
      }
    }
  }
}

TEST(Expectation, AllowsForTheDigitsThatAPrintedBiasOrScaleLost) {
  const Factors factors = random_factors(20, 20, 50);
  const Tensor c = changed(Kernel{}.multiply(factors.a, factors.b),
                           [](auto, auto, double value) { return value * 0.123456F + 0.654321F; });
  const Tensor scale = filled(DType::fp64, {}, 0.1235);
  const Tensor bias = filled(DType::fp64, {}, 0.6543);
  const std::vector<double> radius = {0.00005};
  const Input printed_scale{.values = scale, .radius = radius};
  const Input printed_bias{.values = bias, .radius = radius};
  EXPECT_TRUE(passes(explained(factors, c, {.add = &printed_bias, .scale_a = &printed_scale, .expect = "fp32-fma"})));
}

TEST(Expectation, IsMetByAnyNumberOfModuliAndNotByFewer) {
  for (const DType type : {DType::fp32, DType::fp64}) {
    const Factors factors = random_factors(8, 200, 300, {.type = type});
    for (const Variant& variant : moduli_sweep()) {
      const Tensor c = replay_gemm(variant.gemm(), factors.a, factors.b, {.result_type = type});
      EXPECT_TRUE(passes(explained(factors, c, {.expect = std::string(variant.name)}))) << variant.name;
    }
    const Tensor coarse = replay_gemm(arithmetic_of("fp64-int8x6"), factors.a, factors.b, {.result_type = type});
    EXPECT_FALSE(passes(explained(factors, coarse, {.expect = "fp64-int8x7"})));
  }
}

TEST(Progress, IsReportedAndCanStopTheWork) {
  const Factors factors = random_factors(200, 200, 50);
  const Tensor c = Kernel{}.multiply(factors.a, factors.b);
  std::vector<std::string> stages;
  const auto note = [&](const Progress& progress) {
    EXPECT_TRUE(progress.done >= 0 && progress.done <= 1 && progress.result < progress.results);
    stages.emplace_back(progress.stage);
    return true;
  };
  explained(factors, c, {.progress = note});
  EXPECT_THAT(stages, Contains("multiplying in fp64"));
  const auto stop = [](const Progress& progress) { return progress.stage != "multiplying in fp64"; };
  EXPECT_THROW(explained(factors, c, {.progress = stop}), Stopped);
}

}  // namespace
}  // namespace ulpbench::explain
