// Sustained timing: the rows of one problem take turns of several samples each. After each change of row the card's
// clock must settle again, which takes longer than a sample.
#pragma once

#include "bench/timing/turns.hpp"

namespace ulpbench::bench {

inline constexpr int kSamplesInALongTurn = 5;

/// As `take_turns`. In each round, every row that still needs samples has one turn, in random order. A turn goes on
/// until its last samples agree, and keeps only those.
std::vector<std::vector<Timing>> take_long_turns(std::span<const RowSampler> samplers);

}  // namespace ulpbench::bench
