// The common mistakes in finding a line's scales.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace ulpbench::explain {

/// In a matrix of scales that has a row for each line, or block of lines, and a column for each block of K.
struct ScaleCell {
  std::int64_t row = 0;
  std::int64_t column = 0;
};

struct ScaleSlip {
  /// Completes "the scales of B are".
  std::string text;
  /// The scale that is used in place of one, given the matrix's size. One outside the matrix is taken to be zero.
  std::function<ScaleCell(ScaleCell cell, ScaleCell size)> source;
};

/// Those that take the scales of another row. `line` names what a row belongs to, such as "column".
std::vector<ScaleSlip> row_slips(const std::string& line);
/// Those that read the matrix in another layout than it has.
std::vector<ScaleSlip> layout_slips();

}  // namespace ulpbench::explain
