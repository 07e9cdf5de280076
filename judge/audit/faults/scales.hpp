// The magnitudes at which a kernel must be right. A narrow format excuses overflow or underflow only outside its range.
#pragma once

#include "judge/audit/arithmetic/largest.hpp"
#include "judge/audit/faults/pattern.hpp"

namespace ulpbench::audit {

/// The range in which a kernel must be right, which follows from the formats that it is seen to use. Narrowest first.
enum class HeldRange {
  fp8,   ///< It changes values that bf16 holds exactly, so it quantises them.
  fp16,  ///< It keeps no more bits than fp16, or its largest value is fp16's.
  wide,  ///< It uses no such format.
};

/// A range of exponents of two. Both ends are included.
struct ExponentRange {
  int low = 0;
  int high = 0;
  bool operator==(const ExponentRange&) const = default;
};

class Scales {
 public:
  Scales(const Form& form, DType type, DType result_type);

  /// The range never widens again.
  void narrow_to(HeldRange range) { held_ = std::min(held_, range); }
  void narrow_to(const Largest& largest);
  HeldRange held() const { return held_; }

  /// The binades in which an operand's values must be multiplied rightly.
  ExponentRange of_operand(int operand) const;
  /// A term under this may be flushed to zero.
  double smallest_term() const;
  /// More terms than this overflow the result, even of the smallest values.
  std::int64_t most_terms() const;

  /// The nearest magnitudes that are in range, and keep a sum of so many terms in range. The `favoured` operand's
  /// exponent changes only if changing the other's is not enough.
  Magnitudes fitted(Magnitudes magnitudes, std::int64_t terms, int favoured = 0) const;

 private:
  /// The result lies from 2^low to under 2^high.
  ExponentRange of_result() const;

  int operand_count_;
  DType type_;
  DType result_type_;
  HeldRange held_;
  Largest largest_;
};

}  // namespace ulpbench::audit
