// The outcome of checking a result, on the host or on the GPU.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "ulpbench/tensor.hpp"

namespace ulpbench::bench {

struct CheckResult {
  std::optional<std::string> failure;
  std::optional<bool> matches_replay;
};

/// The elements that fail a check. The types are those that CUDA's atomics take.
struct Mismatches {
  unsigned long long count = 0;
  unsigned long long first = ~0ULL;  ///< the lowest index
};

/// Such as "3 of 64 elements differ from the replay; the first, result[2][5], is 1.5".
std::string describe_mismatches(const Mismatches& mismatches, std::int64_t checked, const Shape& shape,
                                double first_value, std::string_view fault);

/// The outcome of a comparison with the replay, given the two values of the first outlier.
CheckResult replay_differs(const Mismatches& mismatches, const Shape& shape, double value, double replayed);
/// By their bits. All NaNs are equal.
Mismatches differing_elements(const Tensor& first, const Tensor& second);
CheckResult compare_with_replay(const Tensor& result, const Tensor& replay);

}  // namespace ulpbench::bench
