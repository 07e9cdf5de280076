// Fits the weights of the wgmma cost model to the output of time_plans:
//
//   fit_cost < results/h100/plans.txt > kernels/gemm/wgmma/weights.inc
//
// Only the order of one product's plans matters, and that of its fastest plans most.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <iostream>
#include <map>
#include <span>
#include <unsupported/Eigen/LevenbergMarquardt>
#include <unsupported/Eigen/NumericalDiff>
#include <vector>

#include "kernels/gemm/wgmma/cost.hpp"
#include "tools/tune/timing.hpp"

namespace ulpbench::tools {
namespace {

using kernels::hopper::cost_of;
using kernels::hopper::kFittedWeights;
using kernels::hopper::Weights;

/// The timings of one product, the fastest first.
using Race = std::vector<PlanTiming>;

std::vector<Race> read_races(std::istream& in) {
  std::string line;
  if (!std::getline(in, line) || line != kTimingColumns)
    throw std::invalid_argument("the input is not from time_plans");
  std::map<std::array<std::int64_t, 3>, Race> by_shape;
  for (PlanTiming timing; in >> timing;)
    by_shape[{timing.problem.m, timing.problem.n, timing.problem.k}].push_back(timing);
  if (!in.eof() || by_shape.size() < 2)
    throw std::invalid_argument("the input has a bad line, or fewer than two shapes");
  std::vector<Race> races;
  for (auto& [shape, race] : by_shape) {
    std::ranges::sort(race, {}, &PlanTiming::time_us);
    races.push_back(std::move(race));
  }
  return races;
}

/// The unknowns are logarithms, so that every weight stays positive.
Weights weights_for(const Eigen::VectorXd& logarithms) {
  Weights weights;
  std::ranges::transform(logarithms, weights.begin(), [](double logarithm) { return std::exp(logarithm); });
  return weights;
}

Eigen::VectorXd logarithms_of(const Weights& weights) {
  return Eigen::Map<const Eigen::ArrayXd>(weights.data(), std::ssize(weights)).log();
}

/// How far each plan's cost is from its time, beyond what all plans of its product have in common.
class Misfit : public Eigen::DenseFunctor<double> {
 public:
  explicit Misfit(std::span<const Race> races) : DenseFunctor(kFittedWeights.size(), count(races)), races_(races) {}

  int operator()(const Eigen::VectorXd& logarithms, Eigen::VectorXd& misfits) const {
    constexpr double kOutlier = 0.03;  // Beyond this a misfit counts in proportion, and not by its square.
    constexpr double kKeptOfCommon = 0.1;
    constexpr double kInertia = 0.01;  // It holds a weight in place on which the timings say nothing.
    const Weights weights = weights_for(logarithms);
    Eigen::Index next = 0;
    for (const Race& race : races_) {
      Eigen::ArrayXd errors(race.size());
      Eigen::ArrayXd interest(race.size());
      for (std::size_t i = 0; i < race.size(); ++i) {
        const auto at = static_cast<Eigen::Index>(i);
        errors[at] = std::log(cost_of(race[i].problem, race[i].plan, weights) / race[i].time_us);
        interest[at] = std::pow(race.front().time_us / race[i].time_us, 4);
      }
      errors -= (1 - kKeptOfCommon) * (errors * interest.square()).sum() / interest.square().sum();
      misfits.segment(next, errors.size()) = interest * errors / (1 + (errors / kOutlier).square()).pow(0.25);
      next += errors.size();
    }
    misfits.tail(inputs()) = kInertia * (logarithms - logarithms_of(kFittedWeights));
    return 0;
  }

 private:
  static int count(std::span<const Race> races) {
    std::size_t timings = kFittedWeights.size();
    for (const Race& race : races) timings += race.size();
    return static_cast<int>(timings);
  }

  std::span<const Race> races_;
};

Weights fit(std::span<const Race> races) {
  Eigen::NumericalDiff<Misfit> misfit{Misfit(races)};
  Eigen::LevenbergMarquardt solver(misfit);
  solver.setMaxfev(4000);
  Eigen::VectorXd logarithms = logarithms_of(kFittedWeights);
  solver.minimize(logarithms);
  return weights_for(logarithms);
}

/// Says how much slower the cheapest of each product's timed plans is than its fastest.
void report(const char* what, std::span<const Race> races, const Weights& weights) {
  double sum = 0;
  double worst = 0;
  for (const Race& race : races) {
    const auto cost = [&](const PlanTiming& timing) { return cost_of(timing.problem, timing.plan, weights); };
    const double loss = 100 * (std::ranges::min(race, {}, cost).time_us / race.front().time_us - 1);
    sum += loss;
    worst = std::max(worst, loss);
  }
  fmt::print(stderr, "{}: {} shapes lose {:.1f}% on average, and at most {:.1f}%\n", what, races.size(),
             sum / static_cast<double>(races.size()), worst);
}

}  // namespace
}  // namespace ulpbench::tools

int main() try {
  using namespace ulpbench::tools;
  const std::vector<Race> races = read_races(std::cin);
  std::array<std::vector<Race>, 2> halves;
  for (std::size_t i = 0; i < races.size(); ++i) halves.at(i % 2).push_back(races[i]);
  const Weights weights = fit(races);
  report("Today's weights", races, kFittedWeights);
  report("Fitted to the other half", halves[1], fit(halves[0]));
  report("Fitted to all", races, weights);
  fmt::print("// From tools/tune/fit_cost, in the order of `Weight`.\n");
  for (const double weight : weights) fmt::print("{:.4g},\n", weight);
} catch (const std::exception& error) {
  fmt::print(stderr, "fit_cost: {}\n", error.what());
  return 2;
}
