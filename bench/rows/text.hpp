// Figures and columns as text for people to read, and the numbers that they write.
#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "bench/rows/row.hpp"

namespace ulpbench::bench {

// These give empty text for an empty figure.
std::string format_time(Figure time_us);   ///< "8.42 us", "1.25 ms"
std::string format_error(Figure error);    ///< "2.94e-4", "0", "inf"
std::string format_bias(Figure bias);      ///< "-7.0e-4", "+1.2e-8"
std::string format_ratio(Figure ratio);    ///< "1.02x"
std::string format_amount(Figure amount);  ///< three digits, or all before the point: "0.500", "51.2", "2989"

/// TFLOP/s for a product, and GB/s for the operations that memory limits.
Figure throughput_of(const Row& row);
std::string_view throughput_unit(const Row& row);

/// With a space for each control character, so that text from a file cannot steer the terminal.
std::string printable(std::string_view text);
std::string lower_case(std::string_view text);
/// Nothing unless the whole text is one number.
template <class T, class... Base>
std::optional<T> parse_all(std::string_view text, Base... base) {
  T value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, base...);
  return error == std::errc{} && end == text.data() + text.size() ? std::optional(value) : std::nullopt;
}

/// The extents of "128x64", or nothing if the text is no shape.
std::vector<std::int64_t> extents_of(std::string_view shape);

struct TextColumn {
  std::string title;
  bool align_left = false;
  std::vector<std::string> cells;
};

/// Indented, aligned lines under the titles. A column whose cells are all empty is left out.
std::string format_columns(const std::vector<TextColumn>& columns);

inline constexpr std::size_t kLineWidth = 110;

/// Broken at spaces into lines, each indented and ended.
std::string wrapped(std::string_view text, std::size_t first_indent = 0, std::size_t later_indent = 0,
                    std::size_t width = kLineWidth);

}  // namespace ulpbench::bench
