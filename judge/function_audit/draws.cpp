#include "judge/function_audit/draws.hpp"

#include "judge/function_audit/values.hpp"

namespace ulpbench::function_audit {
namespace {

constexpr double kSmallShift = 4;
constexpr Change kChanges[] = {{Change::Kind::factor, 8},           {Change::Kind::factor, 64},
                               {Change::Kind::factor, 1.0 / 64},    {Change::Kind::shift, kSmallShift},
                               {Change::Kind::shift, -kSmallShift}, {Change::Kind::shift, 256},
                               {Change::Kind::shift, -256},         {Change::Kind::outliers, 64}};
/// Shifting several arrays at once gives all their products one sign, and so large sums from moderate values.
constexpr int kPercentAllShifted = 25;
/// A draw may come out empty by chance. After this many, nothing can be drawn.
constexpr int kMostEmptyDraws = 16;
/// A misaligned access leaves a GPU unusable, which ends the audit. So this share of it comes before any such view.
constexpr double kShareWithAlignedViews = 2.0 / 3;
constexpr int kAlignedGap = 16;

audit::Storage draw_view(std::int64_t axes, audit::Random& random) {
  audit::Storage storage;
  if (axes > 1 && random.percent(45)) storage.transposed = random.between(1, axes > 2 ? 2 : 1);
  if (axes > 1 && random.percent(35)) storage.gap = random.one_of({1, 3, 8, 16, 64});
  if (random.percent(axes > 1 ? 15 : 50)) storage.skip = random.one_of({1, 1, 2});
  if (random.percent(30)) storage.offset = random.one_of({1, 1, 2, 3, 4, 8});
  return storage;
}

}  // namespace

std::map<std::string, audit::Storage> draw_views(const Sample& sample, double share_spent, audit::Random& random) {
  std::map<std::string, audit::Storage> views;
  for (int draw = 0; draw < kMostEmptyDraws && views.empty(); ++draw) {
    for (const Argument& argument : sample.arguments()) {
      if (argument.is_kept || argument.strides.empty() || random.percent(50)) continue;
      audit::Storage storage = draw_view(std::ssize(argument.strides), random);
      if (argument.is_on_gpu && share_spent < kShareWithAlignedViews) {
        storage.offset = 0;
        storage.gap = (storage.gap + kAlignedGap - 1) / kAlignedGap * kAlignedGap;
      }
      if (storage != audit::Storage{}) views[argument.name] = storage;
    }
  }
  return views;
}

void ChangeDrawer::learn_from(const Sample& sample) {
  for (const Argument& argument : sample.arguments()) {
    if (argument.is_kept || !is_float(argument.values.dtype())) continue;
    Seen& seen = seen_[argument.name];
    if (seen.negative && seen.positive && seen.fraction) continue;
    for (const double value : values_of(argument.values)) {
      seen.negative |= value < 0;
      seen.positive |= value > 0;
    }
    seen.fraction = seen.fraction || holds_fractions(argument.values);
  }
}

bool ChangeDrawer::allows(const Argument& argument, Change change) const {
  const auto found = seen_.find(argument.name);
  if (found == seen_.end() || !found->second.fraction || !is_float(argument.values.dtype())) return false;
  // An array of one sign may be a variance or the logarithm of a decay.
  const bool has_such_sign = change.amount < 0 ? found->second.negative : found->second.positive;
  return (change.kind != Change::Kind::shift || has_such_sign) && fits(argument.values, change);
}

std::map<std::string, Change> ChangeDrawer::draw(const Sample& sample, audit::Random& random) const {
  std::map<std::string, Change> changes;
  const bool shifts_all = sample.arguments().size() > 1 && random.percent(kPercentAllShifted);
  for (int draw = 0; draw < kMostEmptyDraws && changes.empty(); ++draw) {
    for (const Argument& argument : sample.arguments()) {
      if (!shifts_all && random.percent(50)) continue;
      const Change change = shifts_all ? Change{Change::Kind::shift, random.percent(50) ? kSmallShift : -kSmallShift}
                                       : kChanges[random.between(0, std::ssize(kChanges) - 1)];
      if (allows(argument, change)) changes[argument.name] = change;
    }
  }
  return changes;
}

std::vector<std::string> ChangeDrawer::left_alone() const {
  std::vector<std::string> names;
  for (const auto& [name, seen] : seen_) {
    if (!seen.fraction) names.push_back(name);
  }
  return names;
}

}  // namespace ulpbench::function_audit
