// The activations that may follow a product, and their inverses.
#pragma once

#include <limits>

#include "reference/numbers/names.hpp"
#include "ulpbench/explain.hpp"

namespace ulpbench::explain {

inline constexpr Named<Activation> kActivationNames[] = {{Activation::none, "none"},
                                                         {Activation::relu, "relu"},
                                                         {Activation::gelu, "gelu"},
                                                         {Activation::gelu_tanh, "gelu-tanh"},
                                                         {Activation::silu, "silu"}};

/// It is empty if low > high, as it is by default.
struct Interval {
  long double low = std::numeric_limits<double>::infinity();
  long double high = -std::numeric_limits<double>::infinity();

  bool is_empty() const { return low > high; }
};

double activate(double value, Activation activation);

/// GELU and SiLU dip below zero, so a negative value can come from either side of the dip.
struct Preimage {
  Interval rising;
  Interval falling = {};
};

/// The arguments that give a value in `after`. GELU and SiLU may err by `error` times their argument.
Preimage preimage(Interval after, Activation activation, double error = 0);

}  // namespace ulpbench::explain
