// Computes one element of a sample of cancelling terms under any arithmetic. That is far quicker than a replay, and
// rules out nearly every wrong guess before one is needed.
#pragma once

#include "judge/audit/arithmetic/arithmetic.hpp"
#include "judge/audit/arithmetic/probe.hpp"

namespace ulpbench::audit {

class ProbedElement {
 public:
  /// The values must be normal numbers that no conversion changes, with exact products.
  ProbedElement(const ProbeLines& lines, std::int64_t row, std::int64_t column, double observed);

  bool is_given_by(const Arithmetic& arithmetic) const;

 private:
  double on_cuda_cores(std::span<const TermIndex> places, Format accumulator) const;
  template <Format kAccumulator>
  float on_tensor_cores(std::span<const TermIndex> places, const TensorCore& core) const;
  float fp8_on_fp16_unit(std::span<const TermIndex> places, const TensorCore& core) const;

  /// Each starts with a zero for kPadding, so place k is at k + 1.
  std::vector<double> products_;
  std::vector<std::array<Factor, 2>> factors_;
  double observed_;
};

}  // namespace ulpbench::audit
