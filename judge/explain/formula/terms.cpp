#include "judge/explain/formula/terms.hpp"

#include <cmath>

#include "reference/numbers/threads.hpp"

namespace ulpbench::explain {
namespace {

/// Independent running sums, enough to fill the vector units.
constexpr std::int64_t kLanes = 16;
using Lanes = std::array<double, kLanes>;

ULPBENCH_VECTORISED double sum_of_products(const double* a, const double* b, std::int64_t length) {
  Lanes lanes{};
  std::int64_t at = 0;
  for (; at + kLanes <= length; at += kLanes) {
#pragma omp simd
    for (std::int64_t lane = 0; lane < kLanes; ++lane) lanes[lane] += a[at + lane] * b[at + lane];
  }
  double sum = 0;
  for (; at < length; ++at) sum += a[at] * b[at];
  for (std::int64_t lane = 0; lane < kLanes && length >= kLanes; ++lane) sum += lanes[lane];
  return sum;
}

ULPBENCH_VECTORISED void multiply(const double* a, const double* b, double* products, std::int64_t length) {
#pragma omp simd
  for (std::int64_t at = 0; at < length; ++at) products[at] = a[at] * b[at];
}

/// What rounding the products to fp64 lost.
ULPBENCH_VECTORISED double product_errors(const double* a, const double* b, std::int64_t length) {
  double sum = 0;
#pragma omp simd reduction(+ : sum)
  for (std::int64_t at = 0; at < length; ++at) sum += std::fma(a[at], b[at], -(a[at] * b[at]));
  return sum;
}

/// Knuth's two-sum: `low` collects what each addition to `high` loses.
inline void add_precisely(double term, double& high, double& low) {
  const double sum = high + term;
  const double taken = sum - high;
  low += (high - (sum - taken)) + (term - taken);
  high = sum;
}

ULPBENCH_VECTORISED void add_to_lanes(std::span<const double> terms, Lanes& high, Lanes& low) {
  std::int64_t at = 0;
  for (; at + kLanes <= std::ssize(terms); at += kLanes) {
#pragma omp simd
    for (std::int64_t lane = 0; lane < kLanes; ++lane) add_precisely(terms[at + lane], high[lane], low[lane]);
  }
  for (; at < std::ssize(terms); ++at) add_precisely(terms[at], high[0], low[0]);
}

}  // namespace

double dot(const double* a, const double* b, std::int64_t length) { return sum_of_products(a, b, length); }

double total(const double* values, std::int64_t length) {
  double sum = 0;
#pragma omp simd reduction(+ : sum) simdlen(8)
  for (std::int64_t at = 0; at < length; ++at) sum += values[at];
  return sum;
}

void terms_of(const LinePair& lines, const SampledElement& element, std::int64_t first, std::span<double> terms) {
  const std::int64_t a = element.a_line * lines.k + first;
  const std::int64_t b = element.b_line * lines.k + first;
  const std::int64_t length = std::ssize(terms);
  if (lines.has_b()) {
    multiply(lines.a->values.data() + a, lines.b->values.data() + b, terms.data(), length);
  } else {
    std::copy_n(lines.a->values.begin() + a, length, terms.begin());
  }
  if (!lines.a->low.empty()) {  // A split leaves out the product of the low parts.
    for (std::int64_t at = 0; at < length; ++at) terms[at] -= lines.a->low[a + at] * lines.b->low[b + at];
  }
  if (!lines.weights) return;
  const double* weights = lines.weights->data() + first;
  for (std::int64_t at = 0; at < length; ++at) terms[at] = weights[at] == 0 ? 0 : weights[at] * terms[at];
}

double sum_of_terms(const LinePair& lines, const SampledElement& element, std::int64_t begin, std::int64_t end) {
  if (lines.a->low.empty() && !lines.weights) {
    const double* a = lines.a->values.data() + element.a_line * lines.k + begin;
    return lines.has_b() ? dot(a, lines.b->values.data() + element.b_line * lines.k + begin, end - begin)
                         : total(a, end - begin);
  }
  std::array<double, kStretch> terms;
  double sum = 0;
  for (std::int64_t first = begin; first < end; first += kStretch) {
    const std::int64_t length = std::min(kStretch, end - first);
    terms_of(lines, element, first, std::span(terms).first(length));
    sum += total(terms.data(), length);
  }
  return sum;
}

Sums rough_sums(const ElementSample& sample, const LinePair& lines) {
  Sums sums;
  sums.reserve(sample.size());
  for (const SampledElement& element : sample.elements) sums.push_back(sum_of_terms(lines, element, 0, lines.k));
  return sums;
}

Sums precise_sums(const ElementSample& sample, const LinePair& lines) {
  const Formula& formula = sample.formula();
  const bool products_round =
      lines.has_b() && lines.a->low.empty() && !lines.weights && formula.a.range.bits() + formula.b.range.bits() > 53;
  Sums sums;
  sums.reserve(sample.size());
  for (const SampledElement& element : sample.elements) {
    Lanes highs{};
    Lanes lows{};
    for_each_stretch(lines, element, [&](std::span<const double> terms) { add_to_lanes(terms, highs, lows); });
    double high = highs[0];
    double low = total(lows.data(), kLanes);
    for (std::int64_t lane = 1; lane < kLanes && lines.k >= kLanes; ++lane) add_precisely(highs[lane], high, low);
    if (products_round) {
      low += product_errors(&lines.a->values[element.a_line * lines.k], &lines.b->values[element.b_line * lines.k],
                            lines.k);
    }
    sums.push_back(std::isfinite(high) ? static_cast<long double>(high) + low : high);
  }
  return sums;
}

}  // namespace ulpbench::explain
