// Integer arithmetic on extents, for the host and the device.
#pragma once

#include <bit>
#include <cstdint>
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

/// Divides by a multiplication and a shift, where a GPU's division takes a chain of some twenty instructions.
/// The divisor is at least 1, and both numbers are below 2^31.
class Divisor {
 public:
  struct Division {
    std::uint32_t quotient;
    std::uint32_t remainder;
  };

  constexpr Divisor() = default;
  constexpr explicit Divisor(std::uint32_t value)
      : value_(value),
        shift_(std::bit_width(value - 1)),
        reciprocal_(((std::uint64_t{1} << (31 + shift_)) + value - 1) / value) {}

  constexpr std::uint32_t value() const { return value_; }

  constexpr Division divide(std::uint32_t number) const {
    const std::uint32_t quotient = static_cast<std::uint32_t>(std::uint64_t{number << 1} * reciprocal_ >> 32) >> shift_;
    return {quotient, number - quotient * value_};
  }

 private:
  std::uint32_t value_ = 1;
  std::uint32_t shift_ = 0;
  std::uint32_t reciprocal_ = 1U << 31;  // 2^(31 + shift) / value, rounded up.
};

}  // namespace ulpbench::kernels
