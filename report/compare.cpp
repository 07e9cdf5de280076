#include "report/compare.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <unordered_map>

#include "report/results.hpp"
#include "report/rows/frontier.hpp"
#include "report/rows/text.hpp"

namespace ulpbench::report {
namespace {

/// Launch overhead, as CUDA events see it, shifts by about this much from one process to the next.
constexpr double kTimerNoiseUs = 0.5;
/// Smaller changes of time are not worth a line, unless the threshold is lower still.
constexpr double kNotableSlowdown = 0.03;
/// A smaller relative change of an error is not reported, since a spreadsheet saves only three digits.
constexpr double kErrorResolution = 0.006;
constexpr double kNotableClockChange = 0.05;

/// The measurements of one row on each side.
struct MatchedRows {
  std::vector<Measurement> before;
  std::vector<Measurement> after;
};

std::string device_of(const Measurement& measurement) { return measurement.context->device; }
bool is_heuristic(const Measurement& measurement) { return measurement.row->cublas_mode == "heuristic"; }

/// The fields that are added to a row's key, because one side holds the row with several values of them. Such
/// measurements must not be merged.
struct Distinctions {
  bool device = false;
  bool cublas_mode = false;
};

std::vector<MatchedRows> match_rows(std::span<const io::Run> old_runs, std::span<const io::Run> new_runs,
                                    Distinctions by) {
  std::vector<MatchedRows> matches;
  std::unordered_map<std::string, std::size_t> index_of;
  for (const auto& [runs, side] : {std::pair{old_runs, &MatchedRows::before}, {new_runs, &MatchedRows::after}}) {
    for (const Measurement& measurement : measurements_of(runs)) {
      const bool heuristic = by.cublas_mode && is_heuristic(measurement);
      const std::string key =
          fmt::format("{}|{}|{}", by.device ? device_of(measurement) : "", heuristic, io::row_key(*measurement.row));
      const auto [entry, is_new] = index_of.try_emplace(key, matches.size());
      if (is_new) matches.emplace_back();
      (matches[entry->second].*side).push_back(measurement);
    }
  }
  return matches;
}

template <class Property>
bool a_side_mixes(const std::vector<MatchedRows>& matches, Property property) {
  const auto mixes = [&](const std::vector<Measurement>& side) {
    return std::ranges::adjacent_find(side, std::not_equal_to(), property) != side.end();
  };
  return std::ranges::any_of(matches,
                             [&](const MatchedRows& match) { return mixes(match.before) || mixes(match.after); });
}

Row merged(const std::vector<Measurement>& repeats) {
  RowGroup rows;
  for (const Measurement& measurement : repeats) rows.push_back(measurement.row);
  return merge_repeats(std::move(rows));
}

std::set<io::Hash> hashes_of(const std::vector<Measurement>& repeats) {
  std::set<io::Hash> hashes;
  for (const Measurement& measurement : repeats) {
    if (measurement.row->result_hash) hashes.insert(*measurement.row->result_hash);
  }
  return hashes;
}

std::set<std::string> algorithms_of(const std::vector<Measurement>& repeats) {
  std::set<std::string> algorithms;
  for (const Measurement& measurement : repeats) algorithms.insert(measurement.row->algorithm);
  return algorithms;
}

/// How far the error of a row with atomics can move between runs. The recorded spread is the range of a few runs,
/// which others exceed, and which may be zero by chance.
double error_noise(const Row& row) {
  if (is_deterministic(row) || (!row.deterministic && !row.distinct_results)) return 0;
  if (row.result_dtype.starts_with("int")) return 0;
  const double ulp = row.result_dtype == "bf16"                          ? 0x1p-7
                     : row.result_dtype == "fp16"                        ? 0x1p-10
                     : row.result_dtype == "fp64" && row.dtype == "fp64" ? 0x1p-52
                                                                         : 0x1p-23;
  return 2 * (ulp + row.result_spread.value_or(row.distinct_results > 1 ? 2 * row.rel_error.value_or(0) : 0));
}

/// Older files count only the checked elements that are not finite, and give figures for the rest if any are left.
bool counts_only_a_sample(const Row& row) {
  const bool has_figures = row.bias || row.max_ulp_error || row.max_abs_error;
  return has_figures || (row.checked_elements && row.nonfinite == row.checked_elements);
}

/// Whether all of a row's measurements had their operands from one version of the generator.
bool has_one_generator(const MatchedRows& match) {
  std::set<io::Count> versions;
  for (const auto* side : {&match.before, &match.after}) {
    for (const Measurement& measurement : *side) versions.insert(measurement.row->generator);
  }
  return versions.size() == 1;
}

bool has_time(const Row& row) { return row.time_us > 0.0 || is_contended(row); }

/// How far a time may move by chance: its samples' spread, or its ratio's interval if that is wider, as with few turns.
double time_noise_us(const Row& row) {
  return std::max(row.time_spread_us.value_or(0), *row.time_us * (interval_factor_of(row) - 1));
}

double noise_between_us(const Row& before, const Row& after) {
  return std::max(std::hypot(time_noise_us(before), time_noise_us(after)), kTimerNoiseUs);
}

/// Whether the time grew by more than the threshold, and passes only by a noise that is itself larger than that.
bool noise_excuses(const Row& before, const Row& after, const Thresholds& thresholds) {
  const double excess_us = *after.time_us - *before.time_us * (1 + thresholds.max_slowdown);
  const double noise_us = noise_between_us(before, after);
  return excess_us > kTimerNoiseUs && excess_us <= noise_us && noise_us > thresholds.max_slowdown * *before.time_us;
}

std::string outcome_of(const Row& row) {
  return std::string(io::name_of(row.status)) + (row.message.empty() ? "" : ": " + row.message);
}

/// Judges one row that both sides hold.
class RowJudge {
 public:
  RowJudge(const MatchedRows& match, const Thresholds& thresholds)
      : match_(match), old_(merged(match.before)), new_(merged(match.after)), thresholds_(thresholds) {}

