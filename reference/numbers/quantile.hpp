// The quantile that the judges and the benchmark share.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

namespace ulpbench {

/// What a quantile that falls between two of the values is. The names are those of numpy.quantile's methods.
enum class Interpolation { lower, higher, linear };

/// Zero for an empty list. NaN counts as infinity.
inline double quantile(std::vector<double> values, double share, Interpolation method = Interpolation::lower) {
  if (values.empty()) return 0;
  std::ranges::replace_if(values, [](double value) { return std::isnan(value); }, INFINITY);
  const double rank = share * static_cast<double>(values.size() - 1);
  const auto lower = values.begin() + static_cast<std::ptrdiff_t>(rank);
  std::ranges::nth_element(values, lower);
  if (method == Interpolation::lower || rank == std::floor(rank)) return *lower;
  const double higher = *std::min_element(lower + 1, values.end());
  return method == Interpolation::higher ? higher : std::lerp(*lower, higher, rank - std::floor(rank));
}

}  // namespace ulpbench
