#include "judge/explain/arithmetic/matches.hpp"

#include <algorithm>
#include <cmath>

#include "judge/explain/thresholds.hpp"
#include "judge/verdict/statistics.hpp"
#include "reference/numbers/format.hpp"

namespace ulpbench::explain {
namespace {

/// A replay is first tried on this many elements. It runs on the whole sample only if it misses at most a quarter.
constexpr std::int64_t kTrialElements = 8;
constexpr std::int64_t kMaxTrialTerms = 1 << 18;
/// A limit on the work: the terms of all the replays that run on the whole sample.
constexpr std::int64_t kMaxMatchedTerms = 1 << 25;

struct Match {
  Hypothesis hypothesis;
  std::int64_t misses = 0;
  double score = INFINITY;
};

Match match_of(const Evidence& evidence, const Replay& replay) {
  const Sums sums = replay.run(evidence.sample);
  Match best;
  for (std::size_t which = 0; which < evidence.epilogues.size(); ++which) {
    Match match{{replay.casts, evidence.epilogues[which], replay.precision}};
    match.score = match.hypothesis.penalty_bits(*evidence.sample.observed) + replay.penalty_bits;
    for (std::size_t at = 0; at < sums.size(); ++at) {
      const Target& target = evidence.targets[which][at];
      if (reproduces(target, evidence.sample.elements[at], sums[at])) continue;
      ++match.misses;
      match.score += target.bits(sums[at]);
    }
    if (match.score < best.score) best = match;
  }
  best.hypothesis.replay = replay;
  return best;
}

/// A few elements on which to try replays first. Those that an exact sum misses are best, since only they tell orders
/// apart. Misfits may be faults, so they are taken only if there are too few others.
ElementSample telling_elements(const ElementSample& sample, const Fit& fit) {
  const std::int64_t count = std::clamp<std::int64_t>(kMaxTrialTerms / sample.lines.k, 1, kTrialElements);
  if (std::ssize(sample.elements) <= count) return sample;
  std::array<std::vector<std::int64_t>, 2> missed_and_rest;
  for (std::int64_t at = 0; at < std::ssize(sample.elements); ++at) {
    missed_and_rest[fit.residuals[at].bits > 0 && !fit.residuals[at].is_misfit() ? 0 : 1].push_back(at);
  }
  std::vector<std::int64_t> places;
  for (const auto& kind : missed_and_rest)
    std::ranges::copy(spread_among(kind, count - std::ssize(places)), std::back_inserter(places));
  return part_of(sample, places);
}

class Matcher {
 public:
  Matcher(const Evidence& evidence, const Fit& unordered)
      : evidence_(evidence),
        probe_(telling_elements(evidence.sample, unordered), evidence.epilogues),
        affordable_(std::max<std::int64_t>(kMaxMatchedTerms / evidence.sample.terms(), 2)) {}

  /// Keeps the replays that give most of the sample.
  void add(const std::vector<Replay>& replays) {
    const ElementSample& sample = evidence_.sample;
    for (const Replay& replay : replays) {
      if (affordable_ == 0) return;
      sample.observed->report("replaying",
                              static_cast<double>(&replay - replays.data()) / static_cast<double>(replays.size()));
      Match match = match_of(probe_, replay);
      if (4 * match.misses > std::ssize(probe_.sample.elements)) continue;
      if (probe_.sample.size() < sample.size()) {
        --affordable_;
        match = match_of(evidence_, replay);
      }
      if (std::ssize(sample.elements) - match.misses >= kReplayedShare * std::ssize(sample.elements))
        matches_.push_back(std::move(match));
    }
  }

  /// Whether one gives every element, and is no worse than a hypothesis with this score.
  bool has_whole_match(double score) const {
    return std::ranges::any_of(
        matches_, [&](const Match& match) { return match.misses == 0 && match.score <= score + kSplitOrderBits; });
  }

  std::vector<Match> best_first() && {
    std::ranges::stable_sort(matches_, {}, &Match::score);
    return std::move(matches_);
  }

