#include "judge/function_audit/size_draws.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <stdexcept>
#include <utility>

#include "judge/audit/sizes/extent_drawer.hpp"
#include "judge/verdict/wording.hpp"

namespace ulpbench::function_audit {
namespace {

/// `sound` needs this many different sizes, or a share of all where there are few. Each may cost a compilation.
constexpr double kSizesForVerdict = 8;
constexpr double kShareOfFewSizes = 1.0 / 8;
/// It also needs so many values of each size that has a range, and one of at least this share of the largest.
constexpr std::int64_t kValuesOfEachSize = 3;
constexpr std::int64_t kLargestOverReached = 4;
/// A function may take sizes that it seemed to decline, so this share of the draws ignores what was learned.
constexpr int kPercentUnfitted = 15;
constexpr int kDrawsForNewSizes = 4;

/// Extents that every audit begins with. The first is small, so that a broken function fails at once.
std::array<std::int64_t, kOpeningDraws> opening_extents(std::int64_t largest) {
  const auto within = [&](std::int64_t extent) {
    // One over or under a power of two stays so.
    while (extent > largest) extent = extent / 2 + (extent % 4 == 1 ? 1 : 0);
    return extent;
  };
  const std::int64_t odd_tiles = largest < 64 ? largest / 2 : (largest - 64) / 128 * 128 + 64;
  const auto power = static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(largest)));
  const std::int64_t one_over = largest <= 128 ? largest - 1 : (largest - 1) / 128 * 128 + 1;
  std::array extents = {within(65), within(64), largest, within(255), odd_tiles, within(1), power, one_over};
  for (std::int64_t& extent : extents) extent = std::max<std::int64_t>(extent, 1);
  return extents;
}

std::int64_t multiple_within(std::int64_t extent, std::int64_t step, std::int64_t largest) {
  return step > largest ? extent : std::min((extent + step - 1) / step, largest / step) * step;
}

}  // namespace

std::string describe_sizes(const std::vector<Size>& names, const Shape& sizes) {
  std::vector<std::string> parts;
  parts.reserve(names.size());
  for (std::size_t i = 0; i < names.size(); ++i) parts.push_back(fmt::format("{}={}", names[i].name, sizes[i]));
  return fmt::format("{}", fmt::join(parts, ", "));
}

SizeDrawer::SizeDrawer(std::vector<Size> sizes, std::uint64_t seed)
    : sizes_(std::move(sizes)), random_(seed), judged_values_(sizes_.size()) {
  for (const Size& size : sizes_) {
    if (size.choices.empty() && size.largest < 1) {
      throw std::invalid_argument(fmt::format("sizes: {} needs a largest value of at least 1, or a choice", size.name));
    }
  }
}

std::int64_t SizeDrawer::draw_one(const Size& size) {
  if (!size.choices.empty()) return size.choices[random_.between(0, std::ssize(size.choices) - 1)];
  audit::ExtentDrawer draw(random_, random_.percent(40));
  if (random_.percent(5)) return size.largest;
  return random_.percent(55) ? draw.any_size(size.largest, size.largest) : draw.any_count(size.largest, size.largest);
}

/// Rounds each size to the greatest divisor of the values that the function took.
Shape SizeDrawer::fitted(Shape sizes) {
  if (!has_declined_ || random_.percent(kPercentUnfitted)) return sizes;
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    const std::set<std::int64_t>& values = judged_values_[i];
    if (!sizes_[i].choices.empty() || std::ssize(values) < kValuesOfEachSize) continue;
    const auto gcd = [](std::int64_t one, std::int64_t other) { return std::gcd(one, other); };
    sizes[i] = multiple_within(sizes[i], std::accumulate(values.begin(), values.end(), std::int64_t{0}, gcd),
                               sizes_[i].largest);
  }
  return sizes;
}

Shape SizeDrawer::next() {
  const std::size_t turn = drawn_++;
  Shape sizes;
  if (turn < kOpeningDraws) {
    for (const Size& size : sizes_) {
      // The third turn has the largest of every range, and so gets the last choice.
      const std::size_t count = size.choices.size();
      sizes.push_back(count == 0 ? opening_extents(size.largest)[turn] : size.choices[(turn + 3 * count - 3) % count]);
    }
    if (!judged_.contains(sizes)) return sizes;
  }
  for (int draw = 0; draw < kDrawsForNewSizes && (draw == 0 || judged_.contains(sizes)); ++draw) {
    sizes.clear();
    for (const Size& size : sizes_) sizes.push_back(draw_one(size));
    sizes = fitted(sizes);
  }
  return sizes;
}

