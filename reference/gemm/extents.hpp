// The size of a product, and the choice of elements on which to measure a large one.
#pragma once

#include <cstdint>

#include "ulpbench/replay.hpp"

namespace ulpbench {

struct GemmExtents {
  std::int64_t batch = 1;
  std::int64_t m = 0;
  std::int64_t n = 0;
  std::int64_t k = 0;
};

/// Throws std::invalid_argument if the operands do not fit each other.
GemmExtents gemm_extents(const Shape& a, const Shape& b, Layout layout);

/// Everything (an empty selection) if that takes at most `max_products` multiplications. Otherwise about that much:
/// seeded, sorted rows and columns that include the first and the last. The default is half a second of one core
/// in long double.
Selection sample_product(const GemmExtents& extents, std::uint64_t seed, std::int64_t max_products = 1 << 27);

/// The selected elements of a whole result, as `replay_gemm` would return them.
Tensor select(const Tensor& result, const Selection& selection);

}  // namespace ulpbench
