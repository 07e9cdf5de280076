// There are thousands of quantisers for each operand, too many to try in pairs. But the two operands' errors add up
// independently, so the right quantiser of one takes its share out of the residual whatever became of the other. The
// search is therefore a coordinate descent: for each operand in turn it ranks the formats, blocks and scale rules, and
// then fits the details of the best few.
#include "judge/explain/arithmetic/quantisers.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "judge/explain/arithmetic/casting.hpp"
#include "judge/explain/arithmetic/quantiser_choices.hpp"
#include "judge/explain/thresholds.hpp"
#include "judge/verdict/statistics.hpp"

namespace ulpbench::explain {
namespace {

/// The descent runs on a square of elements with this side, or on as many in a thin result.
constexpr std::int64_t kProbeSide = 16;
constexpr std::int64_t kMaxQuantisedTerms = 1 << 17;
constexpr int kMaxTurns = 10;
/// How often, and with how many misfits of the sample added, the descent is taken up again.
constexpr int kMaxResumptions = 2;
constexpr std::int64_t kProbedMisfits = 32;
constexpr std::size_t kRefinedQuantisers = 3;

/// The places of some elements in a grid, which share their lines.
std::vector<std::int64_t> grid_in(const ElementSample& sample) {
  std::map<std::int64_t, std::vector<std::int64_t>> rows;
  for (std::int64_t at = 0; at < std::ssize(sample.elements); ++at) rows[sample.elements[at].a_line].push_back(at);
  constexpr std::int64_t kElements = kProbeSide * kProbeSide;
  const std::int64_t width =
      std::min(std::ssize(rows.begin()->second), std::max(kProbeSide, kElements / std::ssize(rows)));
  std::vector<std::int64_t> places;
  for (const std::int64_t row : spread_over(std::ssize(rows), kElements / width))
    std::ranges::copy(spread_among(rows[row], width), std::back_inserter(places));
  return places;
}

/// The size of each element's sum, if its terms had random signs.
std::vector<double> likely_sizes(const ElementSample& sample) {
  const std::int64_t k = sample.lines.k;
  const auto norm = [&](const LineSet& lines, std::int64_t line) {
    return std::sqrt(dot(&lines.values[line * k], &lines.values[line * k], k));
  };
  std::vector<double> sizes;
  sizes.reserve(sample.size());
  for (const SampledElement& element : sample.elements)
    sizes.push_back(norm(*sample.lines.a, element.a_line) * norm(*sample.lines.b, element.b_line) / std::sqrt(k));
  return sizes;
}

/// The typical ratio of the results to these sums. A quantiser that saturates shrinks sums of like signs as lost terms
/// and many other quantisers do, so only the errors around this factor are evidence for it.
double common_factor(const ElementSample& sample, const Sums& sums) {
  std::vector<double> factors;
  for (std::size_t at = 0; at < sample.size(); ++at) {
    const auto factor = static_cast<double>(sample.elements[at].implied_sum() / sums[at]);
    if (std::isfinite(factor)) factors.push_back(factor);
  }
  return factors.empty() ? 1 : quantile(factors, 0.5);
}

/// The bits that describe those errors, by Cauchy's distribution and up to a constant.
double scatter_around_factor(const ElementSample& sample, const Sums& sums) {
  const std::vector<double> sizes = likely_sizes(sample);
  const double factor = common_factor(sample, sums);
  std::vector<double> errors;
  for (std::size_t at = 0; at < sample.size(); ++at) {
    const auto error = static_cast<double>(std::abs(sample.elements[at].implied_sum() - factor * sums[at]));
    if (std::isnormal(sizes[at]) && std::isfinite(sample.elements[at].implied_sum()))
      errors.push_back(std::isfinite(error) ? error / sizes[at] : 1);
  }
  const double spread = std::max(quantile(errors, 0.5), unit_roundoff({Format::fp32}));
  double bits = 0;
  for (const double error : errors) bits += std::log2(spread + error * error / spread);
  return bits;
}

class QuantiserSearch {
 public:
  QuantiserSearch(ElementSample probe, const Epilogue& epilogue, const Casts& start)
      : probe_(std::move(probe)), targets_(targets_of(probe_, epilogue)), sizes_(likely_sizes(probe_)), casts_(start) {}

