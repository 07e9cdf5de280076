#include "judge/check/location.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "judge/explain/report/wording.hpp"
#include "reference/numbers/view.hpp"

namespace ulpbench::check {
namespace {

/// A list of more separate stretches than this tells a reader nothing.
constexpr std::int64_t kMostStretches = 6;

std::vector<std::int64_t> indices_along(std::int64_t extent, std::int64_t stride,
                                        const std::vector<std::int64_t>& elements) {
  std::vector<bool> present(extent);
  for (const std::int64_t element : elements) present[element / stride % extent] = true;
  std::vector<std::int64_t> indices;
  for (std::int64_t index = 0; index < extent; ++index) {
    if (present[index]) indices.push_back(index);
  }
  return indices;
}

/// Empty if the indices show no pattern.
std::string describe(std::string_view noun, const std::vector<std::int64_t>& indices, std::int64_t extent) {
  if (std::ssize(indices) == extent) return "";
  std::int64_t stretches = 1;
  bool evenly_spaced = true;
  for (std::size_t at = 1; at < indices.size(); ++at) {
    stretches += indices[at] != indices[at - 1] + 1;
    evenly_spaced &= indices[at] - indices[at - 1] == indices[1] - indices[0];
  }
  if (stretches <= kMostStretches || evenly_spaced) return explain::listed(noun, indices);
  if (4 * (indices.back() - indices.front()) > 3 * extent) return "";
  return fmt::format("{} from {} to {}", explain::counted(std::ssize(indices), noun), indices.front(), indices.back());
}

}  // namespace

std::string index_of(const Shape& shape, std::int64_t element) {
  Shape index = row_major_strides(shape);
  for (std::size_t axis = 0; axis < shape.size(); ++axis) index[axis] = element / index[axis] % shape[axis];
  return fmt::format("[{}]", fmt::join(index, ", "));
}

std::string location_of(const Shape& shape, const std::vector<std::int64_t>& elements) {
  if (elements.empty()) return "the whole";
  if (std::ssize(elements) == element_count(shape)) return "every element";
  if (elements.size() == 1) return "element " + index_of(shape, elements[0]);
  const Shape strides = row_major_strides(shape);
  const std::size_t rank = shape.size();
  std::vector<std::string> parts;
  for (std::size_t axis = 0; axis < rank; ++axis) {
    const std::string_view noun = rank == 1          ? "element"
                                  : axis + 1 == rank ? "column"
                                  : axis + 2 == rank ? "row"
                                                     : "position";
    std::string part = describe(noun, indices_along(shape[axis], strides[axis], elements), shape[axis]);
    if (!part.empty()) parts.push_back(axis + 2 < rank ? fmt::format("{} of axis {}", part, axis) : std::move(part));
  }
  if (parts.empty() && 2 * std::ssize(elements) > element_count(shape)) return "most elements";
  if (parts.empty())
    return fmt::format("{} scattered over the whole", explain::counted(std::ssize(elements), "element"));
  return fmt::format("{}", fmt::join(parts, "; "));
}

}  // namespace ulpbench::check
