#include "judge/explain/formula/value_range.hpp"

#include <algorithm>
#include <vector>

#include "reference/numbers/bulk.hpp"
#include "reference/numbers/format.hpp"
#include "reference/numbers/threads.hpp"

namespace ulpbench::explain {
namespace {

/// Magnitudes order as their bits do, and the compiler vectorises integer comparisons more readily.
ULPBENCH_VECTORISED void widen(ValueRange& range, const double* values, std::int64_t count) {
  constexpr auto kInfinite = std::bit_cast<std::int64_t>(kInfinity);
  constexpr auto kFraction = static_cast<std::int64_t>(kFractionMask);
  auto largest = std::bit_cast<std::int64_t>(range.largest);
  auto grid = std::bit_cast<std::int64_t>(range.grid);
  std::int64_t fractions = 0;
#pragma omp simd reduction(max : largest) reduction(min : grid) reduction(| : fractions)
  for (std::int64_t at = 0; at < count; ++at) {
    const std::int64_t magnitude = std::bit_cast<std::int64_t>(values[at]) & INT64_MAX;
    const std::int64_t bits = magnitude < kInfinite ? magnitude : 0;
    const std::int64_t without_lowest = (bits & kFraction) == 0 ? 0 : bits & (bits - 1);
    const auto lowest =
        std::bit_cast<std::int64_t>(std::bit_cast<double>(bits) - std::bit_cast<double>(without_lowest));
    const std::int64_t own_grid = bits == 0 ? kInfinite : lowest;
    largest = bits > largest ? bits : largest;
    grid = own_grid < grid ? own_grid : grid;
    fractions |= bits & kFraction;
  }
  range = {std::bit_cast<double>(largest), std::bit_cast<double>(grid), range.fractions | fractions};
}

}  // namespace

void ValueRange::add(std::span<const double> values) { widen(*this, values.data(), std::ssize(values)); }

bool ValueRange::fits(Format format) const {
  if (format == Format::fp64) return true;
  return bits() <= traits_of(format).fraction_bits + 1 && largest <= largest_finite(format) &&
         grid >= ulp_at(0, format);
}

ValueRange range_of(std::span<const double> values) {
  ValueRange range;
  range.add(values);
  return range;
}

ValueRange range_of(const Tensor& tensor) {
  ValueRange range;
  std::vector<double> values;
  for (std::int64_t first = 0; first < tensor.size(); first += kPiece) {
    values.resize(std::min(tensor.size() - first, kPiece));
    load_values(tensor, first, values);
    range.add(values);
  }
  return range;
}

}  // namespace ulpbench::explain
