// A prediction of every element of a result, in fp64, fast enough for the largest products.
#pragma once

#include <vector>

#include "judge/explain/arithmetic/casts.hpp"

namespace ulpbench::explain {

struct Prediction {
  /// One for each observed element, before the scale and the bias. A split's low parts are multiplied too.
  std::vector<double> sums;
  /// The root mean square of each row of A and column of B, counted through the batch.
  std::vector<double> a_sizes;
  std::vector<double> b_sizes;
};

Prediction predict(const Observed& observed, const Casts& casts);

}  // namespace ulpbench::explain