 private:
  const Evidence& evidence_;
  Evidence probe_;
  std::int64_t affordable_;
  std::vector<Match> matches_;
};

/// Whether the values are short enough to be sums of parts in this format.
bool could_be_parts(const ElementSample& sample, Format format) {
  if (sample.observed->shows(format) || !sample.observed->input.radius.empty()) return true;
  std::vector<double> digits;
  digits.reserve(sample.elements.size());
  for (const SampledElement& element : sample.elements) digits.push_back(bits_needed(element.value));
  return quantile(digits, 0.5) <= traits_of(format).fraction_bits + 1 + 2 * kExtraDigitsOfParts;
}

std::vector<Match> find_matches(const Evidence& evidence, const CastChoices& choices, const Fit& unordered,
                                Effort effort) {
  const ElementSample& sample = evidence.sample;
  const Casts& likely = unordered.hypothesis.casts;
  const double score = unordered.score(*sample.observed);
  Matcher matcher(evidence, unordered);
  std::vector<Replay> plain = plain_replays(sample.formula(), choices, likely);
  // With enough elements, skip the replays that cannot match: those with fp32 sums if most elements are misfits, and
  // those with 16-bit sums if none is, or if the values have more bits than such sums give.
  const bool many = std::ssize(sample.elements) >= kFewElements;
  const bool fine_is_out = many && 2 * unordered.misfits() > std::ssize(sample.elements);
  const bool narrow_is_out = (many && unordered.holds_finely()) ||
                             !(could_be_parts(sample, Format::fp16) || could_be_parts(sample, Format::bf16));
  std::erase_if(plain, [&](const Replay& replay) {
    return is_coarse(replay.precision) ? is_16_bits(replay.precision) && narrow_is_out : fine_is_out;
  });
  matcher.add(plain);
  const auto is_done = [&] { return effort == Effort::quick || matcher.has_whole_match(score); };
  if (sample.lines.k > kLongestChain &&
      (unordered.hypothesis.long_chain || unordered.needs_cuts() || !unordered.holds_finely())) {
    if (!is_done()) matcher.add(running_sum_replays(sample.formula(), likely));
    if (!is_done()) matcher.add(likeliest_tensor_core_replays(sample.formula(), choices, likely));
  }
  if (is_done()) return std::move(matcher).best_first();
  for (const Format format : {Format::bf16, Format::fp16}) {
    if (unordered.holds_finely() || !could_be_parts(sample, format)) continue;
    // A coarse accumulator can hide the operands' cast, which is then most likely to the same format.
    const bool is_settled = likely != Casts{} && likely.penalty_bits() < kRareBits;
    matcher.add(
        partial_sum_replays(sample.formula(), is_settled ? likely : choices.simplified({{format}, {format}}), format));
  }
  // Rounding the result to 16 bits erases the small differences between fp32 split-K orders, so those are not tried.
  const bool hidden = unordered.holds_finely() && is_coarser(unordered.hypothesis.epilogue.narrowest(), Format::fp32);
  if (!hidden && unordered.holds() && !matcher.has_whole_match(score))
    matcher.add(split_replays(sample.formula(), choices, likely));
  return std::move(matcher).best_first();
}

/// The elements that are not replayed are judged by their noise, which must be that of this order.
Fit assess_replay(const ElementSample& sample, Hypothesis hypothesis, const Fit& unordered) {
  Fit fit = assess(sample, hypothesis, hypothesis.casts == unordered.hypothesis.casts ? unordered.terms : nullptr);
  const auto is_far = [](const Residual& residual) { return residual.distance > residual.limit; };
  hypothesis.long_chain = hypothesis.precision == SumPrecision::fp32 && sample.lines.k > kLongestChain &&
                          std::ranges::any_of(fit.residuals, is_far);
  return hypothesis.long_chain ? assess(sample, hypothesis, fit.terms) : fit;
}

bool agrees(const Hypothesis& first, const Hypothesis& second) {
  return first.casts == second.casts && first.precision == second.precision &&
         first.epilogue.output == second.epilogue.output;
}

}  // namespace

Fit with_replays(const Evidence& evidence, const CastChoices& choices, Fit unordered, Effort effort) {
  if (effort == Effort::quick && unordered.holds_finely()) return unordered;
  const ElementSample& sample = evidence.sample;
  const std::vector<Match> matches = find_matches(evidence, choices, unordered, effort);
  Fit fit = std::move(unordered);
  if (!matches.empty()) {
    const Match& best = matches.front();
    // A rare cast that matches a handful of elements among so many tries must do so by a clear margin.
    const bool is_doubtful = best.misses > 0 || (fit.holds() && best.hypothesis.casts != fit.hypothesis.casts &&
                                                 best.hypothesis.casts.penalty_bits() >= kRareBits);
    if (best.score + (is_doubtful ? kContenderBits : 0) < fit.score(*sample.observed)) {
      Fit ordered = assess_replay(sample, best.hypothesis, fit);
      // An element that a 16-bit replay misses is a fault, which an unknown order's noise would hide, so the replay is
      // kept. A miss of an fp32 replay may just mean a coarser accumulator, so an unordered fit that holds is kept.
      if (ordered.holds() || !fit.holds() || is_coarse(best.hypothesis.precision)) fit = std::move(ordered);
    }
  }
  for (const Match& match : matches) {
    if (match.misses > 0) continue;
    if (agrees(match.hypothesis, fit.hypothesis)) {
      fit.matches.push_back(*match.hypothesis.replay);
    } else if (fit.hypothesis.replay && match.hypothesis.casts != fit.hypothesis.casts &&
               match.score < matches.front().score + kTieBits &&
               std::ranges::count(fit.ties, match.hypothesis.casts) == 0) {
      fit.ties.push_back(match.hypothesis.casts);
    }
  }
  return fit;
}

}  // namespace ulpbench::explain
