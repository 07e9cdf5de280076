#include "judge/explain/faults/scale_slips.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace ulpbench::explain {
namespace {

/// Blackwell's kernels take scales in tiles of 128 rows and 4 columns, padded with zeros. Within a tile, rows that lie
/// 32 apart are neighbours.
constexpr std::int64_t kScaleTileRows = 128;
constexpr std::int64_t kScaleTileColumns = 4;
constexpr std::int64_t kScaleTile = kScaleTileRows * kScaleTileColumns;

std::int64_t tiles_across(ScaleCell size) { return (size.column + kScaleTileColumns - 1) / kScaleTileColumns; }

std::int64_t offset_in_tiles(ScaleCell cell, ScaleCell size) {
  const std::int64_t tile = cell.row / kScaleTileRows * tiles_across(size) + cell.column / kScaleTileColumns;
  return tile * kScaleTile + 16 * (cell.row % 32) + 4 * (cell.row % kScaleTileRows / 32) + cell.column % 4;
}

ScaleCell cell_in_tiles(std::int64_t offset, ScaleCell size) {
  const std::int64_t tile = offset / kScaleTile;
  return {tile / tiles_across(size) * kScaleTileRows + offset % 16 / 4 * 32 + offset % kScaleTile / 16,
          tile % tiles_across(size) * kScaleTileColumns + offset % 4};
}

std::int64_t offset_in_rows(ScaleCell cell, ScaleCell size) { return cell.row * size.column + cell.column; }
ScaleCell cell_in_rows(std::int64_t offset, ScaleCell size) { return {offset / size.column, offset % size.column}; }
std::int64_t offset_in_columns(ScaleCell cell, ScaleCell size) { return cell.column * size.row + cell.row; }
ScaleCell cell_in_columns(std::int64_t offset, ScaleCell size) { return {offset % size.row, offset / size.row}; }

}  // namespace

std::vector<ScaleSlip> row_slips(const std::string& line) {
  std::vector<ScaleSlip> slips;
  const auto add = [&](const std::string& text, const auto& source) {
    slips.push_back({"those of " + text, [=](ScaleCell cell, ScaleCell size) {
                       return ScaleCell{std::clamp<std::int64_t>(source(cell.row, size.row), 0, size.row - 1),
                                        cell.column};
                     }});
  };
  add("the first " + line, [](std::int64_t, std::int64_t) { return 0; });
  for (const int shift : {-1, 1}) {
    const std::string text = (shift < 0 ? "the previous " : "the next ") + line;
    add(text, [=](std::int64_t row, std::int64_t) { return row + shift; });
    add(text, [=](std::int64_t row, std::int64_t rows) { return (row + shift + rows) % rows; });
  }
  for (std::int64_t step = 1; step <= kScaleTileRows; step *= 2) {
    add(fmt::format("{} i xor {} in place of i", line, step),
        [=](std::int64_t row, std::int64_t) { return row ^ step; });
    add(fmt::format("{} i mod {} in place of i", line, 2 * step),
        [=](std::int64_t row, std::int64_t) { return row % (2 * step); });
    add(fmt::format("{} i div {} in place of i", line, 2 * step),
        [=](std::int64_t row, std::int64_t) { return row / (2 * step); });
    add(fmt::format("the first {} of each {}", line, 2 * step),
        [=](std::int64_t row, std::int64_t) { return row - row % (2 * step); });
  }
  return slips;
}

std::vector<ScaleSlip> layout_slips() {
  const auto slip = [](std::string text, auto read_as, auto stored_as) {
    return ScaleSlip{std::move(text),
                     [=](ScaleCell cell, ScaleCell size) { return stored_as(read_as(cell, size), size); }};
  };
  return {slip("read transposed", offset_in_columns, cell_in_rows),
          slip("read transposed", offset_in_rows, cell_in_columns),
          slip("laid out in tiles of 128x4 but read as rows", offset_in_rows, cell_in_tiles),
          slip("laid out in rows but read as tiles of 128x4", offset_in_tiles, cell_in_rows)};
}

}  // namespace ulpbench::explain
