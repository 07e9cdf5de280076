#include "judge/explain/arithmetic/guesses.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "judge/explain/arithmetic/casting.hpp"
#include "judge/explain/thresholds.hpp"
#include "judge/verdict/statistics.hpp"

namespace ulpbench::explain {
namespace {

/// All casts are first ranked on this many elements. Only the best go on to the whole sample.
constexpr std::int64_t kRankingElements = 48;
constexpr std::int64_t kMaxRankingTerms = 1 << 20;
constexpr std::size_t kShortlist = 8;
/// How many rivals of the leader get a full assessment, and how many terms those may have in all.
constexpr std::int64_t kMaxRivals = 8;
constexpr std::int64_t kMaxRivalTerms = 1 << 24;

/// Casts and an epilogue, with an exact accumulator between them.
struct Guess {
  Casts casts;
  Epilogue epilogue;
  double penalty_bits = 0;
  std::vector<double> bits = {};
  double residual_bits = 0;
  double scatter_bits = 0;

  double score() const { return residual_bits + penalty_bits; }
};

/// The description length of the errors, up to a constant, once a common factor is taken out. A tensor core shrinks
/// sums of positive terms by more than a cast moves them, so there only this tells the right cast from a lucky one.
double scatter_bits_of(const ElementSample& sample, const Sums& sums) {
  SlopeFit errors;
  for (std::size_t at = 0; at < sums.size(); ++at) errors.add(sums[at], sample.elements[at].implied_sum() - sums[at]);
  const long double floor = errors.energy_of_x() * 0x1p-106L + std::numeric_limits<double>::min();
  return std::max(errors.count() - 1, 0.0) / 2 * static_cast<double>(std::log2(errors.energy_left() + floor));
}

/// The casts that go on to the whole sample: no cast at all, then the best by their scatter and by their residual.
std::vector<Casts> shortlist(const Evidence& probe, const std::vector<Casts>& all) {
  const std::vector<Sums> sums = sums_under(probe.sample, all);
  std::multimap<double, Casts> by_residual;
  std::multimap<double, Casts> by_scatter;
  for (std::size_t at = 0; at < all.size(); ++at) {
    double bits = INFINITY;
    for (const auto& targets : probe.targets) bits = std::min(bits, total_bits(targets, sums[at]));
    by_residual.emplace(bits + all[at].penalty_bits(), all[at]);
    by_scatter.emplace(scatter_bits_of(probe.sample, sums[at]) + all[at].penalty_bits(), all[at]);
  }
  std::vector<Casts> chosen = {{}};
  const auto add = [&](const Casts& casts) {
    if (std::ranges::count(chosen, casts) == 0) chosen.push_back(casts);
  };
  const double best = by_residual.begin()->first;
  for (auto next = by_scatter.begin(); next != by_scatter.end() && chosen.size() < kShortlist / 2; ++next) {
    if (next->first <= by_scatter.begin()->first + kContenderBits) add(next->second);
  }
  for (auto next = by_residual.begin(); next != by_residual.end() && chosen.size() < kShortlist; ++next) {
    if (next->first <= best + 2 * kContenderBits) add(next->second);
  }
  return chosen;
}

/// Each candidate with each epilogue, the cheapest to assume first.
std::vector<Guess> guesses_from(const Evidence& evidence, const std::vector<Casts>& candidates) {
  const std::vector<Sums> all_sums = sums_under(evidence.sample, candidates);
  std::vector<Guess> guesses;
  for (std::size_t candidate = 0; candidate < candidates.size(); ++candidate) {
    const Sums& sums = all_sums[candidate];
    const double scatter_bits = scatter_bits_of(evidence.sample, sums);
    for (std::size_t which = 0; which < evidence.epilogues.size(); ++which) {
      Guess guess{.casts = candidates[candidate], .epilogue = evidence.epilogues[which], .scatter_bits = scatter_bits};
      guess.penalty_bits = Hypothesis{guess.casts, guess.epilogue}.penalty_bits(*evidence.sample.observed);
      guess.bits.reserve(sums.size());
      for (std::size_t at = 0; at < sums.size(); ++at) guess.bits.push_back(evidence.targets[which][at].bits(sums[at]));
      guess.residual_bits = std::reduce(guess.bits.begin(), guess.bits.end());
      guesses.push_back(std::move(guess));
    }
  }
  std::ranges::stable_sort(guesses, {}, &Guess::penalty_bits);
  return guesses;
}

/// Whether `guess` scatters less than `other` by more than its cost and chance account for.
bool is_steadier(const Guess& guess, const Guess& other) {
  const double by_chance = kChanceSigmas * std::sqrt(guess.bits.size());
  return other.scatter_bits - guess.scatter_bits > std::max(guess.penalty_bits - other.penalty_bits, 0.0) + by_chance;
}

/// A guess, and its fit with the accumulator that suits it best.
struct Finalist {
  const Guess* guess;
  Fit fit;
};

bool beats(const Finalist& rival, const Finalist& holder, const Observed& observed) {
  if (rival.guess->epilogue.rounds_oddly() ? !rival.fit.holds_finely() : !rival.fit.holds()) return false;
  const double saved = holder.fit.score(observed) - rival.fit.score(observed);
  const double rival_cost = rival.fit.hypothesis.penalty_bits(observed);
  const double holder_cost = holder.fit.hypothesis.penalty_bits(observed);
  if (!holder.fit.holds()) return saved > 0 || (rival_cost < kRareBits && rival.fit.holds_finely());
  if (is_steadier(*rival.guess, *holder.guess)) return true;
  if (is_steadier(*holder.guess, *rival.guess)) return false;
  const double by_chance = Gain(holder.guess->bits, rival.guess->bits).by_chance;
  if (rival_cost < holder_cost) return saved > (holder.guess->casts.penalty_bits() >= kRareBits ? -by_chance : 0);
  const bool is_handful = std::ssize(rival.guess->bits) <= kHandfulOfElements;
  return saved > (is_handful && rival.guess->casts.penalty_bits() < kRareBits ? 0 : by_chance);
}

/// The guess that predicts best. A guess with a higher penalty must gain more bits than that penalty plus chance.
const Guess& leader_of(const std::vector<Guess>& guesses, bool with_odd_roundings) {
  const Guess* leader = &guesses.front();
  for (const Guess& guess : guesses) {
    if (!with_odd_roundings && guess.epilogue.rounds_oddly()) continue;
    if (Gain(leader->bits, guess.bits).sure() > guess.penalty_bits - leader->penalty_bits) leader = &guess;
  }
  return *leader;
}

/// The guesses that may beat the leader: the one whose errors scatter least, then those within kContenderBits of it.
std::vector<const Guess*> rivals_of(const Guess& leader, const std::vector<Guess>& guesses) {
  std::vector<const Guess*> rivals;
  for (const Guess& guess : guesses) {
    if (&guess != &leader) rivals.push_back(&guess);
  }
  std::ranges::stable_sort(rivals, {}, &Guess::score);
  const auto steadiest = std::ranges::min_element(
      rivals, {}, [](const Guess* guess) { return guess->scatter_bits + guess->casts.penalty_bits(); });
  const Guess* kept = steadiest != rivals.end() && is_steadier(**steadiest, leader) ? *steadiest : nullptr;
  const bool few = std::ssize(leader.bits) < kFewElements;
  std::erase_if(rivals, [&](const Guess* guess) {
    const bool is_common = guess->penalty_bits <= kCommonCastBits;
    return guess == kept || (guess->score() > leader.score() + kContenderBits && !(few && is_common));
  });
  std::ranges::stable_partition(rivals, [](const Guess* guess) { return guess->penalty_bits < kRareBits; });
  if (kept != nullptr) rivals.insert(rivals.begin(), kept);
  return rivals;
}

void note_ties(const Guess& chosen, const std::vector<Guess>& guesses, Fit& fit) {
  for (const Guess& guess : guesses) {
    const bool as_good = std::abs(guess.residual_bits - chosen.residual_bits) < kTieBits &&
                         guess.casts.penalty_bits() <= chosen.casts.penalty_bits();
    if (as_good && guess.casts != chosen.casts && std::ranges::count(fit.ties, guess.casts) == 0)
      fit.ties.push_back(guess.casts);
  }
}

}  // namespace

Evidence::Evidence(ElementSample chosen, std::vector<Epilogue> possible)
    : sample(std::move(chosen)), epilogues(std::move(possible)) {
  for (const Epilogue& epilogue : epilogues) targets.push_back(targets_of(sample, epilogue));
}

Fit fit_without_order(const Evidence& evidence, std::vector<Casts> candidates) {
  const ElementSample& sample = evidence.sample;
  const std::int64_t probed = std::clamp(kMaxRankingTerms / (sample.lines.k + 1), kFewElements, kRankingElements);
  if (candidates.size() > 1 && std::ssize(sample.elements) > probed) {
    candidates = shortlist({probe_of(sample, probed), evidence.epilogues}, candidates);
  }
  const std::vector<Guess> guesses = guesses_from(evidence, candidates);
  const auto finalist = [&](const Guess& guess) {
    return Finalist{&guess, choose_precision(sample, std::make_shared<CastTerms>(sample, guess.casts), guess.epilogue)};
  };
  Finalist best = finalist(leader_of(guesses, true));
  // A coarse accumulator or a fault can bias a result as truncation does. So a truncated or twice rounded result is
  // believed only if fine sums then explain everything.
  if (best.guess->epilogue.rounds_oddly() && !best.fit.holds_finely()) best = finalist(leader_of(guesses, false));
  const Guess& leader = *best.guess;

  std::int64_t affordable = std::clamp<std::int64_t>(kMaxRivalTerms / (sample.terms() + 1), 1, kMaxRivals);
  // So many misfits suggest a fault. Then only a cast whose errors scatter less is worth a full assessment.
  const bool hopeless = best.fit.misfits() > std::ssize(sample.elements) / 4 + kFewElements;
  for (const Guess* guess : rivals_of(leader, guesses)) {
    const bool is_rare = best.guess->casts.penalty_bits() >= kRareBits;
    const bool is_open = !hopeless && (!best.fit.holds_finely() || (is_rare && guess->penalty_bits < kRareBits));
    if (!is_open && !is_steadier(*guess, *best.guess)) continue;
    if (affordable-- == 0) break;
    const auto terms =
        guess->casts == best.guess->casts ? best.fit.terms : std::make_shared<CastTerms>(sample, guess->casts);
    Finalist rival{guess, choose_precision(sample, terms, guess->epilogue)};
    if (beats(rival, best, *sample.observed)) best = std::move(rival);
  }
  note_ties(*best.guess, guesses, best.fit);
  return std::move(best.fit);
}

}  // namespace ulpbench::explain
