#include "reference/reduce/exact_sum.hpp"

#include "reference/numbers/format.hpp"

namespace ulpbench {

void ExactSum::merge(const ExactSum& other) {
  for (int bin = other.first_; bin <= other.last_; ++bin) bins_[bin] += other.bins_[bin];
  first_ = std::min(first_, other.first_);
  last_ = std::max(last_, other.last_);
  nonfinite_ += other.nonfinite_;
}

long double ExactSum::rounded_to_odd(int bits) const {
  if (nonfinite_ != 0) return nonfinite_;

  Bin carry = 0;
  for (int bin = first_; bin <= last_; ++bin) carry = (carry + bins_[bin]) >> kBinBits;
  const bool negative = carry < 0;

  // The magnitude in digits of 32 bits, after two zeros that pad the window below.
  std::array<std::uint32_t, 2 + kBins + 3> digits;
  digits[0] = digits[1] = 0;
  int top = 1;
  carry = 0;
  for (int bin = first_; bin <= last_ || carry != 0; ++bin, carry >>= kBinBits) {
    if (bin <= last_) carry += negative ? -bins_[bin] : bins_[bin];
    digits[++top] = static_cast<std::uint32_t>(carry);
  }
  while (top > 1 && digits[top] == 0) --top;
  if (top == 1) return 0;

  const Bin window = Bin{digits[top]} << 64 | Bin{digits[top - 1]} << 32 | digits[top - 2];
  const int cut = 64 + static_cast<int>(std::bit_width(digits[top])) - bits;
  const bool inexact = (window >> cut << cut) != window ||
                       std::any_of(digits.data(), digits.data() + top - 2, [](auto digit) { return digit != 0; });
  const auto kept = static_cast<long double>(static_cast<std::uint64_t>(window >> cut) | std::uint64_t{inexact});
  // Two steps, since the exponent may lie outside a double's range. They cost far less than ldexp.
  const int exponent = kLowestExponent + kBinBits * (first_ + top - 4) + cut;
  const long double magnitude = kept * power_of_two(exponent / 2) * power_of_two(exponent - exponent / 2);
  return negative ? -magnitude : magnitude;
}

}  // namespace ulpbench
