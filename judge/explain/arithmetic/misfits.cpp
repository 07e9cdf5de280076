// An element's limit takes a walk through its terms, which is too slow for all of a large result. So each gets a
// quick score, its error over its likely size, and the worst are judged properly.
#include "judge/explain/arithmetic/misfits.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "judge/explain/thresholds.hpp"
#include "judge/verdict/statistics.hpp"
#include "reference/numbers/bulk.hpp"
#include "reference/numbers/format.hpp"
#include "reference/numbers/threads.hpp"

namespace ulpbench::explain {
namespace {

constexpr std::int64_t kMaxJudgedTerms = 1 << 21;
constexpr std::int64_t kMaxJudgedSamples = 4;
constexpr std::int64_t kFurthestElements = 32;
constexpr std::int64_t kMaxReplayedTerms = 1 << 26;
constexpr std::int64_t kMaxReplayedElements = 1 << 17;
/// A score under this share of the sample's smallest limit needs no closer look.
constexpr double kHarmlessShare = 0.25;

class Scorer {
 public:
  Scorer(const Observed& observed, const Epilogue& epilogue, const Prediction& prediction)
      : observed_(observed),
        formula_(observed.formula),
        epilogue_(epilogue),
        prediction_(prediction),
        root_k_(std::sqrt(formula_.k)) {}

  double likely_size(std::int64_t index, Position place) const {
    return root_k_ * prediction_.a_sizes[place.batch * formula_.m + place.row] *
               prediction_.b_sizes[place.batch * formula_.n + place.column] +
           std::abs(prediction_.sums[index]);
  }

  void score(std::int64_t first, std::span<float> scores) const {
    std::array<double, kPiece> values;
    load_values(observed_.input.values, first, std::span(values).first(scores.size()));
    Position place;
    for (std::int64_t at = 0; at < std::ssize(scores); ++at) {
      place = observed_.place_after(place, first + at, at > 0);
      scores[at] = score_of(first + at, place, values[at]);
    }
  }

 private:
  float score_of(std::int64_t index, Position place, double value) const {
    double predicted = prediction_.sums[index];
    double scale = 1;
    double allowed = observed_.radius(index);
    if (formula_.has_epilogue()) {
      const Printed factor = formula_.scale_at(place);
      const Printed bias = formula_.bias_at(place);
      scale = factor.value;
      allowed += std::abs(predicted) * factor.radius + bias.radius +
                 (epilogue_.early ? ulp_at(predicted * scale, *epilogue_.early) / 2 : 0);
      predicted = predicted * epilogue_.scale_of({.scale = scale}, formula_) + round_to(bias.value, epilogue_.bias);
      if (epilogue_.approximate_activation) allowed += kApproximateActivationError * std::abs(predicted);
    }
    if (epilogue_.late) predicted = round_to(predicted, *epilogue_.late);
    if (formula_.options.activation != Activation::none) predicted = activate(predicted, formula_.options.activation);
    if (!std::isfinite(value) || !std::isfinite(predicted)) {
      return is_same_value(value, round_to(predicted, epilogue_.output.format)) ? 0 : INFINITY;
    }
    const double spacings = epilogue_.output.rounding == Rounding::toward_zero ? 1 : 0.5;
    const double excess = std::abs(value - predicted) - spacings * ulp_at(value, epilogue_.output.format) - allowed;
    return excess <= 0 ? 0 : static_cast<float>(excess / (std::abs(scale) * likely_size(index, place)));
  }

