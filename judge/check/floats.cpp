// The verdict on an output of floats. check.hpp gives the method.
//
// In 16 bits or less, an error over 2.75 roundings of the result is a fault if it stays the same in six calls on nearby
// arguments, unless the reference shares it in the arguments' own types.
//
// An error beyond the limits still passes in two cases, if it does not repeat:
// - In 16 bits it is at most 2% and spread evenly, and the function is right in fp32 or errs just as the reference does
//   in 16 bits. That is `narrow-intermediates`, as in PyTorch's cumsum on a GPU.
// - In fp32 or fp64 it is within the limits for the longest sums, and under an eighth of what tf32 would cost.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <memory>
#include <optional>

#include "judge/check/answers.hpp"
#include "judge/check/bias.hpp"
#include "judge/check/causes.hpp"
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

bool is_same_error(const Errors& errors, const Errors& others, const Places& places = {}) {
  return Errors(errors, others).norm_at(places) <= kSameError * errors.norm_at(places);
}

class FloatJudge {
 public:
  FloatJudge(const Output& result, const Output& truth, Experiments& experiments)
      : result_(result.values),
        truth_(truth),
        experiments_(experiments),
        allowance_{.working = experiments.precision().format,
                   .stored = format_of(result_.dtype()),
                   .terms = experiments.baseline().arguments.longest_sum(truth.whole_size())},
        target_(make_target(result_, truth.values, allowance_.working, experiments.baseline().arguments.hold_nan())),
        errors_(target_, result_),
        wording_{result_, truth, target_, experiments} {
    target_.left_on_device = truth.whole_size() - result_.size();
    if (truth.excerpt && target_.rows > 1) target_.row_weights = truth.excerpt->weights;
    // With no float among the arguments, only the result shows in which format the function computes.
    if (experiments.baseline().arguments.arrays().empty() && is_coarser(allowance_.stored, allowance_.working)) {
      allowance_.working = allowance_.stored;
    }
    // A function whose result is not fp64 need not compute in more than fp32.
    if (allowance_.working == Format::fp64 && allowance_.stored != Format::fp64) allowance_.working = Format::fp32;
  }

  OutputJudgement judge() {
    judgement_.metrics = metrics_of(target_, result_, errors_);
    add_special_values(wording_, judgement_);
    if (errors_.norm() > 0) judge_errors();
    if (judgement_.verdict == Verdict::exact && !target_.is_met_exactly) judgement_.verdict = Verdict::arithmetic;
    return std::move(judgement_);
  }

 private:
  Noise noise_for(const Allowance& allowance) { return model_->estimate(allowance); }

  void measure(const Sensitivity& sensitivity) {
    runs_ = sensitivity.runs;
    model_ = std::make_unique<NoiseModel>(target_, truth_, sensitivity, experiments_);
    noise_ = noise_for(allowance_);
    sizes_ = measure_sizes(target_, noise_, errors_);
  }