  std::vector<RowChange> changes() && {
    if (old_.status == Status::ok && new_.status == Status::ok) {
      judge_time();
      if (has_one_generator(match_)) {
        judge_error();
        judge_bits();
      }
    } else if (new_.status == Status::ok) {
      add(ChangeKind::repaired, false, "was " + outcome_of(old_));
    } else if (old_.status != new_.status) {
      add(ChangeKind::stopped_working, old_.status == Status::ok || new_.status == Status::failed, outcome_of(new_));
    }
    return std::move(changes_);
  }

 private:
  void add(ChangeKind kind, bool regression, std::string detail, double size = 0) {
    changes_.push_back({kind, regression, {}, {}, std::move(detail), size});
  }

  /// A merged row has the errors and hashes of all its repeats, so all of their algorithms count.
  bool has_other_algorithms() const { return algorithms_of(match_.before) != algorithms_of(match_.after); }

  /// With `--cublas best`, timings choose the algorithm, so the same library may choose another and give other bits.
  bool autotuned_differently() const {
    const io::Context& before = *match_.before.front().context;
    const io::Context& after = *match_.after.front().context;
    return old_.cublas_mode == "best" && new_.cublas_mode == "best" && has_other_algorithms() &&
           before.cublas_version == after.cublas_version;
  }

  std::string cause() const {
    if (autotuned_differently()) return ", another algorithm timed best";
    return has_other_algorithms() ? ", new algorithm" : "";
  }

  void judge_time() {
    if (has_time(new_) && io::timer_of(old_) != io::timer_of(new_)) return;
    if (is_contended(old_) || is_contended(new_)) {
      const char* side = !is_contended(new_) ? "in OLD" : is_contended(old_) ? "on both sides" : "in NEW";
      return add(ChangeKind::contended, false, side);
    }
    if (!io::is_timed(old_)) return;
    if (!io::is_timed(new_)) return add(ChangeKind::stopped_working, true, "has no time");
    const double before = *old_.time_us;
    const double after = *new_.time_us;
    const double noise_us = noise_between_us(old_, new_);
    const double beyond_noise = (std::abs(after - before) - noise_us) / before;
    if (beyond_noise <= std::min(kNotableSlowdown, thresholds_.max_slowdown)) return;
    add(after > before ? ChangeKind::slower : ChangeKind::faster,
        after > before && beyond_noise > thresholds_.max_slowdown,
        fmt::format("{} -> {} ({:+.0f}%, noise {:.0f}%)", format_time(before), format_time(after),
                    100 * (after / before - 1), 100 * noise_us / before),
        std::abs(std::log(after / before)));
  }

