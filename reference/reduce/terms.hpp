// The terms of a tensor's sums, read a cache-friendly block at a time and widened to double or int64.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "ulpbench/reduce.hpp"

namespace ulpbench {

/// Terms [begin, end) of `width` neighbouring sums.
struct Strip {
  std::int64_t first_sum = 0;  ///< an index into the result
  int width = 1;
  std::int64_t first_element = 0;  ///< where term 0 of the first sum is in the tensor
  std::int64_t stride = 1;         ///< from one term to the next
  std::int64_t begin = 0;
  std::int64_t end = 0;
};

constexpr int kStripWidth = 32;

std::int64_t strip_count(const SumExtents& extents);
/// With all its terms.
Strip strip_at(const SumExtents& extents, std::int64_t index);

/// Fills `terms` with (end − begin) × width values: doubles from a float type, int64s from the others.
void read_terms(const Tensor& x, const Strip& strip, double* terms);
void read_terms(const Tensor& x, const Strip& strip, std::int64_t* terms);

/// Calls `visit(const Term* terms, int count)` with count × width terms at a time, in rising order.
template <class Term, class Visit>
void for_each_block(const Tensor& x, const Strip& strip, Visit visit) {
  constexpr int kBlockTerms = 2048;
  std::array<Term, kBlockTerms> terms;
  for (Strip block = strip; block.begin < strip.end; block.begin = block.end) {
    block.end = std::min(strip.end, block.begin + kBlockTerms / strip.width);
    read_terms(x, block, terms.data());
    visit(terms.data(), static_cast<int>(block.end - block.begin));
  }
}

}  // namespace ulpbench
