// Splits CSV text into cells, for result files and for tensors in text.
#pragma once

#include <algorithm>
#include <string_view>

namespace ulpbench::io {

struct CsvDialect {
  char delimiter = ',';  ///< A space stands for any run of padding.
  /// For pasted tables: tabs pad a cell as spaces do, and a quote that is never closed is an ordinary character.
  /// Otherwise such a quote makes one cell of the remaining text.
  bool loose = false;
};

/// Leaves `text` at the delimiter or the end of the line. A cell that begins with a quote may hold either.
inline std::string_view take_csv_cell(std::string_view& text, CsvDialect dialect) {
  const auto is_padding = [&](char c) { return c == ' ' || (c == '\t' && dialect.loose && dialect.delimiter != c); };
  const auto is_end = [&](char c) {
    return c == '\n' || c == '\r' || (dialect.delimiter == ' ' ? is_padding(c) : c == dialect.delimiter);
  };
  while (!text.empty() && is_padding(text[0])) text.remove_prefix(1);
  std::size_t end = 0;
  if (text.starts_with('"')) {
    end = text.find('"', 1);
    while (end != std::string_view::npos && text.substr(end + 1).starts_with('"')) end = text.find('"', end + 2);
    if (end == std::string_view::npos) end = dialect.loose ? 0 : text.size();
  }
  while (end < text.size() && !is_end(text[end])) ++end;
  const std::string_view cell = text.substr(0, end);
  text.remove_prefix(end);
  return cell;
}

/// Removes one record of RFC 4180 from the front of `text`, with its LF, CR LF or CR. `on_cell` gets each cell as a
/// piece of the text, which still has its quotes and the padding after it.
template <class OnCell>
void take_csv_record(std::string_view& text, CsvDialect dialect, const OnCell& on_cell) {
  on_cell(take_csv_cell(text, dialect));
  while (!text.empty() && text[0] != '\n' && text[0] != '\r') {
    text.remove_prefix(1);
    on_cell(take_csv_cell(text, dialect));
  }
  text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<std::size_t>(text.size(), 1));
}

}  // namespace ulpbench::io
