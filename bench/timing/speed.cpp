#include "bench/timing/speed.hpp"

#include <algorithm>
#include <cmath>
#include <unordered_map>
#include <vector>

#include "bench/timing/interval.hpp"
#include "reference/numbers/quantile.hpp"

namespace ulpbench::bench {
namespace {

/// A smaller problem's time is mostly that of launching it, so its ratio to the bandwidth of a large copy says nothing.
constexpr double kFewestBytesAgainstCopy = 1e6;

double quantile_of(std::span<const Timing> timings, double Timing::* field, double share) {
  std::vector<double> values;
  for (const Timing& timing : timings) values.push_back(timing.*field);
  return quantile(values, share, Interpolation::linear);
}

Figure ratio_to_peer(const Row& row, const std::unordered_map<std::string, const Row*>& timed, const Context& context) {
  if (!is_timed(row)) return std::nullopt;
  if (row.peer == kCopyPeer && row.gbytes_per_s && context.copy_gbytes_per_s > 0.0) {
    const double bytes = 1e3 * *row.gbytes_per_s * *row.time_us;
    return bytes >= kFewestBytesAgainstCopy ? Figure(*row.gbytes_per_s / *context.copy_gbytes_per_s) : std::nullopt;
  }
  const auto peer = timed.find(problem_key(row) + row.peer);
  if (peer == timed.end() || timer_of(*peer->second) != timer_of(row)) return std::nullopt;
  return *peer->second->time_us / *row.time_us;
}

}  // namespace

void set_speed(Row& row, std::span<const Timing> samples, double bytes, Figure flops) {
  const std::vector<Timing> timings = by_usual_timer(samples);
  const double time_us = typical_time_us(timings);
  row.time_us = time_us;
  row.timer = timings.back().timer;
  if (timings.size() > 1) {
    row.time_spread_us = quantile_of(timings, &Timing::time_us, 0.75) - quantile_of(timings, &Timing::time_us, 0.25);
  }
  row.samples = std::ssize(timings);
  if (const double mhz = quantile_of(timings, &Timing::sm_clock_mhz, 0.5); mhz > 0) row.sm_clock_mhz = std::round(mhz);
  row.gbytes_per_s = bytes / time_us * 1e-3;
  if (flops) row.tflops = *flops / time_us * 1e-6;
}

void set_contended(Row& row, std::optional<bool> contended) {
  if (row.time_us) row.contended = contended;
}

void set_peer_ratios(std::span<Row> rows, const Context& context) {
  std::unordered_map<std::string, const Row*> timed;
  for (const Row& row : rows) {
    if (is_timed(row)) timed[problem_key(row) + row.variant] = &row;
  }
  for (Row& row : rows) {
    const Figure ratio = ratio_to_peer(row, timed, context);
    if (ratio != row.speed_vs_peer) row.speed_vs_peer_low = row.speed_vs_peer_high = std::nullopt;
    row.speed_vs_peer = ratio;
  }
}

std::optional<std::size_t> peer_among(std::span<const Row> rows, const Row& row) {
  const auto peer = std::ranges::find_if(
      rows, [&](const Row& other) { return other.variant == row.peer && problem_key(other) == problem_key(row); });
  if (peer == rows.end() || row.peer == row.variant) return std::nullopt;
  return peer - rows.begin();
}

void set_ratios_and_intervals(std::span<Row> rows, std::span<const std::vector<Timing>> timings,
                              const Context& context) {
  set_peer_ratios(rows, context);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    Row& row = rows[i];
    if (!row.speed_vs_peer || row.peer == row.variant) continue;
    const std::optional<std::size_t> peer = peer_among(rows, row);
    const std::optional<double> factor =
        peer ? interval_factor(timings[i], timings[*peer]) : interval_factor(timings[i], std::nullopt);
    if (!factor) continue;
    const double widened = peer ? widened_for_unpaired_turns(*factor, timings[i], timings[*peer]) : *factor;
    row.speed_vs_peer_low = *row.speed_vs_peer / widened;
    row.speed_vs_peer_high = *row.speed_vs_peer * widened;
  }
}

}  // namespace ulpbench::bench