  const Observed& observed_;
  const Formula& formula_;
  const Epilogue& epilogue_;
  const Prediction& prediction_;
  double root_k_;
};

void append_misfits(const ElementSample& sample, const Fit& fit, std::vector<std::int64_t>& indices) {
  for (std::size_t at = 0; at < sample.size(); ++at) {
    if (fit.residuals[at].is_misfit()) indices.push_back(sample.elements[at].index);
  }
}

/// The indices of the highest scores above `least`, the highest first.
std::vector<std::int64_t> highest(std::span<const float> scores, float least, std::int64_t count) {
  std::vector<std::int64_t> best;
  const auto by_score = [&](std::int64_t index) { return scores[index]; };
  for (std::int64_t index = 0; index < std::ssize(scores); ++index) {
    if (!(scores[index] > least)) continue;
    best.push_back(index);
    if (std::ssize(best) < 2 * count) continue;
    std::ranges::nth_element(best, best.begin() + count, std::greater(), by_score);
    least = scores[best[count]];
    best.resize(count);
  }
  std::ranges::stable_sort(best, std::greater(), by_score);
  best.resize(std::min(std::ssize(best), count));
  return best;
}

}  // namespace

Misfits find_misfits(const ElementSample& sample, const Fit& fit, const Prediction& prediction) {
  const Observed& observed = *sample.observed;
  Misfits found;
  append_misfits(sample, fit, found.wrong);
  if (std::ssize(sample.elements) == observed.size()) return found;

  observed.report("checking every element", 0);
  const Scorer scorer(observed, fit.hypothesis.epilogue, prediction);
  std::vector<float> scores(observed.size());
  for_each_piece(observed.size(), [&](std::int64_t first, std::int64_t count) {
    scorer.score(first, std::span(scores).subspan(first, count));
  });
  std::vector<double> limits;  // in the units of the scores
  for (std::size_t at = 0; at < sample.size(); ++at) {
    const std::int64_t index = sample.elements[at].index;
    const double size = scorer.likely_size(index, observed.place(index));
    if (size > 0 && std::isfinite(size)) limits.push_back(fit.residuals[at].limit / size);
  }

  const std::int64_t chunk = sample_budget(observed.formula);
  const std::int64_t affordable =
      std::clamp(kMaxJudgedTerms / (observed.formula.k + 1), chunk, kMaxJudgedSamples * chunk);
  std::vector<std::int64_t> suspects = highest(scores, 0, affordable);
  found.furthest.assign(suspects.begin(), suspects.begin() + std::min(std::ssize(suspects), kFurthestElements));
  const double harmless = kHarmlessShare * quantile(limits, 0);
  std::erase_if(suspects, [&](std::int64_t index) { return scores[index] <= harmless; });
  std::ranges::sort(suspects);
  // The replay matters only where an element is beyond the limit of any order, which few are.
  const bool needs_replay = fit.hypothesis.replay && is_16_bits(fit.hypothesis.precision);
  Hypothesis hypothesis = fit.hypothesis;
  if (!needs_replay) hypothesis.replay.reset();
  std::vector<std::int64_t> guilty;
  for (std::int64_t first = 0; first < std::ssize(suspects); first += chunk) {
    observed.report("checking every element", static_cast<double>(first) / static_cast<double>(suspects.size()));
    const ElementSample part =
        draw(observed, std::span(suspects).subspan(first, std::min(chunk, std::ssize(suspects) - first)));
    append_misfits(part, assess(part, hypothesis), guilty);
  }
  const bool more_than_judged = std::ssize(suspects) == affordable &&
                                static_cast<double>(guilty.size()) > kSparseShare * static_cast<double>(affordable);
  if (fit.hypothesis.replay && !needs_replay && !guilty.empty() && std::ssize(guilty) <= kFurthestElements) {
    const ElementSample part = draw(observed, std::exchange(guilty, {}));
    append_misfits(part, assess(part, fit.hypothesis), guilty);
  }
  found.wrong.insert(found.wrong.end(), guilty.begin(), guilty.end());
  sort_and_merge(found.wrong);
  if (!more_than_judged) return found;

  // The elements that got no closer look count as wrong if their quick score is above a typical limit.
  for (const std::int64_t index : suspects) scores[index] = 0;
  for (const std::int64_t index : found.wrong) scores[index] = INFINITY;
  const double surely_wrong = quantile(limits, kTypicalShare);
  found.wrong.clear();
  found.wrong.reserve(std::ranges::count_if(scores, [&](float score) { return score > surely_wrong; }));
  for (std::int64_t index = 0; index < observed.size(); ++index) {
    if (scores[index] > surely_wrong) found.wrong.push_back(index);
  }
  return found;
}

ReplayCheck confirm_replays(const ElementSample& sample, const Fit& fit, std::vector<std::int64_t> contested) {
  const Observed& observed = *sample.observed;
  ReplayCheck proof{fit.matches, std::ssize(sample.elements)};
  if (fit.matches.empty() || proof.elements == observed.size()) return proof;
  const std::int64_t terms = observed.size() * observed.formula.k * std::ssize(fit.matches);
  const bool whole = observed.size() <= kMaxReplayedElements && terms <= kMaxReplayedTerms;
  sort_and_merge(contested);
  const std::vector<std::int64_t> sampled = indices_of(sample);
  std::erase_if(contested, [&](std::int64_t index) { return std::ranges::binary_search(sampled, index); });
  if (!whole && contested.empty()) return proof;
  const ElementSample more = draw(observed, whole ? spread_over(observed.size(), observed.size()) : contested);
  const std::vector<Target> targets = targets_of(more, fit.hypothesis.epilogue);
  proof.elements = whole ? observed.size() : proof.elements + std::ssize(contested);
  std::erase_if(proof.matches, [&](const Replay& replay) {
    observed.report("replaying", 1);
    const Sums sums = replay.run(more);
    for (std::size_t at = 0; at < sums.size(); ++at) {
      if (!reproduces(targets[at], more.elements[at], sums[at])) return true;
    }
    return false;
  });
  if (proof.matches.empty()) proof.refuted = fit.matches.front();
  return proof;
}

}  // namespace ulpbench::explain
