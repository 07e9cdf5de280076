#include "judge/explain/integers.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <ranges>

#include "judge/explain/arithmetic/predict.hpp"
#include "judge/explain/report/advice.hpp"
#include "judge/verdict/location.hpp"

namespace ulpbench::explain {
namespace {

using Wide = __int128;

/// In unsigned arithmetic, since sums of int64 products can pass even 128 bits.
Wide wide_sum(const Formula& formula, Position place) {
  unsigned __int128 sum = 0;
  for (std::int64_t k = 0; k < formula.k; ++k) {
    const bool has_factor = formula.has_b() && k < formula.b.stored_terms;
    const Wide factor = has_factor ? formula.b.values->integer_at(formula.b.offset(place.batch, place.column, k)) : 1;
    sum += factor * formula.a.values->integer_at(formula.a.offset(place.batch, place.row, k));
  }
  return static_cast<Wide>(sum);
}

std::vector<Wide> true_values(const Observed& observed) {
  const Formula& formula = observed.formula;
  const Prediction prediction = predict(observed, {});
  // By Cauchy and Schwarz no partial sum is larger than this, so below 2^53 the fp64 product is exact.
  const bool exact_in_fp64 =
      formula.k * std::ranges::max(prediction.a_sizes) * std::ranges::max(prediction.b_sizes) < 0x1p52;
  std::vector<Wide> values(observed.size());
  for (std::int64_t index = 0; index < observed.size(); ++index) {
    const Position place = observed.place(index);
    values[index] = exact_in_fp64 ? static_cast<std::int64_t>(prediction.sums[index]) : wide_sum(formula, place);
    if (formula.options.add != nullptr)
      values[index] += formula.options.add->values.integer_at(formula.bias_index(place));
    if (formula.options.activation == Activation::relu) values[index] = std::max<Wide>(values[index], 0);
  }
  return values;
}

struct IntegerType {
  int bits = 0;
  bool is_signed = true;

  Wide least() const { return is_signed ? -(Wide{1} << (bits - 1)) : 0; }
  Wide largest() const { return least() + (Wide{1} << bits) - 1; }
  Wide wrapped(Wide value) const {
    const Wide low = value & ((Wide{1} << bits) - 1);
    return low > largest() ? low - (Wide{1} << bits) : low;
  }
  Wide saturated(Wide value) const { return std::clamp(value, least(), largest()); }
  std::string name() const { return fmt::format("{}int{}", is_signed ? "" : "u", bits); }
  bool holds(const IntegerType& other) const { return least() <= other.least() && largest() >= other.largest(); }
};

IntegerType type_of(const Input& result) {
  if (result.unsigned_bits > 0) return {result.unsigned_bits, false};
  return {8 * static_cast<int>(size_of(result.values.dtype()))};
}

/// The result's own type comes first, so that a narrower one is blamed only if the values need it.
std::vector<IntegerType> possible_types(const Input& result) {
  std::vector<IntegerType> types = {type_of(result)};
  for (const int bits : {64, 32, 16, 8}) types.insert(types.end(), {{bits, true}, {bits, false}});
  return types;
}

}  // namespace

std::optional<Explanation> explain_integers(const Observed& observed) {
  const std::vector<Wide> truth = true_values(observed);
  const Tensor& result = observed.input.values;
  Explanation explanation{.compared_elements = observed.size()};
  std::vector<std::int64_t> different;
  double errors = 0;
  double energy = 0;
  for (std::int64_t index = 0; index < observed.size(); ++index) {
    const auto error = static_cast<double>(truth[index] - result.integer_at(index));
    if (error != 0) different.push_back(index);
    errors += error * error;
    energy += std::pow(static_cast<double>(truth[index]), 2);
    explanation.max_abs_error = std::max(explanation.max_abs_error, std::abs(error));
  }
  if (different.empty()) {
    explanation.tolerance = Tolerance{};
    return explanation;
  }
  explanation.rel_error = std::sqrt(errors / energy);
  for (const bool wraps : {true, false}) {
    for (const IntegerType type : possible_types(observed.input)) {
      const auto gives = [&](std::int64_t index) {
        return (wraps ? type.wrapped(truth[index]) : type.saturated(truth[index])) == result.integer_at(index);
      };
      if (!std::ranges::all_of(std::views::iota(std::int64_t{0}, observed.size()), gives)) continue;
      const std::string where =
          fmt::format("in {} in {} of {} elements", type.name(), different.size(), observed.size());
      Cause cause = cause_for(observed, Tag::integer_wrap, "the sum wraps around " + where);
      if (!wraps) cause = {Tag::overflow, "the sum saturates " + where, cause.advice};
      const std::string rule = wraps ? fmt::format(" modulo 2^{}", type.bits)
                                     : fmt::format(", held between {} and {}", type.least(), type.largest());
      explanation.verdict = Verdict::arithmetic;
      explanation.causes = {std::move(cause)};
      explanation.evidence = {fmt::format("Every element equals the true sum{}. For one, {} is {} and should be {}.",
                                          rule,
                                          index_of(observed.formula.result_shape, observed.position(different[0])),
                                          result.integer_at(different[0]), truth[different[0]])};
      explanation.lost_to_range = !type.holds(type_of(observed.input));
      return explanation;
    }
  }
  return std::nullopt;
}

}  // namespace ulpbench::explain
