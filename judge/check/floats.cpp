// The verdict on an output of floats. check.hpp gives the method.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "judge/check/answers.hpp"
#include "judge/check/bias.hpp"
#include "judge/check/causes.hpp"
#include "judge/verdict/location.hpp"
#include "reference/numbers/format.hpp"

namespace ulpbench::check {
namespace {

/// Before a few elements or rows fail, the reference runs this many more times, on arguments that are moved further.
constexpr int kFurtherRuns = 16;
constexpr double kRoundingsOfFurtherRuns = 4;
/// An element that changes by this many standard deviations has crossed a discontinuity, as in a ReLU's gradient or a
/// router's choice. A smaller move could cross it too, so that change is not scaled down with the size of the move.
constexpr double kJump = 6;

/// Narrow arithmetic that nobody declared may cost this relative error. A scan of 4096 terms in bf16 has up to 1.5%.
constexpr double kMostNarrowError = 0.02;
/// Those errors grow with the partial sums, which the sensitivity misses. So they get this factor on the median row's.
constexpr double kSpreadOfNarrowErrors = 2;
/// In fp32, an error over the limits may still be this many roundings of the arguments: an eighth of tf32's error.
constexpr double kMostWideExcess = 1024;

/// Rounding the result and one constant or table gives up to 2.6 times the error of rounding the result alone.
constexpr double kLeastSystematicError = 2.75;
/// Two errors are the same if their difference is under this share of them. Independent ones differ by √2.
constexpr double kSameError = 0.7;
/// A single rounding error is the same by chance in one repeat of four.
constexpr int kRepeats = 6;
/// A wrong formula shows in 16 bits too. A kernel whose fp32 error is over this many times that just misreads fp32.
constexpr double kMostFp32OverOwn = 2;

constexpr std::int64_t kAnyLength = std::numeric_limits<std::int64_t>::max();

/// Some elements of an output. An empty list stands for all of them.
using Places = std::vector<std::int64_t>;

double norm_at(const std::vector<double>& values, const Places& places) {
  double squares = 0;
  for (const std::int64_t i : places) squares += values[i] * values[i];
  return places.empty() ? norm_of(values) : std::sqrt(squares);
}

bool is_same_error(const std::vector<double>& errors, const std::vector<double>& others, const Places& places = {}) {
  return norm_at(difference(errors, others), places) <= kSameError * norm_at(errors, places);
}

class FloatJudge {
 public:
  FloatJudge(const Output& result, const Output& truth, Experiments& experiments)
      : result_(result.values),
        truth_(truth),
        experiments_(experiments),
        allowance_{.working = experiments.precision().format,
                   .stored = format_of(result_.dtype()),
                   .terms = experiments.baseline().arguments.longest_sum(result_.size())},
        target_(make_target(result_, truth.values, allowance_.working, experiments.baseline().arguments.hold_nan())),
        errors_(errors_of(target_, result_)),
        wording_{result_, truth.values, target_} {
    // With no float among the arguments, only the result shows in which format the function computes.
    if (experiments.baseline().arguments.arrays().empty() && is_coarser(allowance_.stored, allowance_.working)) {
      allowance_.working = allowance_.stored;
    }
    // A function whose result is not fp64 need not compute in more than fp32.
    if (allowance_.working == Format::fp64 && allowance_.stored != Format::fp64) allowance_.working = Format::fp32;
  }

  OutputJudgement judge() {
    measure_metrics();
    add_special_values(wording_, judgement_);
    if (norm_of(errors_) > 0) judge_errors();
    if (judgement_.verdict == Verdict::exact && !equals_truth()) judgement_.verdict = Verdict::arithmetic;
    return std::move(judgement_);
  }

