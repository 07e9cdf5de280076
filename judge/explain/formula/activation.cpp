#include "judge/explain/formula/activation.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "reference/numbers/format.hpp"

namespace ulpbench::explain {
namespace {

/// GELU, its tanh form and SiLU are each x·p(x), with p rising from 0 to 1. Right of their minimum, 1/p is under this.
constexpr double kLargestInverseGate = 4.6;
/// Below minus this, 1 + erf and 1 + tanh are zero in fp32, and add no error.
constexpr double kLeftmostInexact = 8;
/// Below this, all three activations are zero in fp64.
constexpr double kLeftmost = -800;

/// The argument at which the activation has its minimum.
double dip_of(Activation activation) {
  if (activation == Activation::silu) return -1.2784645427610738;
  return activation == Activation::gelu ? -0.7517915246935645 : -0.7524614220710162;
}

/// Inverts the activation by bisection, to this relative precision. The two ends bracket the answer: activate(under) <=
/// value <= activate(over).
double solve(Activation activation, double value, double under, double over, double precision) {
  while (std::abs(over - under) > precision * std::abs(over)) {
    const double middle = under / 2 + over / 2;
    if (middle == under || middle == over || !std::isfinite(middle)) break;
    (activate(middle, activation) <= value ? under : over) = middle;
  }
  return under;
}

}  // namespace

std::string_view name_of(Activation activation) { return name_in(kActivationNames, activation); }

Activation parse_activation(std::string_view name) { return parse_name(name, kActivationNames, "activation"); }

double activate(double value, Activation activation) {
  using std::numbers::inv_sqrtpi, std::numbers::sqrt2;
  switch (activation) {
    case Activation::none: return value;
    case Activation::relu: return value < 0 ? 0 : value;
    case Activation::gelu: return value * std::erfc(-value / sqrt2) / 2;
    case Activation::gelu_tanh:  // (1 + tanh y) / 2 = 1 / (1 + exp -2y), which does not cancel.
      return value / (1 + std::exp(-2 * sqrt2 * inv_sqrtpi * (value + 0.044715 * value * value * value)));
    case Activation::silu: return value / (1 + std::exp(-value));
  }
  return value;
}

Preimage preimage(Interval after, Activation activation, double error) {
  if (activation == Activation::none || after.is_empty()) return {after};
  if (activation == Activation::relu) {
    if (after.high < 0) return {};
    return {{after.low <= 0 ? -kInfinity : after.low, after.high}};
  }
  const auto low = static_cast<double>(after.low);
  const auto high = static_cast<double>(after.high);
  if (std::isinf(high)) return {after};
  const double dip = dip_of(activation);
  const double least = activate(dip, activation);
  const double size = std::max(std::abs(low), std::abs(high));
  const double precision = std::min((high - low) / size, 1.0) / 256;
  Preimage found;

  const double rising_error = error * size * (low > 0 ? 2 : kLargestInverseGate);
  const auto on_right = [&](double value) {
    if (value >= 0) return solve(activation, value, value, 2 * value, precision);
    return value <= least ? dip
                          : solve(activation, value, std::max(dip, kLargestInverseGate * value), 2 * value, precision);
  };
  if (high + rising_error >= least) found.rising = {on_right(low - rising_error), on_right(high + rising_error)};

  const double falling_error = error * kLeftmostInexact;
  const auto on_left = [&](double value) {
    if (value >= 0) return -kInfinity;
    return value <= least ? dip : solve(activation, value, dip, kLeftmost, precision);
  };
  if (low <= 0 && high + falling_error >= least)
    found.falling = {on_left(high + falling_error), on_left(low - falling_error)};
  return found;
}

}  // namespace ulpbench::explain
