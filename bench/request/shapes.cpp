#include "bench/request/shapes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <stdexcept>

namespace ulpbench::bench {
namespace {

constexpr int kLargestExponent = 62;

std::int64_t parse_number(std::string_view text, std::int64_t largest) {
  std::uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error == std::errc::invalid_argument || end != text.data() + text.size()) {
    throw std::invalid_argument(fmt::format("'{}' is not a whole number", text));
  }
  if (error != std::errc{} || value > static_cast<std::uint64_t>(largest)) {
    throw std::invalid_argument(fmt::format("an extent is at most 2^{}", kLargestExponent));
  }
  return static_cast<std::int64_t>(value);
}

std::int64_t parse_extent(std::string_view text) {
  if (text.starts_with("2^")) return std::int64_t{1} << parse_number(text.substr(2), kLargestExponent);
  return parse_number(text, std::int64_t{1} << kLargestExponent);
}

std::vector<std::int64_t> parse_range(std::string_view text) {
  const std::size_t dots = text.find("..");
  if (dots == std::string_view::npos) return {parse_extent(text)};
  std::vector<std::int64_t> steps{parse_extent(text.substr(0, dots))};
  const std::int64_t last = parse_extent(text.substr(dots + 2));
  if (steps[0] < 1 || last < steps[0]) throw std::invalid_argument("a range starts at 1 or more, and rises");
  while (steps.back() <= last / 2) steps.push_back(2 * steps.back());
  return steps;
}

std::vector<Shape> expand(std::string_view text) {
  std::vector<std::vector<std::int64_t>> axes;
  std::size_t steps = 1;
  for (std::size_t start = 0; start <= text.size();) {
    const std::size_t end = std::min(text.find('x', start), text.size());
    axes.push_back(parse_range(text.substr(start, end - start)));
    steps = std::max(steps, axes.back().size());
    start = end + 1;
  }
  std::vector<Shape> shapes(steps);
  for (const auto& axis : axes) {
    if (axis.size() != 1 && axis.size() != steps) {
      throw std::invalid_argument("ranges step together, so they need equally many steps");
    }
    for (std::size_t step = 0; step < steps; ++step) shapes[step].push_back(axis[step % axis.size()]);
  }
  return shapes;
}

/// Expands the value of a flag whose shapes must have this rank and no extent of zero. `rule` ends each message.
std::vector<Shape> expand_for(std::string_view flag, std::string_view text, std::size_t rank,
                              std::string_view rule) try {
  std::vector<Shape> shapes = expand(text);
  if (shapes[0].size() != rank)
    throw std::invalid_argument(rank == 1 ? "it must be one number" : "it needs two extents");
  if (std::ranges::min(shapes[0]) < 1) throw std::invalid_argument("it needs at least 1");
  return shapes;
} catch (const std::invalid_argument& error) {
  throw std::invalid_argument(fmt::format("{} '{}': {}. {}", flag, text, error.what(), rule));
}

}  // namespace

std::vector<Shape> parse_layers(std::string_view text) {
  return expand_for("--layer", text, 2, "Write INxOUT: 4096x14336 turns 4096 features into 14336");
}

std::vector<std::int64_t> parse_tokens(std::string_view text) {
  std::vector<std::int64_t> counts;
  for (const Shape& count : expand_for("--tokens", text, 1, "Write a count such as 16, or a doubling range, 1..4096")) {
    counts.push_back(count[0]);
  }
  return counts;
}

std::vector<Shape> parse_shapes(std::string_view text) {
  try {
    return expand(text);
  } catch (const std::invalid_argument& error) {
    throw std::invalid_argument(
        fmt::format("--shape '{}': {}. Write MxNxK or BxMxNxK for gemm, a tensor's shape such as 1024x64x8 for sum, or "
                    "a batch size for affine; an extent may be a power, 2^20, or a doubling range, 16..65536",
                    text, error.what()));
  }
}

}  // namespace ulpbench::bench
