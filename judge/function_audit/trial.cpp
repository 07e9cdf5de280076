#include "judge/function_audit/trial.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "judge/audit/calls/random.hpp"
#include "judge/audit/faults/condition.hpp"
#include "judge/function_audit/values.hpp"
#include "judge/verdict/statistics.hpp"
#include "reference/numbers/bulk.hpp"
#include "reference/numbers/format.hpp"

namespace ulpbench::function_audit {
namespace {

/// On each side of an array. A multiple of 256 bytes in every type, and as long as a tile's overrun.
constexpr std::int64_t kGuardElements = 1024;
/// An array gets one outlier, and one more for each so many elements.
constexpr std::int64_t kElementsPerOutlier = 512;

/// Infinities and NaN, such as a mask's, stay.
std::vector<double> changed_values(const Tensor& tensor, Change change) {
  std::vector<double> values = values_of(tensor);
  if (change.kind != Change::Kind::outliers) {
    for (double& value : values)
      value = change.kind == Change::Kind::shift ? value + change.amount : value * change.amount;
    return values;
  }
  std::vector<double> finite = values;
  std::erase_if(finite, [](double value) { return !std::isfinite(value); });
  const double outlier = change.amount * root_mean_square(finite);
  audit::Random random(values.size());
  for (std::int64_t i = 0; i < (tensor.size() + kElementsPerOutlier - 1) / kElementsPerOutlier; ++i) {
    double& value = values[random.between(0, tensor.size() - 1)];
    if (std::isnormal(value)) value = std::copysign(outlier, value);
  }
  return values;
}

Shape strides_of(const Shape& shape, const audit::Storage& storage) {
  std::vector<std::size_t> fastest_first(shape.size());
  std::iota(fastest_first.rbegin(), fastest_first.rend(), 0);
  if (const auto turned = static_cast<std::size_t>(storage.transposed); turned > 0 && turned < shape.size()) {
    std::swap(fastest_first[turned - 1], fastest_first[turned]);
  }
  Shape strides(shape.size());
  std::int64_t stride = 1 + storage.skip;
  for (const std::size_t axis : fastest_first) {
    strides[axis] = stride;
    stride = stride * shape[axis] + storage.gap;
  }
  return strides;
}

/// An array that is only moved off its alignment keeps the user's strides.
Placement place(const Argument& argument, const audit::Storage& storage) {
  const Shape& shape = argument.values.shape();
  const bool has_own_strides = storage == audit::Storage{.offset = storage.offset};
  Placement placement{kGuardElements + storage.offset, has_own_strides ? argument.strides : strides_of(shape, storage)};
  placement.buffer_size = placement.offset + 1 + kGuardElements;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    placement.buffer_size += (shape[axis] - 1) * placement.strides[axis];
  }
  return placement;
}

}  // namespace

bool fits(const Tensor& values, Change change) {
  const double largest = largest_finite(format_of(values.dtype()));
  return std::ranges::none_of(changed_values(values, change),
                              [&](double value) { return std::isfinite(value) && std::abs(value) > largest; });
}

Presentation present(const Trial& trial, double nearness) {
  Presentation presentation{.nan_around = trial.nan_around, .nan_in_free_memory = trial.nan_in_free_memory};
  for (const Argument& argument : trial.sample->arguments()) {
    std::optional<Tensor>& values = presentation.values.emplace_back();
    const auto change = trial.changes.find(argument.name);
    if (change != trial.changes.end() || (nearness != 1 && !argument.is_kept && holds_fractions(argument.values))) {
      std::vector<double> changed =
          changed_values(argument.values, change != trial.changes.end() ? change->second : Change{});
      for (double& value : changed) value *= nearness;
      store_values(changed, values.emplace(argument.values.dtype(), argument.values.shape()), 0);
    }
    std::optional<Placement>& placement = presentation.placements.emplace_back();
    const auto view = trial.views.find(argument.name);
    if (!argument.strides.empty())
      placement = place(argument, view == trial.views.end() ? audit::Storage{} : view->second);
  }
  return presentation;
}

std::vector<std::string> describe_changes(const Trial& trial) {
  std::vector<std::string> parts;
  for (const Argument& argument : trial.sample->arguments()) {
    if (!trial.changes.contains(argument.name)) continue;
    const std::string& name = argument.name;
    const auto [kind, amount] = trial.changes.at(name);
    parts.push_back(kind == Change::Kind::outliers ? fmt::format("outliers in {}", name)
                    : kind == Change::Kind::shift
                        ? fmt::format("{} {} {}", name, amount < 0 ? '-' : '+', std::abs(amount))
                    : amount < 1 ? fmt::format("{} / {}", name, 1 / amount)
                                 : fmt::format("{} * {}", name, amount));
  }
  return parts;
}

std::vector<std::string> describe_views(const Trial& trial) {
  std::vector<std::string> parts;
  for (const auto& [name, storage] : trial.views) {
    for (const audit::ViewFeature& feature : audit::kViewFeatures) {
      if (storage.*feature.amount != 0) parts.push_back(fmt::format("{} {}", name, feature.words));
    }
  }
  return parts;
}

audit::CallFacts facts_of(const Trial& trial) {
  audit::CallFacts facts{.sizes = trial.sizes};
  for (const auto& [name, storage] : trial.views) audit::add_view_traits(facts.traits, name, storage);
  for (const auto& [name, change] : trial.changes) {
    facts.traits.push_back(name + (change.kind == Change::Kind::outliers ? " has outliers"
                                   : change.kind == Change::Kind::shift  ? " is shifted"
                                   : change.amount < 1                   ? " is scaled down"
                                                                         : " is scaled up"));
    facts.traits.push_back(name + " has changed values");
  }
  if (!trial.views.empty()) facts.traits.emplace_back("an argument is a view");
  if (!trial.changes.empty()) facts.traits.emplace_back("values are changed");
  for (const std::string& size : trial.seen_sizes) facts.traits.push_back("an earlier call had the same " + size);
  return facts;
}

}  // namespace ulpbench::function_audit
