// A result has the usual accuracy if one of these holds:
//
// 1. Each element is within the noise of the usual arithmetic, whatever the order of its additions.
// 2. A replay of the usual arithmetic gives it, and has neither stalled nor drifted far.
// 3. Taken as a whole, it errs little more than the usual arithmetic does. This admits tensor cores, whose cuts toward
//    zero are no noise, and narrow steps that the result's own rounding hides.
#include "judge/explain/report/usual_accuracy.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "judge/explain/arithmetic/confidence.hpp"
#include "judge/explain/report/advice.hpp"
#include "judge/explain/report/expectation.hpp"
#include "judge/explain/thresholds.hpp"
#include "judge/verdict/statistics.hpp"
#include "reference/numbers/format.hpp"

namespace ulpbench::explain {
namespace {

/// A tensor core adds at least this many 16-bit terms before it cuts the sum, since Ampere.
constexpr double kTermsBetweenCuts = 8;

SumPrecision usual_precision(const Formula& formula) {
  const auto is_fp64 = [](const OperandView& view) { return !view.values || view.values->dtype() == DType::fp64; };
  return is_fp64(formula.a) && is_fp64(formula.b) ? SumPrecision::fp64 : SumPrecision::fp32;
}

/// The tensor cores' arithmetic that takes both operands as they are stored, if there is one.
std::optional<GemmArithmetic> usual_tensor_cores(const Formula& formula) {
  if (formula.operation != Operation::gemm) return std::nullopt;
  const DType a = formula.a.values->dtype();
  const DType b = formula.b.values->dtype();
  const DType wider = size_of(a) >= size_of(b) ? a : b;
  if (!is_float(wider) || size_of(wider) > 2) return std::nullopt;
  GemmArithmetic arithmetic = find_variant(Operation::gemm, name_of(wider)).gemm();
  if (is_fp8(format_of(a)) && is_fp8(format_of(b))) arithmetic.b.format = format_of(b);
  if (!formula.a.range.fits(arithmetic.a.format) || !formula.b.range.fits(arithmetic.b.format)) return std::nullopt;
  return arithmetic;
}

/// The orders to replay. Ada stands in for all before Hopper, which truncate more. A very long K is split, without Ada.
std::vector<GemmOrder> usual_orders(const Formula& formula, const GemmArithmetic& arithmetic) {
  const Arch arch = formula.options.arch.value_or(Arch::hopper);
  if (formula.k > kLongestChain && arithmetic.chain_length == 0) return {{.arch = arch, .k_per_split = kLongestChain}};
  if (formula.options.arch) return {{arch}};
  return {{arch}, {Arch::ada}};
}

/// The fitted casts if they only decode a quantised operand to the other's 16 bits, which is usual. Otherwise none.
Casts usual_casts(const Formula& formula, Casts fitted) {
  const std::optional<Format> decoded = formula.decoded_format();
  if (!decoded || !fitted.only_converts()) return {};
  for (Conversion* operand : {&fitted.a, &fitted.b}) {
    if (*operand == kAsStored) continue;
    // tf32 has the digits of fp16, so the fit may have chosen either.
    if (unit_roundoff(*operand) != unit_roundoff({*decoded})) return {};
    *operand = {*decoded};
  }
  return fitted;
}

class UsualAccuracy {
 public:
  UsualAccuracy(const ElementSample& sample, const Fit& fit)
      : sample_(sample),
        fit_(fit),
        stored_(format_of(sample.observed->input.values.dtype())),
        precision_(usual_precision(sample.formula())),
        casts_(usual_casts(sample.formula(), fit.hypothesis.casts)),
        plain_(assess(sample, {casts_, {.output = {stored_}}, precision_},
                      fit.hypothesis.casts == casts_ ? fit.terms : nullptr)) {}