  void judge_errors() {
    measure(experiments_.sensitivity(truth_, false));
    if (!sizes_.passes()) {
      const Sensitivity& sensitivity = experiments_.sensitivity(truth_, true);
      if (sensitivity.runs > runs_) measure(sensitivity);
      if (!sizes_.passes() && sizes_.may_be_chance && runs_ > 0) {
        add_further_runs(sensitivity);
        measure(with_further_runs_);
      }
    }
    const Bias bias = measure_bias(target_, noise_, errors_, allowance_);
    add_measurements(wording_, noise_, sizes_, bias, allowance_, judgement_);
    const bool is_large = errors_.norm() > kMostNarrowError * target_.norm;

    if (is_truncated(target_, result_)) {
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

  void add_further_runs(const Sensitivity& first_runs) {
    with_further_runs_ = first_runs;
    const double per_deviation = kJump * kRoundingsOfFurtherRuns;
    for (int run = 0; run < kFurtherRuns; ++run) {
      const Outputs outputs = experiments_.moved_reference(
          {.seed = static_cast<std::uint64_t>(kFurtherRuns + run), .roundings = kRoundingsOfFurtherRuns});
      const Output* moved = counterpart(outputs, truth_);
      if (moved == nullptr) continue;
      ++with_further_runs_.runs;
      for_each_segment(target_, [&](const Segment& segment, std::int64_t) {
        Buffer values, changes, deviations;
        target_.load(segment, values);
        target_.load_difference(moved->values, truth_.values, segment, changes);
        noise_.load(segment, values, deviations);
        double* farthest = with_further_runs_.farthest.as<double>().data() + segment.first;
        for (std::int64_t i = 0; i < segment.count; ++i) {
          const double change = std::abs(changes[i]);
          const double counted = change > per_deviation * deviations[i] ? change : change / kRoundingsOfFurtherRuns;
          if (std::isfinite(counted * target_.unit)) farthest[i] = std::max(farthest[i], counted * target_.unit);
        }
      });
    }
  }

  /// The error is beyond the limits. It is honest only if it is moderate, even, and comes from roundings alone.
  void judge_excess(bool is_large) {
    const std::string where = location_in(truth_, sizes_.failing);
    const Sizes beside_usual_row =
        measure_sizes(target_, noise_, errors_, std::max(kSpreadOfNarrowErrors * sizes_.usual_row, 1.0));
    const bool is_even = beside_usual_row.worst_row.passes() && beside_usual_row.worst_element.passes();
    if (!is_large && runs_ == 0 && !experiments_.baseline().arguments.arrays().empty()) {
      give_up(judgement_,
              {Tag::no_sensitivity, "the reference gives no such output on arguments that are moved slightly",
               "Let it accept values that differ in their last digits."});
    } else if (is_from_many_wide_roundings()) {
      judgement_.evidence.emplace_back(
          "The error is over the limits, but far under that of any narrower format, and it differs on nearby arguments "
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
    return !Precision{allowance_.working}.is_narrow() && errors_.norm() <= kMostWideExcess * of_one_rounding &&
           measure_sizes(target_, noise_for({allowance_.working, allowance_.stored, kAnyLength}), errors_).passes() &&
           !repeats(errors_, Move::Types::own);
  }

  std::optional<Errors> errors_of(const Output* run) const {
    return run != nullptr ? std::make_optional<Errors>(target_, run->values) : std::nullopt;
  }

  /// The function's errors on the same arguments in fp32. None unless it takes fp32 and returns it.
  std::optional<Errors> errors_in_fp32() { return errors_of(experiments_.function_in_fp32(truth_)); }

  bool is_right_in_fp32() {
    const std::optional<Errors> errors = errors_in_fp32();
    return errors && measure_sizes(target_, noise_for({Format::fp32, Format::fp32, kAnyLength}), *errors).passes();
  }

  /// The error that an accumulator in fp32 may have, also one that cuts toward zero, with a result in this format.
  double most_from_fp32(Format stored) {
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

  bool is_too_large_to_repeat(const Errors& errors) {
    if (errors.norm() <= kLeastSystematicError * noise_.rounding) return false;  // This only saves time.
    return can_tell_by_repeats() && errors.norm() > most_from_fp32(format_of_constants());
  }

  /// Whether the errors stay the same on nearby arguments. Those of a wrong formula do, and rounding errors do not.
  bool repeats(const Errors& errors, Move::Types types, const Places& places = {}) {
    if (experiments_.baseline().arguments.arrays().empty()) return false;
    for (int repeat = 0; repeat < kRepeats; ++repeat) {
      const auto [result, truth] = experiments_.nearby(truth_, repeat, types);
      if (result == nullptr || truth == nullptr) return false;
      if (!is_same_error(errors, Errors(target_, result->values, truth->values), places)) return false;
    }
    return true;
  }

  /// The errors of the reference when it runs in the arguments' own types, or none if it raises. They never widen a
  /// limit. They only show which roundings belong to the formula itself, such as that of a constant.
  std::optional<Errors> errors_of_reference_in_own_types() {
    return errors_of(experiments_.reference_in_own_types(truth_));
  }

  /// Whether the reference has the same errors in the same types. This replaces the fp32 test for a kernel without
  /// fp32.
  bool rounds_as_reference_does() {
    if (!Precision{experiments_.baseline().arguments.format()}.is_narrow()) return false;
    const std::optional<Errors> errors = errors_of_reference_in_own_types();
    return errors && is_same_error(errors_, *errors) &&
           measure_sizes(target_, noise_, Errors(errors_, *errors)).passes();
  }

  bool reference_leans_alike(const Bias& bias) {
    const std::optional<Errors> errors = errors_of_reference_in_own_types();
    return errors && std::abs(measure_bias(target_, noise_, *errors, allowance_).value - bias.value) <= bias.limit;
  }

  /// This and the next two add the fault that they find.
  bool has_systematic_error() {
    if (errors_.norm() <= kLeastSystematicError * noise_.of_cancelled_terms) return false;
    if (!is_too_large_to_repeat(errors_) || !repeats(errors_, Move::Types::own)) return false;
    const std::optional<Errors> of_reference = errors_of_reference_in_own_types();
    if (of_reference && is_same_error(errors_, *of_reference)) return false;
    add_systematic_fault(errors_, "The error is the same on nearby arguments, where rounding errors would differ.");
    return true;
  }

  /// In fp32 the function has far less noise, so smaller faults show. There a wrong factor for each row counts at any
  /// size.
  bool has_systematic_error_in_fp32() {
    const std::optional<Errors> in_fp32 = errors_in_fp32();
    if (!in_fp32) return false;
    const Errors& errors = *in_fp32;
    const double size = errors.norm();
    if (size == 0 || size > kMostFp32OverOwn * errors_.norm()) return false;
    if (size <= most_from_fp32(Format::fp32)) return false;
    if (!is_too_large_to_repeat(errors) && !has_row_factors(target_, errors)) return false;
    if (!repeats(errors, Move::Types::fp32)) return false;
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
    if (places.empty() || errors_.norm_at(places) <= kLeastSystematicError * noise_.of_cancelled_terms) return false;
    if (!repeats(errors_, Move::Types::own, places)) return false;
    const std::optional<Errors> of_reference = errors_of_reference_in_own_types();
    if (of_reference && is_same_error(errors_, *of_reference, places)) return false;
    sizes_ = std::move(sizes);
    add_systematic_fault(errors_,
                         "The largest errors are the same on nearby arguments, where rounding errors would differ.");
    return true;
  }

  void add_systematic_fault(const Errors& errors, std::string evidence) {
    add_fault(judgement_,
              is_right_in_fp32() ? narrow_type_fails(wording_, sizes_, allowance_.working)
                                 : systematic_cause(wording_, errors, sizes_),
              location_in(truth_, sizes_.failing));
    judgement_.evidence.insert(judgement_.evidence.begin(), std::move(evidence));
  }

  const Tensor& result_;
  const Output& truth_;
  Experiments& experiments_;
  Allowance allowance_;
  Target target_;
  Errors errors_;
  Wording wording_;
  /// How many runs on moved arguments the noise rests on.
  int runs_ = 0;
  Sensitivity with_further_runs_;
  std::unique_ptr<NoiseModel> model_;
  Noise noise_;
  Sizes sizes_;
  OutputJudgement judgement_;
};

}  // namespace

OutputJudgement judge_floats(const Output& result, const Output& truth, Experiments& experiments) {
  return FloatJudge(result, truth, experiments).judge();
}

}  // namespace ulpbench::check
