// How `explain` judges one result, given only the operands and that result. Start here.
//
// A hypothesis says how the result was computed: the operands' casts, the accumulator, the final rounding, and perhaps
// a fault. The one of minimum description length is chosen. That length is the bits that it takes to describe the
// remaining errors, plus the bits to state the hypothesis, so that a rare or elaborate one must fit much better.
//
// 1. Fit honest arithmetic to a sample of the elements, and look for an order of additions whose replay gives their
//    bits (arithmetic/fit.hpp). Rate how far that fit can be trusted (arithmetic/confidence.hpp).
// 2. Change the sample as each suspected fault would, fit again, and name a fault that saves bits (faults/faults.hpp).
// 3. Otherwise compare every element with the fitted arithmetic (arithmetic/misfits.hpp). Those beyond its noise are
//    misfits, and where they lie and what they hold names a local fault (faults/local_faults.hpp).
// 4. With no misfits the result is honest, and its causes are ranked by their shares of the error (report/causes.hpp).
//
// Where no replay matches, an element is held to the noise of the noisiest likely order. The worst-case bound is far
// looser, and would hide a dropped term. Where all terms are equal only their count shows, so missing, repeated, extra
// and scaled terms can tie.
#include "judge/explain/diagnosis.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "judge/explain/arithmetic/confidence.hpp"
#include "judge/explain/arithmetic/patterns.hpp"
#include "judge/explain/arithmetic/special_values.hpp"
#include "judge/explain/faults/foreign_values.hpp"
#include "judge/explain/faults/local_faults.hpp"
#include "judge/explain/faults/region.hpp"
#include "judge/explain/report/accuracy.hpp"
#include "judge/explain/report/advice.hpp"
#include "judge/explain/report/causes.hpp"
#include "judge/explain/report/evidence.hpp"
#include "judge/explain/report/expectation.hpp"
#include "judge/explain/report/phrases.hpp"
#include "judge/explain/report/usual_accuracy.hpp"
#include "judge/explain/thresholds.hpp"
#include "judge/verdict/statistics.hpp"
#include "judge/verdict/wording.hpp"

namespace ulpbench::explain {
namespace {

/// A larger product is multiplied only to check its elements, and its error is measured on the sample.
constexpr std::int64_t kMaxMeasuredTerms = std::int64_t{1} << 34;
/// How often, and with how many of the misfits, the arithmetic is fitted again.
constexpr int kRefits = 2;
constexpr std::int64_t kAddedMisfits = 32;

class Diagnosis {
 public:
  Diagnosis(const Observed& observed, Predictions& predictions, std::vector<std::int64_t> contested)
      : observed_(observed),
        predictions_(predictions),
        contested_(std::move(contested)),
        sample_(draw(observed, choose_indices(observed))),
        fit_(fit_arithmetic(sample_)) {}

  Diagnosed run() && {
    if (!find_fault_everywhere()) {
      set_fill_aside();
      judge_every_element();
    }
    if (!observed_.formula.options.expect.empty() && !compares_nothing_) apply_expectation();
    const bool fine = fit_.hypothesis.precision == SumPrecision::fp64;  // Only the sample's sums can judge fp64.
    const Prediction none;
    measure(sample_, fine ? none : predictions_.truth(sample_), fit_, explanation_);
    settle_ties();
    return {std::move(explanation_), is_certain_};
  }

 private:
  bool find_fault_everywhere() {
    FaultSearch search = find_faults(sample_, fit_, Scope::everywhere);
    if (!(search.named && search.named->is_final) && !fit_.holds_finely() &&
        confidence_of(sample_, fit_) != Confidence::proved) {
      if (std::optional<Finding> extra = find_extra_terms(observed_)) search = {std::move(extra)};
    }
    // A fault that leaves some elements right is local, however few those are. The search of regions names it.
    if (search.named && search.named->may_be_local && search.named->spares_some) return false;
    rival_faults_ = std::move(search.ties);
    if (!search.named) return false;
    const Finding& finding = *search.named;
    explanation_ = fault_of(finding.causes, {finding.evidence}, rival_faults_);
    for (Cause& cause : explanation_.causes) {
      if (finding.may_be_local && observed_.size() > 1) cause.detail += " in every element";
    }
    if (fit_.holds() && finding.gain_bits < kBitsAgainstSound) {
      Cause honest = arithmetic_causes(sample_, fit_, {}).front();
      if (!fit_.matches.empty()) honest.detail += ", as in " + fit_.matches.front().description;
      explanation_.ties.insert(explanation_.ties.begin(), honest);
    }
    return true;
  }

