#include "judge/audit/faults/tolerance.hpp"

#include <cmath>

#include "judge/audit/faults/noise.hpp"
#include "reference/numbers/format.hpp"

namespace ulpbench::audit {
namespace {

/// The slack is this many times the measured noise, which is an average over terms of which only one may be rounded.
constexpr auto kNoiseMargin = static_cast<double>(kNoiseTerms);
/// A running sum of t terms errs by at most t² roundoffs of one term, even if it truncates. So beyond this many terms
/// the slack grows as t², and with kNoiseMargin it is twice that bound.
constexpr double kTermsBeforeGrowth = 4;
/// The coarsest honest arithmetic, mxfp4 in both operands, turns 2 · 2 into 1.5 · 1.5.
constexpr double kCoarsestError = 0.5;

/// An integer operand counts as bf16, since a kernel with a float result may convert it to that.
double roundoff_of(DType type) { return unit_roundoff({is_float(type) ? format_of(type) : Format::bf16}); }

}  // namespace

Tolerance::Tolerance(const Form& form, DType type, DType result_type)
    : scales_(form, type, result_type),
      operand_count_(form.operand_count()),
      is_exact_(!is_float(type) && !is_float(result_type)),
      // ±1 is exact in every format, but a kernel may multiply by a scale and divide again in fp32.
      noise_on_signs_(roundoff_of(type == DType::fp64 ? type : DType::fp32)),
      noise_on_values_(std::max(roundoff_of(type), is_float(result_type) ? roundoff_of(result_type) : 0)) {}

double Tolerance::slack(const Trial& trial) const {
  const Pattern& pattern = trial.pattern;
  // The values of ±2 look for a wrong scale, which is a large error.
  if (is_exact_ || pattern.doubled) return kSlack;
  if (pattern.blank) return 0;
  const auto terms = static_cast<double>(most_terms_in(trial));
  const double growth = kNoiseMargin * std::max(terms / kTermsBeforeGrowth, 1.0);
  if (!pattern.magnitudes) return std::min(kNoiseMargin * noise_on_signs_ * terms, kSlack);
  const auto [a, b] = pattern.magnitudes->exponents;
  const double largest_term = std::ldexp(1, a + b + operand_count_);
  return terms * (std::min(growth * noise_on_values_, kCoarsestError) * largest_term + scales_.smallest_term());
}

bool Tolerance::is_in_range(const Trial& trial) const {
  const std::optional<Magnitudes>& magnitudes = trial.pattern.magnitudes;
  return !magnitudes || scales_.fitted(*magnitudes, most_terms_in(trial)) == *magnitudes;
}

}  // namespace ulpbench::audit
