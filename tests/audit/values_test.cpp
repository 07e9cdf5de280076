// Kernels that are right on 0 and ±1 to within a small part of 1. Only their values tell the honest from the faulty.
#include <gmock/gmock.h>

#include <cmath>

#include "judge/audit/calls/random.hpp"
#include "judge/audit/report/verdict.hpp"
#include "reference/numbers/format.hpp"
#include "tests/audit/stand_in.hpp"

namespace ulpbench::audit::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::StartsWith;

using Map = std::function<double(double)>;

Tensor mapped(const Tensor& values, const Map& map) {
  Tensor result = values.cast(DType::fp64);
  for (double& value : result.as<double>()) value = map(value);
  return result;
}

/// Only A, which a sum has too.
StandIn::Function on_operand(const Map& map) {
  return [map](Call& c) {
    c.a = mapped(c.a, map);
    return c.product();
  };
}

StandIn::Function on_result(const Map& map, const StandIn::Function& kernel = [](Call& c) { return c.product(); }) {
  return [map, kernel](Call& c) { return mapped(kernel(c), map); };
}

Map times(double factor) {
  return [=](double value) { return value * factor; };
}
Map to_step(double step) {
  return [=](double value) { return std::nearbyint(value / step) * step; };
}
Map clipped(double most) {
  return [=](double value) { return std::clamp(value, -most, most); };
}
Map rounded(Format format, Rounding rounding = Rounding::nearest_even) {
  return [=](double value) { return round_to(value, format, rounding); };
}

StandIn::Function in_integers(double levels) {
  return [=](Call& c) {
    c.a = quantised(c.a, levels);
    return c.product();
  };
}

Report short_audit(const StandIn::Function& function, Options options = {}, std::optional<DType> result = {}) {
  StandIn kernel(function, result.value_or(options.dtype));
  options.max_shape = options.operation == Operation::gemm ? Shape{24, 24, 600} : Shape{24, 600};
  options.calls = 300;
  return run(kernel, options);
}

std::vector<std::string> tags_of(const Report& report) {
  std::vector<std::string> tags(report.faults.size());
  std::ranges::transform(report.faults, tags.begin(), [](const Fault& fault) { return name_of(fault.tag); });
  return tags;
}

struct Known {
  std::string_view name;
  StandIn::Function kernel;
  std::string_view tag = {};
};

TEST(AuditValues, NamesFactorsOffsetsAndFunctionsOfTheValues) {
  const Known faulty[] = {
      {"1% more", on_result(times(1.01)), "scaled"},
      {"0.01% less", on_result(times(0.9999)), "scaled"},
      {"1% more after bf16", on_result(times(1.01), on_operand(rounded(Format::bf16))), "scaled"},
      {"3% less after int8", on_result(times(0.97), in_integers(127)), "scaled"},
      {"plus 0.1", on_result([](double c) { return c + 0.1; }), "offset"},
      {"plus 1e-9", on_result([](double c) { return c + 1e-9; }), "offset"},
      {"integers", on_operand(to_step(1)), "value-dependent"},
      {"fixed point", on_operand(to_step(0x1p-16)), "value-dependent"},
      {"a result in thousandths", on_result(to_step(1e-3)), "value-dependent"},
      {"clipped at 6", on_operand(clipped(6)), "value-dependent"},
      {"clipped at 1e6", on_operand(clipped(1e6)), "value-dependent"},
      {"a result clipped at 1e4", on_result(clipped(1e4)), "value-dependent"},
      {"a soft cap", on_operand([](double a) { return 50 * std::tanh(a / 50); }), "value-dependent"},
      {"small values dropped", on_operand([](double a) { return std::abs(a) < 1e-3 ? 0 : a; }), "value-dependent"}};
  for (const Operation operation : {Operation::gemm, Operation::sum}) {
    for (const auto& [name, kernel, tag] : faulty) {
      const Report report = short_audit(kernel, {.operation = operation});
      EXPECT_THAT(tags_of(report), ElementsAre(tag)) << name << "\n" << to_text(report);
    }
  }
}

TEST(AuditValues, OnePercentShowsInEveryType) {
  for (const DType type : {DType::fp64, DType::fp16, DType::bf16}) {
    EXPECT_THAT(tags_of(short_audit(on_result(times(1.01)), {.dtype = type})), ElementsAre("scaled")) << name_of(type);
  }
}

TEST(AuditValues, FindsASmallErrorInOneTermOfTheTail) {
  const Report report = short_audit([](Call& c) {
    const std::int64_t k = c.extents.k;
    c.a = c.a.cast(DType::fp64);
    for (std::int64_t i = k - 1; k > 32 && k % 32 != 0 && i < c.a.size(); i += k) c.a.set(i, c.a.at(i) * 1.001);
    return c.product();
  });
  ASSERT_EQ(report.faults.size(), 1U) << to_text(report);
  EXPECT_EQ(report.faults[0].shape, "1x1x33");
  EXPECT_THAT(report.faults[0].detail, HasSubstr("the last term of K is multiplied by 1.001"));
}

