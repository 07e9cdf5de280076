#pragma once

#include <gtest/gtest.h>

#include <cmath>
#include <cstdint>
#include <ios>

#include "ulpbench/tensor.hpp"

namespace ulpbench::testing {

/// The sign of zero counts, and all NaNs are equal.
inline ::testing::AssertionResult same_bits(const Tensor& actual, const Tensor& expected) {
  if (actual.shape() != expected.shape() || actual.dtype() != expected.dtype()) {
    return ::testing::AssertionFailure() << "got " << name_of(actual.dtype()) << ' ' << to_string(actual.shape());
  }
  std::int64_t wrong = 0;
  ::testing::Message first;
  for (std::int64_t i = 0; i < actual.size(); ++i) {
    const double x = actual.at(i);
    const double y = expected.at(i);
    if ((std::isnan(x) && std::isnan(y)) || (x == y && std::signbit(x) == std::signbit(y))) continue;
    if (++wrong <= 3) first << std::hexfloat << "; [" << i << "] is " << x << ", not " << y;
  }
  if (wrong == 0) return ::testing::AssertionSuccess();
  return ::testing::AssertionFailure() << wrong << " of " << to_string(actual.shape()) << " differ" << first;
}

}  // namespace ulpbench::testing
