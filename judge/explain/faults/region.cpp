#include "judge/explain/faults/region.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "judge/explain/report/wording.hpp"
#include "judge/explain/thresholds.hpp"

namespace ulpbench::explain {
namespace {

/// The most elements that are looked at for their neighbours: a tile of 256×256.
constexpr std::size_t kLargestTile = 1 << 16;
constexpr std::size_t kMaxTestedElements = 4096;

}  // namespace

Region::Region(const Observed& observed, std::span<const std::int64_t> indices)
    : observed_(observed), indices_(indices) {
  const Shape& shape = observed.formula.result_shape;
  width_ = shape.empty() || shape.back() == 1 ? observed.formula.size() : shape.back();
  const std::int64_t height = observed.formula.size() / width_;
  const bool whole = observed.positions.empty();
  rows_ = {std::vector<std::int64_t>(height, whole ? width_ : 0), std::vector<std::int64_t>(height)};
  columns_ = {std::vector<std::int64_t>(width_, whole ? height : 0), std::vector<std::int64_t>(width_)};
  for (const std::int64_t position : observed.positions) {
    ++rows_.shown[position / width_];
    ++columns_.shown[position % width_];
  }
  for (const std::int64_t index : indices) {
    const Cell cell = cell_of(index);
    ++rows_.inside[cell.row];
    ++columns_.inside[cell.column];
  }
}

Region::Cell Region::cell_of(std::int64_t index) const {
  const std::int64_t position = observed_.position(index);
  return {position / width_, position % width_};
}

std::vector<std::int64_t> Region::Tally::lines(double least_share) const {
  std::vector<std::int64_t> found;
  for (std::int64_t line = 0; line < std::ssize(shown); ++line) {
    if (inside[line] > 0 && inside[line] >= least_share * shown[line]) found.push_back(line);
  }
  return found;
}

bool Region::is_whole_lines() const {
  const auto outside = std::ranges::count_if(indices_, [&](std::int64_t index) {
    const Cell cell = cell_of(index);
    return rows_.inside[cell.row] < kMostShare * rows_.shown[cell.row] &&
           columns_.inside[cell.column] < kMostShare * columns_.shown[cell.column];
  });
  return outside == 0;
}

std::string Region::text() const {
  const std::int64_t count = std::ssize(indices_);
  if (count == observed_.size()) return "every element";
  if (is_nearly_all() && rows_.lines(0).size() == rows_.shown.size()) return "nearly every element";
  if (rows_.shown.size() == 1) return listed("element", columns_.lines(0));
  const auto rows = rows_.lines(0);
  const auto columns = columns_.lines(0);
  const std::string batch = observed_.formula.result_shape.size() > 2 ? " (rows count through the batch)" : "";
  if (is_whole_lines()) {
    std::vector<std::string> parts;
    if (!rows_.lines(kMostShare).empty()) parts.push_back(listed("row", rows_.lines(kMostShare)));
    if (!columns_.lines(kMostShare).empty()) parts.push_back(listed("column", columns_.lines(kMostShare)));
    return joined(parts, "and in") + batch;
  }
  const bool dense = 2 * count > std::ssize(rows) * std::ssize(columns);
  return fmt::format("{}{} of {}{}", dense ? "" : counted(count, "element") + " in ", listed("row", rows),
                     listed("column", columns), batch);
}

std::vector<std::string> Region::picture() const {
  const std::int64_t height = std::ssize(rows_.shown);
  if (height < 2 || width_ < 2 || !observed_.positions.empty() || is_nearly_all()) return {};
  const std::int64_t cell_rows = (height + 7) / 8;
  const std::int64_t cell_columns = (width_ + 31) / 32;
  const std::int64_t across = (width_ + cell_columns - 1) / cell_columns;
  std::vector<std::int64_t> counts(8 * across);
  for (const std::int64_t index : indices_)
    ++counts[index / width_ / cell_rows * across + index % width_ / cell_columns];
  std::vector<std::string> lines = {
      fmt::format("Each mark is {}x{} elements: # mostly wrong, + some, . none.", cell_rows, cell_columns)};
  for (std::int64_t row = 0; row < height; row += cell_rows) {
    std::string& line = lines.emplace_back(fmt::format("row {:<6} ", row));
    for (std::int64_t column = 0; column < width_; column += cell_columns) {
      const std::int64_t count = counts[row / cell_rows * across + column / cell_columns];
      const std::int64_t area = std::min(cell_rows, height - row) * std::min(cell_columns, width_ - column);
      line += count == 0 ? '.' : 2 * count > area ? '#' : '+';
    }
  }
  return lines;
}

std::vector<std::int64_t> Region::neighbours(std::int64_t index) const {
  const Cell cell = cell_of(index);
  std::vector<std::int64_t> found;
  for (const Cell next : {Cell{cell.row - 1, cell.column}, Cell{cell.row + 1, cell.column},
                          Cell{cell.row, cell.column - 1}, Cell{cell.row, cell.column + 1}}) {
    if (next.row < 0 || next.column < 0 || next.column >= width_) continue;
    const std::int64_t other = observed_.index_at(next.row * width_ + next.column);
    if (std::ranges::binary_search(indices_, other)) found.push_back(other);
  }
  return found;
}

bool Region::is_nearly_all() const { return std::ssize(indices_) > kNearlyAllShare * observed_.size(); }

bool Region::is_sparse() const {
  if (std::ssize(indices_) > kSparseShare * observed_.size()) return false;
  const auto some = indices_.first(std::min<std::size_t>(indices_.size(), kMaxTestedElements));
  return 2 * std::ranges::count_if(some, [&](std::int64_t index) { return neighbours(index).empty(); }) >
         std::ssize(some);
}

bool Region::is_ragged_edge() const {
  const auto is_edge = [](const Tally& tally) {
    const auto lines = tally.lines(kMostShare);
    return lines.empty() ||
           (lines.front() > 0 && lines.front() % kSmallestTile == 0 && tally.shown.size() % lines.front() != 0 &&
            lines.front() + std::ssize(lines) == std::ssize(tally.shown));
  };
  return is_edge(rows_) && is_edge(columns_) && is_whole_lines();
}

std::vector<std::int64_t> Region::first_patch() const {
  if (is_nearly_all()) return {};
  std::set<std::int64_t> patch = {indices_.front()};
  std::vector<std::int64_t> waiting = {indices_.front()};
  while (!waiting.empty() && patch.size() <= kLargestTile) {
    const std::int64_t index = waiting.back();
    waiting.pop_back();
    for (const std::int64_t next : neighbours(index)) {
      if (patch.insert(next).second) waiting.push_back(next);
    }
  }
  if (!waiting.empty()) return {};
  return {patch.begin(), patch.end()};
}

std::string coordinates(const Observed& observed, std::int64_t index) {
  std::int64_t position = observed.position(index);
  std::string text;
  const Shape& shape = observed.formula.result_shape;
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    text.insert(0, std::to_string(position % shape[axis]) + (text.empty() ? "" : ", "));
    position /= shape[axis];
  }
  return "[" + (text.empty() ? "0" : text) + "]";
}

}  // namespace ulpbench::explain
