// The causes of an honest result, by how much of its error each explains.
#pragma once

#include "judge/explain/arithmetic/misfits.hpp"

namespace ulpbench::explain {

/// The summed squares of the error that each stage adds, over the finite elements.
struct Shares {
  Shares(const ElementSample& sample, const Fit& fit);

  double casts = 0;
  double accumulator = 0;
  double output = 0;
  double output_underflow = 0;
  // The elements that are not finite although their true value is, or that are NaN although it is an infinity.
  std::int64_t overflows = 0;
  std::int64_t overflows_in_casts = 0;
  std::int64_t lost_infinities = 0;
};

std::vector<Cause> arithmetic_causes(const ElementSample& sample, const Fit& fit, const ReplayCheck& proof);

/// The causes that stand for these casts. None for those as fine as fp32.
std::vector<Cause> causes_of(const Casts& casts, const Observed& observed);

}  // namespace ulpbench::explain
