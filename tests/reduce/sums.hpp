// Terms and problems that the tests of the replay and of the kernels share.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include "launch/sum/binding.hpp"
#include "reference/numbers/format.hpp"

namespace ulpbench::testing {

inline Tensor tensor_of(const std::vector<double>& values, DType type = DType::fp32) {
  Tensor x(type, {std::ssize(values)});
  for (std::int64_t i = 0; i < x.size(); ++i) x.set(i, values[i]);
  return x;
}

inline const Variant& sum_variant(std::string_view name) { return find_variant(Operation::sum, name); }

inline kernels::Sum problem_for(const Variant& variant, const Tensor& x, std::optional<int> axis, DType result) {
  return launch::bind_sum(variant, sum_extents(x.shape(), axis), x.dtype(), result);
}

/// In the order of the kernel's plan.
inline Tensor replay(const Variant& variant, const Tensor& x, std::optional<int> axis, DType result) {
  return replay_sum(x, axis, variant.sum(), launch::replay_order(problem_for(variant, x, axis, result)), result);
}

struct HardSum {
  std::string name;
  std::vector<double> terms;
  double fp32_sum;  ///< worked out by hand
};

inline std::vector<HardSum> hard_sums() {
  constexpr double kLargest = std::numeric_limits<float>::max();
  constexpr double kSmallest = 0x1p-149;
  return {
      {"nothing", {}, 0},
      {"cancellation", {0x1p100, 1, -0x1p100}, 1},
      {"cancellation across the whole range", {kLargest, -kSmallest, -kLargest}, -kSmallest},
      {"a tie goes down to even", {1, 0x1p-24}, 1},
      {"a tie goes up to even", {1 + 0x1p-23, 0x1p-24}, 1 + 0x1p-22},
      {"the smallest term breaks a tie upward", {0x1p100, 0x1p76, kSmallest}, 0x1p100 + 0x1p77},
      {"the smallest term breaks a tie downward", {-0x1p100 - 0x1p77, -0x1p76, kSmallest}, -0x1p100 - 0x1p77},
      {"subnormals", {kSmallest, 3 * kSmallest, 0x1p-127, 0x1p-127}, 0x1p-126 + 4 * kSmallest},
      {"partial sums past the largest float", {kLargest, kLargest, kLargest, -kLargest, -kLargest}, kLargest},
      {"just short of overflow", {kLargest, 0x1p103, -kSmallest}, kLargest},
      {"a tie that overflows", {-kLargest, -0x1p103}, -kInfinity},
      {"an infinity outweighs overflow", {-kLargest, -kLargest, kInfinity}, kInfinity},
      {"minus infinity", {1, -kInfinity, -kInfinity}, -kInfinity},
      {"opposite infinities", {kInfinity, 1, -kInfinity}, kNan},
      {"NaN", {1, kNan, kInfinity}, kNan},
  };
}

struct HardDoubleSum {
  std::string name;
  std::vector<double> terms;
  double sum;  ///< worked out by hand
  DType result = DType::fp64;
};

inline std::vector<HardDoubleSum> hard_double_sums() {
  constexpr double kLargest = std::numeric_limits<double>::max();
  constexpr double kSmallest = 0x1p-1074;
  std::vector<HardDoubleSum> sums{
      {"negative zeros", {-0.0, -0.0}, 0},
      {"complete cancellation", {-0x1p900, 0x1p900}, 0},
      {"cancellation across the whole range", {kLargest, -kSmallest, -kLargest}, -kSmallest},
      {"a tie goes down to even", {1, 0x1p-53}, 1},
      {"a tie goes up to even", {1 + 0x1p-52, 0x1p-53}, 1 + 0x1p-51},
      {"the smallest term breaks a tie upward", {0x1p1000, 0x1p947, kSmallest}, 0x1p1000 + 0x1p948},
      {"the smallest term breaks a tie below a power of two", {-1, 0x1p-54, kSmallest}, -1 + 0x1p-53},
      {"subnormals", {kSmallest, 3 * kSmallest, 0x1p-1023, 0x1p-1023}, 0x1p-1022 + 4 * kSmallest},
      {"a subnormal difference", {0x1p-1022, -kSmallest}, 0x1p-1022 - kSmallest},
      {"partial sums past the largest double", {kLargest, kLargest, kLargest, -kLargest, -kLargest}, kLargest},
      {"just short of overflow", {kLargest, 0x1p970, -kSmallest}, kLargest},
      {"a tie that overflows", {-kLargest, -0x1p970}, -kInfinity},
      {"an infinity outweighs overflow", {-kLargest, -kLargest, kInfinity}, kInfinity},
      {"a negative NaN", {1, -kNan}, kNan},
      {"one rounding to fp32", {1, 0x1p-24, kSmallest}, 1 + 0x1p-23, DType::fp32},
      {"one rounding to an fp32 subnormal", {0x1p-150, kSmallest}, 0x1p-149, DType::fp32},
      {"one rounding to fp16", {1, 0x1p-11, kSmallest}, 1 + 0x1p-10, DType::fp16},
      {"one rounding to bf16", {1 + 0x1p-7, 0x1p-8, -kSmallest}, 1 + 0x1p-7, DType::bf16},
      {"too small for fp32", {-kSmallest}, -0.0, DType::fp32},
      {"too large for fp32", {kLargest, kLargest}, kInfinity, DType::fp32},
  };
  for (const HardSum& hard : hard_sums())
    sums.push_back({hard.name + ", in fp32", hard.terms, hard.fp32_sum, DType::fp32});
  return sums;
}

/// Finite values of every exponent. Most have their negative somewhere, so the sum is decided by a few of them.
inline Tensor cancelling_bit_patterns(std::int64_t count, DType type, std::mt19937_64& random) {
  std::vector<double> values;
  while (std::ssize(values) < count) {
    const double value = type == DType::fp64 ? std::bit_cast<double>(random())
                                             : decode(static_cast<std::uint32_t>(random()), format_of(type));
    if (!std::isfinite(value)) continue;
    values.push_back(value);
    if (std::ssize(values) + 3 < count) values.push_back(-value);
  }
  std::shuffle(values.begin(), values.end(), random);
  return tensor_of(values, type);
}

/// The same value and sign, or both NaN.
inline bool same_number(double left, double right) {
  return std::isnan(left) ? std::isnan(right) : left == right && std::signbit(left) == std::signbit(right);
}

}  // namespace ulpbench::testing
