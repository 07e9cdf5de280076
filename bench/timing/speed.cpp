#include "bench/timing/speed.hpp"

#include <algorithm>
#include <cmath>
#include <unordered_map>
#include <vector>

#include "bench/timing/turns.hpp"

namespace ulpbench::bench {
namespace {

/// A smaller problem's time is mostly that of launching it, so its ratio to the bandwidth of a large copy says nothing.
constexpr double kFewestBytesAgainstCopy = 1e6;

/// Interpolates between the sorted values.
double quantile(std::span<const Timing> timings, double Timing::* field, double share) {
  std::vector<double> values;
  for (const Timing& timing : timings) values.push_back(timing.*field);
  std::ranges::sort(values);
  const double position = share * static_cast<double>(values.size() - 1);
  return std::lerp(values[std::floor(position)], values[std::ceil(position)], position - std::floor(position));
}

}  // namespace

int samples_for(const Timing& first_timing, TimingMode timing) {
  constexpr double kTimeForSamplesUs = 350e3;
  constexpr double kFewestSamples = 3;
  const double most_samples = timing == TimingMode::cold ? 31 : kSamplesInALongTurn;
  return static_cast<int>(std::clamp(kTimeForSamplesUs / first_timing.time_us, kFewestSamples, most_samples));
}

void set_speed(Row& row, std::span<const Timing> timings, double bytes, Figure flops) {
  const double time_us = quantile(timings, &Timing::time_us, 0.5);
  row.time_us = time_us;
  if (timings.size() > 1) {
    row.time_spread_us = quantile(timings, &Timing::time_us, 0.75) - quantile(timings, &Timing::time_us, 0.25);
  }
  row.samples = std::ssize(timings);
  if (const double mhz = quantile(timings, &Timing::sm_clock_mhz, 0.5); mhz > 0) row.sm_clock_mhz = std::round(mhz);
  row.gbytes_per_s = bytes / time_us * 1e-3;
  if (flops) row.tflops = *flops / time_us * 1e-6;
}

void set_contended(Row& row, std::optional<bool> contended) {
  if (row.time_us) row.contended = contended;
}

void set_peer_ratios(std::span<Row> rows, const Context& context) {
  std::unordered_map<std::string, double> time_us_of;
  for (const Row& row : rows) {
    if (is_timed(row)) time_us_of[problem_key(row) + row.variant] = *row.time_us;
  }
  for (Row& row : rows) {
    row.speed_vs_peer.reset();
    if (!is_timed(row)) continue;
    if (row.peer == kCopyPeer && row.gbytes_per_s && context.copy_gbytes_per_s > 0.0) {
      const double bytes = 1e3 * *row.gbytes_per_s * *row.time_us;
      if (bytes >= kFewestBytesAgainstCopy) row.speed_vs_peer = *row.gbytes_per_s / *context.copy_gbytes_per_s;
    } else if (const auto peer = time_us_of.find(problem_key(row) + row.peer); peer != time_us_of.end()) {
      row.speed_vs_peer = peer->second / *row.time_us;
    }
  }
}

}  // namespace ulpbench::bench
