// A row's time from its samples, and the 95% interval of its ratio to a peer.
//
// The unit is the turn, since the samples of one sustained turn share a clock. A time is the trimmed geometric mean of
// the turns' medians. A row and its peer take turns in the same rounds, so whatever slows a round cancels in their
// ratio. The interval is Yuen's for paired trimmed means, on the logarithms.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "bench/timing/timing.hpp"

namespace ulpbench::bench {

/// The samples of the timer that took most of them. The stopwatch falls back to events for any sample that CUPTI
/// misses, and those are 2 µs longer. The functions below use only these samples.
std::vector<Timing> by_usual_timer(std::span<const Timing> timings);

/// From at least one sample.
double typical_time_us(std::span<const Timing> timings);

/// The interval of the peer's time over the row's runs from the ratio over `factor` to the ratio times it. Without the
/// peer's timings, its time is taken as exact. Nothing for fewer than two turns.
std::optional<double> interval_factor(std::span<const Timing> own, std::optional<std::span<const Timing>> peer);

/// A peer goes on taking turns for its other rows, while the card may warm up. This widens a factor from
/// interval_factor by how far the turns without a partner have moved the ratio.
double widened_for_unpaired_turns(double factor, std::span<const Timing> own, std::span<const Timing> peer);

}  // namespace ulpbench::bench
