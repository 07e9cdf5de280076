// Tensor maps, which tell TMA the shape of a batch of matrices and of the box to move.
#pragma once

#include <cuda.h>

#include "kernels/gemm/stages.hpp"

namespace ulpbench::kernels {

/// A box has `box_lines` lines of 128 bytes: rows of a K-major operand, or values of k of an N-major one.
CUtensorMap map_operand(const Operand& operand, Element element, int k, int matrices, int box_lines);

/// A box has one or two k-tiles of so many rows of a 4-bit weight. Two get the swizzle of 64 bytes.
CUtensorMap map_codes(const Operand& weight, int k, int matrices, int box_lines, int k_tiles);

/// A box has `box_rows` rows of 32, 64 or 128 bytes, and the swizzle of that length.
CUtensorMap map_output(const Output& output, int matrices, int box_rows, int row_bytes);

}  // namespace ulpbench::kernels
