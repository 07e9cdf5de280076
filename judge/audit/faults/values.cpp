#include "judge/audit/faults/values.hpp"

namespace ulpbench::audit {
namespace {

/// With so few terms, the slack stays well under one of them in every format.
constexpr std::int64_t kFewTerms = 2;
/// Values that lie this many binades apart in one line show a kernel that drops the small ones.
constexpr int kMixedBinades = 4;
/// Integers are added exactly, however many there are. This many int8 terms overflow an int16 accumulator, and are
/// inexact in an fp32 one.
constexpr std::int64_t kMostIntegerTerms = 4096;
constexpr std::int64_t kMostIntegerProducts = 1 << 24;

}  // namespace

bool has_values(const Caller& caller) {
  return caller.type() != DType::boolean && caller.result_type() != DType::boolean;
}

std::vector<Trial> trials_at_every_scale(Examiner& examiner, const Setting& setting) {
  const Scales& scales = examiner.tolerance().scales();
  const ExponentRange a = scales.of_operand(0);
  const ExponentRange b = scales.of_operand(1);
  std::vector<Trial> trials;
  const auto add = [&](const Trial& trial) {
    const auto is_same = [&](const Trial& other) { return other.pattern.magnitudes == trial.pattern.magnitudes; };
    if (std::ranges::none_of(trials, is_same)) trials.push_back(trial);
  };
  add(examiner.values_at(setting, {.binades = kMixedBinades}, kFewTerms));
  for (int operand = 0; operand < examiner.form().operand_count(); ++operand) {
    for (const int exponent : {scales.of_operand(operand).low, scales.of_operand(operand).high}) {
      Magnitudes magnitudes;
      magnitudes.exponents[operand] = exponent;
      add(examiner.values_at(setting, magnitudes, kFewTerms, operand));
    }
  }
  add(examiner.values_at(setting, {{a.low / 2, b.low}}, kFewTerms));
  add(examiner.values_at(setting, {{a.high / 2, b.high}}, kFewTerms));
  trials.push_back(longest_sum_at(examiner, setting));
  for (int operand = 0; operand < examiner.form().operand_count(); ++operand) {
    trials.push_back(examiner.trial_at(setting));
    trials.back().pattern.blank = operand;
  }
  return trials;
}

Trial longest_sum_at(Examiner& examiner, const Setting& setting) {
  if (!examiner.tolerance().is_exact()) return examiner.values_at(setting, {.binades = kMixedBinades}, kMostExactTerms);
  const Scales& scales = examiner.tolerance().scales();
  const std::int64_t terms = std::clamp(kMostIntegerProducts / setting.extents.results(), kFewTerms, kMostIntegerTerms);
  Trial trial = examiner.values_at(setting, {{scales.of_operand(0).high, scales.of_operand(1).high}}, terms);
  trial.pattern.salt.reset();  // Terms of one sign make the largest sum.
  return trial;
}

Trial draw_values(Examiner& examiner, const Setting& setting) {
  Random& random = examiner.random();
  Magnitudes magnitudes{.binades = static_cast<int>(random.one_of({1, kMixedBinades}))};
  for (int operand = 0; operand < examiner.form().operand_count(); ++operand) {
    const auto [low, high] = examiner.tolerance().scales().of_operand(operand);
    magnitudes.exponents[operand] = static_cast<int>(random.between(low, high) / random.one_of({1, 1, 4}));
  }
  const auto favoured = static_cast<int>(random.between(0, 1));
  return examiner.values_at(setting, magnitudes, random.one_of({kFewTerms, kFewTerms, 16, kMostExactTerms}), favoured);
}

}  // namespace ulpbench::audit
