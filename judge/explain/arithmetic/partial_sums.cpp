#include "judge/explain/arithmetic/partial_sums.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "judge/explain/arithmetic/casting.hpp"
#include "judge/explain/thresholds.hpp"
#include "reference/numbers/format.hpp"

namespace ulpbench::explain {
namespace {

/// A limit on K times the number of replays.
constexpr std::int64_t kMaxReplayedSteps = 1 << 24;
/// Rounding after each term is this many times slower than adding a part.
constexpr std::int64_t kCostOfRounding = 16;

/// Parts of K summed finely, and then put together through a 16-bit format.
struct PartialSums {
  Casts casts;
  std::int64_t length = 1;
  Format format = Format::bf16;
  bool narrow_parts = true;
  bool narrow_total = true;
  /// The first part is added to the bias, as when the parts are added into the result in place.
  bool bias_first = false;

  Sums operator()(const ElementSample& sample) const {
    const LinePair lines = cast_lines(sample, casts);
    Sums sums;
    for (const Element& element : sample.elements) {
      const double start = bias_first ? element.bias / element.scale : 0;
      double sum = start;
      const auto add = [&](double part) {
        sum = round_to(sum + (narrow_parts ? round_to(part, format) : part), narrow_total ? format : Format::fp32);
      };
      if (length == 1) {
        for_each_stretch(lines, element, [&](std::span<const double> terms) { std::ranges::for_each(terms, add); });
      } else {
        for (std::int64_t first = 0; first < lines.k; first += length)
          add(sum_of_terms(lines, element, first, std::min(first + length, lines.k)));
      }
      sums.push_back(static_cast<long double>(sum) - start);
    }
    return sums;
  }

  std::string description() const {
    if (length == 1) return fmt::format("one running sum in {}", name_of(format));
    const std::string_view start = bias_first ? ", starting from the bias" : "";
    if (!narrow_parts)
      return fmt::format("a running sum that is rounded to {} after every {} terms{}", name_of(format), length, start);
    return fmt::format("partial sums of {} terms that are rounded to {} and added in {}{}", length, name_of(format),
                       name_of(narrow_total ? format : Format::fp32), start);
  }

  Replay replay() const {
    return {.description = description(),
            .casts = casts,
            .precision = precision_of(format),
            .run = *this,
            .penalty_bits = length == 1 ? kSequentialOrderBits + 1 : kSplitOrderBits,
            .sequential = length == 1,
            .fused = length == 1 ? std::optional(!narrow_parts) : std::nullopt};
  }
};

}  // namespace

/// Equal shares that are rounded up to whole tiles, and the tiles themselves.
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
  std::vector<Replay> replays;
  if (formula.has_b() && formula.k * kCostOfRounding <= kMaxReplayedSteps) {
    for (const bool narrow_parts : {false, true})
      replays.push_back(PartialSums{casts, 1, format, narrow_parts}.replay());
  }
  const std::int64_t cost = casts == Casts{} ? formula.k : kCostOfRounding * formula.k;
  for (const std::int64_t length : part_lengths(formula.k)) {
    if (std::ssize(replays) * cost >= kMaxReplayedSteps - cost) break;
    replays.push_back(PartialSums{casts, length, format, true, false}.replay());
    for (const bool narrow_parts : {true, false}) {
      replays.push_back(PartialSums{casts, length, format, narrow_parts, true}.replay());
      if (formula.options.add != nullptr)
        replays.push_back(PartialSums{casts, length, format, narrow_parts, true, true}.replay());
    }
  }
  return replays;
}

}  // namespace ulpbench::explain
