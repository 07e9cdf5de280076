// The public functions. The top of diagnosis.cpp explains how one result is judged.
#include "ulpbench/explain.hpp"

#include <algorithm>

#include "judge/explain/diagnosis.hpp"
#include "judge/explain/integers.hpp"
#include "judge/explain/other_activation.hpp"
#include "judge/explain/report/accuracy.hpp"
#include "judge/explain/report/advice.hpp"
#include "reference/numbers/float_mode.hpp"

namespace ulpbench::explain {
namespace {

/// Explains an empty result, or a right one in integers, without any fit. Returns nothing for other results.
std::optional<Explanation> explain_at_sight(const Observed& observed) {
  if (observed.size() == 0) {
    return Explanation{.verdict = Verdict::inconclusive, .causes = {nothing_compared("the result has no elements")}};
  }
  std::optional<Explanation> explanation = observed.is_integral() ? explain_integers(observed) : std::nullopt;
  const std::string& expected = observed.formula.options.expect;
  if (!explanation || expected.empty()) return explanation;
  const Variant* variant = variant_named(observed.formula.operation, expected);
  const bool may_wrap = variant == nullptr ||
                        (variant->operation() == Operation::sum && variant->sum().accumulator == Accumulator::narrow);
  const bool exact = explanation->verdict == Verdict::exact;
  explanation->expectation = {expected, exact || (may_wrap && !explanation->lost_to_range),
                              exact ? "the result is exact" : "the sum leaves the range of the type that holds it"};
  return explanation;
}

Explanation explain_result(const Observed& observed, Predictions& predictions, std::vector<std::int64_t> contested) {
  if (std::optional<Explanation> explanation = explain_at_sight(observed)) return *explanation;
  const Diagnosed found = diagnose(observed, predictions, std::move(contested));
  if (found.is_certain) return found.explanation;
  return explain_by_other_activation(observed, predictions, found.explanation).value_or(found.explanation);
}

Report report_on(const Formula& formula, const std::vector<Input>& results) {
  std::vector<Observed> observed;
  observed.reserve(results.size());
  for (const Input& result : results) {
    observed.push_back(observe(formula, result));
    observed.back().progress = {observed.size() - 1, results.size()};
  }
  std::vector<std::vector<std::int64_t>> contested(results.size());
  std::vector<Differences> differences;
  for (std::size_t first = 0; first < results.size(); ++first) {
    for (std::size_t second = first + 1; second < results.size(); ++second) {
      for (const std::int64_t position : differences.emplace_back(observed[first], observed[second]).positions) {
        for (const std::size_t which : {first, second}) contested[which].push_back(observed[which].index_at(position));
      }
    }
  }
  Report report{formula.notes};
  Predictions predictions;
  for (std::size_t at = 0; at < results.size(); ++at)
    report.results.push_back(explain_result(observed[at], predictions, contested[at]));
  for (std::size_t first = 0; first < results.size(); ++first) {
    for (std::size_t second = first + 1; second < results.size(); ++second) {
      report.comparisons.push_back(
          compare(observed, report.results, first, second, differences[report.comparisons.size()]));
    }
  }
  return report;
}

/// Higher for a report that leaves more in doubt. A 16-bit accumulator can stand in for any errors of its size.
int doubt_of(const Report& report) {
  const auto names = [&](Tag tag) {
    return std::ranges::any_of(report.results, [&](const Explanation& result) {
      return std::ranges::count(result.causes, tag, &Cause::tag) > 0;
    });
  };
  if (!passes(report)) return names(Tag::unexplained) ? 3 : 2;
  return names(Tag::fp16_accumulator) || names(Tag::bf16_accumulator) ? 1 : 0;
}

}  // namespace

void validate_expect(Operation operation, std::string_view expect) {
  if (!expect.empty() && expect != kUsualAccuracy) find_variant(operation, expect);
}

Report gemm(const Input& a, const Input& b, const std::vector<Input>& results, const Options& options) {
  const DefaultFloatMode mode;
  const Formula formula = gemm_formula(a, b, options);
  Report report = report_on(formula, results);
  if (doubt_of(report) > 0 && formula.has_scale() && formula.decoded_format()) {
    const Formula decoded = gemm_formula(a, b, options, ScalesOf::decoded_lines);
    if (decoded.has_block_scales()) {
      if (Report other = report_on(decoded, results); doubt_of(other) < doubt_of(report)) return other;
    }
  }
  if (!formula.has_ambiguous_scales || results.empty()) return report;
  // The first result shows which reading of the scales was meant.
  Report by_blocks = report_on(gemm_formula(a, b, options, ScalesOf::blocks), results);
  return std::move(by_blocks.results[0].rel_error < report.results[0].rel_error ? by_blocks : report);
}

Report sum(const Input& x, std::optional<int> axis, const std::vector<Input>& results, const Options& options) {
  return sum_over(x, axis ? std::vector{*axis} : std::vector<int>{}, results, options);
}

Report sum_over(const Input& x, const std::vector<int>& axes, const std::vector<Input>& results,
                const Options& options) {
  const DefaultFloatMode mode;
  return report_on(sum_formula(x, axes, options), results);
}

Report affine(const Input& matrices, const Input& vectors, const std::vector<Input>& results, const Options& options) {
  const DefaultFloatMode mode;
  return report_on(affine_formula(matrices, vectors, options), results);
}

bool passes(const Explanation& explanation) {
  return is_honest(explanation.verdict) && !explanation.lost_to_range &&
         (!explanation.expectation || explanation.expectation->met);
}

bool passes(const Report& report) {
  return std::ranges::all_of(report.results, [](const Explanation& result) { return passes(result); });
}

}  // namespace ulpbench::explain
