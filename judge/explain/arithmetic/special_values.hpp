// Infinities, NaN and zeros in an honest result: whether the result's type calls for them, or a narrower one made them.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "judge/explain/arithmetic/fit.hpp"
#include "judge/explain/arithmetic/predict.hpp"

namespace ulpbench::explain {

/// How many of the result's elements are finite.
std::int64_t count_finite(const Observed& observed);

/// A few indices that represent all the infinities and NaN of a result. They are grouped by whether the value is NaN,
/// and whether the true value is finite, infinite or NaN. Each group gives the one whose true value is smallest, and so
/// hardest to excuse. `truth` is the product of the stored operands.
std::vector<std::int64_t> telling_special_values(const Observed& observed, const Prediction& truth);

/// The format with the least range among those that a hypothesis rounds its operands to, or its sums.
Format range_of_operands(const Hypothesis& hypothesis);
Format range_of_sums(const Hypothesis& hypothesis);

/// Whether a value that the result's type could hold has overflowed in a format with less range.
bool overflows_too_early(const ElementSample& sample, const Fit& fit);

/// The format to blame for underflow, if any. It has less range than the result's type, flushes some elements to zero,
/// and causes most of the error by that and by its subnormals. Operands that only lose digits do not count.
std::optional<Format> format_that_flushes(const ElementSample& sample, const Fit& fit);

/// Whether any of the sample's true values is finite.
bool has_finite_truth(const ElementSample& sample, const Fit& fit);

}  // namespace ulpbench::explain
