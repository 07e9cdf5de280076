#include "io/tensors/text/cells.hpp"

#include <algorithm>
#include <array>

#include "io/csv_record.hpp"
#include "io/tensors/refusal.hpp"

namespace ulpbench::io {
namespace {

bool contains(std::string_view text, std::string_view piece) { return text.find(piece) != std::string_view::npos; }

/// A spreadsheet's errors are cells, which must not vanish as comments.
bool is_comment(std::string_view text) {
  if (!text.starts_with('#')) return text.starts_with("% ") || text.starts_with("//");
  constexpr std::array kErrors{"#N/A", "#NUM!", "#VALUE!", "#DIV/0!", "#REF!", "#NAME?"};
  return std::ranges::none_of(kErrors, [&](const char* error) { return text.starts_with(error); });
}

/// The first lines, with what is in quotes blanked, since it says nothing about the delimiter.
std::vector<std::string> sample_lines(std::string_view text) {
  constexpr std::size_t kSampleLines = 500, kSampleLength = 2000;
  std::vector<std::string> lines;
  while (!text.empty() && lines.size() < kSampleLines) {
    std::string line(trimmed(take_line(text)).substr(0, kSampleLength));
    if (line.empty() || is_comment(line)) continue;
    bool quoted = false;
    for (char& c : line) {
      quoted = quoted != (c == '"');
      if (quoted && !is_digit(c)) c = '"';
    }
    lines.push_back(std::move(line));
  }
  return lines;
}

/// Lines count by their digits, so that titles hardly do.
bool most_lines_hold(const std::vector<std::string>& lines, std::string_view piece) {
  std::int64_t balance = 0;
  for (const std::string& line : lines) {
    const std::int64_t weight = 1 + std::ranges::count_if(line, is_digit);
    balance += contains(line, piece) ? weight : -weight;
  }
  return balance > 0;
}

/// Lines such as "1,5 2,25", or one column of such numbers.
bool commas_are_decimal(const std::vector<std::string>& lines, std::optional<DType> wanted, Cells& cells) {
  bool certain = false, header_has_comma = false;
  std::string_view example;
  std::size_t most_decimals = 0;
  for (std::string_view line : lines) {
    if (!is_digit(line[0]) && line[0] != '-') {
      header_has_comma = contains(line, ",");
      continue;
    }
    if (contains(line, ".") || contains(line, ", ")) return false;
    const std::string_view first = take_word(line);
    if (!contains(first, ",")) continue;
    if (!parse_cell(first, ',') || first.ends_with(',')) return false;
    const std::string_view fraction = first.substr(first.find(',') + 1);
    certain = certain || !line.empty() || first.starts_with("-0,") || (fraction.size() > 1 && fraction[0] == '0');
    if (fraction.size() > most_decimals) example = first;
    most_decimals = std::max(most_decimals, fraction.size());
  }
  if (certain || header_has_comma || example.empty()) return certain;
  if (most_decimals < 3) {
    cells.notes.push_back(
        fmt::format("{} was read as two integers, not as one number with a decimal comma", excerpt(example)));
    return false;
  }
  if (wanted) return is_float(*wanted);
  refuse(
      "{} may be two integers or one number with a decimal comma; add :int64 for the first, :fp32 or :fp64 for the "
      "second",
      excerpt(example));
}

char delimiter_of(std::string_view text, std::optional<DType> wanted, Cells& cells) {
  const std::vector<std::string> lines = sample_lines(text);
  if (most_lines_hold(lines, ",\t")) return ',';
  for (const std::string_view delimiter : {";", "\t", "|"}) {
    if (most_lines_hold(lines, delimiter)) return delimiter[0];
  }
  return most_lines_hold(lines, ",") && !commas_are_decimal(lines, wanted, cells) ? ',' : ' ';
}

std::string_view unquoted(std::string_view cell) {
  return cell.size() >= 2 && cell.front() == '"' && cell.back() == '"' ? trimmed(cell.substr(1, cell.size() - 2))
                                                                       : cell;
}

/// The length of the separator of thousands that `rest` begins with, or zero. Exactly three digits must follow it.
std::size_t group_separator(std::string_view rest, char decimal_mark) {
  for (const std::string_view separator : {decimal_mark == '.' ? "," : ".", " ", "'", "\u00a0", "\u202f", "’"}) {
    if (!rest.starts_with(separator)) continue;
    const std::string_view group = rest.substr(separator.size());
    return std::ranges::find_if_not(group, is_digit) - group.begin() == 3 ? separator.size() : 0;
  }
  return 0;
}

}  // namespace

Cells split_cells(std::string_view text, std::optional<DType> wanted) {
  Cells cells;
  if (text.starts_with("sep=")) take_line(text);  // Excel's hint, which the numbers make needless.
  cells.delimiter = delimiter_of(text, wanted, cells);
  std::vector<std::size_t> row_starts{0};
  while (!text.empty()) {
    if (is_comment(text)) {
      take_line(text);
      continue;
    }
    take_csv_record(text, {.delimiter = cells.delimiter, .loose = true}, [&](std::string_view cell) {
      check_cell_count(cells.storage.size());
      cells.storage.push_back(unquoted(trimmed(cell)));
    });
    while (cells.storage.size() > row_starts.back() && cells.storage.back().empty()) cells.storage.pop_back();
    if (cells.storage.size() > row_starts.back()) row_starts.push_back(cells.storage.size());
  }
  for (std::size_t i = 0; i + 1 < row_starts.size(); ++i) {
    cells.rows.push_back(CellRow(cells.storage).subspan(row_starts[i], row_starts[i + 1] - row_starts[i]));
  }
  return cells;
}

std::optional<PrintedNumber> parse_cell(std::string_view cell, char decimal_mark) {
  if (decimal_mark == '.') {
    if (const auto number = parse_number(cell)) return number;
  }
  std::string plain;
  bool in_whole_part = true;
  for (int group_length = 0; !cell.empty(); cell.remove_prefix(1)) {
    if (in_whole_part && !is_digit(cell[0]) && group_length >= 1 && group_length <= 3 && plain != "0" &&
        plain != "-0") {
      cell.remove_prefix(group_separator(cell, decimal_mark));
      group_length = 0;
    }
    if (cell[0] == '.' && decimal_mark != '.') return std::nullopt;
    group_length += is_digit(cell[0]);
    in_whole_part = in_whole_part && cell[0] != decimal_mark;
    plain += cell[0] == decimal_mark ? '.' : cell[0];
  }
  return parse_number(plain);
}

std::optional<PrintedNumber> parse_cell(std::string_view cell) {
  const std::optional<PrintedNumber> number = parse_cell(cell, '.');
  return number ? number : parse_cell(cell, ',');
}

char decimal_mark_of(std::span<const std::string_view> cells, char delimiter, std::optional<DType> wanted,
                     std::string_view text) {
  std::string_view with_point, with_comma, ambiguous;
  bool has_bare_integer = false;
  for (const std::string_view cell : cells) {
    const bool has_point = contains(cell, "."), has_comma = contains(cell, ",");
    has_bare_integer = has_bare_integer || (!has_point && !has_comma);
    if ((!has_point || !with_point.empty()) && (!has_comma || !with_comma.empty())) continue;
    const bool fits_point = parse_cell(cell, '.').has_value(), fits_comma = parse_cell(cell, ',').has_value();
    if (fits_point || fits_comma) (!fits_comma ? with_point : !fits_point ? with_comma : ambiguous) = cell;
  }
  if (!with_point.empty() && !with_comma.empty()) {
    refuse("line {} has a decimal point in {}, but line {} a decimal comma in {}", line_of(with_point, text),
           excerpt(with_point), line_of(with_comma, text), excerpt(with_comma));
  }
  if (!with_comma.empty()) return ',';
  if (!with_point.empty() || ambiguous.empty()) return '.';

  // Every mark has three digits after it. That is a fixed number of decimals, unless some cells have no mark.
  const char mark = contains(ambiguous, ",") ? ',' : '.', other = mark == ',' ? '.' : ',';
  if (mark == '.' ? delimiter != ';' || !has_bare_integer : delimiter == ';' && !has_bare_integer) return mark;
  if (wanted) return is_float(*wanted) ? mark : other;
  refuse(
      "line {}: the '{}' in {} may mark decimals or thousands; add :fp32 or :fp64 for decimals, :int64 for thousands",
      line_of(ambiguous, text), mark, excerpt(ambiguous));
}

}  // namespace ulpbench::io
