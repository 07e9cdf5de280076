// Loops over an output, on all cores. They work on segments that fit in the first-level cache and keep only a summary
// of each row, so judging needs no further array of the output's size. No result depends on the number of threads.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <mutex>
#include <span>
#include <vector>

#include "reference/numbers/bulk.hpp"
#include "reference/numbers/threads.hpp"

namespace ulpbench::check {

inline constexpr std::int64_t kSegment = 1024;
using Buffer = std::array<double, kSegment>;
/// Elements by their positions in row-major order, rising.
using Places = std::vector<std::int64_t>;

/// Consecutive elements of one row.
struct Segment {
  std::int64_t row = 0;
  std::int64_t first = 0;
  std::int64_t count = 0;
};

struct Grid {
  std::int64_t rows = 1;
  std::int64_t columns = 1;

  std::int64_t size() const { return rows * columns; }
  std::int64_t segments_in_row() const { return piece_count(columns, kSegment); }
  std::int64_t segments() const { return rows * segments_in_row(); }
  Segment segment(std::int64_t number) const {
    const std::int64_t row = number / segments_in_row();
    const std::int64_t column = number % segments_in_row() * kSegment;
    return {row, row * columns + column, std::min(columns - column, kSegment)};
  }
};

/// A segment's values: in the tensor itself if that is fp64, and otherwise in `buffer`.
inline const double* read(const Tensor& tensor, const Segment& segment, Buffer& buffer) {
  if (tensor.dtype() == DType::fp64) return tensor.as<double>().data() + segment.first;
  load_values(tensor, segment.first, std::span(buffer).first(segment.count));
  return buffer.data();
}

template <class Body>
ULPBENCH_VECTORISED void visit_segments(const Grid& grid, std::int64_t first, std::int64_t end, const Body& body) {
  for (std::int64_t number = first; number < end; ++number) body(grid.segment(number), number);
}

/// Calls `body(segment, its number)`.
template <class Body>
void for_each_segment(const Grid& grid, const Body& body) {
  parallel_ranges(grid.segments(), grid.size() > kWorthThreads,
                  [&](std::int64_t first, std::int64_t end) { visit_segments(grid, first, end, body); });
}

/// For each row, the sum by `+=` of what `summarise(segment)` returns.
template <class Summarise>
auto sum_rows(const Grid& grid, const Summarise& summarise) {
  std::vector<decltype(summarise(Segment{}))> sums(grid.segments());
  for_each_segment(grid, [&](const Segment& segment, std::int64_t number) { sums[number] = summarise(segment); });
  const std::int64_t parts = grid.segments_in_row();
  for (std::int64_t row = 0; row < grid.rows && parts > 1; ++row) {
    sums[row] = sums[row * parts];
    for (std::int64_t part = 1; part < parts; ++part) sums[row] += sums[row * parts + part];
  }
  sums.resize(grid.rows);
  return sums;
}

template <class Sum>
Sum total(const std::vector<Sum>& sums) {
  Sum all{};
  for (const Sum& sum : sums) all += sum;
  return all;
}

/// All that `find(segment, places)` appends to `places`.
template <class Find>
Places find_places(const Grid& grid, const Find& find) {
  std::map<std::int64_t, Places> by_range;
  std::mutex mutex;
  parallel_ranges(grid.segments(), grid.size() > kWorthThreads, [&](std::int64_t first, std::int64_t end) {
    Places found;
    visit_segments(grid, first, end, [&](const Segment& segment, std::int64_t) { find(segment, found); });
    const std::scoped_lock lock(mutex);
    by_range[first] = std::move(found);
  });
  std::size_t count = 0;
  for (const auto& range : by_range) count += range.second.size();
  Places places;
  places.reserve(count);
  for (; !by_range.empty(); by_range.erase(by_range.begin())) {
    places.insert(places.end(), by_range.begin()->second.begin(), by_range.begin()->second.end());
  }
  return places;
}

}  // namespace ulpbench::check