  /// Unwritten elements would make the rest look coarser than it is, so the arithmetic is fitted without them.
  void set_fill_aside() {
    if (fit_.holds() && (!is_16_bits(fit_.hypothesis.precision) || !fit_.matches.empty())) return;
    const std::optional<double> fill = likely_fill(observed_, indices_of(sample_));
    // One repeated value need not mean unwritten elements: sums that stall in a narrow accumulator also all end at one
    // value. But they never end at zero, so if the fit holds, only repeated zeros are set aside.
    if (!fill || (fit_.holds() && (*fill != 0 || observed_.formula.options.activation != Activation::none))) return;
    std::vector<std::int64_t> rest;
    std::int64_t wrong_less_right = 0;
    for (std::int64_t at = 0; at < std::ssize(sample_.elements); ++at) {
      if (is_same_value(sample_.elements[at].value, *fill)) {
        wrong_less_right += fit_.residuals[at].bits > 0 ? 1 : -1;
      } else {
        rest.push_back(at);
      }
    }
    if (wrong_less_right <= 0) return;  // With equal operands, the commonest value is the true one.
    const bool common =
        std::ssize(rest) < kMostShare * std::ssize(sample_.elements) && std::ssize(rest) >= kFewElements;
    if (fit_.holds() && !common) return;
    const Fit without = fit_arithmetic(part_of(sample_, rest));
    if (without.holds()) fit_ = assess(sample_, without.hypothesis);
  }

  Misfits misfits() { return find_misfits(sample_, fit_, predictions_.under(sample_, fit_.hypothesis.casts)); }

  ElementSample sample_with(std::span<const std::int64_t> more) const {
    std::vector<std::int64_t> indices = indices_of(sample_);
    indices.insert(indices.end(), more.begin(), more.end());
    sort_and_merge(indices);
    return draw(observed_, indices);
  }

  /// The sample may have lacked the rare values that tell two casts apart, or that overflow. A few misfits are no
  /// reason to assume a 16-bit accumulator, unless a replay matches or the errors look like rounded partial sums.
  bool refit_with(std::span<const std::int64_t> more) {
    ElementSample sample = sample_with(spread_among(more, std::min(kAddedMisfits, std::ssize(sample_.elements))));
    Fit fit = fit_arithmetic(sample);
    const bool coarser =
        is_16_bits(fit.hypothesis.precision) && (!is_16_bits(fit_.hypothesis.precision) || !fit_.matches.empty());
    if (!fit.holds() || (coarser && fit.matches.empty() && !looks_like_rounded_parts(fit))) return false;
    sample_ = std::move(sample);
    fit_ = std::move(fit);
    return true;
  }

  void judge_every_element() {
    Misfits found = misfits();
    for (int round = 0; round < kRefits && !found.wrong.empty() && fit_.holds() && refit_with(found.wrong); ++round)
      found = misfits();
    std::vector<std::int64_t>& wrong = found.wrong;
    if (fit_.too_noisy && (wrong.empty() || Region(observed_, wrong).is_sparse())) {
      wrong = spread_over(observed_.size(), observed_.size());  // Then all are wrong, not only the misfits.
    }
    if (wrong.empty() && observed_.is_integral()) wrong = indices_of(sample_);  // Wrong by less than fp64 can show.
    if (wrong.empty()) return report_honest(found.furthest);
    explanation_ = name_misfits(observed_, fit_.hypothesis, wrong);
    if (std::ssize(wrong) >= kMostShare * observed_.size()) return;
    if (is_rest_honest(wrong)) {
      explanation_.evidence.push_back(fmt::format("The rest, {}, is honest if {}.",
                                                  counted(observed_.size() - std::ssize(wrong), "element"),
                                                  summary_of(fit_.hypothesis, observed_.formula)));
      return;
    }
    // A coarse accumulator that only excuses the smaller of many wrong elements says nothing about where they lie.
    if (is_coarse(fit_.hypothesis.precision) && explanation_.causes.front().tag == Tag::unexplained) {
      Fit fine = assess(sample_, {fit_.hypothesis.casts, fit_.hypothesis.epilogue});
      const Misfits more = find_misfits(sample_, fine, predictions_.under(sample_, fine.hypothesis.casts));
      if (more.wrong.size() > wrong.size()) explanation_ = name_misfits(observed_, fine.hypothesis, more.wrong);
    }
  }

