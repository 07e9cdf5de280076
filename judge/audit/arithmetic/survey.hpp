// How the arithmetic depends on the shape, and on the rest of the batch.
#pragma once

#include "judge/audit/arithmetic/samples.hpp"
#include "judge/audit/calls/domain.hpp"

namespace ulpbench::audit {

/// Along one axis from the base setting, the widths are different from `extent` on.
struct Change {
  Axis axis;
  bool upward = false;  ///< whether that is `extent` and above, or `extent` and below
  std::int64_t extent = 0;
  Widths precision;  ///< without the result's
};

/// Moves each extent to its ends, and bisects where the widths of the operands or the accumulator differ.
std::vector<Change> find_changes(Caller& caller, const Domain& domain, const Groundwork& groundwork);

/// Other shapes than the base, at which a kernel is likely to add in another order.
std::vector<Setting> telling_settings(const Domain& domain);

struct Reproducibility {
  std::optional<bool> deterministic;
  std::optional<bool> batch_invariant;
  /// Where runs first differed, or where a row's bits first changed.
  std::optional<Extents> differs_at;
  /// The largest M at which that row kept its bits. It equals `differs_at->m` if other rows' values changed them.
  std::int64_t rows_before = 0;
};

/// Fills in `found` as it goes, since the audit may end at any call.
void read_reproducibility(Caller& caller, const Domain& domain, const Groundwork& groundwork, std::uint64_t seed,
                          Reproducibility& found);

}  // namespace ulpbench::audit