  Casts run() {
    const double error = typical_error();
    if (!casts_.has_scales() && (error < kLeastQuantisedError || error > kMostQuantisedError)) return {};
    // Finer differences show as the errors shrink, so it ends only when neither operand changes.
    for (int turn = 0, unchanged = 0; turn < kMaxTurns && unchanged < 2; ++turn) {
      probe_.observed->report("fitting quantisers", static_cast<double>(turn) / kMaxTurns);
      unchanged = improve(turn % 2 == 0 ? Operand::b : Operand::a) ? 0 : unchanged + 1;
    }
    return casts_;
  }

 private:
  struct Scored {
    Conversion conversion;
    double loss = 0;
  };

  /// Each element's distance from these sums times a factor, as a share of the size that its lines make likely.
  std::vector<double> errors_of(const Sums& sums, double factor) const {
    std::vector<double> errors;
    for (std::size_t at = 0; at < sums.size(); ++at) {
      if (!std::isnormal(sizes_[at])) continue;
      const double error = targets_[at].distance(factor * sums[at]) / sizes_[at];
      errors.push_back(error < 1 ? error : 1);
    }
    return errors;
  }

  double typical_error() const {
    const Sums sums = sums_under(probe_, {&casts_, 1}).front();
    return quantile(errors_of(sums, common_factor(probe_, sums)), 0.5);
  }

  /// The Cauchy loss. It is least squares, but for the elements of a local fault.
  double loss_of(const Sums& sums, double factor) const {
    double loss = 0;
    for (const double error : errors_of(sums, factor)) loss += std::log1p(std::pow(error / spread_, 2));
    return loss;
  }

  /// Each conversion of one operand. From rounded results the common factor is a little off, which would give even the
  /// right conversion a loss for others to beat by chance. So 1 is tried too.
  std::vector<Scored> scored(Operand which, const Conversions& conversions) const {
    std::vector<Casts> candidates(conversions.size(), casts_);
    for (std::size_t at = 0; at < conversions.size(); ++at) candidates[at].of(which) = conversions[at];
    std::vector<Scored> all;
    for (const Sums& sums : sums_under(probe_, candidates)) {
      const double loss = std::min(loss_of(sums, 1), loss_of(sums, common_factor(probe_, sums)));
      all.push_back({conversions[all.size()], loss});
    }
    return all;
  }

  static bool is_better(const Scored& rival, const Scored& holder) {
    return rival.loss < (1 - kLeastQuantiserGain) * holder.loss - kLeastQuantiserGain;
  }

  Scored best_of(Operand which, Scored best, Conversions (*details)(const Conversion&)) const {
    for (const Scored& rival : scored(which, details(best.conversion))) {
      if (is_better(rival, best)) best = rival;
    }
    return best;
  }

  /// In both orders, since a wrong rounding of the scale can hide that of the decoded values, and the reverse.
  Scored refined(Operand which, const Scored& start) const {
    const Scored first = best_of(which, best_of(which, start, with_each_scale), with_each_rounding);
    const Scored rounded = best_of(which, start, with_each_rounding);
    if (rounded.conversion == start.conversion) return first;
    const Scored second = best_of(which, rounded, with_each_scale);
    return is_better(second, first) ? second : first;
  }

  /// Whether it found a better conversion of this operand.
  bool improve(Operand which) {
    spread_ = std::max(kCollapse * typical_error(), kSigmas * unit_roundoff({Format::fp32}));
    const Conversion before = casts_.of(which);
    const Scored current = scored(which, {before}).front();
    if (!is_better({}, current)) return false;
    const Formula& formula = probe_.formula();
    std::vector<Scored> outlines = scored(which, outlines_for(which == Operand::a ? formula.a : formula.b, formula.k));
    Scored best = refined(which, current);
    if (!is_better(best, outlines.front())) best = outlines.front();
    std::ranges::stable_sort(outlines, {}, &Scored::loss);
    for (const Scored& outline : std::span(outlines).first(kRefinedQuantisers)) {
      if (const Scored rival = refined(which, outline); is_better(rival, best)) best = rival;
    }
    casts_.of(which) = best.conversion;
    return best.conversion != before;
  }

