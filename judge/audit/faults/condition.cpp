#include "judge/audit/faults/condition.hpp"

#include <fmt/format.h>

#include <set>

#include "judge/audit/sizes/common.hpp"

namespace ulpbench::audit {
namespace {

constexpr std::size_t kFewestShapes = 6;
/// Failing shapes are drawn near each other, so about this many count as one independent draw.
constexpr double kShapesPerDraw = 6;
/// Failing shapes are drawn at multiples of 64 from each other, and may share a remainder by chance. So a clause about
/// a larger tile needs this many different extents.
constexpr std::size_t kValuesForLargeTile = 24;

std::vector<CallFacts> facts_of(const Form& form, std::span<const Setting> settings) {
  std::vector<CallFacts> calls;
  for (const Setting& setting : settings) {
    CallFacts& call = calls.emplace_back();
    for (const Axis& axis : form.axes) call.sizes.push_back(setting.extents.*axis.extent);
    call.sizes.push_back(setting.extents.batch);
    for (int operand = 0; operand < form.operand_count(); ++operand) {
      add_view_traits(call.traits, form.operands[operand].prose, setting.storage[operand]);
    }
    if (setting.extents.batch > 1) call.traits.emplace_back("the batch has several matrices");
  }
  return calls;
}

}  // namespace

void add_view_traits(std::vector<std::string>& traits, std::string_view name, const Storage& storage) {
  for (const ViewFeature& feature : kViewFeatures) {
    if (storage.*feature.amount != 0) traits.push_back(fmt::format("{} {}", name, feature.words));
  }
  if (storage != Storage{}) traits.push_back(fmt::format("{} is not dense and aligned", name));
}

std::string common_condition(const Form& form, std::span<const Setting> failing, std::span<const Setting> passing) {
  std::set<Extents> shapes;
  for (const Setting& setting : failing) shapes.insert(setting.extents);
  if (shapes.size() < kFewestShapes) return {};

  std::vector<SizeName> names;
  for (const Axis& axis : form.axes) names.push_back({std::string(axis.name)});
  return what_is_common(names, facts_of(form, failing), facts_of(form, passing),
                        {static_cast<double>(shapes.size()) / kShapesPerDraw, kValuesForLargeTile});
}

}  // namespace ulpbench::audit
