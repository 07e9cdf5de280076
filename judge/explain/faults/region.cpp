#include "judge/explain/faults/region.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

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
  height_ = observed.formula.size() / width_;
  if (observed.positions.empty()) return;
  for (const std::int64_t index : indices) positions_.push_back(observed.position(index));
}

std::vector<std::string> Region::picture() const {
  if (height_ < 2 || width_ < 2 || !observed_.positions.empty() || is_nearly_all()) return {};
  const std::int64_t cell_rows = (height_ + 7) / 8;
  const std::int64_t cell_columns = (width_ + 31) / 32;
  const std::int64_t across = (width_ + cell_columns - 1) / cell_columns;
  std::vector<std::int64_t> counts(8 * across);
  for (const std::int64_t index : indices_)
    ++counts[index / width_ / cell_rows * across + index % width_ / cell_columns];
  std::vector<std::string> lines = {
      fmt::format("Each mark is {}x{} elements: # mostly wrong, + some, . none.", cell_rows, cell_columns)};
  for (std::int64_t row = 0; row < height_; row += cell_rows) {
    std::string& line = lines.emplace_back(fmt::format("row {:<6} ", row));
    for (std::int64_t column = 0; column < width_; column += cell_columns) {
      const std::int64_t count = counts[row / cell_rows * across + column / cell_columns];
      const std::int64_t area = std::min(cell_rows, height_ - row) * std::min(cell_columns, width_ - column);
      line += count == 0 ? '.' : 2 * count > area ? '#' : '+';
    }
  }
  return lines;
}

std::vector<std::int64_t> Region::neighbours(std::int64_t index) const {
  const std::int64_t at = observed_.position(index);
  std::vector<std::int64_t> found;
  for (const std::int64_t next : {at - width_, at + width_, at - 1, at + 1}) {
    if (next < 0 || (next / width_ != at / width_ && next % width_ != at % width_)) continue;
    const std::int64_t other = observed_.index_at(next);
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
  const auto is_edge = [](const std::vector<std::int64_t>& lines, std::int64_t extent) {
    return lines.empty() || (lines.front() > 0 && lines.front() % kSmallestTile == 0 && extent % lines.front() != 0 &&
                             lines.front() + std::ssize(lines) == extent);
  };
  const std::optional<WholeLines> whole = whole_lines({height_, width_}, positions(), observed_.positions);
  return whole && is_edge(whole->rows, height_) && is_edge(whole->columns, width_);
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

}  // namespace ulpbench::explain
