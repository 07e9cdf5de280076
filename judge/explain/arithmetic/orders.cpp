// The orders of additions that err far more than the usual ones, so that only their replay excuses their error.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <memory>

#include "judge/explain/arithmetic/casting.hpp"
#include "judge/explain/arithmetic/replays.hpp"
#include "judge/explain/thresholds.hpp"
#include "reference/numbers/format.hpp"

namespace ulpbench::explain {
namespace {

/// A limit on the work: K times the number of replays.
constexpr std::int64_t kMaxReplayedSteps = 1 << 24;
/// Rounding after each term is this many times slower than adding a part.
constexpr std::int64_t kCostOfRounding = 16;

/// Some casts, and the latest sample's lines under them. Casting costs more than adding, so all the orders share this.
struct CastLines {
  Casts casts;
  LinePair source = {};
  LinePair cast = {};

  const LinePair& of(const ElementSample& sample) {
    const LinePair& lines = sample.lines;
    if (lines.a != source.a || lines.b != source.b || lines.weights != source.weights) cast = cast_lines(sample, casts);
    source = lines;
    return cast;
  }
};

/// An order of at most one level, and the arithmetic of its running sums.
struct OrderedSum {
  std::shared_ptr<CastLines> operands;
  Format accumulator = Format::fp64;
  /// Parts, whose running sums are in fp64, or a power of two of lanes that take one term at a time.
  Levels levels = {};
  /// For a product: whether a term is added before it is rounded.
  std::optional<bool> fused = {};
  bool backward = false;
  /// The first part is added to the bias, as when the parts are added into the result in place.
  bool bias_first = false;

  std::int64_t lanes() const { return levels.empty() ? 1 : levels[0].lanes; }
  Sums operator()(const ElementSample& sample) const;
};

class ElementAccumulators final : public RoundingAccumulators {
 public:
  ElementAccumulators(const OrderedSum& order, const LinePair& lines, const SampledElement& element)
      : RoundingAccumulators(Format::fp64), order_(order), lines_(lines), element_(element) {}

  double start() const { return order_.bias_first ? element_.bias / element_.scale : 0; }
  double magnitudes_of_lanes() const { return magnitudes_; }

  void sum(int slot, const TermRange& terms) override {
    if (order_.levels.empty()) {
      sum_lanes(slot, terms, {});
      return;
    }
    const auto [first, length] = terms.run_at(0);
    double part = sum_of_terms(lines_, element_, first, first + length);
    if (first == 0 && order_.bias_first)
      part = start() + round_to(part, order_.levels[0].rounded.value_or(Format::fp64));
    (*this)[slot].assign(1, part);
  }

  bool sum_lanes(int first, const TermRange&, const Level& level) override {
    const auto rounded = [format = order_.accumulator](double value) {
      return format == Format::fp32 ? static_cast<float>(value) : round_to(value, format);
    };
    std::vector<double> sums(level.lanes);
    std::array<double, kStretch> buffer;
    for (std::int64_t done = 0; done < lines_.k; done += kStretch) {
      const std::span terms = std::span(buffer).first(std::min(kStretch, lines_.k - done));
      terms_of(lines_, element_, order_.backward ? lines_.k - done - std::ssize(terms) : done, terms);
      if (order_.backward) std::ranges::reverse(terms);
      for (std::int64_t at = 0; at < std::ssize(terms); ++at) {
        double& sum = sums[(done + at) & (level.lanes - 1)];
        sum = rounded(sum + (order_.fused == true ? terms[at] : rounded(terms[at])));
      }
    }
    for (const double sum : sums) {
      (*this)[first++].assign(1, sum);
      magnitudes_ += std::abs(sum);
    }
    return true;
  }