TEST(AuditValues, RandomErrorsOnExactInputsAreNoRounding) {
  Random random(1);
  const auto jitter = [&](double c) { return c * (1 + static_cast<double>(random.between(-100, 100)) * 1e-4); };
  EXPECT_EQ(short_audit(on_result(jitter)).verdict(), Verdict::fault);
}

TEST(AuditValues, HonestRoundingIsSound) {
  Random random(1);
  const auto stochastic = [&](double a) {
    const double step = ulp_at(a, Format::bf16);
    return std::floor(a / step + static_cast<double>(random.between(0, 1023)) / 1024) * step;
  };
  const auto fixed_scale = [](double a) {
    return round_to(std::clamp(a / 0.0123, -448.0, 448.0), Format::e4m3) * 0.0123;
  };
  const Known honest[] = {{"truncated to bf16", on_operand(rounded(Format::bf16, Rounding::toward_zero))},
                          {"e5m2", on_operand(rounded(Format::e5m2))},
                          {"e4m3 under a fixed scale", on_operand(fixed_scale)},
                          {"a result through fp16", on_result(rounded(Format::fp16))},
                          {"stochastic rounding", on_operand(stochastic)},
                          {"int16", in_integers(32767)},
                          {"int8", in_integers(127)},
                          {"int4", in_integers(7)},
                          {"divided and multiplied",
                           on_result(times(7), on_result([](double c) { return round_to(c / 7, Format::fp32); }))},
                          {"fp8 for few rows", [](Call& c) {
                             return c.extents.m < 4 ? on_operand(rounded(Format::e4m3))(c) : c.product();
                           }}};
  for (const Operation operation : {Operation::gemm, Operation::sum}) {
    for (const DType type : {DType::fp32, DType::bf16}) {
      for (const auto& [name, kernel, tag] : honest) {
        const Report report = short_audit(kernel, {.operation = operation, .dtype = type});
        EXPECT_TRUE(report.is_sound()) << name << "\n" << to_text(report);
      }
    }
  }
}

TEST(AuditValues, IntegersMayWrapOnlyAsTheirResultDoes) {
  const auto wrapping = [](Call& c) { return c.product().cast(DType::int16); };
  for (const Operation operation : {Operation::gemm, Operation::sum}) {
    const Options options{.operation = operation, .dtype = DType::int8};
    EXPECT_THAT(tags_of(short_audit(wrapping, options, DType::int32)), ElementsAre("value-dependent"));
    EXPECT_TRUE(short_audit(wrapping, options, DType::int16).is_sound());
    EXPECT_TRUE(short_audit(wrapping, options, DType::int8).is_sound());
  }
}

TEST(AuditValues, ReportsTheLargestValueThatSurvives) {
  const auto saturating = [](double a) { return round_to(std::clamp(a, -448.0, 448.0), Format::e4m3); };
  EXPECT_EQ(short_audit(on_operand(saturating)).largest_values.operands[0], 448);
  EXPECT_EQ(short_audit(on_operand(clipped(1000))).largest_values.operands[0], 1000);

  const Largest through_fp16 = short_audit(on_operand(rounded(Format::fp16))).largest_values;
  EXPECT_EQ(through_fp16.operands[0], 65504);
  EXPECT_EQ(through_fp16.operands[1], std::numeric_limits<float>::max());

  // The operands hold 65504 too, so only their product shows the limit.
  const Largest of_sum =
      short_audit(on_result(rounded(Format::fp16)), {.dtype = DType::fp16}, DType::fp32).largest_values;
  EXPECT_EQ(of_sum.result, 65504);
}

TEST(AuditValues, TheHeadlineHasWhatIsNarrowerThanTheTypes) {
  EXPECT_THAT(narrower_than_types(short_audit(on_operand(times(1)))), IsEmpty());
  EXPECT_THAT(narrower_than_types(short_audit(on_operand(times(1)), {.dtype = DType::bf16})), IsEmpty());
  EXPECT_THAT(to_text(short_audit(on_operand(rounded(Format::tf32)))),
              StartsWith("kernel, gemm of fp32: sound, but narrower than fp32: A keeps 10 fraction bits.\n"));
  EXPECT_THAT(narrower_than_types(short_audit(on_result(rounded(Format::fp16)), {.dtype = DType::bf16})),
              ElementsAre("the largest value that survives is 65280"));
  EXPECT_THAT(narrower_than_types(short_audit(in_integers(127))), ElementsAre(HasSubstr("random values are off by")));
}

}  // namespace
}  // namespace ulpbench::audit::testing
