// `--expect`: whether a result is as accurate as a named variant.
#pragma once

#include "judge/explain/formula/sample.hpp"

namespace ulpbench::explain {

/// Compares the result's error with that of replaying the expected variant on the same sample.
Expectation check_expectation(const ElementSample& sample, Verdict verdict);

/// How far a value of the `stored` format is from the true one. An infinity stands for every value beyond the format's
/// range. An infinity or NaN that the true value does not call for is infinitely far.
double error_of(double value, long double exact, Format stored);

/// The same for an element whose terms add up to `sum`, less what the digits lost in printing account for.
double observed_error(const ElementSample& sample, const SampledElement& element, long double sum);

}  // namespace ulpbench::explain
