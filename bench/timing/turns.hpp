// The rows of one problem take turns to be timed, in random order, so that a drift of the clock hits all alike.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "bench/timing/timing.hpp"

namespace ulpbench::bench {

/// How to take one timed sample of a row, and how many are wanted.
struct RowSampler {
  std::string name;
  int repetitions = 0;
  /// Gives nothing if the sample has no time or was not taken. It must not throw.
  std::function<std::optional<Timing>()> sample;
};

/// For cold timing: a turn is one sample. Returns the timings of each row, in the order of `samplers`.
std::vector<std::vector<Timing>> take_turns(std::span<const RowSampler> samplers);

inline constexpr int kSamplesInALongTurn = 5;

/// For sustained timing, where the card's clock must settle after each change of row. In each round, every row that
/// still needs samples has one turn. A turn goes on until its last samples agree, and keeps only those.
std::vector<std::vector<Timing>> take_long_turns(std::span<const RowSampler> samplers);

}  // namespace ulpbench::bench
