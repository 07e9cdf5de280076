// What the kernels that split in registers are given.
#pragma once

#include "kernels/gemm/stages.hpp"
#include "kernels/gemm/thin_plan.hpp"

namespace ulpbench::kernels {

/// A product whose fp32 operands go by their number of rows, and not as A and B.
struct ThinProduct {
  Operand long_operand;
  Operand short_operand;
  bool long_is_b = false;
  Output output;
  int k = 0;
  int batch = 0;
  int splits = 1;
  int k_per_split = 0;
};

}  // namespace ulpbench::kernels
