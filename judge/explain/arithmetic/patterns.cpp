#include "judge/explain/arithmetic/patterns.hpp"

#include <Eigen/Core>
#include <cmath>
#include <map>
#include <set>

#include "judge/explain/thresholds.hpp"
#include "judge/verdict/statistics.hpp"
#include "reference/numbers/format.hpp"

namespace ulpbench::explain {
namespace {

using Eigen::VectorXd;

/// The fewest rows and columns that make a pattern, and how many elements each must have.
constexpr std::int64_t kFewestLines = 4;
constexpr double kElementsOfLine = 8;

/// A 16-bit accumulator spoils a good share of the elements, each by a few of its roundings. If the finer one misses
/// only a handful, or a minority by much, those are faults and the coarse one must not excuse them.
bool misfits_are_exceptions(const Fit& fine, const Fit& coarse) {
  if (!is_16_bits(coarse.hypothesis.precision)) return false;
  double movable = 0;
  std::vector<double> steps;
  for (std::size_t at = 0; at < fine.residuals.size(); ++at) {
    const Residual& residual = coarse.residuals[at];
    const Profile& terms = coarse.terms->profiles[at];
    const bool rounds_often = terms.magnitudes * terms.magnitudes >= kTermsThatRound * terms.squares &&
                              residual.noise.step * terms.count > kVisibleStep * terms.magnitudes;
    if (fine.residuals[at].is_misfit()) steps.push_back(residual.distance / residual.noise.step);
    if (fine.residuals[at].is_misfit() || (rounds_often && residual.distance == 0 && residual.limit > 0)) movable += 1;
  }
  const double share = static_cast<double>(steps.size()) / movable;
  return share < kLeastMovedShare ||
         (share < kMinorityShare && movable >= kHandfulOfElements && quantile(steps, 0.5) > kMinoritySteps);
}

/// Whether the misfits fill a quarter of one small block of the result. An accumulator's errors would be all over it.
bool misfits_are_confined(const ElementSample& sample, const Fit& fine) {
  std::set<std::int64_t> rows;
  std::set<std::int64_t> columns;
  for (std::size_t at = 0; at < sample.size(); ++at) {
    if (!fine.residuals[at].is_misfit()) continue;
    rows.insert(sample.elements[at].a_line);
    columns.insert(sample.elements[at].b_line);
  }
  const auto block = std::ssize(rows) * std::ssize(columns);
  const auto hits = std::ranges::count(fine.residuals, 0.0, &Residual::distance);
  const bool share_lines = fine.misfits() >= 2 * std::max(std::ssize(rows), std::ssize(columns));
  return std::min(std::ssize(rows), std::ssize(columns)) >= kFewestLines && share_lines && 4 * block <= hits &&
         4 * fine.misfits() >= block;
}

/// The signed errors of a sample's distinct elements, in deviations of the coarse accumulator.
class Errors {
 public:
  Errors(const ElementSample& sample, const Fit& coarse) : sample_(sample), coarse_(coarse) {
    std::set<std::pair<double, long double>> seen;  // Equal lines give equal errors, which is no pattern.
    for (std::size_t at = 0; at < sample.size(); ++at) {
      const Residual& residual = coarse.residuals[at];
      const double value = sample.elements[at].unactivated;
      if (!std::isfinite(value + residual.predicted) || residual.noise.sigma == 0) continue;
      if (seen.emplace(value, residual.predicted).second) places_.push_back(at);
    }
    predicted_ = in_deviations([&](std::size_t at) { return coarse.residuals[at].predicted; });
    observed_ = in_deviations([&](std::size_t at) { return sample.elements[at].implied_sum(); });
    scatter_ = scatter_around(predicted_);
  }

  Eigen::Index size() const { return std::ssize(places_); }

  /// How far the sums have grown, away from zero, on average.
  double growth() const { return (observed_ - predicted_).cwiseProduct(predicted_.cwiseSign()).mean(); }