  /// Whether the other elements would be called honest if they were a result of their own.
  bool is_rest_honest(std::span<const std::int64_t> wrong) const {
    std::vector<std::int64_t> others = indices_of(sample_);
    std::erase_if(others, [&](std::int64_t index) { return std::ranges::binary_search(wrong, index); });
    if (others.empty() || fit_.too_noisy) return false;
    const ElementSample rest = draw(observed_, others);
    const Confidence confidence = confidence_of(rest, assess(rest, fit_.hypothesis));
    return confidence != Confidence::refuted && confidence != Confidence::far_guess;
  }

  void report_honest(const std::vector<std::int64_t>& furthest) {
    is_certain_ = true;
    const std::int64_t finite = count_finite(observed_);
    if (finite < observed_.size()) include_special_values();
    compares_nothing_ = finite == 0 && !has_finite_truth(sample_, fit_);
    if (compares_nothing_) {
      explanation_ = {.verdict = Verdict::inconclusive,
                      .causes = {nothing_compared("every element of the true answer is an infinity or NaN")}};
      return;
    }
    if (is_exact(sample_, {}, fit_) && is_exact(sample_, predictions_.under(sample_, {}), fit_)) return;
    contested_.insert(contested_.end(), furthest.begin(),
                      furthest.begin() + std::min(std::ssize(furthest), std::ssize(sample_.elements) / 2));
    proof_ = confirm_replays(sample_, fit_, contested_);
    explanation_ = {.verdict = Verdict::arithmetic,
                    .causes = arithmetic_causes(sample_, fit_, proof_),
                    .ties = rival_faults_,
                    .lost_to_range = overflows_too_early(sample_, fit_) || format_that_flushes(sample_, fit_)};
    add_evidence(sample_, fit_, proof_, explanation_);
    const bool lost_its_replay = fit_.hypothesis.long_chain && proof_.matches.empty();
    const Confidence confidence = lost_its_replay ? Confidence::far_guess : confidence_of(sample_, fit_);
    is_certain_ = (confidence == Confidence::sound || confidence == Confidence::proved) &&
                  !fit_.hypothesis.epilogue.approximate_activation;
    if (confidence == Confidence::far_guess) return report_far_guess();
    if (confidence == Confidence::guess && rival_faults_.empty() && could_hide_a_fault(sample_, fit_)) {
      explanation_.ties.push_back(cause_for(
          observed_, Tag::unexplained,
          "no order of additions confirms this arithmetic, and a small fault such as a lost term would look the same"));
    }
  }

  void report_far_guess() {
    if (const auto finding = find_other_operand(observed_, spread_over(observed_.size(), observed_.size()))) {
      explanation_ = fault_of(finding->causes, {finding->evidence});
      return;
    }
    explanation_.verdict = Verdict::inconclusive;
    if (fit_.hypothesis.long_chain) {
      explanation_.evidence = {fmt::format(
          "Sums in fp32 err so much only if more than {} terms are added one after another, and no such order that "
          "was tried gives these values. Lost terms would look the same.",
          kLongestChain)};
      return;
    }
    explanation_.evidence = {fmt::format(
        "After the operands' conversions and the result's rounding, the error is still {:.2g}%. Sums in {} can err so "
        "much, but no order that was tried "
        "confirms it, and such a guess excuses at most {:g}%.",
        100 * accumulator_error(sample_, fit_), name_of(fit_.hypothesis.precision), 100 * kMostGuessedError)};
  }