Shape SizeDrawer::rounder(Shape declined) {
  if (declined.empty()) return declined;
  const std::int64_t i = random_.between(0, std::ssize(declined) - 1);
  const std::set<std::int64_t>& taken = judged_values_[i];
  if (!taken.empty() && random_.percent(25)) {
    declined[i] = *std::next(taken.begin(), random_.between(0, std::ssize(taken) - 1));
  } else if (!sizes_[i].choices.empty()) {
    declined[i] = draw_one(sizes_[i]);
  } else {
    const auto power_of_two = static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(declined[i])));
    const std::int64_t tile = random_.one_of({8, 16, 64, 128, power_of_two, power_of_two / 2});
    declined[i] = tile == power_of_two / 2 ? std::max<std::int64_t>(tile, 1)
                                           : multiple_within(declined[i], tile, sizes_[i].largest);
  }
  return declined;
}

std::vector<Shape> SizeDrawer::steps_from(const Shape& failing) const {
  std::vector<Shape> steps;
  for (std::size_t i = 0; i < sizes_.size(); ++i) {
    if (sizes_[i].choices.empty()) steps.emplace_back(failing)[i] = sizes_[i].largest;
  }
  for (const std::int64_t step : {1, 2, 8, 64, 128, 256}) {
    for (std::size_t i = 0; i < sizes_.size(); ++i) {
      Shape sizes = failing;
      sizes[i] += sizes[i] + step <= sizes_[i].largest ? step : -step;
      if (sizes_[i].choices.empty() && sizes[i] >= 1) steps.push_back(sizes);
    }
  }
  return steps;
}

Shape SizeDrawer::neighbour(Shape failing) {
  if (failing.empty()) return failing;
  const std::int64_t i = random_.between(0, std::ssize(failing) - 1);
  if (!sizes_[i].choices.empty() || random_.percent(35)) {
    failing[i] = draw_one(sizes_[i]);
  } else {
    const std::int64_t moved = failing[i] + random_.one_of({1, 8, 64, 64, 128}) * random_.one_of({-2, -1, 1, 1, 2, 3});
    failing[i] = moved >= 1 && moved <= sizes_[i].largest ? moved : draw_one(sizes_[i]);
  }
  for (std::int64_t other = 0; other < std::ssize(failing); ++other) {
    if (other != i && random_.percent(40)) failing[other] = draw_one(sizes_[other]);
  }
  return fitted(failing);
}

bool SizeDrawer::allows(const Shape& sizes) const {
  return std::ranges::equal(sizes_, sizes, [](const Size& size, std::int64_t value) {
    return size.choices.empty() ? value <= size.largest : std::ranges::count(size.choices, value) > 0;
  });
}

bool SizeDrawer::is_tiny(const Shape& sizes) const {
  return !std::ranges::equal(sizes_, sizes, [](const Size& size, std::int64_t value) {
    return !size.choices.empty() || value >= audit::kAlignment || 2 * value > size.largest;
  });
}

std::vector<std::string> SizeDrawer::seen_before(const Shape& sizes) const {
  std::vector<std::string> names;
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    if (judged_values_[i].contains(sizes[i])) names.push_back(sizes_[i].name);
  }
  return names;
}

void SizeDrawer::note_judged(const Shape& sizes) {
  judged_.insert(sizes);
  for (std::size_t i = 0; i < sizes.size(); ++i) judged_values_[i].insert(sizes[i]);
}

std::string SizeDrawer::shortfall() const {
  if (judged_.empty()) return "no call could be judged";
  double needed = 1;
  for (const Size& size : sizes_) {
    needed *= size.choices.empty() ? std::max(kShareOfFewSizes * static_cast<double>(size.largest), 1.0) : 1;
  }
  if (const auto count = static_cast<std::int64_t>(std::min(needed, kSizesForVerdict)); judged() < count) {
    return fmt::format("{} judged, and a verdict needs {}", counted(judged(), "set") + " of sizes", count);
  }
  for (std::size_t i = 0; i < sizes_.size(); ++i) {
    const Size& size = sizes_[i];
    const std::set<std::int64_t>& values = judged_values_[i];
    for (const std::int64_t choice : size.choices) {
      if (!values.contains(choice)) return fmt::format("no call with {}={} was judged", size.name, choice);
    }
    if (!size.choices.empty()) continue;
    if (std::ssize(values) < std::min(kValuesOfEachSize, size.largest / audit::kAlignment)) {
      return fmt::format("{} was judged only at {}", size.name, fmt::join(values, " and "));
    }
    if (*values.rbegin() * kLargestOverReached < size.largest) {
      return fmt::format("{} was judged only up to {}, of {}", size.name, *values.rbegin(), size.largest);
    }
  }
  return {};
}

}  // namespace ulpbench::function_audit
