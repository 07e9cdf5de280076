#include "judge/explain/arithmetic/running_sums.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <memory>

#include "judge/explain/arithmetic/casting.hpp"
#include "judge/explain/thresholds.hpp"
#include "reference/numbers/format.hpp"

namespace ulpbench::explain {
namespace {

/// The cast lines of the latest sample. Casting costs more than adding, so all the orders share them.
class CastLines {
 public:
  const LinePair& of(const ElementSample& sample, const Casts& casts) {
    const LinePair& lines = sample.lines;
    if (lines.a != source_.a || lines.b != source_.b || lines.weights != source_.weights) {
      cast_ = cast_lines(sample, casts);
      source_ = lines;
    }
    return cast_;
  }

 private:
  LinePair source_, cast_;
};

struct RunningSums {
  Casts casts;
  std::shared_ptr<CastLines> cast;
  /// The terms are dealt in turn to this many running sums. A power of two.
  std::int64_t lanes = 1;
  bool backward = false;
  /// For a product: whether a term is added before it is rounded.
  std::optional<bool> fused = {};

  std::vector<float> lane_sums(const LinePair& lines, const Element& element) const {
    std::vector<float> sums(lanes);
    std::array<double, kStretch> buffer;
    for (std::int64_t done = 0; done < lines.k; done += kStretch) {
      const std::span terms = std::span(buffer).first(std::min(kStretch, lines.k - done));
      terms_of(lines, element, backward ? lines.k - done - std::ssize(terms) : done, terms);
      if (backward) std::ranges::reverse(terms);
      for (std::int64_t at = 0; at < std::ssize(terms); ++at) {
        float& sum = sums[(done + at) & (lanes - 1)];
        sum = fused == true ? static_cast<float>(sum + terms[at]) : sum + static_cast<float>(terms[at]);
      }
    }
    return sums;
  }

  /// Libraries add up their lanes in too many ways to try. Those differ by a few roundings, so this gives the value
  /// within them that is nearest to the observed one.
  Sums operator()(const ElementSample& sample) const {
    const LinePair& lines = cast->of(sample, casts);
    Sums sums;
    for (const Element& element : sample.elements) {
      long double sum = 0;
      long double magnitudes = 0;
      for (const float lane : lane_sums(lines, element)) {
        sum += lane;
        magnitudes += std::abs(lane);
      }
      const long double reach =
          kSigmas * kSigmaOfRounding * unit_roundoff({Format::fp32}) * std::sqrt(lanes - 1) * magnitudes;
      const long double observed = element.implied_sum();
      sums.push_back(std::isfinite(observed + sum) ? std::clamp(observed, sum - reach, sum + reach) : sum);
    }
    return sums;
  }

  Replay replay() const {
    const std::string order = lanes > 1  ? fmt::format("{} interleaved running sums", lanes)
                              : backward ? "one backward running sum"
                                         : "one running sum";
    return {.description = order + " in fp32",
            .casts = casts,
            .run = *this,
            .penalty_bits = lanes == 1 ? kSequentialOrderBits : kSplitOrderBits,
            .sequential = lanes == 1 && !backward,
            .fused = fused,
            .leaves_last_additions_open = lanes > 1};
  }
};

}  // namespace

std::vector<Replay> running_sum_replays(const Formula& formula, const Casts& casts) {
  std::vector<Replay> replays;
  const auto add = [&](RunningSums order) {
    if (!formula.has_b()) return replays.push_back(order.replay());
    for (const bool fused : {true, false}) {
      order.fused = fused;
      replays.push_back(order.replay());
    }
  };
  const auto cast = std::make_shared<CastLines>();
  for (std::int64_t lanes = 1; lanes * kLongestChain < formula.k; lanes *= 2) add({casts, cast, lanes});
  add({.casts = casts, .cast = cast, .backward = true});
  return replays;
}

}  // namespace ulpbench::explain
