// When every order of a sum gives the same, exact result. The CPU and the GPU both compile this.
//
// Say that every term is a multiple of 2^q, and that their magnitudes add up to less than 2^(q + bits). Then every
// partial sum of every order fits in that many bits, nothing is ever rounded, and there is one right answer.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>

#include "reference/numbers/format.hpp"

namespace ulpbench::bench {

/// The lowest bit of zero, which is a multiple of everything. Twice this still fits in an int.
inline constexpr int kNoBit = 1 << 20;

/// The largest q for which `value` is a multiple of 2^q.
ULPBENCH_HOST_DEVICE inline int lowest_bit(double value) {
  if (value == 0) return kNoBit;
  // The lowest set bit of the significand is a power of two, whose exponent says where it is.
  const std::uint64_t significand = std::bit_cast<std::uint64_t>(value) | (std::uint64_t{1} << 52);
  return exponent_of(value) - 52 + exponent_of(static_cast<double>(significand & (~significand + 1)));
}

/// `magnitude` is the sum of the terms' magnitudes. Subnormal sums do not count, since a kernel may flush them.
ULPBENCH_HOST_DEVICE inline bool sums_exactly(double magnitude, int lowest, int bits, Format accumulator) {
  if (magnitude == 0) return true;
  return lowest >= traits_of(accumulator).min_exponent && magnitude <= largest_finite(accumulator) &&
         exponent_of(magnitude) < lowest + bits;
}

/// How far a result may lie from an exact sum: as far as the nearest number of its format does.
ULPBENCH_HOST_DEVICE inline double rounding_distance(double exact, Format result) {
  const double nearest = round_to(exact, result);
  return std::fabs(nearest) < kInfinity ? std::fabs(nearest - exact) : ulp_at(exact, result) / 2;
}

}  // namespace ulpbench::bench
