#include "judge/explain/faults/term_proposals.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "judge/explain/thresholds.hpp"

namespace ulpbench::explain {
namespace {

using Eigen::Index;
using Eigen::VectorXd;

constexpr std::size_t kProposals = 3;
constexpr std::int64_t kMaxParts = 16;
constexpr std::int64_t kWarp = 32;
constexpr std::int64_t kMaxThreads = 1024;
/// The search for moved blocks reads at most so many terms in one pass, and in all passes together. A pass takes at
/// least kFewestPassElements elements, however long they are.
constexpr std::int64_t kMaxPassTerms = 1 << 18;
constexpr std::int64_t kMaxMovedTerms = 1 << 26;
constexpr std::int64_t kFewestPassElements = 8;
/// Shifts by one to a few k-tiles of the usual lengths, either way, and off-by-a-few indices. The likeliest come first.
constexpr std::int64_t kShifts[] = {-64,  -32,  -128,  -16,  64,   32, 128, 16,  -256, -192, -96,
                                    -1,   1,    -48,   -384, -512, -8, 8,   256, -160, -320, -80,
                                    -640, -768, -1024, -24,  -4,   4,  -2,  2,   96,   192,  48};

using Ranking = std::multimap<double, TermChange, std::greater<>>;

std::vector<TermChange> best_of(const Ranking& ranking) {
  std::vector<TermChange> best;
  for (auto next = ranking.begin(); next != ranking.end() && best.size() < kProposals; ++next)
    best.push_back(next->second);
  return best;
}

struct Run {
  std::int64_t begin = 0;
  std::int64_t end = 0;
  double gain = 0;
};

/// The run of greatest sum, by Kadane's method.
Run best_run(const VectorXd& gains) {
  Run best;
  Run open;
  for (Index at = 0; at < gains.size(); ++at) {
    open = open.gain > 0 ? Run{open.begin, at + 1, open.gain + gains[at]} : Run{at, at + 1, gains[at]};
    if (open.gain > best.gain) best = open;
  }
  return best;
}

/// The sizes of thread blocks and tiles, and the lengths of equal parts.
std::set<std::int64_t> periods_of(std::int64_t k) {
  std::set<std::int64_t> periods;
  for (std::int64_t period = 2; period < k; period *= 2) periods.insert({period, period / 2 * 3});
  for (std::int64_t parts = 2; parts <= kMaxParts; ++parts) periods.insert({k / parts, (k + parts - 1) / parts});
  std::erase_if(periods, [&](std::int64_t period) { return period < 2 || period >= k; });
  return periods;
}

std::vector<TermChange> kinds_of_moves(std::int64_t k) {
  std::vector<TermChange> kinds;
  const auto add = [&](Source source) {
    kinds.push_back({.weight = 1, .a = source});
    kinds.push_back({.weight = 1, .b = source});
    if (source.shift <= 0) kinds.push_back({.weight = 1, .a = source, .b = source});
  };
  for (const std::int64_t shift : kShifts) {
    if (std::abs(shift) >= k) continue;
    add({.shift = shift});
    if (shift >= kSmallestTile) add({.cycle = shift});
  }
  return kinds;
}

/// Ranks every aligned block of kSmallestTile terms or more, and all of K, by the energy that this move removes.
void rank_blocks(const TermModel& model, const TermChange& kind, const VectorXd& left,
                 std::span<const std::int64_t> elements, Ranking& ranking) {
  const std::int64_t tiles = (model.k() + kSmallestTile - 1) / kSmallestTile;
  std::vector<VectorXd> gains;
  for (std::int64_t count = tiles; gains.empty() || gains.back().size() > 1; count = (count + 1) / 2)
    gains.emplace_back(VectorXd::Zero(count));
  Eigen::Matrix<double, kSmallestTile, Eigen::Dynamic> effects = decltype(effects)::Zero(kSmallestTile, tiles);
  VectorXd sums(tiles + 1);
  for (const std::int64_t element : elements) {
    model.unit_effects(kind, element, 0, {effects.data(), static_cast<std::size_t>(model.k())});
    sums.head(tiles) = effects.colwise().sum();
    for (VectorXd& level : gains) {
      const Index count = level.size();
      level.array() += sums.head(count).array() * (2 * left[element] - sums.head(count).array());
      sums[count] = 0;
      for (Index pair = 0; 2 * pair < count; ++pair) sums[pair] = sums[2 * pair] + sums[2 * pair + 1];
    }
  }
  for (std::size_t level = 0; level < gains.size(); ++level) {
    Index block = 0;
    const double gain = gains[level].maxCoeff(&block);
    TermChange change = kind;
    change.begin = block * (kSmallestTile << level);
    change.end = std::min(change.begin + (kSmallestTile << level), model.k());
    if (gain > 0) ranking.emplace(gain, change);
  }
}

}  // namespace

std::vector<TermChange> propose_runs(const TermModel& model, const VectorXd& gains, double weight) {
  const Run run = best_run(gains);
  if (run.gain <= 0) return {};
  const TermChange plain{
      .begin = run.begin * model.cell(), .end = std::min(run.end * model.cell(), model.k()), .weight = weight};
  if (model.cell() > 1 || model.distinct() < kHandfulOfElements) return {plain};
  Ranking ranking;
  for (const std::int64_t period : periods_of(model.k())) {
    VectorXd folded = VectorXd::Zero(period);
    for (Index first = 0; first < gains.size(); first += period) {
      const Index length = std::min(period, gains.size() - first);
      folded.head(length) += gains.segment(first, length);
    }
    const Run lanes = best_run(folded);
    if (lanes.gain > run.gain && lanes.end - lanes.begin < period)
      ranking.emplace(lanes.gain, TermChange{lanes.begin, lanes.end, period, weight});
  }
  std::vector<TermChange> proposals = best_of(ranking);
  proposals.push_back(plain);
  return proposals;
}

std::vector<TermChange> propose_lanes(const TermModel& model) {
  std::vector<TermChange> proposals;
  if (model.cell() > 1 || model.distinct() >= kFewElements) return proposals;
  for (std::int64_t half = 1; 2 * half <= std::min(kMaxThreads, model.k() / 2); half *= 2) {
    for (std::int64_t lane = 0; lane < 2 * half && 2 * half <= kWarp; ++lane)
      proposals.push_back({lane, lane + 1, 2 * half});
    // A tree reduction that skips its first step, rounds its number of threads down, or keeps only one warp's sum.
    for (const std::int64_t threads : {2 * half, 3 * half / 2}) {
      if (threads > half) proposals.push_back({half, threads, threads});
      if (threads > kWarp && half != kWarp) proposals.push_back({kWarp, threads, threads});
    }
  }
  return proposals;
}

std::vector<TermChange> propose_moves(const TermModel& model, const VectorXd& left) {
  if (!model.has_b()) return {};
  const std::vector<std::int64_t> elements =
      spread_over(model.size(), std::max(kMaxPassTerms / model.k(), kFewestPassElements));
  std::vector<TermChange> kinds = kinds_of_moves(model.k());
  kinds.resize(std::min(std::ssize(kinds), kMaxMovedTerms / (std::ssize(elements) * model.k())));
  Ranking ranking;
  for (const TermChange& kind : kinds) rank_blocks(model, kind, left, elements, ranking);
  return best_of(ranking);
}

}  // namespace ulpbench::explain
