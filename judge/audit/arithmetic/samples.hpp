// Random lines on which to compare a kernel with a replay, or with itself.
#pragma once

#include "judge/audit/arithmetic/precision.hpp"
#include "judge/audit/calls/random.hpp"

namespace ulpbench::audit {

/// What the probes found at the first shape that was read. The probes at other shapes start from it.
struct Groundwork {
  UsableExponents exponents;
  Widths precision;
};

class Sampler {
 public:
  Sampler(const Probe& probe, const Groundwork& groundwork, std::uint64_t seed);

  /// Bell-shaped values that use all of the type's bits.
  ProbeLines ordinary(std::array<std::int64_t, 2> counts, std::int64_t k);
  /// Within each stretch of `span` terms, every term has its negative somewhere else. The result is then nothing but
  /// the rounding errors, which even a 16-bit result shows in full. No conversion changes these values, and their
  /// products are exact.
  ProbeLines cancelling(std::array<std::int64_t, 2> counts, std::int64_t k, std::int64_t span);

 private:
  ProbeLines to_lines(std::array<std::vector<double>, 2> values, std::array<std::int64_t, 2> counts,
                      std::int64_t k) const;

  Random random_;
  DType type_;
  int operand_count_;
  /// Of the cancelling values: their fraction bits, and the number of binades under 2^top that they fill.
  std::array<int, 2> bits_ = {};
  std::array<int, 2> top_ = {};
  std::array<int, 2> binades_ = {};
  std::array<int, 2> high_ = {};  ///< the most that `top` can be
};

}  // namespace ulpbench::audit
