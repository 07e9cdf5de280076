// Rows gathered into problems, and problems into sweeps.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "report/rows/presentation.hpp"

namespace ulpbench::report {

using RowGroup = std::vector<const Row*>;

RowGroup pointers_to(std::span<const Row> rows);
/// The rows of equal key, in the order of first appearance.
std::vector<RowGroup> group_rows(const RowGroup& rows, const std::function<std::string(const Row&)>& key_of);

/// Problems that differ only in one extent, or in several that are equal to each other, as the sides of a cube.
struct Sweep {
  std::vector<RowGroup> problems;
  std::string pattern;                ///< the shape with a letter for what changes: "256x256xK"
  char letter = 'n';                  ///< K if only a product's K changes
  std::vector<std::int64_t> extents;  ///< its value in each problem
};

/// Every problem once. Five or more that follow each other form a sweep; any other is a sweep of one, with no pattern.
std::vector<Sweep> find_sweeps(const RowGroup& rows);

}  // namespace ulpbench::report
