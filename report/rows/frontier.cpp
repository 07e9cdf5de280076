#include "report/rows/frontier.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "bench/timing/turns.hpp"
#include "ulpbench/variants.hpp"

namespace ulpbench::report {
namespace {

/// To count as smaller, an error must be below this share of the other. Closer errors differ by the luck of the
/// sampled elements, as those of tf32-rna and tf32-rne do, and often print alike.
constexpr double kSmallerError = 0.99;
/// `run` takes turns until it knows a ratio this well, so it cannot tell closer speeds apart.
constexpr double kTiedSpeeds = bench::kWantedInterval;

const Variant* our_product_of(const Row& row) {
  const bool is_our_product = row.origin == io::Origin::ours && row.op == name_of(Operation::gemm);
  return is_our_product ? variant_named(Operation::gemm, row.variant) : nullptr;
}

}  // namespace

Figure ranking_error(const Row& row) {
  if (row.status != Status::ok) return std::nullopt;
  const Figure error = row.source_rel_error ? row.source_rel_error : row.rel_error;
  return row.nonfinite > 0 || (error && std::isnan(*error)) ? std::numeric_limits<double>::infinity() : error;
}

bool is_emulated(const Row& row) {
  const Variant* variant = our_product_of(row);
  return variant != nullptr && variant->emulated;
}

bool has_packed_weight(const Row& row) {
  const Variant* variant = our_product_of(row);
  return variant != nullptr && variant->gemm().quantises_only_b();
}

bool can_compete(const Row& row) {
  return is_timed(row) && !is_emulated(row) && std::isfinite(ranking_error(row).value_or(INFINITY));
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

bool is_smaller_error(double error, double other) { return error < kSmallerError * other; }

double interval_factor_of(const Row& row) {
  const bool has_interval = row.speed_vs_peer_low > 0.0 && row.speed_vs_peer_high > row.speed_vs_peer_low;
  return has_interval ? std::sqrt(*row.speed_vs_peer_high / *row.speed_vs_peer_low) : 1;
}

bool tie_in_speed(const Row& one, const Row& other) {
  const double ratio = std::max(*one.time_us / *other.time_us, *other.time_us / *one.time_us);
  return ratio <= std::max(kTiedSpeeds, interval_factor_of(one) * interval_factor_of(other));
}

std::vector<bool> on_frontier(std::span<const Row* const> rivals) {
  using Point = std::pair<double, double>;  // The time and the error.
  std::vector<std::pair<Point, std::size_t>> points;
  for (std::size_t index = 0; index < rivals.size(); ++index) {
    const Row& row = *rivals[index];
    if (can_compete(row)) points.emplace_back(Point{*row.time_us, *ranking_error(row)}, index);
  }
  std::ranges::sort(points);
  std::vector<std::pair<Point, std::size_t>> unbeaten;
  for (const auto& [point, index] : points) {
    if (unbeaten.empty() || point == unbeaten.back().first ||
        is_smaller_error(point.second, unbeaten.back().first.second)) {
      unbeaten.emplace_back(point, index);
    }
  }
  std::ranges::reverse(unbeaten);
  std::vector<bool> marked(rivals.size());
  for (const auto& candidate : unbeaten) {
    marked[candidate.second] = std::ranges::none_of(unbeaten, [&](const auto& other) {
      return marked[other.second] && other.first != candidate.first &&
             tie_in_speed(*rivals[other.second], *rivals[candidate.second]);
    });
  }
  return marked;
}

}  // namespace ulpbench::report
