#include "judge/verdict/location.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "judge/verdict/wording.hpp"
#include "reference/numbers/view.hpp"

namespace ulpbench {
namespace {

/// A list of more separate stretches than this tells a reader nothing.
constexpr std::int64_t kMostStretches = 6;
/// A wrong element can lie near the true value by chance, so this share of a row or a column counts as all of it.
constexpr double kWholeShare = 0.9;

/// For each index along one axis, how many elements are known, and how many of those are wrong.
struct Tally {
  Tally(const Shape& shape, std::size_t axis, Positions wrong_ones, Positions known_ones)
      : stride(row_major_strides(shape)[axis]),
        known(shape[axis], known_ones.empty() ? element_count(shape) / shape[axis] : 0),
        wrong(shape[axis]) {
    for (const std::int64_t position : known_ones) ++known[index(position)];
    for (const std::int64_t position : wrong_ones) ++wrong[index(position)];
  }
  std::int64_t index(std::int64_t position) const { return position / stride % std::ssize(known); }
  bool has_share(std::int64_t at, double share) const { return wrong[at] > 0 && wrong[at] >= share * known[at]; }
  std::vector<std::int64_t> indices(double least_share) const {
    std::vector<std::int64_t> found;
    for (std::int64_t at = 0; at < std::ssize(known); ++at) {
      if (has_share(at, least_share)) found.push_back(at);
    }
    return found;
  }

  std::int64_t stride;
  std::vector<std::int64_t> known, wrong;
};

/// Empty if the indices show no pattern.
std::string describe(std::string_view noun, const std::vector<std::int64_t>& indices, std::int64_t extent) {
  if (std::ssize(indices) == extent) return "";
  std::int64_t stretches = 1;
  bool evenly_spaced = true;
  for (std::size_t at = 1; at < indices.size(); ++at) {
    stretches += indices[at] != indices[at - 1] + 1;
    evenly_spaced &= indices[at] - indices[at - 1] == indices[1] - indices[0];
  }
  if (stretches <= kMostStretches || evenly_spaced) return listed(noun, indices);
  if (4 * (indices.back() - indices.front()) > 3 * extent) return "";
  return fmt::format("{} from {} to {}", counted(std::ssize(indices), noun), indices.front(), indices.back());
}

}  // namespace

std::string index_of(const Shape& shape, std::int64_t position) {
  Shape index = row_major_strides(shape);
  for (std::size_t axis = 0; axis < shape.size(); ++axis) index[axis] = position / index[axis] % shape[axis];
  return fmt::format("[{}]", fmt::join(index, ", "));
}

std::optional<WholeLines> whole_lines(const Shape& shape, Positions wrong, Positions known) {
  if (shape.size() < 2) return std::nullopt;
  const Tally rows(shape, shape.size() - 2, wrong, known);
  const Tally columns(shape, shape.size() - 1, wrong, known);
  for (const std::int64_t at : wrong) {
    if (!rows.has_share(rows.index(at), kWholeShare) && !columns.has_share(columns.index(at), kWholeShare)) return {};
  }
  return WholeLines{rows.indices(kWholeShare), columns.indices(kWholeShare)};
}

std::string location_of(const Shape& shape, Positions wrong, Positions known) {
  const std::int64_t count = std::ssize(wrong);
  const std::int64_t total = known.empty() ? element_count(shape) : std::ssize(known);
  if (count == 0) return "the whole";
  if (count == total) return total == 1 ? "the only element" : "every element";
  if (count == 1) return "element " + index_of(shape, wrong[0]);
  if (const auto lines = count < kWholeShare * total ? whole_lines(shape, wrong, known) : std::nullopt;
      lines && !lines->rows.empty() && !lines->columns.empty())
    return listed("row", lines->rows) + " and " + listed("column", lines->columns);

  std::string box;
  std::int64_t enclosed = 1;
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    const Tally tally(shape, axis, wrong, known);
    const std::vector<std::int64_t> indices = tally.indices(0);
    const std::int64_t extent = shape[axis] - std::ranges::count(tally.known, 0);
    const std::size_t later = shape.size() - 1 - axis;
    const std::string_view noun = later > 1 ? "position" : later == 1 ? "row" : axis > 0 ? "column" : "element";
    const std::string part = describe(noun, indices, extent);
    enclosed *= part.empty() ? extent : std::ssize(indices);
    if (part.empty()) continue;
    box = later > 1 ? fmt::format("{}{}{} of axis {}", box, box.empty() ? "" : " at ", part, axis)
                    : fmt::format("{}{}{}", part, box.empty() ? "" : " of ", box);
  }
  if (2 * count > enclosed) return box.empty() ? "most elements" : box;
  return counted(count, "element") + (box.empty() ? " scattered over the whole" : " within " + box);
}

}  // namespace ulpbench
