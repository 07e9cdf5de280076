// Cold timing: the rows of one problem take turns of one sample each, in random order. Google Benchmark runs them, with
// a fixture for each row.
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

/// The timings of each row, in the order of `samplers`.
std::vector<std::vector<Timing>> take_turns(std::span<const RowSampler> samplers);

}  // namespace ulpbench::bench
