// Small summaries of a list of numbers.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <span>
#include <vector>

#include "reference/numbers/quantile.hpp"

namespace ulpbench {

inline double dot(std::span<const double> x, std::span<const double> y) {
  return std::transform_reduce(x.begin(), x.end(), y.begin(), 0.0);
}

inline double norm_of(std::span<const double> values) { return std::sqrt(dot(values, values)); }

/// The least-squares factor that takes `x` to `y`, or zero if `x` is.
inline double slope_of(std::span<const double> x, std::span<const double> y) {
  const double squares = dot(x, x);
  return squares > 0 ? dot(y, x) / squares : 0;
}

inline std::vector<double> difference(std::vector<double> values, std::span<const double> others) {
  for (std::size_t i = 0; i < values.size(); ++i) values[i] -= others[i];
  return values;
}

inline double root_mean_square(std::span<const double> values) {
  if (values.empty()) return 0;
  long double squares = 0;  // The square of a large or tiny fp64 value does not fit in fp64.
  for (const long double value : values) squares += value * value;
  return static_cast<double>(std::sqrt(squares / static_cast<long double>(values.size())));
}

inline double standard_deviation(std::vector<double> values) {
  const double mean = std::reduce(values.begin(), values.end()) / static_cast<double>(values.size());
  for (double& value : values) value -= mean;
  return root_mean_square(values);
}

/// As `slope_of`, but in long double and with what the fit leaves. Pairs that are not finite are left out.
class SlopeFit {
 public:
  void add(long double x, long double y) {
    if (!std::isfinite(x + y)) return;
    xx_ += x * x;
    xy_ += x * y;
    yy_ += y * y;
    count_ += 1;
  }

  double count() const { return count_; }
  double slope() const { return xx_ > 0 ? static_cast<double>(xy_ / xx_) : 0; }
  /// The summed squares of y - slope·x.
  long double energy_left() const { return xx_ > 0 ? std::max(yy_ - xy_ * xy_ / xx_, 0.0L) : yy_; }
  double slope_error() const { return xx_ > 0 ? static_cast<double>(std::sqrt(energy_left() / xx_ / count_)) : 0; }
  long double energy_of_x() const { return xx_; }

 private:
  long double xx_ = 0;
  long double xy_ = 0;
  long double yy_ = 0;
  double count_ = 0;
};

inline bool is_same_value(double first, double second) {
  return first == second || (std::isnan(first) && std::isnan(second));
}

}  // namespace ulpbench
