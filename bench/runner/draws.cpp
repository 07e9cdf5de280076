#include "bench/runner/draws.hpp"

#include <algorithm>
#include <cmath>

namespace ulpbench::bench {
namespace {

/// The most values that are drawn for one problem. The replay computes every row on the host too, so it gets fewer.
constexpr double kMostValuesOnGpu = 0x1p33;
constexpr double kMostValuesReplayed = 0x1p28;
/// A value of a product counts as so many, since its replay and its bound cost the host about that much more.
constexpr double kCostOfAFactor = 32;

}  // namespace

int draws_for(const Problem& problem, const Platform& platform) {
  const double values = operand_elements(problem) * (sizes_of(problem).flops ? kCostOfAFactor : 1);
  const bool is_random = !problem.inputs && problem.distribution != Distribution::ones && values > 0;
  if (!is_random || !is_float(problem.stored)) return 1;  // Integers have no rounding errors.
  const double wanted = std::ceil(kPooledElements / result_elements(problem));
  const double affordable = std::floor((platform.on_gpu ? kMostValuesOnGpu : kMostValuesReplayed) / values);
  return static_cast<int>(std::clamp(affordable, 1.0, wanted));
}

}  // namespace ulpbench::bench
