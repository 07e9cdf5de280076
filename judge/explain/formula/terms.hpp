// The products that an element is the sum of.
#pragma once

#include <algorithm>
#include <array>
#include <span>
#include <vector>

#include "judge/explain/formula/sample.hpp"

namespace ulpbench::explain {

/// An accumulator's last value for each element of a sample.
using Sums = std::vector<long double>;

/// Long lines are worked through in stretches of this many terms, which stay in the first-level cache.
inline constexpr std::int64_t kStretch = 512;

double dot(const double* a, const double* b, std::int64_t length);
double total(const double* values, std::int64_t length);

/// The element's products from term `first` on, rounded to fp64.
void terms_of(const LinePair& lines, const SampledElement& element, std::int64_t first, std::span<double> terms);

/// The sum of those from `begin` up to `end`, in fp64.
double sum_of_terms(const LinePair& lines, const SampledElement& element, std::int64_t begin, std::int64_t end);

/// Calls `body(terms)` on each stretch of the element's products, in order.
template <class Body>
void for_each_stretch(const LinePair& lines, const SampledElement& element, const Body& body) {
  std::array<double, kStretch> buffer;
  for (std::int64_t first = 0; first < lines.k; first += kStretch) {
    const std::span terms = std::span(buffer).first(std::min(kStretch, lines.k - first));
    terms_of(lines, element, first, terms);
    body(std::span<const double>(terms));
  }
}

/// Each element's sum of products in fp64: quick, and good enough to rank hypotheses.
Sums rough_sums(const ElementSample& sample, const LinePair& lines);

/// The same in twice the precision.
Sums precise_sums(const ElementSample& sample, const LinePair& lines);

}  // namespace ulpbench::explain
