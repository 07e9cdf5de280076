// Faults in which the kernel read or wrote the wrong places. wirings.hpp lists thousands of them, so they are ranked
// on a few elements first.
#include <algorithm>
#include <cmath>

#include "judge/explain/faults/suspicion.hpp"
#include "judge/explain/faults/wirings.hpp"
#include "judge/explain/thresholds.hpp"
#include "judge/verdict/statistics.hpp"

namespace ulpbench::explain {
namespace {

/// A limit on the terms that ranking may multiply. With a long K, only the likeliest candidates fit in it.
constexpr std::int64_t kMaxProbedTerms = 1 << 26;
constexpr std::size_t kFinalists = 3;

// These only rank the wirings, by the log2 of each element's miss over the size of a typical element.
/// A smaller miss than kHit, which is a cast's noise, counts as kHit. A larger one than kWorstMiss counts as that.
constexpr double kHit = 0x1p-10;
constexpr double kWorstMiss = 4;
/// A finalist must miss 3 times less than the proper wiring, and within 4 times of the best.
constexpr double kFinalistGainBits = 1.5;
constexpr double kFinalistLossBits = 2;
/// A row is taken to be found where its elements miss by less than an eighth.
constexpr double kFoundRowBits = -3;
double miss_bits(double value, double predicted, double size) {
  const double miss = std::abs(value - predicted) / size;
  return std::log2(std::isfinite(miss) ? std::clamp(miss, kHit, kWorstMiss) : kWorstMiss);
}

/// Finds wrong row strides, by searching the result for the values that begin or end its true second row.
std::vector<WrongWiring> row_strides(const Observed& observed, double size) {
  const Formula& formula = observed.formula;
  if (formula.m == 1 || formula.n == 1) return {};
  const std::int64_t count = std::min({formula.n, kProbeElements, sample_budget(formula)});
  std::vector<WrongWiring> candidates;
  for (const std::int64_t first_column : {std::int64_t{0}, formula.n - count}) {
    std::int64_t column = first_column;
    const ElementSample row = draw(observed, std::vector<std::int64_t>(count),
                                   {.source = [&](std::int64_t) { return Position{0, 1, column++}; }});
    const Sums sums = rough_sums(row, row.lines);
    std::pair<double, std::int64_t> best = {0, 0};
    for (std::int64_t stride = 1;
         stride < std::min(formula.m * formula.n, 16 * std::max({formula.m, formula.n, formula.k})); ++stride) {
      double bits = 0;
      for (std::int64_t at = 0; at < count && stride != formula.n; ++at) {
        const std::int64_t index = observed.index_at(stride + first_column + at);
        const auto predicted = static_cast<double>(row.elements[at].result_of(sums[at]));
        if (index >= 0) bits += miss_bits(observed.value(index), predicted, size) - kFoundRowBits;
      }
      best = std::min(best, {bits, stride});
    }
    if (best.second == 0) continue;
    if (first_column == 0 || best.second < formula.n)
      candidates.push_back(row_stride(observed, best.second, first_column == 0));
  }
  return candidates;
}

/// Elements near the start, so that a long stride stays inside the operand, and off the first row and column, which
/// no stride affects.
std::vector<std::int64_t> probe_indices(const Observed& observed) {
  const Formula& formula = observed.formula;
  const std::int64_t count = std::clamp<std::int64_t>(kMaxProbedTerms / 64 / formula.k, 2, kProbeElements);
  std::vector<std::int64_t> indices;
  for (std::int64_t step = 0; step < 4 * kProbeElements && std::ssize(indices) < count; ++step) {
    const std::int64_t row = 1 + (formula.n == 1 ? step : step % 3);
    const std::int64_t column = 1 + (formula.m == 1 ? step : step / 3);
    const Position place{step % 2 % formula.batch, row % formula.m, column % formula.n};
    const std::int64_t index = observed.index_at(formula.position_of(place));
    if (index >= 0 && std::ranges::count(indices, index) == 0) indices.push_back(index);
  }
  return indices;
}

double mean_miss_bits(const ElementSample& probe, double size) {
  const Sums sums = rough_sums(probe, probe.lines);
  double bits = 0;
  for (std::size_t at = 0; at < sums.size(); ++at) {
    const SampledElement& element = probe.elements[at];
    bits += miss_bits(element.value, static_cast<double>(element.result_of(sums[at])), size);
  }
  return bits / static_cast<double>(sums.size());
}

void add_suspicions(const ElementSample& sample, const WrongWiring& candidate, Suspicions& suspicions) {
  ElementSample changed = draw(*sample.observed, indices_of(sample), candidate.wiring);
  std::vector<std::int64_t> known;
  for (std::size_t at = 0; at < changed.size(); ++at) {
    if (!changed.elements[at].guessed) known.push_back(static_cast<std::int64_t>(at));
  }
  if (known.size() < changed.size())
    suspicions.push_back({candidate.causes, part_of(changed, known), candidate.parameter_bits});
  suspicions.push_back({candidate.causes, std::move(changed), candidate.parameter_bits});
}

}  // namespace

void suspect_addressing(const ElementSample& sample, Suspicions& suspicions) {
  const Observed& observed = *sample.observed;
  const Formula& formula = observed.formula;
  const std::vector<std::int64_t> probe = probe_indices(observed);
  if (probe.empty() || observed.size() == 1) return;
  const Sums truth = rough_sums(sample, sample.lines);
  std::vector<double> sizes;
  sizes.reserve(truth.size());
  for (std::size_t at = 0; at < truth.size(); ++at)
    sizes.push_back(std::abs(static_cast<double>(truth[at]) * sample.elements[at].scale));
  const double size = quantile(sizes, 0.5);

  std::vector<WrongWiring> candidates = wrong_layouts(observed);
  candidates.resize(std::min<std::size_t>(candidates.size(), kMaxProbedTerms / (2 * std::ssize(probe) * formula.k)));
  const double proper_bits = mean_miss_bits(draw(observed, probe), size);
  if (proper_bits < std::log2(kHit) + kFinalistGainBits) return;
  std::vector<std::pair<double, std::size_t>> ranking;
  for (std::size_t at = 0; at < candidates.size(); ++at) {
    observed.report("trying strides", static_cast<double>(at) / static_cast<double>(candidates.size()));
    const double bits = mean_miss_bits(draw(observed, probe, candidates[at].wiring), size);
    if (bits < proper_bits - kFinalistGainBits)
      ranking.emplace_back(bits + candidates[at].parameter_bits / kProbeElements, at);
  }
  std::ranges::sort(ranking);
  for (std::size_t at = 0;
       at < std::min(kFinalists, ranking.size()) && ranking[at].first < ranking[0].first + kFinalistLossBits; ++at) {
    add_suspicions(sample, candidates[ranking[at].second], suspicions);
  }
  for (const WrongWiring& candidate : row_strides(observed, size)) add_suspicions(sample, candidate, suspicions);
}

}  // namespace ulpbench::explain
