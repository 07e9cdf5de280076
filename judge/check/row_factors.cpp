#include "judge/check/row_factors.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <optional>

namespace ulpbench::check {
namespace {

/// With fewer rows, chance would fit one of the models.
constexpr std::int64_t kFewestRows = 6;
/// More rows than this add nothing to a fit.
constexpr std::int64_t kMostRows = 1 << 14;
/// A model may leave this share of the factors' spread. Fitting their mean alone would show nothing.
constexpr double kLeftByModel = 0.2;
/// An argument with at most so many values for each row may hold weights, as a router's does.
constexpr std::int64_t kMostWeights = 16;
/// Weights that changed rows are the same weights, to within a rounding to bf16. The factors must also vary by this
/// share of what the weights do, since factors near 1 leave any weights the same.
constexpr double kSameWeight = 0x1p-8;
constexpr double kLeastShuffle = 0.5;
constexpr double kUsualEpsilons[] = {0, 1e-8, 1e-6, 1e-5, 1e-4, 1e-3};

/// A value for each of the fitted rows.
using Column = std::vector<double>;

Column logarithms(Column values) {
  for (double& value : values) value = std::log(std::abs(value));
  return values;
}

class Factors {
 public:
  Factors(const Target& target, const Errors& errors) : all_rows_(target.rows) {
    for (std::int64_t row = 0; row < target.rows; row += piece_count(target.rows, kMostRows)) {
      if (target.row_norms[row] == 0) continue;
      rows_.push_back(row);
      factors_.push_back(1 + errors.slope_in(row));
    }
  }

  std::string range() const {
    if (factors_.empty()) return "";
    const auto [least, most] = std::ranges::minmax(factors_);
    return fmt::format(", from {:.4g} to {:.4g}", least, most);
  }

  /// What the factors have to do with this argument, if it has some values for each row of the output.
  std::optional<Cause> held_against(const Tensor& array, const std::string& name) const {
    if (std::ssize(rows_) < kFewestRows || array.size() == 0 || array.size() % all_rows_ != 0) return std::nullopt;
    const std::int64_t width = array.size() / all_rows_;
    Column sums, mean_squares, variances, row(width);
    std::vector<Column> columns(width <= kMostWeights ? width : 0);
    for (const std::int64_t number : rows_) {
      load_values(array, number * width, row);
      for (std::size_t column = 0; column < columns.size(); ++column) columns[column].push_back(row[column]);
      sums.push_back(std::reduce(row.begin(), row.end()));
      mean_squares.push_back(dot(row, row) / width);
      variances.push_back(mean_squares.back() - square(sums.back() / width));
    }
    for (std::size_t column = 0; column < columns.size(); ++column) {
      const std::string weights = width == 1 ? name : fmt::format("column {} of {}", column, name);
      if (auto cause = as_power_of(columns[column], weights)) return cause;
      if (shuffles(columns[column])) {
        return Cause{Tag::row_factors, fmt::format("as if it had another row's value of {}", weights),
                     fmt::format("Check the index into {}.", name)};
      }
    }
    if (width == 1) return std::nullopt;
    if (auto cause = as_power_of(sums, "the row's sum of " + name)) return cause;
    if (auto cause = as_epsilon_beside(mean_squares, "mean square of " + name)) return cause;
    return as_epsilon_beside(variances, "variance of " + name);
  }

 private:
  /// False if either holds an infinity or NaN.
  static bool follows(const Column& values, const Column& model) {
    const double spread = standard_deviation(values);
    return spread > 0 && std::isfinite(spread) &&
           standard_deviation(difference(values, model)) <= kLeftByModel * spread;
  }

  std::optional<Cause> as_power_of(const Column& weights, const std::string& name) const {
    const Column logs = logarithms(weights);
    if (follows(logarithms(factors_), logs)) {
      return Cause{Tag::row_factors, "in proportion to " + name,
                   fmt::format("The function multiplies by {} once too often, or does not divide by it.", name)};
    }
    if (follows(logarithms(factors_), difference(Column(logs.size()), logs))) {
      return Cause{Tag::row_factors, "in inverse proportion to " + name,
                   fmt::format("The function does not multiply by {}, or divides by it once too often.", name)};
    }
    return std::nullopt;
  }

  bool shuffles(const Column& weights) const {
    Column given = logarithms(weights);
    Column used = logarithms(factors_);
    const double spread = standard_deviation(given);
    const double of_factors = standard_deviation(used);
    if (!std::isfinite(spread + of_factors) || of_factors < kLeastShuffle * spread) return false;
    for (std::size_t row = 0; row < used.size(); ++row) used[row] += given[row];
    std::ranges::sort(given);
    std::ranges::sort(used);
    return root_mean_square(difference(used, given)) <= std::min(kSameWeight, kLeftByModel * of_factors);
  }

  /// Dividing by √(m + ε + δ) instead of √(m + ε) gives a factor f with 1/f² - 1 = δ / (m + ε).
  std::optional<Cause> as_epsilon_beside(const Column& moments, const std::string& name) const {
    Column excess = factors_;
    for (double& value : excess) value = 1 / square(value) - 1;
    double least_left = kInfinity;
    std::optional<double> best;
    for (const double epsilon : kUsualEpsilons) {
      Column model = moments;
      for (double& value : model) value = 1 / (value + epsilon);
      const double delta = slope_of(model, excess);
      for (double& value : model) value *= delta;
      const double left = root_mean_square(difference(excess, model));
      if (!follows(excess, model) || left >= least_left) continue;
      least_left = left;
      best = delta;
    }
    if (!best) return std::nullopt;
    return Cause{Tag::row_factors,
                 fmt::format("as if {:.2g} were {} the row's {} under a square root", std::abs(*best),
                             *best > 0 ? "added to" : "taken from", name),
                 "Check the epsilon."};
  }

  std::int64_t all_rows_;
  std::vector<std::int64_t> rows_;
  Column factors_;
};

}  // namespace

Cause row_factors(const Target& target, const Errors& errors, const Baseline& baseline, const std::string& example) {
  const Factors factors(target, errors);
  std::optional<Cause> found;
  for (std::size_t place = 0; place < baseline.argument_names.size() && !found; ++place) {
    found = factors.held_against(baseline.arguments.arrays()[place], baseline.argument_names[place]);
  }
  return {Tag::row_factors,
          fmt::format("each wrong row is the true one times a factor of its own{}; {}",
                      found ? ", " + found->detail : factors.range(), example),
          found ? found->advice : "Check what each row is multiplied or divided by, and the terms of any sum in that."};
}

}  // namespace ulpbench::check