 private:
  const OrderedSum& order_;
  const LinePair& lines_;
  const SampledElement& element_;
  double magnitudes_ = 0;
};

/// Libraries add up their lanes in too many ways to try. Those differ by a few roundings, so with lanes this gives the
/// value within those roundings that is nearest to the observed one.
Sums OrderedSum::operator()(const ElementSample& sample) const {
  const LinePair& lines = operands->of(sample);
  Sums totals;
  for (const SampledElement& element : sample.elements) {
    ElementAccumulators sums(*this, lines, element);
    const long double sum =
        static_cast<long double>(sums[add_in_order(levels, TermRange(lines.k), sums)][0]) - sums.start();
    const long double margin = kSigmas * kSigmaOfRounding * unit_roundoff({Format::fp32}) * std::sqrt(lanes() - 1) *
                               sums.magnitudes_of_lanes();
    const long double observed = element.implied_sum();
    totals.push_back(std::isfinite(observed + sum) ? std::clamp(observed, sum - margin, sum + margin) : sum);
  }
  return totals;
}

Replay replay_of(const OrderedSum& order, std::string description, Format narrowest) {
  const bool is_one_sum = order.levels.empty();
  return {.description = std::move(description),
          .casts = order.operands->casts,
          .precision = precision_of(narrowest),
          .run = order,
          .penalty_bits = is_one_sum ? kSequentialOrderBits + (narrowest != Format::fp32) : kSplitOrderBits,
          .sequential = is_one_sum && !order.backward,
          .fused = order.fused,
          .leaves_last_additions_open = order.lanes() > 1};
}

Replay replay_of_parts(const std::shared_ptr<CastLines>& operands, const Level& parts, bool bias_first = false) {
  const std::string_view start = bias_first ? ", starting from the bias" : "";
  return replay_of({.operands = operands, .levels = {parts}, .bias_first = bias_first},
                   parts.rounded ? fmt::format("partial sums of {} terms that are rounded to {} and added in {}{}",
                                               parts.length, name_of(*parts.rounded), name_of(parts.total), start)
                                 : fmt::format("a running sum that is rounded to {} after every {} terms{}",
                                               name_of(parts.total), parts.length, start),
                   parts.rounded.value_or(parts.total));
}

}  // namespace

/// The lengths are equal shares of K, rounded up to whole k-tiles, and powers of two and multiples of 64.
std::vector<std::int64_t> part_lengths(std::int64_t k) {
  std::vector<std::int64_t> lengths;
  const auto add = [&](std::int64_t length) {
    if (length >= kSmallestTile && length < k && std::ranges::count(lengths, length) == 0) lengths.push_back(length);
  };
  const auto add_share = [&](std::int64_t parts, std::int64_t tile) {
    add(((k + parts - 1) / parts + tile - 1) / tile * tile);
  };
  for (std::int64_t parts = 2; parts <= kMostParts; parts *= 2) add_share(parts, 64);
  for (std::int64_t length = 16; length < k; length *= 2) add(length);
  for (const std::int64_t tile : {64, 32, 128, 16, 8, 1}) {
    for (std::int64_t parts = 2; parts <= (tile >= 32 ? kMostParts : kMostParts / 4); ++parts) add_share(parts, tile);
  }
  for (std::int64_t length = 64; length < k / kMostParts; length += 64) add(length);
  return lengths;
}

std::vector<Replay> partial_sum_replays(const Formula& formula, const Casts& casts, Format format) {
  const auto operands = std::make_shared<CastLines>(CastLines{casts});
  std::vector<Replay> replays;
  if (formula.has_b() && formula.k * kCostOfRounding <= kMaxReplayedSteps) {
    for (const bool fused : {true, false})
      replays.push_back(
          replay_of({operands, format, {}, fused}, fmt::format("one running sum in {}", name_of(format)), format));
  }
  const std::int64_t cost = casts == Casts{} ? formula.k : kCostOfRounding * formula.k;
  for (const std::int64_t length : part_lengths(formula.k)) {
    if (std::ssize(replays) * cost >= kMaxReplayedSteps - cost) break;
    replays.push_back(replay_of_parts(operands, {.length = length, .rounded = format}));
    for (const Level& parts :
         {Level{.length = length, .total = format, .rounded = format}, Level{.length = length, .total = format}}) {
      replays.push_back(replay_of_parts(operands, parts));
      if (formula.options.add != nullptr) replays.push_back(replay_of_parts(operands, parts, true));
    }
  }
  return replays;
}

std::vector<Replay> running_sum_replays(const Formula& formula, const Casts& casts) {
  const auto operands = std::make_shared<CastLines>(CastLines{casts});
  std::vector<Replay> replays;
  const auto add = [&](const std::string& name, const Levels& levels, bool backward = false) {
    for (const bool fused : {true, false}) {
      const OrderedSum order{operands, Format::fp32, levels, formula.has_b() ? std::optional(fused) : std::nullopt,
                             backward};
      if (fused || formula.has_b()) replays.push_back(replay_of(order, name + " in fp32", Format::fp32));
    }
  };
  add("one running sum", {});
  for (std::int64_t lanes = 2; lanes * kLongestChain < formula.k; lanes *= 2) {
    add(fmt::format("{} interleaved running sums", lanes),
        {{.kind = Level::Kind::lanes, .lanes = lanes, .total = Format::fp64}});
  }
  add("one backward running sum", {}, true);
  return replays;
}

}  // namespace ulpbench::explain
