// From a row's timings to its figures of speed.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "bench/problem/problem.hpp"
#include "bench/timing/timing.hpp"

namespace ulpbench::bench {

/// Fills in the time and the throughput, from at least one timing of a call that moves `bytes` and does `flops`.
void set_speed(Row& row, std::span<const Timing> samples, double bytes, Figure flops);

/// Records whether another process used the GPU while this row was timed.
void set_contended(Row& row, std::optional<bool> contended);

/// Sets `speed_vs_peer` of each timed row whose `peer` was timed alike on the same problem, or is kCopyPeer. A ratio
/// that changes loses its interval.
void set_peer_ratios(std::span<Row> rows, const Context& context);

/// The position of a row's peer, if that is another of these rows.
std::optional<std::size_t> peer_among(std::span<const Row> rows, const Row& row);

/// For rows that took their turns together, each with its timings.
void set_ratios_and_intervals(std::span<Row> rows, std::span<const std::vector<Timing>> timings,
                              const Context& context);

}  // namespace ulpbench::bench
