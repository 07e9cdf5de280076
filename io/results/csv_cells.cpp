#include "io/results/csv_cells.hpp"

#include <algorithm>

#include "io/csv_record.hpp"
#include "reference/text/text.hpp"

namespace ulpbench::io {
namespace {

constexpr std::string_view kDigits = "0123456789";
constexpr std::size_t kNone = std::string_view::npos;

std::string_view trimmed(std::string_view text) {
  const std::size_t first = text.find_first_not_of(" \t");
  return first == kNone ? std::string_view() : text.substr(first, text.find_last_not_of(" \t") - first + 1);
}

std::size_t leading_digits(std::string_view text) { return std::min(text.find_first_not_of(kDigits), text.size()); }

bool needs_guard(std::string_view text, bool guard_numbers) {
  if (text.empty()) return false;
  if (std::string_view("=+-@' \t\r\n").find(text.front()) != kNone) return true;
  if (!guard_numbers) return false;
  const std::string word = lower_case(text);
  return word == "true" || word == "false" || word.find_first_not_of("0123456789e.,+-/:%$() ") == kNone;
}

std::string unquoted(std::string_view cell) {
  std::string text;
  while (cell.starts_with('"')) {  // A doubled quote ends one stretch and starts the next.
    const std::size_t end = std::min(cell.find('"', 1), cell.size());
    text += cell.substr(1, end - 1);
    cell.remove_prefix(std::min(end + 1, cell.size()));
    if (cell.starts_with('"')) text += '"';
  }
  return text.append(trimmed(cell));
}

}  // namespace

bool CsvReader::next(std::vector<std::string>& cells) {
  while (!rest_.empty()) {
    record_line_ = line_;
    cells.clear();
    take_csv_record(rest_, {.delimiter = separator_}, [&](std::string_view cell) {
      line_ += static_cast<int>(std::ranges::count(cell, '\n'));
      cells.push_back(unquoted(cell));
    });
    ++line_;
    if (!std::ranges::all_of(cells, &std::string::empty)) return true;
  }
  return false;
}

std::string quoted_cell(std::string_view text) {
  if (text.find_first_of(",;\t\"\r\n") == kNone && !text.ends_with(' ')) return std::string(text);
  std::string cell = "\"";
  for (const char c : text) cell.append(c == '"' ? 2 : 1, c);
  return cell + '"';
}

std::string guarded_text(std::string_view text, bool guard_numbers) {
  return (needs_guard(text, guard_numbers) ? "'" : "") + std::string(text);
}

std::string_view unguarded_text(std::string_view cell) {
  return cell.starts_with('\'') && needs_guard(cell.substr(1), true) ? cell.substr(1) : cell;
}

std::optional<char> decimal_mark_of(std::string_view cell) {
  if (cell.starts_with('-')) cell.remove_prefix(1);
  const std::size_t at = cell.find_last_of(".,");
  if (at == kNone) return std::nullopt;
  const std::string_view after = cell.substr(at + 1);
  const bool is_group = after.size() == 3 && leading_digits(after) == 3;
  const bool could_be_thousands = is_group && leading_digits(cell) <= 3 && !cell.starts_with('0');
  return could_be_thousands ? std::nullopt : std::optional(cell[at]);
}

std::string plain_number(std::string_view cell, char decimal_mark) {
  const std::string_view other_mark = decimal_mark == '.' ? "," : ".";
  std::string_view rest = cell;
  std::string number;
  const auto take = [&](std::string_view prefix) {
    const bool found = rest.starts_with(prefix);
    if (found) rest.remove_prefix(prefix.size());
    return found;
  };
  const auto take_digits = [&] {
    const std::size_t count = leading_digits(rest);
    number += rest.substr(0, count);
    rest.remove_prefix(count);
    return count;
  };
  if (take("-") || take("\u2212")) number = "-";
  const bool may_have_groups = !rest.starts_with('0') && leading_digits(rest) <= 3;
  take_digits();
  while (may_have_groups && (take(other_mark) || take(" ") || take("\u00a0") || take("\u202f"))) {
    if (take_digits() != 3) return std::string(cell);
  }
  if (take({&decimal_mark, 1})) number += '.';
  return number.append(rest);
}

}  // namespace ulpbench::io