  Expectation check(const ReplayCheck& proof) const {
    if (has_uncalled_special_value())
      return unmet("it has an infinity or NaN where the true answer, rounded to the result's type, has another value");
    const bool is_replayed = !proof.matches.empty() && is_usual(fit_.hypothesis);
    if (is_replayed && has_stalled()) {
      return unmet("its running sum has stalled: it is so large that a typical term no longer changes it",
                   kShortenTheSum);
    }
    if (is_within_noise()) return met(fmt::format("the error is within the noise of {} sums", name_of(precision_)));
    if (!is_replayed) return compare_errors();
    const double drift = accumulator_error(sample_, fit_);
    if (drift <= kMostDriftOfRunningSum) return met(fmt::format("a replay in {} gives it", name_of(precision_)));
    return unmet(fmt::format("its running sum has drifted by {:.3g}%, and {:g}% is allowed", 100 * drift,
                             100 * kMostDriftOfRunningSum),
                 kShortenTheSum);
  }

 private:
  static Expectation met(std::string detail) { return {std::string(kUsualAccuracy), true, std::move(detail)}; }
  static Expectation unmet(std::string detail, std::string_view advice = "") {
    return {std::string(kUsualAccuracy), false, std::move(detail), std::string(advice)};
  }

  /// A usual epilogue rounds to nearest, and only to the result's type or the accumulator's, but may do so at each
  /// step.
  bool is_usual(const Epilogue& epilogue) const {
    const auto is_allowed = [&](Format format) {
      return format == stored_ || !is_coarser(format, format_of(precision_));
    };
    return !epilogue.rounds_oddly() && !epilogue.approximate_activation && epilogue.count == Format::fp64 &&
           std::ranges::all_of(std::array{epilogue.output.format, epilogue.early.value_or(stored_), epilogue.bias},
                               is_allowed);
  }
  bool is_usual(const Hypothesis& hypothesis) const {
    return hypothesis.casts == Casts{} && !is_coarser(hypothesis.precision, precision_) &&
           is_usual(hypothesis.epilogue);
  }

  long double exact(std::size_t at) const { return sample_.elements[at].result_of(plain_.terms->sums[at]); }

  /// Whether an infinity or NaN is unjustified. Sums near the largest number may overflow, and so may partial sums.
  bool has_uncalled_special_value() const {
    const double near = kMinoritySteps * unit_roundoff({stored_}) * largest_finite(stored_);
    for (std::size_t at = 0; at < sample_.size(); ++at) {
      const double value = sample_.elements[at].value;
      if (!std::isfinite(value) && !plain_.residuals[at].noise.may_overflow &&
          error_of(value, exact(at), stored_) > near)
        return true;
    }
    return false;
  }

  bool has_stalled() const {
    for (std::size_t at = 0; at < sample_.size(); ++at) {
      const Profile& terms = fit_.terms->profiles[at];
      const double spacing = ulp_at(static_cast<double>(sample_.elements[at].implied_sum()), format_of(precision_));
      const bool terms_vanish = std::isfinite(spacing) && terms.magnitudes / terms.count <= spacing / 2;
      if (terms_vanish && fit_.residuals[at].distance > 0) return true;
    }
    return false;
  }

  /// Whether the fit holds without its allowance for truncation in tensor cores, which is a loose worst case.
  static bool holds_without_cuts(const Fit& fit) {
    if (fit.needs_cuts()) return false;
    std::vector<double> deviations;
    deviations.reserve(fit.residuals.size());
    for (const Residual& residual : fit.residuals)
      deviations.push_back(residual.distance == 0 ? 0 : residual.distance / (residual.usual() - residual.noise.cuts));
    return !is_too_noisy(deviations);
  }

  bool is_within_noise() const {
    if (holds_without_cuts(plain_)) return true;
    return std::ranges::any_of(possible_epilogues(sample_), [&](const Epilogue& epilogue) {
      return is_usual(epilogue) && holds_without_cuts(assess(sample_, {casts_, epilogue, precision_}, plain_.terms));
    });
  }

