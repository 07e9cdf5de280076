// The sizes of term that a probe can use. They are measured, since a kernel may convert or scale its operands.
#pragma once

#include "judge/audit/arithmetic/probe.hpp"

namespace ulpbench::audit {

/// For each operand: 1.5·2^high comes through the kernel, and so does 2^low in the same line.
struct UsableExponents {
  std::array<int, 2> high = {0, 0};
  std::array<int, 2> low = {0, 0};
};

UsableExponents measure_exponents(Probe& probe);

/// The exponent of the smallest positive number of a float type, and of the largest power of two.
int lowest_exponent(DType type);
int highest_exponent(DType type);

/// A term with this value in the operand, and this factor in the other one.
inline Term term_in(int operand, std::int64_t k, double value, double partner = 1) {
  return operand == 0 ? Term{k, value, partner} : Term{k, partner, value};
}

/// Makes terms from a largest one down to `depth` binades under it. Where one operand has that range the other is all
/// ones, which lets many experiments share a call.
class TermSizes {
 public:
  /// A term this many binades under the top one is lost when added to it, in fp32 and in every tensor core.
  static constexpr int kPastFp32 = 28;
  static constexpr int kPastFp64 = 58;

  /// The depth is less than `wanted` if the operands or the result lack the range. With `shown`, the top term itself
  /// must fit in the result's type.
  TermSizes(const Probe& probe, const UsableExponents& exponents, int wanted, bool shown = false);

  int depth() const { return depth_; }
  double value(int down) const;
  Term term(std::int64_t k, double factor, int down) const;
  /// +L, -L and a tiny term `down` under them. It expects the tiny term back, which needs the large ones to cancel
  /// first or the sum to hold that many bits.
  Experiment cancellation(std::int64_t plus, std::int64_t minus, std::int64_t tiny, int down) const;

 private:
  UsableExponents exponents_;
  std::optional<int> operand_;  ///< the one that varies, if one is enough
  int top_ = 0;
  int depth_ = 0;
};

}  // namespace ulpbench::audit
