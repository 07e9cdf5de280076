#include "judge/function_audit/symptoms.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "judge/function_audit/values.hpp"
#include "judge/verdict/statistics.hpp"

namespace ulpbench::function_audit {
namespace {

/// An error of this many times its limit is no chance.
constexpr double kGrossOverLimit = 4;
/// A true answer that is this small beside the usual one has cancelled or underflowed. Zero is then a fair result.
constexpr double kVanishedBesideUsual = 1.0 / 256;
/// Two errors are alike if they differ by this share at most. Independent ones differ by √2.
constexpr double kAlikeErrors = 0.3;
/// The cosine between two errors is near 1 for a wrong formula, and near 0 for roundings.
constexpr double kSystematicCosine = 0.75;

std::vector<double> values_named(const check::Outputs& outputs, const std::string& name) {
  const auto found = std::ranges::find(outputs, name, &check::Output::name);
  return found == outputs.end() ? std::vector<double>() : values_of(found->values);
}

std::vector<double> zero_unless_finite(std::vector<double> values) {
  std::ranges::replace_if(values, [](double value) { return !std::isfinite(value); }, 0.0);
  return values;
}

/// Empty if the run lacks the output.
std::vector<double> errors_in(const std::string& output, const Answers& answers) {
  const std::vector<double> run = values_named(answers.run, output);
  const std::vector<double> truth = values_named(answers.truth, output);
  return run.size() == truth.size() ? zero_unless_finite(difference(run, truth)) : std::vector<double>();
}

}  // namespace

bool has_cause(const check::Judgement& judgement, Tag tag) {
  return std::ranges::any_of(judgement.outputs, [&](const check::OutputJudgement& output) {
    return std::ranges::count(output.causes, tag, &Cause::tag) > 0;
  });
}

bool has_only_errors_of_floats(const check::Judgement& judgement) {
  if (has_cause(judgement, Tag::not_finite) || has_cause(judgement, Tag::lost_special_value)) return false;
  return std::ranges::all_of(judgement.outputs, [](const check::OutputJudgement& output) {
    return output.verdict != Verdict::fault || output.whole.has_value();
  });
}

bool is_gross(const check::OutputJudgement& output) {
  const auto is_far_over = [](const std::optional<check::Ratio>& ratio) {
    return ratio && ratio->value > kGrossOverLimit * ratio->limit;
  };
  return output.verdict == Verdict::fault &&
         (is_far_over(output.whole) || is_far_over(output.worst_row) || is_far_over(output.worst_element));
}

bool is_gross(const check::Judgement& judgement) {
  return !has_only_errors_of_floats(judgement) ||
         std::ranges::any_of(judgement.outputs, [](const check::OutputJudgement& output) { return is_gross(output); });
}

bool have_same_bits(const check::Outputs& one, const check::Outputs& other) {
  return std::ranges::equal(one, other, [](const check::Output& first, const check::Output& second) {
    return std::ranges::equal(first.values.bytes(), second.values.bytes());
  });
}

std::int64_t count_nan(const check::Outputs& outputs) {
  std::int64_t count = 0;
  for (const check::Output& output : outputs) {
    count += std::ranges::count_if(values_of(output.values), [](double value) { return std::isnan(value); });
  }
  return count;
}

bool is_finite_where_it_failed(const check::Judgement& judgement, const check::Outputs& run,
                               const check::Outputs& truth) {
  return std::ranges::any_of(judgement.outputs, [&](const check::OutputJudgement& output) {
    if (std::ranges::count(output.causes, Tag::not_finite, &Cause::tag) == 0) return false;
    const std::vector<double> values = values_named(run, output.name);
    const std::vector<double> true_values = values_named(truth, output.name);
    return values.size() != true_values.size() ||
           std::ranges::equal(values, true_values, [](double value, double wanted) {
             return std::isfinite(value) || !std::isfinite(wanted);
           });
  });
}

bool is_far_off(const std::string& output, const Answers& answers, const check::Outputs& usual) {
  const double size = root_mean_square(zero_unless_finite(values_named(answers.truth, output)));
  return root_mean_square(errors_in(output, answers)) > kFarOff * size &&
         size > kVanishedBesideUsual * root_mean_square(zero_unless_finite(values_named(usual, output)));
}

bool errs_alike(const std::string& output, const Answers& one, const Answers& other) {
  const std::vector<double> errors = errors_in(output, one);
  const std::vector<double> others = errors_in(output, other);
  return errors.size() == others.size() &&
         root_mean_square(difference(errors, others)) < kAlikeErrors * root_mean_square(errors);
}

bool is_systematic(const std::string& output, const Answers& own, const Answers& nearby) {
  const std::vector<double> errors = errors_in(output, own);
  const std::vector<double> others = errors_in(output, nearby);
  if (errors.empty() || errors.size() != others.size()) return false;
  const double mean_product =
      std::inner_product(errors.begin(), errors.end(), others.begin(), 0.0) / static_cast<double>(errors.size());
  return mean_product > kSystematicCosine * root_mean_square(errors) * root_mean_square(others);
}

}  // namespace ulpbench::function_audit
