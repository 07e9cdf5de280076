// Whole operands in a narrow format with their scales beside them, as quantised training and inference hold them.
// The scales are shaped as GemmOptions describes, whatever the layout.
#pragma once

#include "reference/gemm/scaling.hpp"
#include "ulpbench/replay.hpp"

namespace ulpbench {

struct Quantised {
  Tensor values;  ///< in the conversion's format, shaped like the operand
  Tensor scales;  ///< A true value is the stored one times its scale.
};

BlockGrid grid_of(const Scaling& scaling, Operand which, const Shape& operand, Layout layout);
Shape scale_shape(const Scaling& scaling, Operand which, const Shape& operand, Layout layout);

/// The largest `finite_magnitude` in each block, in the order of the grid. `k_last` says how the operand is stored.
std::vector<std::uint32_t> block_maxima(const Tensor& operand, const BlockGrid& grid, bool k_last);

/// The scales that the conversion chooses.
Tensor choose_scales(const Conversion& conversion, Operand which, const Tensor& operand, Layout layout);

/// Multiplying the result gives the very bits that the arithmetic gives from the operand itself.
Quantised quantise(const Conversion& conversion, Operand which, const Tensor& operand, Layout layout);

/// The true values, which fp64 holds exactly.
Tensor dequantise(const Conversion& conversion, Operand which, const Tensor& values, const Tensor& scales,
                  Layout layout);

/// Throws std::invalid_argument, naming `scale_a` or `scale_b`, unless the options have no scales, or ones that this
/// arithmetic takes with these operands.
void check_scales(const GemmArithmetic& arithmetic, const Tensor& a, const Tensor& b, const GemmOptions& options);

/// Our variants that take scales, as in "x, y and z".
std::string variants_that_take_scales();

}  // namespace ulpbench
