// Adds up every sum of a tensor in a given SumOrder, on all cores.
//
// A running sum is any type that starts at zero and has `add(term)` and `merge(other)`.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "reference/numbers/threads.hpp"
#include "reference/reduce/terms.hpp"

namespace ulpbench {

/// The running sums of `width` neighbouring sums, to which values are dealt in turn.
template <class Running>
class Lanes {
 public:
  void start(int lanes, int run, int width) {
    lanes_ = lanes;
    run_ = run;
    width_ = width;
    lane_ = 0;
    left_in_run_ = run;
    sums_.assign(static_cast<std::size_t>(lanes) * width, Running{});
  }

  /// Deals `count` rows of `width` values, each by `take(running_sum, value)`.
  template <class Value, class Take>
  void deal(const Value* values, int count, Take take) {
    while (count > 0) {
      const int rows = lanes_ == 1 ? count : std::min(count, left_in_run_);
      for (int column = 0; column < width_; ++column) {
        Running& sum = sums_[lane_ * width_ + column];
        for (int row = 0; row < rows; ++row) take(sum, values[row * width_ + column]);
      }
      values += rows * width_;
      count -= rows;
      left_in_run_ -= rows;
      if (left_in_run_ <= 0) {
        left_in_run_ = run_;
        lane_ = (lane_ + 1) & (lanes_ - 1);
      }
    }
  }

  /// Returns the `width` totals.
  const Running* meet(Schedule schedule) {
    if (schedule == Schedule::tree) {
      for (int half = lanes_ / 2; half > 0; half /= 2) {
        for (int lane = 0; lane < half; ++lane) merge(lane, lane + half);
      }
    } else {
      for (int distance = 1; distance < lanes_; distance *= 2) {
        for (int lane = 0; lane < lanes_; lane += 2 * distance) merge(lane, lane + distance);
      }
    }
    return sums_.data();
  }

 private:
  void merge(int into, int from) {
    for (int column = 0; column < width_; ++column) sums_[into * width_ + column].merge(sums_[from * width_ + column]);
  }

  std::vector<Running> sums_;
  int lanes_ = 1;
  int run_ = 1;
  int width_ = 1;
  int lane_ = 0;
  int left_in_run_ = 0;
};

inline std::int64_t part_count(std::int64_t length, const SumOrder& order) {
  return order.part_length == 0 || length == 0 ? 1 : (length - 1) / order.part_length + 1;
}

/// Calls `finish(index, running_sum)` once for each element of the result, from any thread.
template <class Term, class Running, class Finish>
void ordered_sum(const Tensor& x, const SumExtents& extents, const SumOrder& order, Schedule schedule, Finish finish) {
  const std::int64_t strips = strip_count(extents);
  const std::int64_t parts = part_count(extents.length, order);
  const std::int64_t sums = extents.outer * extents.inner;
  std::vector<Running> part_sums(parts > 1 ? parts * sums : 0);

  const auto finish_strip = [&](const Strip& strip, const Running* totals) {
    for (int column = 0; column < strip.width; ++column) finish(strip.first_sum + column, totals[column]);
  };

  parallel_ranges(parts * strips, x.size() > kWorthThreads, [&](std::int64_t first, std::int64_t end) {
    Lanes<Running> lanes;
    for (std::int64_t task = first; task < end; ++task) {
      const std::int64_t part = task / strips;
      Strip strip = strip_at(extents, task % strips);
      strip.begin = part * order.part_length;
      if (part + 1 < parts) strip.end = strip.begin + order.part_length;
      lanes.start(order.lanes, order.run, strip.width);
      for_each_block<Term>(x, strip, [&](const Term* terms, int count) {
        lanes.deal(terms, count, [](Running& sum, Term term) { sum.add(term); });
      });
      const Running* totals = lanes.meet(schedule);
      if (parts == 1) {
        finish_strip(strip, totals);
      } else {
        std::copy_n(totals, strip.width, &part_sums[part * sums + strip.first_sum]);
      }
    }
  });
  if (parts == 1) return;
  parallel_ranges(strips, x.size() > kWorthThreads, [&](std::int64_t first, std::int64_t end) {
    Lanes<Running> lanes;
    for (std::int64_t index = first; index < end; ++index) {
      const Strip strip = strip_at(extents, index);
      lanes.start(order.part_lanes, 1, strip.width);
      for (std::int64_t part = 0; part < parts; ++part) {
        lanes.deal(&part_sums[part * sums + strip.first_sum], 1,
                   [](Running& sum, const Running& part_sum) { sum.merge(part_sum); });
      }
      finish_strip(strip, lanes.meet(schedule));
    }
  });
}

}  // namespace ulpbench
