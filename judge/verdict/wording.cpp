#include "judge/verdict/wording.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "reference/text/text.hpp"

namespace ulpbench {

std::string counted(std::int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string joined(const std::vector<std::string>& parts, std::string_view last) {
  std::string text;
  for (std::size_t at = 0; at < parts.size(); ++at) {
    if (at > 0) text += at + 1 == parts.size() ? fmt::format(" {} ", last) : ", ";
    text += parts[at];
  }
  return text;
}

std::string shortened(std::vector<std::string> parts) {
  constexpr std::size_t kShown = 3;
  if (parts.size() > kShown + 1) {
    const std::size_t more = parts.size() - kShown;
    parts.resize(kShown);
    parts.push_back(fmt::format("so on for {} more", more));
  }
  return joined(parts);
}

int digits_to_tell_apart(double first, double second, int at_least) {
  const double ratio = std::max(std::abs(first), std::abs(second)) / std::abs(first - second);
  return std::isfinite(ratio) ? std::clamp(static_cast<int>(std::log10(ratio)) + 3, at_least, 17) : at_least;
}

std::string listed(std::string_view noun, std::span<const std::int64_t> numbers) {
  constexpr std::size_t kMaxRuns = 4;
  if (numbers.size() == 1) return fmt::format("{} {}", noun, numbers[0]);
  const std::int64_t step = numbers[1] - numbers[0];
  const auto uneven = [&](std::int64_t first, std::int64_t second) { return second - first != step; };
  if (step > 1 && numbers.size() > kMaxRuns && std::ranges::adjacent_find(numbers, uneven) == numbers.end()) {
    return fmt::format("{}s {}, {}, ..., {}", noun, numbers[0], numbers[1], numbers.back());
  }
  std::vector<std::string> runs;
  std::size_t next = 0;
  while (next < numbers.size() && runs.size() < kMaxRuns) {
    const std::size_t first = next++;
    while (next < numbers.size() && numbers[next] == numbers[next - 1] + 1) ++next;
    runs.push_back(next - first == 1 ? std::to_string(numbers[first])
                                     : fmt::format("{} to {}", numbers[first], numbers[next - 1]));
  }
  if (next < numbers.size()) runs.push_back(fmt::format("{} more up to {}", numbers.size() - next, numbers.back()));
  return fmt::format("{}s {}", noun, joined(runs));
}

std::string field(std::string_view label, std::string_view text) {
  return text.empty() ? "" : wrapped(fmt::format("{:<10}{}", label, text), 2, 12, 100);
}

std::string cause_fields(std::string_view label, std::span<const Cause> causes) {
  std::string text;
  for (const Cause& cause : causes) text += field(label, fmt::format("{}: {}.", name_of(cause.tag), cause.detail));
  return text;
}

std::string evidence_fields(std::span<const std::string> evidence) {
  std::string text;
  for (const std::string& line : evidence) text += field(text.empty() ? "evidence" : "", line);
  return text;
}

std::string error_field(Verdict verdict, double rel_error, double max_abs_error, std::int64_t elements) {
  if (verdict == Verdict::exact || elements == 0) return "";
  return field("error", fmt::format("{:.2g} relative and at most {:.3g}, over {}.", rel_error, max_abs_error,
                                    counted(elements, "element")));
}

}  // namespace ulpbench
