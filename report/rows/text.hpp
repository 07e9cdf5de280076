// Figures and columns as text for people to read.
#pragma once

#include <string>
#include <vector>

#include "reference/text/text.hpp"
#include "report/rows/presentation.hpp"

namespace ulpbench::report {

// These give empty text for an empty figure.
std::string format_time(Figure time_us);   ///< "8.42 us", "1.25 ms"
std::string format_error(Figure error);    ///< "2.94e-4", "0", "inf"
std::string format_bias(Figure bias);      ///< "-7.0e-4", "+1.2e-8"
std::string format_ratio(Figure ratio);    ///< "1.02x"
std::string format_amount(Figure amount);  ///< three digits, or all before the point: "0.500", "51.2", "2989"

struct TextColumn {
  std::string title;
  bool align_left = false;
  std::vector<std::string> cells;
};

/// Indented, aligned lines under the titles. A column whose cells are all empty is left out.
std::string format_columns(const std::vector<TextColumn>& columns);

}  // namespace ulpbench::report
