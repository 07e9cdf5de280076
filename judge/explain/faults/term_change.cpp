#include "judge/explain/faults/term_change.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "judge/explain/thresholds.hpp"

namespace ulpbench::explain {
namespace {

/// The bits that it takes to name one of about a hundred sources, or periods.
constexpr double kChoiceBits = 7;

/// The bits that it takes to name an index. The ends cost one bit, and multiples of a large power of two cost few.
double place_bits(std::int64_t place, std::int64_t extent) {
  if (place == 0 || place == extent) return 1;
  return 2 + std::log2(static_cast<double>(extent) / static_cast<double>(place & -place));
}

double range_bits(std::int64_t begin, std::int64_t end, std::int64_t extent) {
  // The end is named by its index or by the length of the range, whichever takes fewer bits.
  const double end_bits = std::min(place_bits(end, extent), 2 + 2 * std::log2(end - begin));
  const double bits = place_bits(begin, extent) + end_bits + (end == extent ? 0 : 1);
  // The tail that a loop over whole blocks leaves out is named by the block's size alone.
  const auto block = static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(extent - begin + 1)));
  return end == extent && begin % std::max(block, 2 * kSmallestTile) == 0
             ? std::min(bits, 1 + std::log2(std::log2(2 * extent)))
             : bits;
}

}  // namespace

double round_weight(double weight) {
  const double power = std::copysign(std::exp2(std::round(std::log2(std::abs(weight)))), weight);
  return std::abs(power - weight) < std::abs(std::round(weight) - weight) ? power : std::round(weight);
}

double TermChange::bits(std::int64_t k) const {
  const double where = period > 0 ? kChoiceBits + range_bits(begin, end, period) : range_bits(begin, end, k);
  if (is_moved()) return where + kChoiceBits;
  if (weight == 0) return where;
  if (weight == 2) return where + 2;
  // An arbitrary weight is expensive, since it can reproduce any one element exactly.
  return where + (weight == round_weight(weight) ? kNaturalFactorBits : 2 * kFittedFactorBits);
}

}  // namespace ulpbench::explain
