#include "judge/audit/faults/scales.hpp"

#include <cmath>

#include "reference/numbers/format.hpp"

namespace ulpbench::audit {
namespace {

/// The normal binades that every fp8 format holds whole, also e4m3fnuz, which ends at 240.
constexpr ExponentRange kFp8Binades = {-6, 6};
/// fp16's normal binades, without the last, whose largest values round to an infinity.
constexpr ExponentRange kFp16Binades = {-14, 14};
/// For a kernel with no narrow format. It is far wider than fp16's range, but a scale clamped at 1e-12 still handles
/// it.
constexpr ExponentRange kWideBinades = {-30, 30};
/// An fp64 reference adds integers exactly up to 2^53.
constexpr int kExactIntegerBits = 53;
/// The terms lie this many binades over those that may be flushed, or their loss would go unseen.
constexpr int kBinadesOverFlush = 4;

ExponentRange binades_of(DType type) {
  if (!is_float(type)) return {0, std::min(8 * static_cast<int>(size_of(type)) - 1, kExactIntegerBits) - 1};
  const FormatTraits traits = traits_of(format_of(type));
  return {traits.min_exponent, traits.max_exponent - 1};
}

ExponentRange overlap(ExponentRange one, ExponentRange other) {
  return {std::max(one.low, other.low), std::min(one.high, other.high)};
}

}  // namespace

Scales::Scales(const Form& form, DType type, DType result_type)
    : operand_count_(form.operand_count()),
      type_(type),
      result_type_(result_type),
      // Types under fp32 are held only to fp16's range, since a conversion to fp16 would not show in their rounding.
      held_(type == DType::fp32 || type == DType::fp64 ? HeldRange::wide : HeldRange::fp16) {}

void Scales::narrow_to(const Largest& largest) {
  largest_ = largest;
  if (largest.narrower_than_types.value_or(kInfinity) <= largest_finite(Format::fp16)) narrow_to(HeldRange::fp16);
}

ExponentRange Scales::of_operand(int operand) const {
  if (!is_float(type_)) return binades_of(type_);
  if (held_ != HeldRange::fp8) {
    return overlap(binades_of(type_), held_ == HeldRange::wide ? kWideBinades : kFp16Binades);
  }
  // A fixed scale shifts fp8's range. The largest value that survives the kernel shows by how much.
  const int top = std::ilogb(largest_.operands[operand].value_or(largest_finite(Format::fp16)));
  const int shift = top <= kFp16Binades.high ? top - 1 - kFp8Binades.high : 0;
  return overlap(binades_of(type_), {kFp8Binades.low + shift, kFp8Binades.high + shift});
}

ExponentRange Scales::of_result() const {
  ExponentRange binades = binades_of(result_type_);
  if (is_float(type_) || is_float(result_type_)) {
    binades = overlap(binades, held_ == HeldRange::wide ? kWideBinades : kFp16Binades);
  }
  return {binades.low, binades.high + 1};
}

double Scales::smallest_term() const { return std::ldexp(1, of_result().low); }

std::int64_t Scales::most_terms() const {
  int bits = of_result().high;
  for (int operand = 0; operand < operand_count_; ++operand) bits -= of_operand(operand).low + 1;
  return std::int64_t{1} << std::clamp(bits, 1, kExactIntegerBits);
}

Magnitudes Scales::fitted(Magnitudes magnitudes, std::int64_t terms, int favoured) const {
  auto& exponents = magnitudes.exponents;
  const auto move = [&](int operand, int by) {
    const auto [low, high] = operand < operand_count_ ? of_operand(operand) : ExponentRange{};
    exponents[operand] = std::min(std::max(exponents[operand] + by, low), high);
  };
  move(0, 0);
  move(1, 0);
  const int least = of_result().low + kBinadesOverFlush;
  const int most =
      of_result().high - operand_count_ - static_cast<int>(std::bit_width(static_cast<std::uint64_t>(terms - 1)));
  for (const int operand : {1 - favoured, favoured}) {
    const int sum = exponents[0] + exponents[1];
    move(operand, std::min(std::max(sum, least), most) - sum);
  }
  for (int operand = 0; operand < operand_count_; ++operand) {
    magnitudes.binades = std::min(magnitudes.binades, exponents[operand] - of_operand(operand).low + 1);
  }
  if (!is_float(type_)) magnitudes.binades = 1;
  return magnitudes;
}

}  // namespace ulpbench::audit
