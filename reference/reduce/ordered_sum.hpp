// Adds up every sum of a tensor in a given order, on all cores.
//
// A running sum is any type that starts at zero and has `add(term)` and `merge(other)`. It rounds in its own way,
// whatever formats the levels name. It may also have a quicker `add_all(terms)`, which returns false to decline them.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

#include "reference/numbers/bulk.hpp"
#include "reference/numbers/threads.hpp"
#include "reference/order/order.hpp"
#include "ulpbench/reduce.hpp"

namespace ulpbench {

/// `width` neighbouring sums, which are added up side by side so that their terms share cache lines.
struct Strip {
  std::int64_t first_sum = 0;  ///< an index into the result
  int width = 1;
  std::int64_t first_element = 0;  ///< where term 0 of the first sum is in the tensor
  std::int64_t stride = 1;         ///< from one term to the next
};

constexpr int kStripWidth = 32;

inline std::int64_t strip_count(const SumExtents& extents) {
  return extents.outer * piece_count(extents.inner, kStripWidth);
}

inline Strip strip_at(const SumExtents& extents, std::int64_t index) {
  const std::int64_t outer = index / piece_count(extents.inner, kStripWidth);
  const std::int64_t column = index % piece_count(extents.inner, kStripWidth) * kStripWidth;
  return {.first_sum = outer * extents.inner + column,
          .width = static_cast<int>(std::min<std::int64_t>(kStripWidth, extents.inner - column)),
          .first_element = outer * extents.length * extents.inner + column,
          .stride = extents.inner};
}

/// Calls `visit(const Term* terms, rows)` with rows × width terms at a time, for `length` rows from `first` on.
template <class Term, class Visit>
void for_each_block(const Tensor& x, const Strip& strip, std::int64_t first, std::int64_t length, Visit visit) {
  std::array<Term, kPiece> terms;
  for (std::int64_t rows = 0; length > 0; first += rows, length -= rows) {
    rows = std::min(length, kPiece / strip.width);
    const std::int64_t together = strip.stride == strip.width ? rows : 1;  // rows that are neighbours in memory
    for (std::int64_t row = 0; row < rows; row += together) {
      load_values(x, strip.first_element + (first + row) * strip.stride,
                  std::span(terms).subspan(row * strip.width, together * strip.width));
    }
    visit(terms.data(), rows);
  }
}

/// Each slot holds a running sum for each of a strip's neighbouring sums.
template <class Term, class Running>
class StripAccumulators final : public Accumulators {
 public:
  explicit StripAccumulators(const Tensor& x) : x_(x) {}

  Strip strip;

  Running* operator[](std::int64_t slot) {
    sums_.resize(std::max<std::size_t>(sums_.size(), (slot + 1) * strip.width));
    return &sums_[slot * strip.width];
  }

  void sum(int slot, const TermRange& terms) override { sum_lanes(slot, terms, {Level::Kind::lanes, INT32_MAX, 1}); }

  bool sum_lanes(int first, const TermRange& terms, const Level& level) override {
    const std::int64_t count = level.piece_count(terms);
    const int width = strip.width;
    Running* const lanes = (*this)[first + count - 1] - (count - 1) * width;
    std::fill_n(lanes, count * width, Running{});
    std::int64_t lane = 0;
    std::int64_t left_in_run = level.length;
    terms.for_each_run([&](TermRange::Run run) {
      for_each_block<Term>(x_, strip, run.first, run.length, [&](const Term* values, std::int64_t rows) {
        for (std::int64_t taken = 0; rows > 0; rows -= taken, values += taken * width) {
          taken = std::min(rows, left_in_run);
          for (int column = 0; column < width; ++column) {
            Running& running = lanes[lane * width + column];
            if constexpr (requires { running.add_all(std::span(values, 0)); }) {
              if (width == 1 && running.add_all(std::span(values, taken))) break;
            }
            for (std::int64_t row = 0; row < taken; ++row) running.add(values[row * width + column]);
          }
          left_in_run -= taken;
          if (left_in_run > 0) continue;
          left_in_run = level.length;
          lane = lane + 1 < count ? lane + 1 : 0;
        }
      });
    });
    return true;
  }

  void add(int into, int from, Format) override {
    for (int column = 0; column < strip.width; ++column)
      sums_[into * strip.width + column].merge(sums_[from * strip.width + column]);
  }
  void round(int, Format) override {}

 private:
  const Tensor& x_;
  std::vector<Running> sums_;
};

/// Calls `finish(index, running_sum)` once for each element of the result, from any thread. The threads share the
/// strips, and the pieces of the first level.
template <class Term, class Running, class Finish>
void ordered_sum(const Tensor& x, const SumExtents& extents, Levels levels, Finish finish) {
  // An innermost level of lanes is read in one pass, so it stays within one piece.
  if (levels.empty() || (levels.size() == 1 && levels[0].kind != Level::Kind::parts)) {
    levels.insert(levels.begin(), {.length = extents.length + 1});
  }
  const TermRange all(extents.length);
  const std::int64_t strips = strip_count(extents);
  const std::int64_t pieces = levels.front().piece_count(all);
  const std::int64_t count = extents.outer * extents.inner;
  std::vector<Running> piece_sums(pieces > 1 ? pieces * count : 0);
  const auto finish_strip = [&](const Strip& strip, const Running* totals) {
    for (int column = 0; column < strip.width; ++column) finish(strip.first_sum + column, totals[column]);
  };

  parallel_ranges(pieces * strips, x.size() > kWorthThreads, [&](std::int64_t first, std::int64_t end) {
    StripAccumulators<Term, Running> sums(x);
    for (std::int64_t task = first; task < end; ++task) {
      const Strip& strip = sums.strip = strip_at(extents, task % strips);
      const Running* totals =
          sums[add_in_order(std::span(levels).subspan(1), levels.front().piece(all, task / strips), sums)];
      if (pieces == 1) {
        finish_strip(strip, totals);
      } else {
        std::copy_n(totals, strip.width, &piece_sums[task / strips * count + strip.first_sum]);
      }
    }
  });
  if (pieces == 1) return;
  parallel_ranges(strips, x.size() > kWorthThreads, [&](std::int64_t first, std::int64_t end) {
    StripAccumulators<Term, Running> sums(x);
    for (std::int64_t index = first; index < end; ++index) {
      const Strip& strip = sums.strip = strip_at(extents, index);
      for (std::int64_t piece = 0; piece < pieces; ++piece)
        std::copy_n(&piece_sums[piece * count + strip.first_sum], strip.width, sums[piece]);
      finish_strip(strip, sums[add_slots(levels.front(), 0, pieces, sums)]);
    }
  });
}

/// What our kernels' order means as levels. Throws std::invalid_argument for an order that no kernel can have.
Levels levels_of(const SumOrder& order, Schedule schedule, std::int64_t length);

/// As `replay_sum`, in any order without padding.
Tensor replay_sum_in_order(const Tensor& x, std::optional<int> axis, Accumulator accumulator, const Levels& levels,
                           DType result);

}  // namespace ulpbench
