#include "report/rows/frontier.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <tuple>

namespace ulpbench::report {
namespace {

/// Results with the same bits get errors that differ in the last digits, if one is held against the exact answer and
/// the other against long double. To count as smaller, an error must be below this share of the other.
constexpr double kSmallerError = 1 - 1e-6;

}  // namespace

Figure ranking_error(const Row& row) {
  if (row.status != Status::ok) return std::nullopt;
  const Figure error = row.source_rel_error ? row.source_rel_error : row.rel_error;
  return row.nonfinite > 0 || (error && std::isnan(*error)) ? std::numeric_limits<double>::infinity() : error;
}

void keep_worst_errors(Row& worst, const Row& other) {
  for (const auto error : {&Row::rel_error, &Row::source_rel_error, &Row::worst_row_error, &Row::max_abs_error,
                           &Row::max_ulp_error, &Row::result_spread}) {
    worst.*error = std::max(worst.*error, other.*error);
  }
  worst.nonfinite = std::max(worst.nonfinite, other.nonfinite);
  worst.distinct_results = std::max(worst.distinct_results, other.distinct_results);
  if (worst.nonfinite > 0) worst.worst_row_error.reset();  // The finite rows alone would make it look too good.
}

std::vector<bool> on_frontier(std::span<const Row* const> rivals) {
  std::vector<std::tuple<double, double, std::size_t>> points;
  for (std::size_t index = 0; index < rivals.size(); ++index) {
    const Figure error = ranking_error(*rivals[index]);
    if (is_timed(*rivals[index]) && error && std::isfinite(*error)) {
      points.emplace_back(*rivals[index]->time_us, *error, index);
    }
  }
  std::ranges::sort(points);
  std::vector<bool> marked(rivals.size());
  std::pair best{0.0, std::numeric_limits<double>::infinity()};
  for (const auto& [time_us, error, index] : points) {
    if (error < kSmallerError * best.second) best = {time_us, error};
    marked[index] = best == std::pair{time_us, error};
  }
  return marked;
}

}  // namespace ulpbench::report