  /// What the usual arithmetic typically adds to each element: the result's rounding and the accumulator's noise, or
  /// the error of the tensor cores if that is more.
  std::vector<double> typical_errors(const std::optional<GemmArithmetic>& tensor_cores) const {
    std::vector<double> errors;
    errors.reserve(sample_.size());
    const auto error_from = [&](std::size_t at, long double sum) {
      const double value = round_to(static_cast<double>(sample_.elements[at].result_of(sum)), stored_);
      const double error = error_of(value, exact(at), stored_);
      return std::isfinite(error) ? error : 0;
    };
    for (std::size_t at = 0; at < sample_.size(); ++at) {
      const Residual& residual = plain_.residuals[at];
      errors.push_back(std::hypot(error_from(at, residual.predicted),
                                  (residual.usual() - residual.noise.cuts) * sample_.elements[at].scale));
    }
    if (!tensor_cores) return errors;
    for (const GemmOrder& order : usual_orders(sample_.formula(), *tensor_cores)) {
      if (why_unsupported(*tensor_cores, order)) continue;
      const Sums replayed = replay_product(sample_, *tensor_cores, order);
      for (std::size_t at = 0; at < sample_.size(); ++at)
        errors[at] = std::max(errors[at], error_from(at, replayed[at]));
    }
    return errors;
  }

  /// How far chance can take an element's error beyond the typical one, in the accumulator's units.
  double by_chance(std::size_t at, const std::optional<GemmArithmetic>& tensor_cores) const {
    const Profile& terms = plain_.terms->profiles[at];
    const double size = std::sqrt(terms.squares);
    double sigma = plain_.residuals[at].noise.sigma;
    if (!tensor_cores) return kSigmas * sigma;
    if (is_fp8(tensor_cores->a.format)) {
      sigma += power_of_two(1 - significant_bits(SumPrecision::fp8)) * size;
    } else {  // Each cut takes about a roundoff of the running sum, which wanders at random.
      const double cuts = std::min<double>(terms.count, kLongestChain) / kTermsBetweenCuts;
      sigma = std::hypot(sigma, unit_roundoff({Format::fp32}) * cuts * size / std::numbers::sqrt3);
    }
    // By default libraries keep split-K partial sums in a 16-bit result's type. Two parts are the worst case.
    const double of_parts =
        kSigmaOfRounding * unit_roundoff({stored_}) * std::hypot(size, terms.sum / std::numbers::sqrt2);
    // They may also round the product to it before a bias, a scale or an activation.
    const double of_epilogue = sample_.formula().has_epilogue() ? unit_roundoff({stored_}) * std::abs(terms.sum) : 0;
    return kSigmas * sigma + (is_fp8(stored_) ? 0 : kFewElementsMargin * of_parts + of_epilogue);
  }

  /// Compares the norm of the errors with the usual arithmetic's. For chance, the allowed norm grows by the most that
  /// chance can add to one element.
  Expectation compare_errors() const {
    const std::optional<GemmArithmetic> tensor_cores = usual_tensor_cores(sample_.formula());
    std::vector<double> own;
    double chance = 0;
    for (std::size_t at = 0; at < sample_.size(); ++at) {
      const SampledElement& element = sample_.elements[at];
      own.push_back(std::isfinite(element.value) ? observed_error(sample_, element, plain_.terms->sums[at]) : 0);
      const double more = by_chance(at, tensor_cores) * std::abs(element.scale);
      if (std::isfinite(more)) chance = std::max(chance, more);
    }
    const double error = root_mean_square(own);
    const double allowed =
        kExpectedErrorRatio * root_mean_square(typical_errors(tensor_cores)) + chance / std::sqrt(sample_.size());
    const std::string usual =
        fmt::format("the operands' own precision and an {} accumulator allow", name_of(precision_));
    if (error <= allowed) return met("the error is no more than " + usual);
    return unmet(std::isinf(error / allowed) ? "it is not exact, which is all that " + usual
                                             : fmt::format("the error is {:.3g} times what {}", error / allowed, usual),
                 "If this arithmetic is meant, name its variant with --expect.");
  }

  const ElementSample& sample_;
  const Fit& fit_;
  Format stored_;
  SumPrecision precision_;
  Casts casts_;
  /// The usual arithmetic, with one rounding to the result's type.
  Fit plain_;
};

}  // namespace

Expectation check_usual_accuracy(const ElementSample& sample, const Fit& fit, const ReplayCheck& proof) {
  return UsualAccuracy(sample, fit).check(proof);
}

}  // namespace ulpbench::explain
