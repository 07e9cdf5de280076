#include "judge/audit/arithmetic/proof.hpp"

#include <fmt/format.h>

#include <cmath>

#include "judge/verdict/statistics.hpp"

namespace ulpbench::audit {
namespace {

constexpr std::int64_t kOrdinary = 0;
/// When terms cancel within this span the sums stay small, so an error in the first tile is not rounded away later.
constexpr std::int64_t kShortSpan = 96;

/// A sample has about this many elements: more if K is short, and fewer lines if K is long.
constexpr std::int64_t kUsualElements = 256;
constexpr std::int64_t kMostElements = 4096;
constexpr std::int64_t kMostValues = 1 << 17;
constexpr std::int64_t kFewestLines = 4;
/// One element holds only a few bits of rounding error.
constexpr std::int64_t kFewestElements = 8;
/// The quick test adds up about this many terms. A short sum seldom rounds, so it needs more elements.
constexpr std::int64_t kQuickTerms = 1 << 15;
/// Where nothing rounds, every guess passes the quick test. So the replays are limited to this many terms of K in all.
constexpr std::int64_t kMostReplayedPlaces = 1 << 17;
constexpr std::int64_t kFewestReplays = 24;
constexpr std::int64_t kMostReplays = 400;

std::array<std::int64_t, 2> line_counts(const Extents& extents) {
  constexpr std::int64_t kSide = 16;  // The replay computes this many columns at the price of one.
  const std::int64_t elements = std::clamp(kMostValues / extents.k, kUsualElements, kMostElements);
  const std::int64_t most = std::max(kMostValues / extents.k / 2, kFewestLines);
  const std::int64_t columns = std::min({extents.n, std::max(kSide, elements / extents.m), most});
  return {std::min({extents.m, elements / columns, most, 4 * kSide}), columns};
}

}  // namespace

Proof::Proof(Probe& probe, const Groundwork& groundwork, std::uint64_t seed)
    : probe_(probe), sampler_(probe, groundwork, seed) {}

const Proof::Samples& Proof::samples(std::int64_t span) {
  if (const auto known = samples_.find(span); known != samples_.end()) return known->second;
  const auto counts = line_counts(probe_.extents());
  const std::int64_t k = probe_.extents().k;
  Samples drawn;
  for (std::int64_t elements = 0; elements < kFewestElements; elements += counts[0] * counts[1]) {
    ProbeLines lines = span == kOrdinary ? sampler_.ordinary(counts, k) : sampler_.cancelling(counts, k, span);
    std::vector<double> results = probe_.multiply(lines);
    const std::int64_t quick = span == kOrdinary ? 0 : std::max(kQuickTerms / k, kFewestElements);
    for (std::int64_t i = 0; i < std::min(std::ssize(results), quick); ++i) {
      drawn.elements.emplace_back(lines, i / counts[1], i % counts[1], results[i]);
    }
    drawn.calls.push_back({std::move(lines), std::move(results)});
  }
  return samples_[span] = std::move(drawn);
}

bool Proof::kernel_repeats_bits() {
  return std::ranges::all_of(samples(probe_.extents().k).calls, [&](const Sample& sample) {
    return std::ranges::equal(probe_.multiply(sample.lines), sample.results, is_same_value);
  });
}

bool Proof::miss(const Arithmetic& arithmetic, int passed, std::int64_t span) {
  if (passed > most_passed_) {
    most_passed_ = passed;
    nearest_miss_ =
        fmt::format("{}. It passed {} tests and then failed on {}", describe(arithmetic), passed,
                    span == kOrdinary ? "ordinary values" : fmt::format("terms that cancel within {}", span));
  }
  return false;
}

bool Proof::holds_for(const Arithmetic& arithmetic) {
  const std::int64_t k = probe_.extents().k;
  if (replays_ >= std::clamp(kMostReplayedPlaces / k, kFewestReplays, kMostReplays)) return false;
  std::vector<std::int64_t> spans = {k};
  // A part that is rounded to 16 bits hides the order within it, unless it cancels by itself.
  for (const Level& level : arithmetic.levels) {
    const bool hides = level.rounded || is_coarser(level.total, arithmetic.products.accumulator);
    if (hides && level.kind == Level::Kind::parts && spans.size() == 1) spans.push_back(level.length);
  }
  if (k > kShortSpan) spans.push_back(kShortSpan);

  int passed = 0;
  for (const std::int64_t span : spans) {
    for (const ProbedElement& element : samples(span).elements) {
      if (!element.is_given_by(arithmetic)) return miss(arithmetic, passed, span);
      ++passed;
    }
  }
  ++replays_;
  spans.insert(spans.begin(), kOrdinary);
  compared_ = 0;
  for (const std::int64_t span : spans) {
    for (const Sample& sample : samples(span).calls) {
      const Tensor replayed = replay_lines(arithmetic, sample.lines[0], sample.lines[1]).cast(DType::fp64);
      if (!std::ranges::equal(replayed.as<double>(), sample.results, is_same_value))
        return miss(arithmetic, passed, span);
      ++passed;
      compared_ += replayed.size();
    }
  }
  return true;
}

}  // namespace ulpbench::audit