  void judge_nonfinite() {
    const std::int64_t before = old_.nonfinite.value_or(0);
    const std::int64_t after = new_.nonfinite.value_or(0);
    if (before == after || (before > 0 && after > 0 && counts_only_a_sample(old_) != counts_only_a_sample(new_)))
      return;
    add(after > before ? ChangeKind::less_accurate : ChangeKind::more_accurate, after > before,
        fmt::format("{} -> {} infinite or NaN elements", before, after), INFINITY);
  }

  void judge_error() {
    const bool drew_alike = draws_of(old_) == draws_of(new_);
    if (old_.nonfinite > 0 || new_.nonfinite > 0) {
      // If the first draw kept its bits, only a draw that the other side lacks can have overflowed.
      const bool kept_bits = old_.result_hash && old_.result_hash == new_.result_hash;
      const bool broke = old_.nonfinite.value_or(0) == 0 && !kept_bits;
      if (drew_alike || broke) judge_nonfinite();
      return;
    }
    if (old_.rel_error && !new_.rel_error) return add(ChangeKind::stopped_working, true, "has no error figure");
    if (!drew_alike) return;
    if (!judge_error(old_.rel_error, new_.rel_error)) judge_error(old_.source_rel_error, new_.source_rel_error);
  }

  bool judge_error(io::Figure before, io::Figure after) {
    if (!before || !after) return false;
    const double noise = std::max(error_noise(old_) + error_noise(new_), kErrorResolution * *before);
    const double beyond_noise = std::abs(*after - *before) - noise;
    if (beyond_noise <= 0) return false;
    const bool worse = *after > *before;
    const std::string factor = *before > 0 ? fmt::format(" ({})", format_ratio(*after / *before)) : "";
    add(worse ? ChangeKind::less_accurate : ChangeKind::more_accurate,
        worse && beyond_noise > thresholds_.max_error_growth * *before && !autotuned_differently(),
        fmt::format("{} -> {}{}{}", format_error(before), format_error(after), factor, cause()),
        std::abs(std::log(*after / *before)));
    return true;
  }

  void judge_bits() {
    if (!is_deterministic(old_)) return;
    const std::set<io::Hash> before = hashes_of(match_.before);
    const std::set<io::Hash> after = hashes_of(match_.after);
    if (new_.distinct_results > 1) {
      add(ChangeKind::bits, thresholds_.fail_on_bits, "now differs from run to run");
    } else if (!before.empty() && after.empty() && thresholds_.fail_on_bits) {
      add(ChangeKind::bits, true, "has no hash");
    } else if (!before.empty() && !std::ranges::includes(before, after)) {
      add(ChangeKind::bits, thresholds_.fail_on_bits && !autotuned_differently(), "new hash" + cause());
    }
  }

