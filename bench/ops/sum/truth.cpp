// The sum's true answer, and the check of a result against it.
#include <fmt/format.h>

#include <cmath>

#include "bench/ops/exactness.hpp"
#include "bench/ops/sum/operation.hpp"
#include "reference/reduce/truth.hpp"
#include "ulpbench/explain.hpp"

namespace ulpbench::bench {
namespace {

/// The margin on the random walk of a parallel sum's rounding errors, in units of the accumulator's roundoff.
constexpr double kWalkMargin = 16;

template <class T>
std::vector<T> take(const std::vector<T>& values, const Selection& selection) {
  if (selection.rows.empty()) return values;
  std::vector<T> taken;
  taken.reserve(selection.rows.size());
  for (const std::int64_t row : selection.rows) taken.push_back(values[row]);
  return taken;
}

class SumTruth final : public Truth {
 public:
  SumTruth(const Problem& problem, const Operands& operands, Arch arch)
      : Truth(problem, operands, arch),
        extents_(sum_extents(problem)),
        whole_(true_sums(operands.stored[0], problem.axis)) {
    select_rows(std::ssize(whole_.values), 1);
    selected_ = {take(whole_.values, selection_), take(whole_.magnitudes, selection_)};
    values_ = selected_.values;
    if (operands.source.empty()) return;
    source_values_ = take(true_sums(operands.source[0], problem.axis).values, selection_);
  }

  CheckResult check(const Tensor& result, const Contender& contender) const override {
    const SumArithmetic arithmetic = sum_arithmetic(contender);
    const bool has_known_order = contender.origin() == Origin::ours && is_deterministic(arithmetic, problem_.stored);
    // Integers have one right sum in any order.
    if (is_float(problem_.stored) && !has_known_order) return {screen(result, contender)};
    return compare_with_replay(result, replay_row(problem_, contender, operands_.stored[0]));
  }

  void add_own_fields(const Tensor&, const Contender&, Row& row) const override {
    row.condition_number = condition_number(selected_);
  }

 private:
  explain::Report explain(const Tensor& result) const override {
    return explain::sum({operands_.stored[0]}, problem_.axis, {{result}}, {.arch = arch_});
  }

  ReductionBound bound_of(const Contender& contender) const {
    return sum_bound(sum_arithmetic(contender), sum_order(problem_, contender), extents_.length, problem_.stored,
                     problem_.result);
  }

  std::vector<double> bounds(const Contender& contender) const override {
    const ReductionBound bound = bound_of(contender);
    std::vector<double> each(values_.size());
    for (std::int64_t i = 0; i < std::ssize(each); ++i) each[i] = bound.at(selected_, i);
    return each;
  }

  /// Whether no order of this element's terms rounds. On most data the first term already shows that one does.
  bool is_exact_in_any_order(std::int64_t element, Format accumulator) const {
    const std::int64_t first = element / extents_.inner * extents_.length * extents_.inner + element % extents_.inner;
    const int bits = traits_of(accumulator).fraction_bits + 1;
    for (std::int64_t term = 0; term < extents_.length; ++term) {
      const int lowest = lowest_bit(operands_.stored[0].at(first + term * extents_.inner));
      if (!sums_exactly(whole_.magnitudes[element], lowest, bits, accumulator)) return false;
    }
    return true;
  }

  /// For floats that were added in an unknown order: says which element is further off than rounding explains, if one
  /// is.
  std::optional<std::string> screen(const Tensor& result, const Contender& contender) const {
    const SumArithmetic arithmetic = sum_arithmetic(contender);
    const bool narrow = arithmetic.accumulator == Accumulator::narrow;
    const Format accumulator = accumulator_format(narrow ? Accumulator::narrow : Accumulator::wide, problem_.stored);
    const Format format = format_of(problem_.result);
    const ReductionBound worst_case = bound_of(contender);
    // The worst-case bound of a long sum exceeds the sum itself, so rounding errors are taken to add up like a random
    // walk. That does not hold for one long running sum, which may stall: grow so large that further terms round away.
    const bool may_stall =
        narrow || arithmetic.schedule == Schedule::sequential || arithmetic.schedule == Schedule::atomic;
    const double step = kWalkMargin * unit_roundoff({accumulator});
    const double walk = std::sqrt(static_cast<double>(extents_.length));
    for (std::int64_t i = 0; i < result.size(); ++i) {
      const auto value = static_cast<double>(whole_.values[i]);
      const double magnitude = whole_.magnitudes[i];
      const double likely = step * (walk * std::abs(value) + magnitude) + ulp_at(value, format) + worst_case.underflow;
      const long double error = std::abs(result.at(i) - whole_.values[i]);
      if (error == 0) continue;
      const double tolerance = is_exact_in_any_order(i, accumulator)
                                   ? rounding_distance(value, format)
                                   : std::fmin(worst_case.at(whole_, i), may_stall ? kInfinity : likely);
      const bool may_overflow = !(magnitude < largest_finite(accumulator)) ||
                                (std::abs(value) + tolerance > largest_finite(format) && result.at(i) * value > 0);
      if (std::isfinite(result.at(i)) ? error <= tolerance : may_overflow) continue;
      const int digits = format == Format::fp64 ? 17 : 9;
      return fmt::format("element {} is {:.{}g}, but the true sum is {:.{}g} and rounding explains at most {:.3g}", i,
                         result.at(i), digits, value, digits, tolerance);
    }
    return std::nullopt;
  }

  SumExtents extents_;
  TrueSums whole_;
  TrueSums selected_;
};

}  // namespace

std::unique_ptr<Truth> solve_sum(const Problem& problem, const Operands& operands, Arch arch) {
  return std::make_unique<SumTruth>(problem, operands, arch);
}

}  // namespace ulpbench::bench
