// Lists and counts as they read in a sentence.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace ulpbench::explain {

/// "1 term", "4 terms".
std::string counted(std::int64_t count, std::string_view noun);
/// "a", "a and b", "a, b and c".
std::string joined(const std::vector<std::string>& parts, std::string_view last = "and");
/// As `joined`, but only the first few, and how many more there are.
std::string shortened(std::vector<std::string> parts);
/// How many significant digits show two numbers' difference, and at least 7.
int digits_to_tell_apart(double first, double second);
/// "term 5", "terms 0 to 3 and 96 to 99", "terms 1, 3, ..., 99", for rising numbers. A long list is cut short.
std::string listed(std::string_view noun, std::span<const std::int64_t> numbers);
/// `names`, filled up to `count` with "result 1", "result 2" and so on.
std::vector<std::string> result_names(std::size_t count, std::vector<std::string> names);

}  // namespace ulpbench::explain
