// There are thousands of quantisers for each operand, too many to try in pairs. But the two operands' errors add up
// independently, so the right quantiser of one takes its share out of the residual whatever became of the other. The
// search is therefore a coordinate descent: for each operand in turn it ranks the formats, blocks and scale rules, and
// then fits the details of the best few.
#include "judge/explain/arithmetic/quantisers.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "judge/explain/arithmetic/casting.hpp"
#include "judge/explain/thresholds.hpp"
#include "judge/verdict/statistics.hpp"

namespace ulpbench::explain {
namespace {

/// The descent runs on a square of elements with this side, or on as many in a thin result.
constexpr std::int64_t kProbeSide = 16;
constexpr std::int64_t kMaxQuantisedTerms = 1 << 17;
constexpr int kMaxTurns = 8;
/// How often, and with how many misfits of the sample added, the descent is taken up again.
constexpr int kMaxResumptions = 2;
constexpr std::int64_t kProbedMisfits = 32;
constexpr std::size_t kRefinedQuantisers = 3;
constexpr int kUsualBlocks[] = {kWhole, 16, 32, 64, 128, 256};

using Conversions = std::vector<Conversion>;

/// Each format with each rule that libraries use for it, under a scale for each line.
Conversions recipes_by_line() {
  using enum ScaleRule;
  Conversions all;
  const auto add = [&](Format format, Scaling scaling) {
    scaling.division = Division::quotient;
    all.push_back({.format = format, .scaling = scaling});
  };
  for (const Format format : {Format::int8, Format::int4, Format::e4m3, Format::e5m2, Format::e2m1}) {
    const auto top = static_cast<float>(largest_finite(format));
    add(format, {.rule = absmax});
    add(format, {.rule = power_of_two, .format = Format::e8m0});
    add(format, {.rule = power_of_two_up, .format = Format::e8m0});
    if (format == Format::e2m1) add(format, {.rule = two_level, .format = Format::e4m3});
    if (!is_integer(format)) continue;
    for (const float beyond : {0.5F, 1.0F}) add(format, {.rule = absmax, .top = top + beyond});
    for (const ScaleRule rule : {signed_absmax, min_max}) add(format, {.rule = rule});
  }
  return all;
}

/// All that may have become of an operand, but for the details. The simplest come first.
Conversions outlines_for(const OperandView& view, std::int64_t k) {
  Conversions all = {
      kAsStored,      {Format::bf16}, {Format::fp16}, {Format::tf32}, {Format::tf32, Rounding::toward_zero},
      {Format::e4m3}, {Format::e5m2}};
  if (view.block_scales || !is_float(view.values->dtype()) || size_of(view.values->dtype()) == 1) return all;
  for (const Conversion& recipe : recipes_by_line()) {
    const auto add = [&](std::int64_t lines, std::int64_t terms) {
      Scaling& scaling = all.emplace_back(recipe).scaling;
      scaling.lines = static_cast<int>(lines);
      scaling.terms = static_cast<int>(terms);
    };
    for (const int terms : kUsualBlocks) {
      if (terms < k) add(1, terms);
    }
    // Of blocks that span lines, only the largest magnitude is known.
    if (recipe.scaling.rule == ScaleRule::signed_absmax || recipe.scaling.rule == ScaleRule::min_max) continue;
    add(kWhole, kWhole);
    if (view.grid) add(view.grid->block_lines, view.grid->block_terms);
  }
  return all;
}

/// The same quantiser with its scale in each format, and each way to divide by that.
Conversions with_each_scale(const Conversion& conversion) {
  const Scaling& scaling = conversion.scaling;
  if (!conversion.is_scaled() || scaling.format == Format::e8m0) return {};
  const bool has_two_levels = scaling.rule == ScaleRule::two_level;
  Conversions all;
  for (const Format format : {Format::fp32, Format::fp16, Format::bf16, Format::e4m3}) {
    if (has_two_levels && format != scaling.format) continue;
    const auto add = [&](Division division, bool rounds_late) {
      Scaling& changed = all.emplace_back(conversion).scaling;
      changed.format = format;
      changed.division = division;
      changed.rounds_late = rounds_late;
    };
    for (const Division division : {Division::quotient, Division::reciprocal}) {
      add(division, false);
      if (format != Format::fp32) add(division, true);
    }
    add(Division::inverse, format != Format::fp32);
    if (format == Format::fp16 || format == Format::bf16) add(Division::narrow_quotient, false);
  }
  return all;
}

/// The same quantiser with each rounding of its codes, and of a code times its scale.
Conversions with_each_rounding(const Conversion& conversion) {
  if (!conversion.is_scaled()) return {};
  Conversions all;
  for (const Format decoded : {Format::fp64, Format::bf16, Format::fp16}) {
    for (const Rounding rounding : {Rounding::nearest_even, Rounding::nearest_away}) {
      all.push_back({conversion.format, rounding, conversion.scaling});
      all.back().scaling.decoded = decoded;
    }
  }
  return all;
}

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

class QuantiserSearch {
 public:
  QuantiserSearch(ElementSample probe, const Epilogue& epilogue, const Casts& start)
      : probe_(std::move(probe)), targets_(targets_of(probe_, epilogue)), casts_(start) {
    const std::int64_t k = probe_.lines.k;
    const auto norm = [&](const LineSet& lines, std::int64_t line) {
      return std::sqrt(dot(&lines.values[line * k], &lines.values[line * k], k));
    };
    for (const SampledElement& element : probe_.elements)
      sizes_.push_back(norm(*probe_.lines.a, element.a_line) * norm(*probe_.lines.b, element.b_line) / std::sqrt(k));
  }

