// The cells of a CSV file, and what spreadsheets do to them.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ulpbench::io {

/// The records of a result file and their line numbers. Cells come without their quotes and the spaces around them.
class CsvReader {
 public:
  CsvReader(std::string_view text, char separator) : rest_(text), separator_(separator) {}

  /// Skips records whose cells are all empty. False at the end of the text.
  bool next(std::vector<std::string>& cells);
  /// Where the last record began, counted from 1.
  int line() const { return record_line_; }

 private:
  std::string_view rest_;
  char separator_;
  int line_ = 1;
  int record_line_ = 0;
};

/// In quotes, if it needs them.
std::string quoted_cell(std::string_view text);

/// With an apostrophe in front if a spreadsheet would run it as a formula or, if asked, take it for a number or date.
std::string guarded_text(std::string_view text, bool guard_numbers);
std::string_view unguarded_text(std::string_view cell);

/// The decimal mark that a number shows beyond doubt: "0,125" and "1,5" do, and "1,125" does not.
std::optional<char> decimal_mark_of(std::string_view cell);
/// With a decimal point and without thousands separators. What is no such number comes back unchanged.
std::string plain_number(std::string_view cell, char decimal_mark);

}  // namespace ulpbench::io