  ElementSample probe_;
  std::vector<Target> targets_;
  std::vector<double> sizes_;
  Casts casts_;
  /// Errors well beyond this count little more than it does.
  double spread_ = 1;
};

/// Whether the misfits are a few far ones that share no line. A tie that went the other way would move its whole line.
bool has_only_stray_misfits(const ElementSample& sample, const Fit& fit) {
  if (std::min(sample.formula().m, sample.formula().n) < kFewElements || fit.misfits() > kHandfulOfElements)
    return false;
  std::set<std::int64_t> rows;
  std::set<std::int64_t> columns;
  for (std::size_t at = 0; at < sample.size(); ++at) {
    const Residual& residual = fit.residuals[at];
    if (!residual.is_misfit()) continue;
    const bool is_far = residual.distance > kClearCollapse * std::max(residual.resolution, residual.limit);
    if (!is_far || !rows.insert(sample.elements[at].a_line).second ||
        !columns.insert(sample.elements[at].b_line).second)
      return false;
  }
  return !rows.empty();
}

/// The fit under these casts, with their ties left open if only that makes it hold.
Fit fit_with_ties(const Evidence& evidence, const Casts& casts) {
  Fit fit = fit_without_order(evidence, {{}, casts});
  if (fit.holds_finely() || !casts.has_rounded_scales() || has_only_stray_misfits(evidence.sample, fit)) return fit;
  for (const Conversion& a : with_fewer_roundings(casts.a)) {
    for (const Conversion& b : with_fewer_roundings(casts.b)) {
      if (Fit open = fit_without_order(evidence, {{}, {a, b}}); open.holds_finely()) return open;
    }
  }
  return fit;
}

}  // namespace

std::optional<Fit> fit_quantisers(const Evidence& evidence, const Fit& plain) {
  const ElementSample& sample = evidence.sample;
  if (sample.formula().operation != Operation::gemm || sample.terms() == 0 || sample.lines.k > kMaxQuantisedTerms)
    return std::nullopt;
  std::vector<std::int64_t> probed = grid_in(sample);
  Casts casts = QuantiserSearch(part_of(sample, probed), plain.hypothesis.epilogue, {.knows_ties = true}).run();
  if (!casts.has_scales()) return std::nullopt;
  Fit fit = fit_with_ties(evidence, casts);
  // Two quantisers may differ only in a few blocks, such as those that saturate, which the probe lacked.
  for (int round = 0; round < kMaxResumptions && !fit.holds_finely(); ++round) {
    const Fit fine = assess(sample, {casts, fit.hypothesis.epilogue});
    std::vector<std::int64_t> misfits;
    for (std::int64_t at = 0; at < std::ssize(fine.residuals); ++at) {
      if (fine.residuals[at].is_misfit()) misfits.push_back(at);
    }
    if (std::ssize(misfits) > kMostShare * std::ssize(fine.residuals)) break;
    std::ranges::copy(spread_among(misfits, kProbedMisfits), std::back_inserter(probed));
    sort_and_merge(probed);
    const Casts other = QuantiserSearch(part_of(sample, probed), fit.hypothesis.epilogue, casts).run();
    if (other == casts) break;
    casts = other;
    Fit next = fit_with_ties(evidence, casts);
    if (next.holds_finely() || next.score(*sample.observed) < fit.score(*sample.observed)) fit = std::move(next);
  }
  const double distinct_share =
      static_cast<double>(distinct_elements(sample, fit)) / static_cast<double>(sample.size());
  const double gain =
      std::min(Gain(plain.bits(), fit.bits()).sure(), scatter_around_factor(sample, true_sums(sample, plain)) -
                                                          scatter_around_factor(sample, fit.terms->sums));
  // Errors that whole lines share are few pieces of evidence, and some quantiser has a little of them by chance.
  const bool collapses = gain > std::log2(kCollapse) * static_cast<double>(sample.size());
  const bool is_better = gain * distinct_share > kQuantiserSearchBits && (fit.holds_finely() || collapses);
  if (!fit.hypothesis.casts.has_scales() || !is_better || (plain.holds() && !fit.holds())) return std::nullopt;
  return fit;
}

}  // namespace ulpbench::explain
