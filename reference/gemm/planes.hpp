// An operand's lines as the arithmetic multiplies them: scaled, converted and decomposed.
#pragma once

#include <vector>

#include "reference/gemm/lines.hpp"

namespace ulpbench {

/// `Real` is double for an fp64 accumulator and float for the others.
template <class Real>
struct Planes {
  std::vector<std::vector<Real>> values;  ///< one list for each plane of the decomposition
  LineScales scales;                      ///< A plane's value times its scale stands for the operand's.
};

template <class Real>
Planes<Real> planes_of(const Lines& lines, Decomposition decomposition);

template <>
Planes<float> planes_of(const Lines& lines, Decomposition decomposition);
template <>
Planes<double> planes_of(const Lines& lines, Decomposition decomposition);

}  // namespace ulpbench
