// Rounding of extents, on the host and the device.
#pragma once

#include <type_traits>

namespace ulpbench::kernels {

template <class T>
constexpr T ceil_div(T value, std::type_identity_t<T> divisor) {
  return (value + divisor - 1) / divisor;
}

template <class T>
constexpr T round_up(T value, std::type_identity_t<T> multiple) {
  return ceil_div(value, multiple) * multiple;
}

}  // namespace ulpbench::kernels
