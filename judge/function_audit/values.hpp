// A tensor's values, as the audit of a function reads them.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "reference/numbers/bulk.hpp"

namespace ulpbench::function_audit {

inline std::vector<double> values_of(const Tensor& tensor) {
  std::vector<double> values(tensor.size());
  load_values(tensor, 0, values);
  return values;
}

inline bool holds_fractions(const Tensor& tensor) {
  return std::ranges::any_of(values_of(tensor), [](double value) { return value > std::floor(value); });
}

}  // namespace ulpbench::function_audit
