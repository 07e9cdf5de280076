#include "report/results.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <set>
#include <stdexcept>

#include "bench/runner/draws.hpp"
#include "io/results/formats.hpp"
#include "io/results/result_file.hpp"
#include "report/embedded.hpp"
#include "report/rows/frontier.hpp"

namespace ulpbench::report {
namespace {

/// A huge problem gets few draws. With this many elements, its error still repeats within a factor of 1.7.
constexpr std::int64_t kFewestPooledElements = 16;

bool holds_floats(const Row& row) { return !row.dtype.starts_with("int") && row.dtype != "bool"; }

}  // namespace

Results load_results(std::span<const std::filesystem::path> paths) {
  if (!paths.empty()) return {io::load_all_runs(paths), false};
  Results results{{}, true};
  for (const EmbeddedFile& file : shipped_result_files()) results.runs.push_back(io::parse_json(file.content));
  if (results.runs.empty()) {
    throw std::invalid_argument("this build ships no results; name a file that `ulpbench run --out` wrote");
  }
  return results;
}

std::vector<Measurement> measurements_of(std::span<const io::Run> runs) {
  std::vector<Measurement> measurements;
  for (const io::Run& run : runs) {
    for (const Row& row : run.rows) measurements.push_back({&row, &run.context});
  }
  return measurements;
}

std::string machine_of(const Measurement& measurement) {
  if (measurement.row->backend == "model") return "CPU replay of " + measurement.row->arch;
  if (measurement.row->backend == "cpu") return "the host's CPU";
  return measurement.context->device.empty() ? "an unnamed GPU" : measurement.context->device;
}

std::string full_label_of(const Row& row) {
  return io::label_of(row) + (row.cublas_mode == "heuristic" ? " (heuristic)" : "");
}

bool is_raced_function(const Row& row) { return row.op == io::kFunctionOp; }
bool is_contended(const Row& row) { return row.contended == true; }

std::string contention_warning(std::span<const Measurement> measurements) {
  const auto count = std::ranges::count_if(measurements, [](const Measurement& one) { return is_contended(*one.row); });
  if (count == 0) return {};
  return fmt::format("another process used the GPU during {} of {} rows. Their errors count, but not their times.",
                     count, measurements.size());
}

std::string fixed_split_of(const Row& row) { return row.split_k == io::kAutoSplit ? "" : row.split_k; }

bool is_deterministic(const Row& row) {
  if (row.distinct_results > 1) return false;
  return row.deterministic.value_or(row.distinct_results == 1 && !row.variant.ends_with("atomic"));
}

bool lacks_draws(const Row& row) {
  const bool is_drawn = row.dist != "inputs" && row.dist != "ones" && holds_floats(row);
  const std::int64_t enough = row.draws ? kFewestPooledElements : bench::kPooledElements;
  return is_drawn && row.checked_elements > 0 && row.checked_elements < enough;
}

bool shares_source_across_types(const Row& row) {
  return holds_floats(row) && !is_raced_function(row) && row.dist != "wide" && row.dist != "cancelling";
}

Row without_unreliable_figures(Row row) {
  if (is_contended(row)) {
    row.time_us = row.time_spread_us = row.tflops = row.gbytes_per_s = row.speed_vs_peer = row.joules = std::nullopt;
    row.speed_vs_peer_low = row.speed_vs_peer_high = std::nullopt;
  }
  if (row.nonfinite > 0) {
    row.bias = row.worst_row_error = row.max_ulp_error = row.mean_ulp_error = row.max_abs_error = std::nullopt;
  }
  return row;
}

std::vector<io::Run> without_unreliable_figures(std::span<const io::Run> runs) {
  std::vector<io::Run> cleared(runs.begin(), runs.end());
  for (io::Run& run : cleared) {
    std::set<std::string> contended;
    for (const Row& row : run.rows) {
      if (is_contended(row)) contended.insert(io::problem_key(row) + row.variant);
    }
    for (Row& row : run.rows) {
      row = without_unreliable_figures(std::move(row));
      if (contended.contains(io::problem_key(row) + row.peer))
        row.speed_vs_peer = row.speed_vs_peer_low = row.speed_vs_peer_high = std::nullopt;
    }
  }
  return cleared;
}

Row merge_repeats(RowGroup repeats) {
  for (const io::Status trouble : {io::Status::failed, io::Status::unsupported}) {
    const auto found = std::ranges::find(repeats, trouble, &Row::status);
    if (found != repeats.end()) return **found;
  }
  const std::int64_t most_draws = draws_of(**std::ranges::max_element(repeats, {}, &Row::draws));
  std::erase_if(repeats, [&](const Row* row) { return draws_of(*row) < most_draws; });
  RowGroup timed = repeats;
  std::erase_if(timed, [](const Row* row) { return !io::is_timed(*row); });
  const auto is_by_cupti = [](const Row* row) { return io::timer_of(*row) == io::kCuptiTimer; };
  if (std::ranges::any_of(timed, is_by_cupti)) std::erase_if(timed, std::not_fn(is_by_cupti));
  std::ranges::stable_sort(timed, {}, &Row::time_us);
  Row merged = timed.empty() ? *repeats.front() : *timed[timed.size() / 2];
  for (const Row* row : repeats) {
    keep_worst_errors(merged, *row);
    if (timed.empty() && is_contended(*row)) merged.contended = true;
  }
  if (timed.size() > 1) {
    const double range_us = *timed.back()->time_us - *timed.front()->time_us;
    merged.time_spread_us = std::max(merged.time_spread_us.value_or(0), range_us);
  }
  return merged;
}

}  // namespace ulpbench::report