  /// If the result meets --expect, a coarse arithmetic is no longer our guess, so the verdict need not be inconclusive.
  void apply_expectation() {
    const std::string& expected = observed_.formula.options.expect;
    if (expected != kUsualAccuracy) {
      explanation_.expectation = check_expectation(sample_, explanation_.verdict);
    } else if (explanation_.verdict == Verdict::fault) {
      explanation_.expectation = {expected, false, "the result has a fault"};
    } else {
      explanation_.expectation = check_usual_accuracy(sample_, fit_, proof_);
    }
    if (!explanation_.expectation->met) return;
    std::erase_if(explanation_.ties, [](const Cause& tie) { return tie.tag == Tag::unexplained; });
    if (explanation_.verdict != Verdict::inconclusive) return;
    explanation_.verdict = Verdict::arithmetic;
    explanation_.evidence = {
        fmt::format("No order that was tried gives these bits, but {} errs as much on the same inputs.",
                    expected == kUsualAccuracy ? "the usual arithmetic" : expected)};
  }

  /// Adds infinities and NaN to the sample: even one overflow in a large result, or one NaN among infinities, is a
  /// cause.
  void include_special_values() {
    if (std::ssize(sample_.elements) == observed_.size()) return;
    std::vector<std::int64_t> telling = telling_special_values(observed_, predictions_.under(sample_, {}));
    const auto is_sampled = [&](std::int64_t index) {
      return std::ranges::binary_search(sample_.elements, index, {}, &SampledElement::index);
    };
    std::erase_if(telling, is_sampled);
    if (telling.empty() || (refit_with(telling) && std::ranges::all_of(telling, is_sampled))) return;
    sample_ = sample_with(telling);
    fit_ = assess(sample_, fit_.hypothesis);
  }

  /// Drops the ties that repeat the tag of a cause or another tie, and adds advice on how to decide the rest.
  void settle_ties() {
    std::vector<Cause> ties;
    for (Cause& tie : explanation_.ties) {
      const auto has_tag = [&](const Cause& cause) { return cause.tag == tie.tag; };
      if (std::ranges::any_of(explanation_.causes, has_tag) || std::ranges::any_of(ties, has_tag)) continue;
      if (is_fault(tie) != (explanation_.verdict == Verdict::fault)) tie.advice = advice_on_ties(observed_);
      ties.push_back(std::move(tie));
    }
    explanation_.ties = std::move(ties);
    if (explanation_.verdict != Verdict::inconclusive || compares_nothing_) return;
    for (Cause& cause : explanation_.causes) cause.advice = advice_on_guess(observed_, fit_.hypothesis.precision);
  }

  const Observed& observed_;
  Predictions& predictions_;
  std::vector<std::int64_t> contested_;
  ElementSample sample_;
  Fit fit_;
  ReplayCheck proof_;
  std::vector<Cause> rival_faults_;
  Explanation explanation_;
  bool is_certain_ = false;
  bool compares_nothing_ = false;
};

}  // namespace

const Prediction& Predictions::under(const ElementSample& sample, const Casts& casts) {
  const Observed& observed = *sample.observed;
  if (std::ssize(sample.elements) == observed.size()) return none_;
  Known& known = casts == Casts{} ? stored_ : cast_;
  if (known.prediction.sums.empty() || known.casts != casts || known.positions != observed.positions) {
    known = {};  // Two products at once would double the memory.
    known = {casts, observed.positions, predict(observed, casts)};
  }
  return known.prediction;
}

const Prediction& Predictions::truth(const ElementSample& sample) {
  const Formula& formula = sample.formula();
  const bool affordable = formula.size() * formula.k <= kMaxMeasuredTerms || !stored_.prediction.sums.empty();
  return affordable ? under(sample, {}) : none_;
}

Diagnosed diagnose(const Observed& observed, Predictions& predictions, std::vector<std::int64_t> contested) {
  observed.report("fitting the arithmetic", 0);
  return Diagnosis(observed, predictions, std::move(contested)).run();
}

}  // namespace ulpbench::explain
