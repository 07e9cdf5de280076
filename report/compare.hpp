// What changed between two sets of results, and whether that is a regression.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "io/results/row.hpp"

namespace ulpbench::report {

/// The growths are fractions of the old figure, and come on top of the measured noise.
struct Thresholds {
  double max_slowdown = 0.10;
  double max_error_growth = 0.10;
  bool fail_on_bits = false;
};

/// In the order in which they are printed.
enum class ChangeKind {
  missing,
  stopped_working,
  slower,
  less_accurate,
  bits,
  contended,
  faster,
  more_accurate,
  repaired,
  added
};

struct ChangeWords {
  std::string_view json_name;
  std::string_view heading;
};
ChangeWords words_for(ChangeKind kind);

struct RowChange {
  ChangeKind kind;
  bool regression = false;
  std::string variant;
  std::string problem;
  std::string detail;
  double size = 0;  ///< orders the changes of one kind
  /// Each side's row, with its repeats merged.
  std::optional<io::Row> before;
  std::optional<io::Row> after;
};

struct RunComparison {
  std::size_t common_rows = 0;
  std::size_t unchanged_rows = 0;
  std::size_t timed_alike_rows = 0;   ///< with a time from the same timer on both sides
  std::size_t compared_times = 0;     ///< those of them that are not contended
  std::size_t uncompared_errors = 0;  ///< with other draws or another generator on each side
  std::vector<RowChange> changes;
  std::vector<std::string> warnings;  ///< why the two sides may not be comparable
  std::vector<std::string> upgrades;  ///< the software that differs

  /// Whether times should have been compared, and another process spoiled them all.
  bool lost_all_times() const { return timed_alike_rows > 0 && compared_times == 0; }
  /// Also if nothing could be compared, since that must not pass.
  bool regressed() const;
};

RunComparison compare(std::span<const io::Run> old_runs, std::span<const io::Run> new_runs,
                      const Thresholds& thresholds);
/// The part of that which adds the warnings and upgrades that follow from the two sides' contexts.
void compare_contexts(std::span<const io::Run> old_runs, std::span<const io::Run> new_runs, RunComparison& result);

/// Lists at most `most_per_kind` changes of each kind, regressions and large changes first.
std::string format_comparison(const RunComparison& comparison, std::size_t most_per_kind);
/// Every change, as docs/compare.md describes it.
std::string comparison_as_json(const RunComparison& comparison);

}  // namespace ulpbench::report