  /// What is left of the errors without the drift, which is a constant and a share of the sum.
  const VectorXd& scatter() const { return scatter_; }
  VectorXd scatter_around(const Sums& sums) const {
    return scatter_around(in_deviations([&](std::size_t at) { return sums[at]; }));
  }

  /// The share of the scatter that is common to the elements of a line, beyond what chance gives.
  double share_by_line(std::int64_t SampledElement::* line) const {
    std::map<std::int64_t, std::pair<double, double>> totals;
    for (Eigen::Index i = 0; i < size(); ++i) {
      auto& [sum, count] = totals[sample_.elements[places_[i]].*line];
      sum += scatter_[i];
      count += 1;
    }
    const double by_chance = static_cast<double>(totals.size()) / static_cast<double>(size());
    if (std::ssize(totals) <= kFewestLines + 1 || by_chance * kElementsOfLine > 1 ||
        scatter_.isZero(unit_roundoff({Format::fp32}) * kSigmas))
      return 0;
    double common = 0;
    for (const auto& [which, total] : totals) common += total.first * total.first / total.second;
    return (common / scatter_.squaredNorm() - by_chance) / (1 - by_chance);
  }

 private:
  VectorXd in_deviations(const auto& value_at) const {
    VectorXd values(size());
    for (Eigen::Index i = 0; i < size(); ++i) {
      values[i] = static_cast<double>(value_at(places_[i])) / coarse_.residuals[places_[i]].noise.sigma;
    }
    return values;
  }

  VectorXd scatter_around(VectorXd sums) const {
    const VectorXd constant = in_deviations([](std::size_t) { return 1; }).normalized();
    VectorXd left = observed_ - sums;
    left -= constant * constant.dot(left);
    sums -= constant * constant.dot(sums);
    sums.normalize();
    return left - sums * sums.dot(left);
  }

  const ElementSample& sample_;
  const Fit& coarse_;
  std::vector<std::size_t> places_;
  VectorXd predicted_;
  VectorXd observed_;
  VectorXd scatter_;
};

}  // namespace

bool looks_like_rounded_parts(const Fit& coarse) {
  if (!is_16_bits(coarse.hypothesis.precision)) return false;
  const auto beyond = [&](double steps) {
    return std::ranges::count_if(
        coarse.residuals, [&](const Residual& residual) { return residual.distance > steps * residual.noise.step; });
  };
  if (beyond(kSlightMissSteps) == 0) return true;
  return beyond(kMinoritySteps) == 0 && beyond(kFaintMissSteps) >= kFaintMissShare * std::ssize(coarse.residuals);
}

bool is_foreign_error(const ElementSample& sample, const Fit& fine, const Fit& coarse) {
  if (looks_like_rounded_parts(coarse) && !misfits_are_confined(sample, fine)) return false;
  if (misfits_are_exceptions(fine, coarse)) return true;
  if (sample.formula().operation != Operation::gemm) return false;
  const Errors errors(sample, coarse);
  if (errors.size() < kElementsThatShowPatterns) return false;
  if (misfits_are_confined(sample, fine)) return true;

  const double scatter = errors.scatter().norm() / std::sqrt(errors.size());
  if (coarse.hypothesis.precision == SumPrecision::fp8 && errors.growth() > 1)
    return true;  // Its cuts only shrink a sum.
  // Rounding to fp8 is biased enough to stand in for a fault. If it happened, its own errors show in the scatter.
  const Casts& casts = coarse.hypothesis.casts;
  if (is_fp8(casts.a.format) || is_fp8(casts.b.format)) {
    if (errors.scatter_around(rough_sums(sample, sample.lines)).norm() < kMostShare * errors.scatter().norm())
      return true;
  }
  // Rounding errors are independent, so an error that a row or column shares is foreign, unless the sums drift far.
  if (std::abs(errors.growth()) > scatter) return false;
  return std::max(errors.share_by_line(&SampledElement::a_line), errors.share_by_line(&SampledElement::b_line)) >
         kMostShareOfLine;
}

}  // namespace ulpbench::explain
