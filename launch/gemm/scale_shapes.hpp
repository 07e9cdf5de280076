// The scales that a caller gives with quantised operands, fitted to a product in the shapes of numpy.matmul.
#pragma once

#include <string_view>

#include "reference/numbers/broadcast.hpp"
#include "ulpbench/replay.hpp"
#include "ulpbench/variants.hpp"

namespace ulpbench::launch {

/// Checks the shape of one operand's factors: its batch axes, and then the axes that GemmOptions lists. Axes of length
/// 1 may be left out. Returns their shape as batch×rows×columns, with the batch folded into M if B is one matrix.
/// Throws std::invalid_argument, beginning with `argument`, if they do not fit or the variant takes none. Those
/// `of_weight` belong to a B that comes quantised alone.
Shape fit_scales(const Variant& variant, Operand which, const MatmulShape& product, const Shape& given,
                 std::string_view argument, bool of_weight = false);

}  // namespace ulpbench::launch