 private:
  void measure_metrics() {
    std::vector<long double> truth(target_.values.size());
    for (std::size_t i = 0; i < truth.size(); ++i)
      truth[i] = target_.compared[i] ? target_.values[i] * target_.unit : kNan;
    for (const std::int64_t i : target_.not_finite) truth[i] = truth_.values.at(i);
    judgement_.metrics = measure_error(result_, truth);
    // The infinities of a mask are right, and so do not count.
    judgement_.metrics.nonfinite = std::ssize(target_.not_finite);
    if (target_.compared_count == 0 && target_.not_finite.empty()) judgement_.metrics.checked_elements = 0;
  }

  bool equals_truth() const { return std::ranges::equal(values_of(result_), values_of(truth_.values), is_same_value); }

  Noise noise_for(const Allowance& allowance) const {
    return estimate_noise(target_, truth_, sensitivity_, experiments_, allowance);
  }

  void measure() {
    noise_ = noise_for(allowance_);
    sizes_ = measure_sizes(target_, noise_, errors_);
  }

  void judge_errors() {
    sensitivity_ = experiments_.sensitivity(truth_);
    measure();
    if (!sizes_.passes() && sizes_.may_be_chance && sensitivity_.runs > 0) {
      add_further_runs();
      measure();
    }
    const Bias bias = measure_bias(target_, noise_, errors_, allowance_);
    add_measurements(wording_, noise_, sizes_, bias, allowance_, judgement_);
    const bool is_large = norm_of(errors_) > kMostNarrowError * target_.norm;

    if (is_truncated(target_, errors_, allowance_.stored)) {
      add_fault(judgement_, truncated_result(allowance_.stored), "every element");
    } else if (!sizes_.passes()) {
      judge_excess(is_large);
    } else if (has_systematic_error() || has_systematic_error_in_fp32() || has_systematic_error_in_places()) {
      return;
    } else if (!bias.passes() && !is_right_in_fp32() && !reference_leans_alike(bias)) {
      add_fault(judgement_, one_factor(bias.value), "the whole");
    } else if (is_large && sizes_.whole.limit * noise_.whole >= target_.norm && !noise_.vanishes_beside_others) {
      give_up(judgement_,
              {Tag::ill_conditioned, "honest rounding is so large beside the true answer that zeros would pass too",
               "Choose arguments whose result neither cancels nor underflows."});
    }
  }

  void add_further_runs() {
    const double per_deviation = kJump * kRoundingsOfFurtherRuns * target_.unit;
    for (int run = 0; run < kFurtherRuns; ++run) {
      const Outputs outputs = experiments_.moved_reference(
          {.seed = static_cast<std::uint64_t>(kFurtherRuns + run), .roundings = kRoundingsOfFurtherRuns});
      const Output* moved = counterpart(outputs, truth_);
      if (moved == nullptr) continue;
      ++sensitivity_.runs;
      const std::vector<double> changes = errors_of(target_, moved->values);
      for (std::size_t i = 0; i < changes.size(); ++i) {
        const double change = std::abs(changes[i]) * target_.unit;
        sensitivity_.add(i, change > per_deviation * noise_.elements[i] ? change : change / kRoundingsOfFurtherRuns);
      }
    }
  }

  /// The error is beyond the limits. It is honest only if it is moderate, even, and comes from roundings alone.
  void judge_excess(bool is_large) {
    const std::string where = location_of(result_.shape(), sizes_.failing);
    const Sizes beside_usual_row =
        measure_sizes(target_, noise_, errors_, std::max(kSpreadOfNarrowErrors * sizes_.usual_row, 1.0));
    const bool is_even = beside_usual_row.worst_row.passes() && beside_usual_row.worst_element.passes();
    if (!is_large && sensitivity_.runs == 0 && !experiments_.baseline().arguments.arrays().empty()) {
      give_up(judgement_,
              {Tag::no_sensitivity, "the reference gives no such output on arguments that are moved slightly",
               "Let it accept values that differ in their last digits."});
    } else if (is_from_many_wide_roundings()) {
      judgement_.evidence.emplace_back(
          "That is over the limits, but far under the error of any narrower format, and it differs on nearby arguments "
          "as rounding errors do.");
    } else if (!is_right_in_fp32() && (is_large || !rounds_as_reference_does())) {
      add_fault(judgement_, cause_of(wording_, errors_, sizes_, sizes_.whole.limit * noise_.whole, allowance_), where);
    } else if (is_large || !is_even) {
      add_fault(judgement_, narrow_type_fails(wording_, sizes_, allowance_.working), where);
    } else if (!has_systematic_error() && !has_systematic_error_in_fp32()) {
      judgement_.causes.push_back(narrow_intermediates(allowance_.working));
    }
  }

