#include "judge/explain/faults/weighing.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "judge/explain/report/phrases.hpp"
#include "judge/explain/thresholds.hpp"
#include "judge/verdict/statistics.hpp"
#include "judge/verdict/wording.hpp"

namespace ulpbench::explain {
namespace {

/// The errors of one side, honest or faulty, on the elements that both sides predict.
struct Side {
  std::vector<double> bits;
  /// These cover only the elements that are finite on both sides.
  std::vector<double> errors;
  std::vector<double> distances;
  SlopeFit along_sums;

  void add_finite(const SampledElement& element, const Residual& residual, double error) {
    errors.push_back(error);
    distances.push_back(residual.replayed ? 0 : residual.distance * element.scale);
    along_sums.add(element.result_of(residual.predicted), error);
  }
};

double ratio(double before, double after) { return after == 0 ? INFINITY : before / after; }

class FaultAgainstFit {
 public:
  FaultAgainstFit(const Suspicion& suspicion, const HonestFit& honest)
      : suspicion_(suspicion),
        changed_(suspicion.sample),
        honest_(honest),
        fit_(fit_under_fault(changed_, honest.fit)),
        distinct_(distinct_elements(changed_, fit_)) {
    std::int64_t absorbable = 0;
    for (std::size_t at = 0, original = 0; at < changed_.size(); ++at) {
      while (honest.sample.elements[original].index != changed_.elements[at].index) ++original;
      const SampledElement& element = honest.sample.elements[original];
      const Residual& before = honest.fit.residuals[original];
      const Residual& after = fit_.residuals[at];
      before_.bits.push_back(before.bits);
      after_.bits.push_back(after.bits);
      const auto error_before = static_cast<double>(element.result_of(before.predicted) - element.value);
      const auto error_after = static_cast<double>(changed_.elements[at].result_of(after.predicted) - element.value);
      if (!std::isfinite(error_before + error_after + after.distance)) continue;
      before_.add_finite(element, before, error_before);
      after_.add_finite(changed_.elements[at], after, error_after);
      const double effect = std::abs((error_before - error_after) / element.scale);
      absorbable += effect <= before.noise.step + before.noise.drift + before.noise.cuts ? 1 : -1;
    }
    is_within_drift_ = absorbable >= 0;
    const Observed& observed = *changed_.observed;
    const double distinct_share = static_cast<double>(distinct_) / static_cast<double>(changed_.size());
    Gain gain(before_.bits, after_.bits);
    gain.elements = distinct_;
    gain_bits_ = gain.sure() * distinct_share - suspicion.parameter_bits +
                 honest.fit.hypothesis.penalty_bits(observed) - fit_.hypothesis.penalty_bits(observed);
  }

  Weighing weighing() const {
    const Outcome decided = outcome();
    if (decided == Outcome::dismissed) return {};
    return {decided,
            {suspicion_.causes, evidence(), gain_bits_, suspicion_.reweights, is_complete() && fit_.misfits() > 0,
             fit_.holds_finely() || !fit_.matches.empty()}};
  }

 private:
  bool is_complete() const {
    return !fit_.too_noisy && fit_.misfits() <= kMostMisfitShare * static_cast<double>(changed_.size());
  }
  /// If all terms of an element are equal, a fault can only change how many of them were added.
  bool has_constant_terms() const { return std::ranges::all_of(honest_.fit.terms->profiles, &Profile::is_constant); }
  bool needs_far_guess() const {
    return fit_.guesses_long_chain() ||
           (!fit_.hypothesis.replay && accumulator_error(changed_, fit_) > kMostGuessedError);
  }

  /// The factor by which assuming the fault shrinks the error that the result's rounding does not cover.
  double collapse() const { return ratio(root_mean_square(before_.distances), root_mean_square(after_.distances)); }
  /// The same for the errors around their mean. A sum that stalls is always too small, and so is one that lost terms,
  /// so the mean cannot tell those apart.
  double collapse_around_mean() const {
    return ratio(standard_deviation(before_.errors), standard_deviation(after_.errors));
  }
  /// The same once a common factor is taken out, since that is how a tensor core's cuts change a sum.
  double collapse_around_factor() const {
    return std::sqrt(ratio(static_cast<double>(before_.along_sums.energy_left()),
                           static_cast<double>(after_.along_sums.energy_left())));
  }

  bool rounding_could_do_it() const {
    const Hypothesis& before = honest_.fit.hypothesis;
    const Hypothesis& after = fit_.hypothesis;
    if (!suspicion_.reweights || !is_within_drift_) return false;
    if (is_coarse(before.precision) && (is_coarser(before.precision, after.precision) || !fit_.matches.empty()))
      return false;
    if (honest_.confidence == Confidence::far_guess && after.casts.penalty_bits() < before.casts.penalty_bits())
      return false;
    const bool is_simpler = after.casts.penalty_bits() <= before.casts.penalty_bits();
    return distinct_ < kFewElements || !is_simpler || collapse_around_factor() < kCollapse;
  }

