// Lists and counts as they read in a sentence, and the lines of a printed verdict.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ulpbench/verdict.hpp"

namespace ulpbench {

/// "1 term", "4 terms".
std::string counted(std::int64_t count, std::string_view noun);
/// "a", "a and b", "a, b and c".
std::string joined(const std::vector<std::string>& parts, std::string_view last = "and");
/// As `joined`, but only the first few, and how many more there are.
std::string shortened(std::vector<std::string> parts);
/// How many significant digits show two numbers' difference.
int digits_to_tell_apart(double first, double second, int at_least = 4);
/// "term 5", "terms 0 to 3 and 96 to 99", "terms 1, 3, ..., 99", for rising numbers. A long list is cut short.
std::string listed(std::string_view noun, std::span<const std::int64_t> numbers);
/// A label, and beside it the text, folded at spaces. Nothing for an empty text.
std::string field(std::string_view label, std::string_view text);
std::string cause_fields(std::string_view label, std::span<const Cause> causes);
std::string evidence_fields(std::span<const std::string> evidence);
/// Nothing for an exact result, or if no element was compared.
std::string error_field(Verdict verdict, double rel_error, double max_abs_error, std::int64_t elements);

}  // namespace ulpbench
