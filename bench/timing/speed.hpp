// From a row's timings to its figures of speed.
#pragma once

#include <optional>
#include <span>

#include "bench/problem/problem.hpp"
#include "bench/timing/timing.hpp"

namespace ulpbench::bench {

/// How many samples fit in a third of a second, within limits. A sustained sample is many launches, so there are fewer.
int samples_for(const Timing& first_timing, TimingMode timing = TimingMode::cold);

/// Fills in the time and the throughput, from at least one timing of a call that moves `bytes` and does `flops`.
void set_speed(Row& row, std::span<const Timing> timings, double bytes, Figure flops);

/// Records whether another process used the GPU while this row was timed.
void set_contended(Row& row, std::optional<bool> contended);

/// Sets `speed_vs_peer` of each timed row whose `peer` was timed on the same problem, or is kCopyPeer.
void set_peer_ratios(std::span<Row> rows, const Context& context);

}  // namespace ulpbench::bench
