// The rows of one problem are timed in rounds. In a round each has one turn, in random order, so that a drift of the
// clock hits all alike. Rounds go on until each ratio to a peer is known within 1.5%, or its rows have had their time.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "bench/problem/problem.hpp"
#include "bench/timing/timing.hpp"

namespace ulpbench::bench {

/// Rounds go on until a ratio is known within this factor.
constexpr double kWantedInterval = 1.015;

/// How to take one timed sample of a row, and how many are wanted at least.
struct RowSampler {
  int samples = 0;
  /// Gives nothing if the sample has no time or was not taken. It must not throw.
  std::function<std::optional<Timing>()> sample;
  /// The position of the peer's sampler. With none, the row stops at `samples`.
  std::optional<std::size_t> peer;
};

/// A cold turn is one sample. A sustained one is several, since the clock must settle after each change of row: it
/// goes on until so many in a row agree, and keeps only those.
inline constexpr int kSamplesInALongTurn = 5;

/// The samples that a row takes unless the user gives their number.
int samples_for(const Timing& first_timing, TimingMode timing);

/// Returns the timings of each row, in the order of `samplers`.
std::vector<std::vector<Timing>> take_turns(std::span<const RowSampler> samplers, TimingMode timing);

}  // namespace ulpbench::bench
