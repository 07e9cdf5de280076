#include "judge/explain/faults/faults.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "judge/explain/arithmetic/casting.hpp"
#include "judge/explain/faults/weighing.hpp"
#include "judge/explain/thresholds.hpp"

namespace ulpbench::explain {
namespace {

/// How many suspected faults of one batch are tested in full, and how many terms those tests may have in all.
constexpr std::int64_t kMaxTrials = 5;
constexpr std::int64_t kMaxTrialTerms = 1 << 23;

/// A quick estimate of a fault's description length, with the honest fit's epilogue, and its casts or none.
double promise_of(const Suspicion& suspicion, const ElementSample& sample, const Fit& honest) {
  const ElementSample& changed = suspicion.sample;
  if (changed.elements.empty()) return INFINITY;
  const std::vector<Target> targets = targets_of(changed, honest.hypothesis.epilogue);
  double bits = total_bits(targets, rough_sums(changed, changed.lines));
  if ((honest.holds() || honest.hypothesis.casts.knows_ties) && honest.hypothesis.casts != Casts{})
    bits = std::min(bits, total_bits(targets, sums_under(changed, {&honest.hypothesis.casts, 1}).front()));
  const double mean_bits = bits / static_cast<double>(changed.size());
  return mean_bits * static_cast<double>(distinct_elements(sample, honest)) + suspicion.parameter_bits;
}

/// Whether each element's terms are integers or all equal. A fault can then give the very same value as a rounding.
bool has_plain_terms(const Fit& fit) {
  return std::ranges::all_of(fit.terms->profiles,
                             [](const Profile& terms) { return terms.grid >= 1 || terms.is_constant(); });
}

class Search {
 public:
  Search(const ElementSample& sample, const Fit& honest)
      : honest_{sample, honest, confidence_of(sample, honest), has_plain_terms(honest)} {}

  /// Whether to look for faults at all. Even a matching replay can give the same bits as a fault: on integer or equal
  /// terms, or where a short last part of K vanishes when it is added to a 16-bit sum.
  bool is_needed() const {
    const Fit& fit = honest_.fit;
    if (honest_.has_plain_terms) return !is_unrounded(honest_.sample, fit);
    if (honest_.confidence != Confidence::proved)
      return std::ranges::any_of(fit.residuals, [](const Residual& residual) { return residual.distance > 0; });
    const auto is_near = [](const Residual& residual) { return residual.distance <= 2 * residual.noise.step; };
    return is_16_bits(fit.hypothesis.precision) && std::ranges::all_of(fit.residuals, is_near);
  }

  /// Whether the honest fit leaves enough error to hide other faults than lost or repeated terms.
  bool leaves_room() const {
    if (honest_.confidence == Confidence::proved) return false;
    const auto is_far = [](const Residual& residual) { return residual.distance > kSigmas * residual.noise.sigma; };
    return honest_.confidence != Confidence::sound || std::ranges::any_of(honest_.fit.residuals, is_far);
  }

  bool is_settled() const {
    return std::ranges::any_of(weighings_, [](const Weighing& weighing) {
      return weighing.outcome == Outcome::named && weighing.finding.is_final;
    });
  }

  void try_best(Suspicions suspicions) {
    const ElementSample& sample = honest_.sample;
    const std::int64_t affordable = std::clamp<std::int64_t>(kMaxTrialTerms / sample.terms(), 1, kMaxTrials);
    std::vector<std::pair<double, std::size_t>> ranking;
    ranking.reserve(suspicions.size());
    for (std::size_t at = 0; at < suspicions.size(); ++at) {
      ranking.emplace_back(suspicions.size() > 1 ? promise_of(suspicions[at], sample, honest_.fit) : 0, at);
    }
    std::ranges::sort(ranking);
    ranking.resize(std::min(std::ssize(ranking), affordable));
    for (const auto& [promise, at] : ranking) {
      if (std::isinf(promise) || (is_settled() && promise > ranking.front().first + 2 * kContenderBits)) break;
      sample.observed->report("fitting faults", static_cast<double>(at) / static_cast<double>(suspicions.size()));
      Weighing weighing = weigh_fault(suspicions[at], honest_);
      if (weighing.outcome != Outcome::dismissed) weighings_.push_back(std::move(weighing));
    }
  }

  FaultSearch result() && {
    if (weighings_.empty()) return {};
    std::ranges::stable_sort(weighings_, std::greater(), [](const Weighing& weighing) {
      return std::pair(weighing.outcome == Outcome::named, weighing.finding.gain_bits);
    });
    FaultSearch found;
    if (weighings_.front().outcome == Outcome::named) found.named = weighings_.front().finding;
    for (const Weighing& weighing : weighings_) {
      if (weighing.finding.gain_bits < weighings_.front().finding.gain_bits - kTieBits) continue;
      std::ranges::copy(weighing.finding.causes, std::back_inserter(found.ties));
    }
    return found;
  }

 private:
  HonestFit honest_;
  std::vector<Weighing> weighings_;
};

}  // namespace

FaultSearch find_faults(const ElementSample& sample, const Fit& honest, Scope scope) {
  if (sample.terms() == 0) return {};
  Search search(sample, honest);
  if (!search.is_needed()) return {};
  sample.observed->report("fitting faults", 0);
  Suspicions suspicions;
  suspect_bias(sample, honest, suspicions);
  suspect_terms(sample, honest, suspicions);
  // A biased cast and the tensor cores' cuts shrink a sum as lost terms do, and may have been assumed in their place.
  if (const Hypothesis& assumed = honest.hypothesis;
      assumed.casts != Casts{} && !assumed.replay && honest.holds_finely() && honest.needs_cuts()) {
    suspect_terms(sample, assess(sample, {{}, assumed.epilogue, assumed.precision}), suspicions);
  }
  suspect_extra_terms(sample, honest, suspicions);
  if (search.leaves_room()) {
    suspect_factor(sample, suspicions);
    suspect_scale_index(sample, suspicions);
    suspect_codes(sample, suspicions);
  }
  search.try_best(std::exchange(suspicions, {}));
  if (scope == Scope::everywhere && !honest.holds_finely() && search.leaves_room() && !search.is_settled()) {
    suspect_addressing(sample, suspicions);
    search.try_best(std::move(suspicions));
  }
  return std::move(search).result();
}

}  // namespace ulpbench::explain
