// How rows stand against each other: against their peer, and on the frontier of speed and error.
#pragma once

#include <span>
#include <vector>

#include "bench/row.hpp"

namespace ulpbench::bench {

/// Whether the row is ok and has a time to rely on: one that no other process disturbed.
bool is_timed(const Row& row);

/// Sets `speed_vs_peer` of each timed row whose `peer` was timed on the same problem, or is kCopyPeer.
void set_peer_ratios(std::span<Row> rows, const Context& context);

/// The error that decisions go by: `source_rel_error`, so that a narrow stored type pays for its rounding. It is
/// infinite if the result overflowed, and empty if the row is not ok or has no error.
Figure ranking_error(const Row& row);

/// Raises each error, count of wrong elements and sign of varying results in `worst` to that of `other`.
void keep_worst_errors(Row& worst, const Row& other);

/// For each row, whether no other is at least as good in both time and error, and better in one. A row without a
/// time or a finite error is never on the frontier, and errors within a millionth of each other are equal. The caller
/// chooses which rows compete.
std::vector<bool> on_frontier(std::span<const Row* const> rivals);

}  // namespace ulpbench::bench