  const MatchedRows& match_;
  Row old_;
  Row new_;
  const Thresholds& thresholds_;
  std::vector<RowChange> changes_;
};

std::vector<RowChange> changes_of(const MatchedRows& match, const Thresholds& thresholds) {
  if (match.after.empty()) return {{ChangeKind::missing, true}};
  if (!match.before.empty()) return RowJudge(match, thresholds).changes();
  const Row row = merged(match.after);
  return {{ChangeKind::added, false, {}, {}, row.status == Status::ok ? "" : outcome_of(row)}};
}

/// Counts the times that were compared, and warns of each kind of figure that could not be.
void note_what_was_compared(const std::vector<MatchedRows>& matches, const Thresholds& thresholds,
                            RunComparison& result) {
  int untimed = 0;
  int other_timer = 0;
  int other_operands = 0;
  int other_draws = 0;
  int too_noisy = 0;
  for (const MatchedRows& match : matches) {
    if (match.before.empty() || match.after.empty()) continue;
    const Row before = merged(match.before);
    const Row after = merged(match.after);
    if (before.status != Status::ok || after.status != Status::ok) continue;
    if (!has_time(before) || !has_time(after)) {
      ++untimed;
    } else if (io::timer_of(before) != io::timer_of(after)) {
      ++other_timer;
    } else {
      ++result.timed_alike_rows;
      result.compared_times += is_contended(before) || is_contended(after) ? 0 : 1;
      too_noisy += io::is_timed(before) && io::is_timed(after) && noise_excuses(before, after, thresholds) ? 1 : 0;
    }
    other_operands += has_one_generator(match) ? 0 : 1;
    other_draws += draws_of(before) == draws_of(after) ? 0 : 1;
    result.uncompared_errors += has_one_generator(match) && draws_of(before) == draws_of(after) ? 0 : 1;
  }
  const auto warn = [&](int rows, std::string_view figures, std::string_view reason) {
    if (rows == 0) return;
    result.warnings.push_back(
        fmt::format("{} were not compared in {} of {} rows, {}", figures, rows, result.common_rows, reason));
  };
  warn(untimed, "times", "which have none on one side or both");
  warn(other_timer, "times", "whose two sides had different timers");
  warn(other_operands, "errors and bits", "where an older ulpbench drew fp64 operands of only 24 bits");
  warn(other_draws, "errors", "whose two sides pool different numbers of draws");
  if (too_noisy == 0) return;
  result.warnings.push_back(
      fmt::format("{} of {} rows grew by more than --max-slowdown, but are too noisy to judge; measure them again",
                  too_noisy, result.common_rows));
}

void compare_conditions(const std::vector<MatchedRows>& matches, RunComparison& result) {
  std::vector<std::pair<double, double>> clocks_mhz;
  bool modes_differ = false;
  for (const MatchedRows& match : matches) {
    if (match.before.empty() || match.after.empty()) continue;
    const Row& before = *match.before.front().row;
    const Row& after = *match.after.front().row;
    modes_differ |= before.cublas_mode != after.cublas_mode;
    if (is_contended(before) || is_contended(after)) continue;
    if (before.sm_clock_mhz > 0.0 && after.sm_clock_mhz > 0.0 &&
        std::abs(*after.sm_clock_mhz / *before.sm_clock_mhz - 1) > kNotableClockChange) {
      clocks_mhz.emplace_back(*before.sm_clock_mhz, *after.sm_clock_mhz);
    }
  }
  if (modes_differ) result.warnings.emplace_back("the two sides were run with different --cublas modes");
  if (clocks_mhz.empty()) return;
  const auto [before, after] = std::ranges::max(
      clocks_mhz, {}, [](const auto& clocks) { return std::abs(std::log(clocks.second / clocks.first)); });
  result.warnings.push_back(
      fmt::format("the SM clocks differ by more than {:.0f}% in {} of {} rows, at most {:.0f} -> {:.0f} MHz",
                  100 * kNotableClockChange, clocks_mhz.size(), result.common_rows, before, after));
}

}  // namespace

bool RunComparison::regressed() const {
  return common_rows == 0 || lost_all_times() || std::ranges::any_of(changes, &RowChange::regression);
}

RunComparison compare(std::span<const io::Run> old_runs, std::span<const io::Run> new_runs,
                      const Thresholds& thresholds) {
  std::vector<MatchedRows> matches = match_rows(old_runs, new_runs, {});
  const Distinctions by{a_side_mixes(matches, device_of), a_side_mixes(matches, is_heuristic)};
  if (by.device || by.cublas_mode) matches = match_rows(old_runs, new_runs, by);

  const auto first_of = [](const MatchedRows& match) {
    return (match.before.empty() ? match.after : match.before).front();
  };
  const auto seed_of = [&](const MatchedRows& match) { return first_of(match).row->seed; };
  const bool by_seed = std::ranges::adjacent_find(matches, std::not_equal_to(), seed_of) != matches.end();

  RunComparison result;
  for (const MatchedRows& match : matches) {
    const Measurement first = first_of(match);
    std::vector<RowChange> changes = changes_of(match, thresholds);
    result.common_rows += !match.before.empty() && !match.after.empty() ? 1 : 0;
    result.unchanged_rows += changes.empty() ? 1 : 0;
    for (RowChange& change : changes) {
      change.variant = by.cublas_mode ? full_label_of(*first.row) : io::label_of(*first.row);
      change.problem = io::describe_problem(*first.row);
      if (by_seed && first.row->seed) change.problem += fmt::format(", seed {}", *first.row->seed);
      if (by.device || first.row->backend == "model" || first.row->backend == "cpu")
        change.problem += ", " + machine_of(first);
      if (!match.before.empty()) change.before = without_unreliable_figures(merged(match.before));
      if (!match.after.empty()) change.after = without_unreliable_figures(merged(match.after));
      result.changes.push_back(std::move(change));
    }
  }
  compare_contexts(old_runs, new_runs, result);
  note_what_was_compared(matches, thresholds, result);
  compare_conditions(matches, result);
  return result;
}

}  // namespace ulpbench::report