  /// A function in fp32 may round far more often, or far larger values, than the arguments suggest.
  bool is_from_many_wide_roundings() {
    const double of_one_rounding = kTypicalRoundoff * roundoff_of(allowance_.working) * noise_.sensitivity;
    return !Precision{allowance_.working}.is_narrow() && norm_of(errors_) <= kMostWideExcess * of_one_rounding &&
           measure_sizes(target_, noise_for({allowance_.working, allowance_.stored, kAnyLength}), errors_).passes() &&
           !repeats(errors_, Move::Types::own);
  }

  /// The function's errors on the same arguments in fp32. Empty unless it takes fp32 and returns it.
  std::vector<double> errors_in_fp32() {
    const Output* result = experiments_.function_in_fp32(truth_);
    return result != nullptr ? errors_of(target_, result->values) : std::vector<double>();
  }

  bool is_right_in_fp32() {
    const std::vector<double> errors = errors_in_fp32();
    return !errors.empty() &&
           measure_sizes(target_, noise_for({Format::fp32, Format::fp32, kAnyLength}), errors).passes();
  }

  /// The error that an accumulator in fp32 may have, also one that cuts toward zero, with a result in this format.
  double most_from_fp32(Format stored) const {
    return kLeastSystematicError * noise_for({Format::fp32, stored, kAnyLength}).whole;
  }

  /// Whether an error that repeats shows a fault. Not in tf32, which is truncated, so that its honest errors repeat
  /// too.
  bool can_tell_by_repeats() const {
    return Precision{allowance_.working}.is_narrow() && allowance_.working != Format::tf32;
  }

  /// The coarsest format in which the function may hold constants and tables. Their rounding errors repeat honestly.
  Format format_of_constants() const {
    Format coarsest = experiments_.baseline().expect.format;
    for (const Tensor& array : experiments_.baseline().arguments.arrays()) {
      if (is_fp8(format_of(array.dtype())) && is_coarser(Format::bf16, coarsest)) coarsest = Format::bf16;
    }
    return is_coarser(coarsest, allowance_.stored) ? coarsest : allowance_.stored;
  }

  bool is_too_large_to_repeat(const std::vector<double>& errors) const {
    if (norm_of(errors) <= kLeastSystematicError * noise_.rounding) return false;  // This only saves time.
    return can_tell_by_repeats() && norm_of(errors) > most_from_fp32(format_of_constants());
  }

  /// Whether the errors stay the same on nearby arguments. Those of a wrong formula do, and rounding errors do not.
  bool repeats(const std::vector<double>& errors, Move::Types types, const Places& places = {}) {
    if (experiments_.baseline().arguments.arrays().empty()) return false;
    for (int repeat = 0; repeat < kRepeats; ++repeat) {
      const auto [result, truth] = experiments_.nearby(truth_, repeat, types);
      if (result == nullptr || truth == nullptr) return false;
      const std::vector<double> anew =
          difference(errors_of(target_, result->values), errors_of(target_, truth->values));
      if (!is_same_error(errors, anew, places)) return false;
    }
    return true;
  }

  /// The errors of the reference when it runs in the arguments' own types, or none if it raises. They never widen a
  /// limit. They only show which roundings belong to the formula itself, such as that of a constant.
  std::vector<double> errors_of_reference_in_own_types() {
    const Output* run = experiments_.reference_in_own_types(truth_);
    return run != nullptr ? errors_of(target_, run->values) : std::vector<double>();
  }