  /// The fault and the rounding give the same value, so only their costs decide. A sum that stalls in the result's own
  /// type always ends at a round number. There only a lost last block is named, and only if no replay matches.
  Outcome outcome_on_plain_terms() const {
    const Hypothesis& honest = honest_.fit.hypothesis;
    const Format stored = format_of(changed_.observed->input.values.dtype());
    const bool in_own_type = is_coarser(stored, Format::fp32) && stored == honest.epilogue.narrowest() &&
                             !honest.epilogue.rounds_oddly() &&
                             (!is_coarse(honest.precision) || format_of(honest.precision) == stored);
    const bool is_common = suspicion_.parameter_bits <= kLostBlockBits;
    if (gain_bits_ >= kBitsAgainstSound) return Outcome::named;
    if (gain_bits_ >= kBitsOnPlainTerms && (!in_own_type || (is_common && honest_.fit.matches.empty())))
      return Outcome::named;

    return is_common || has_constant_terms() || gain_bits_ >= 0 ? Outcome::tie : Outcome::dismissed;
  }

  Outcome outcome() const {
    const Confidence confidence = honest_.confidence;
    if (!is_complete() || needs_far_guess()) {
      const double needed = is_complete() ? kClearCollapse : kOverwhelmingCollapse;
      const bool collapses = distinct_ >= kHandfulOfElements && std::min(collapse(), collapse_around_mean()) >= needed;
      if (!collapses)
        return confidence == Confidence::far_guess && is_complete() && gain_bits_ >= kBitsToTie ? Outcome::tie
                                                                                                : Outcome::dismissed;
    }
    // A fault with many parameters can shrink any error until a coarse accumulator excuses the rest. So such a fault
    // must also shrink the errors' scatter around their mean or around a common factor.
    const bool ends_in_guess = is_coarse(fit_.hypothesis.precision) && !fit_.hypothesis.replay;
    const bool shrinks_scatter = collapse_around_factor() >= kCollapse || collapse_around_mean() >= kClearCollapse;
    if (ends_in_guess && suspicion_.parameter_bits > kElaborateFaultBits && !shrinks_scatter) return Outcome::dismissed;
    if (confidence == Confidence::refuted) {
      if (has_constant_terms() && is_unrounded(changed_, fit_)) return Outcome::named;
      return gain_bits_ >= kBitsAgainstNothing && collapse() >= kCollapse ? Outcome::named : Outcome::dismissed;
    }
    if (honest_.has_plain_terms && is_unrounded(changed_, fit_)) return outcome_on_plain_terms();
    if (confidence == Confidence::proved) {
      const bool equals_replay = fit_.holds_finely() && gain_bits_ >= kTieBits &&
                                 support_bits(honest_.sample, honest_.fit) >= kBitsAgainstSound;
      return equals_replay ? Outcome::named : Outcome::dismissed;
    }
    if (!suspicion_.reweights && fit_.matches.empty() && collapse_around_mean() < kClearCollapse)
      return Outcome::dismissed;
    const bool mimicked = rounding_could_do_it();
    if (confidence == Confidence::sound) {
      if (mimicked || gain_bits_ < kBitsAgainstGuess) return Outcome::dismissed;
      return gain_bits_ >= kBitsAgainstSound ? Outcome::named : Outcome::tie;
    }
    if (!mimicked && gain_bits_ >= (confidence == Confidence::guess ? kBitsAgainstGuess : kBitsAgainstFarGuess))
      return Outcome::named;
    return gain_bits_ >= (distinct_ < kFewElements ? -kTieBits : kBitsToTie) ? Outcome::tie : Outcome::dismissed;
  }

  std::string evidence() const {
    const double shrinks = ratio(root_mean_square(before_.errors), root_mean_square(after_.errors));
    const bool is_all_explained = fit_.misfits() == 0 && (!fit_.matches.empty() || collapse() == INFINITY);
    const std::string effect =
        is_all_explained ? "leaves no residual" : fmt::format("shrinks the residual {:.3g}-fold", shrinks);
    const std::string tried = counted(std::ssize(changed_.elements), "element");
    if (!is_complete())
      return fmt::format("Assuming so {} on the {} tried. What is left is still more than rounding.", effect, tried);
    return fmt::format("Assuming so {} on the {} tried, if {}.", effect, tried,
                       summary_of(fit_.hypothesis, changed_.formula()));
  }

  const Suspicion& suspicion_;
  const ElementSample& changed_;
  const HonestFit& honest_;
  Fit fit_;
  std::int64_t distinct_;
  Side before_;
  Side after_;
  /// Whether the honest accumulator's drift is as large as the fault's effect, on most elements.
  bool is_within_drift_ = false;
  double gain_bits_ = 0;
};

}  // namespace

Weighing weigh_fault(const Suspicion& suspicion, const HonestFit& honest) {
  return suspicion.sample.elements.empty() ? Weighing{} : FaultAgainstFit(suspicion, honest).weighing();
}

bool is_unrounded(const ElementSample& sample, const Fit& fit) {
  for (std::size_t at = 0; at < sample.size(); ++at) {
    const SampledElement& element = sample.elements[at];
    if (!(std::abs(element.result_of(fit.residuals[at].predicted) - element.value) <= element.radius)) return false;
  }
  return fit.hypothesis.casts == Casts{};
}

}  // namespace ulpbench::explain
