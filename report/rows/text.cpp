#include "report/rows/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace ulpbench::report {
namespace {

/// Without the exponent's plus sign and leading zero.
std::string scientific(double value, int decimals) {
  if (value == 0) return "0";
  const std::string text = fmt::format("{:.{}e}", value, decimals);
  const std::size_t e = text.find('e');
  return e == std::string::npos ? text : fmt::format("{}e{}", text.substr(0, e), std::stoi(text.substr(e + 1)));
}

std::size_t width_of(std::string_view utf8) {
  return std::ranges::count_if(utf8, [](char byte) { return (byte & 0xC0) != 0x80; });
}

}  // namespace

std::string format_time(Figure time_us) {
  if (!time_us) return {};
  if (*time_us < 999.5) return format_amount(time_us) + " us";
  return *time_us < 999.5e3 ? format_amount(*time_us / 1e3) + " ms" : format_amount(*time_us / 1e6) + " s";
}

std::string format_error(Figure error) { return error ? scientific(*error, 2) : ""; }
std::string format_bias(Figure bias) { return bias ? (*bias > 0 ? "+" : "") + scientific(*bias, 1) : ""; }

std::string format_ratio(Figure ratio) {
  if (!ratio) return {};
  if (*ratio > 0 && *ratio < 0.001) return "<0.001x";
  return fmt::format("{:.{}f}x", *ratio, *ratio > 0 && *ratio < 0.01 ? 3 : 2);
}

std::string format_amount(Figure amount) {
  if (!amount) return {};
  const double size = std::abs(*amount);
  if (size < 0.01 || size >= 1e6) return scientific(*amount, 1);
  return fmt::format("{:.{}f}", *amount, size < 0.9995 ? 3 : size < 9.995 ? 2 : size < 99.95 ? 1 : 0);
}

std::string format_columns(const std::vector<TextColumn>& columns) {
  std::vector<std::string> lines;
  for (const TextColumn& column : columns) {
    if (std::ranges::all_of(column.cells, &std::string::empty)) continue;
    std::size_t width = width_of(column.title);
    for (const std::string& cell : column.cells) width = std::max(width, width_of(cell));
    lines.resize(column.cells.size() + 1);
    for (std::size_t line = 0; line < lines.size(); ++line) {
      const std::string cell = printable(line == 0 ? column.title : column.cells[line - 1]);
      const std::string padding(width - width_of(cell), ' ');
      lines[line].append("  ").append(column.align_left ? cell + padding : padding + cell);
    }
  }
  std::string text;
  for (const std::string& line : lines) text.append(line, 0, line.find_last_not_of(' ') + 1).append("\n");
  return text;
}

}  // namespace ulpbench::report