  /// Whether the reference has the same errors in the same types. This replaces the fp32 test for a kernel without
  /// fp32.
  bool rounds_as_reference_does() {
    if (!Precision{experiments_.baseline().arguments.format()}.is_narrow()) return false;
    const std::vector<double> errors = errors_of_reference_in_own_types();
    return !errors.empty() && is_same_error(errors_, errors) &&
           measure_sizes(target_, noise_, difference(errors_, errors)).passes();
  }

  bool reference_leans_alike(const Bias& bias) {
    const std::vector<double> errors = errors_of_reference_in_own_types();
    return !errors.empty() &&
           std::abs(measure_bias(target_, noise_, errors, allowance_).value - bias.value) <= bias.limit;
  }

  /// This and the next two add the fault that they find.
  bool has_systematic_error() {
    if (norm_of(errors_) <= kLeastSystematicError * noise_.of_cancelled_terms) return false;
    if (!is_too_large_to_repeat(errors_) || !repeats(errors_, Move::Types::own)) return false;
    const std::vector<double> of_reference = errors_of_reference_in_own_types();
    if (!of_reference.empty() && is_same_error(errors_, of_reference)) return false;
    add_systematic_fault(errors_, "The error is the same on nearby arguments, where rounding errors would differ.");
    return true;
  }

  /// In fp32 the function has far less noise, so smaller faults show. There a wrong factor for each row counts at any
  /// size.
  bool has_systematic_error_in_fp32() {
    const std::vector<double> errors = errors_in_fp32();
    const double size = norm_of(errors);
    if (size == 0 || size > kMostFp32OverOwn * norm_of(errors_)) return false;
    if (!is_too_large_to_repeat(errors) && !has_row_factors(target_, errors)) return false;
    if (size <= most_from_fp32(Format::fp32) || !repeats(errors, Move::Types::fp32)) return false;
    add_systematic_fault(errors, fmt::format("On the same arguments in fp32 the relative error is {:.2g}. It is the "
                                             "same on nearby arguments, where rounding errors would differ.",
                                             size / target_.norm));
    return true;
  }

  /// Noise of many roundings hides a few wrong elements from the other tests. This asks if the largest errors repeat.
  bool has_systematic_error_in_places() {
    if (!can_tell_by_repeats() || noise_.whole <= kLeastSystematicError * noise_.rounding) return false;
    const Noise of_constants = noise_for({Format::fp32, format_of_constants(), kAnyLength});
    Sizes sizes = measure_sizes(target_, of_constants, errors_, kLeastSystematicError);
    const Places& places = sizes.failing;
    if (places.empty() || norm_at(errors_, places) <= kLeastSystematicError * noise_.of_cancelled_terms) return false;
    if (!repeats(errors_, Move::Types::own, places)) return false;
    const std::vector<double> of_reference = errors_of_reference_in_own_types();
    if (!of_reference.empty() && is_same_error(errors_, of_reference, places)) return false;
    sizes_ = std::move(sizes);
    add_systematic_fault(errors_,
                         "The largest errors are the same on nearby arguments, where rounding errors would differ.");
    return true;
  }

  void add_systematic_fault(const std::vector<double>& errors, std::string evidence) {
    add_fault(judgement_,
              is_right_in_fp32() ? narrow_type_fails(wording_, sizes_, allowance_.working)
                                 : systematic_cause(wording_, errors, sizes_),
              location_of(result_.shape(), sizes_.failing));
    judgement_.evidence.insert(judgement_.evidence.begin(), std::move(evidence));
  }

  const Tensor& result_;
  const Output& truth_;
  Experiments& experiments_;
  Allowance allowance_;
  Target target_;
  std::vector<double> errors_;
  Wording wording_;
  Sensitivity sensitivity_;
  Noise noise_;
  Sizes sizes_;
  OutputJudgement judgement_;
};

}  // namespace

OutputJudgement judge_floats(const Output& result, const Output& truth, Experiments& experiments) {
  return FloatJudge(result, truth, experiments).judge();
}

}  // namespace ulpbench::check