  Casts run() {
    const double error = typical_error();
    if (!casts_.has_scales() && (error < kLeastQuantisedError || error > kMostQuantisedError)) return {};
    for (int turn = 0; turn < kMaxTurns; ++turn) {
      probe_.observed->report("fitting quantisers", static_cast<double>(turn) / kMaxTurns);
      if (!improve(turn % 2 == 0 ? Operand::b : Operand::a) && turn > 0) break;
    }
    return casts_;
  }

 private:
  struct Scored {
    Conversion conversion;
    double loss = 0;
  };

  /// Each element's distance from these sums, as a share of the size that its lines make likely.
  std::vector<double> errors_of(const Sums& sums) const {
    std::vector<double> errors;
    for (std::size_t at = 0; at < sums.size(); ++at) {
      if (!std::isnormal(sizes_[at])) continue;
      const double error = targets_[at].distance(sums[at]) / sizes_[at];
      errors.push_back(error < 1 ? error : 1);
    }
    return errors;
  }

  double typical_error() const { return quantile(errors_of(sums_under(probe_, {&casts_, 1}).front()), 0.5); }

  /// The Cauchy loss of each conversion of one operand. It is least squares, but for the elements of a local fault.
  std::vector<Scored> scored(Operand which, const Conversions& conversions) const {
    std::vector<Casts> candidates(conversions.size(), casts_);
    for (std::size_t at = 0; at < conversions.size(); ++at) candidates[at].of(which) = conversions[at];
    std::vector<Scored> all;
    for (const Sums& sums : sums_under(probe_, candidates)) {
      Scored& one = all.emplace_back(conversions[all.size()]);
      for (const double error : errors_of(sums)) one.loss += std::log1p(std::pow(error / spread_, 2));
    }
    return all;
  }

  static bool is_better(const Scored& rival, const Scored& holder) {
    return rival.loss < (1 - kLeastQuantiserGain) * holder.loss - kLeastQuantiserGain;
  }

  Scored refined(Operand which, Scored best) const {
    for (const auto details : {with_each_scale, with_each_rounding}) {
      for (const Scored& rival : scored(which, details(best.conversion))) {
        if (is_better(rival, best)) best = rival;
      }
    }
    return best;
  }

  /// Whether it found a better conversion of this operand.
  bool improve(Operand which) {
    spread_ = std::max(kCollapse * typical_error(), kSigmas * unit_roundoff({Format::fp32}));
    const Formula& formula = probe_.formula();
    std::vector<Scored> outlines = scored(which, outlines_for(which == Operand::a ? formula.a : formula.b, formula.k));
    const Conversion before = casts_.of(which);
    Scored best = refined(which, scored(which, {before}).front());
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

/// The fit under these casts, with their ties left open if only that makes it hold.
Fit fit_with_ties(const Evidence& evidence, Casts casts) {
  Fit fit = fit_without_order(evidence, {{}, casts});
  if (fit.holds_finely() || !casts.has_rounded_scales()) return fit;
  casts.knows_ties = false;
  Fit open = fit_without_order(evidence, {{}, casts});
  return open.holds_finely() ? std::move(open) : std::move(fit);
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
  const bool is_better = Gain(plain.bits(), fit.bits()).sure() * distinct_share > kQuantiserSearchBits;
  if (!fit.hypothesis.casts.has_scales() || !is_better || (plain.holds() && !fit.holds())) return std::nullopt;
  return fit;
}

}  // namespace ulpbench::explain
