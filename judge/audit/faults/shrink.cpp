#include "judge/audit/faults/shrink.hpp"

#include <set>

namespace ulpbench::audit {
namespace {

/// A fault often needs both a certain remainder and a rare number of tiles, so `scan` tries each number from 0 up.
constexpr std::int64_t kScanTile = 64;
constexpr std::int64_t kLongestScan = 256;
/// One 16-byte load of 16-bit values.
constexpr std::int64_t kAlignedRemainder = 8;

/// Powers of two, with and without the remainders that the failing extent leaves.
std::set<std::int64_t> likely_extents(std::int64_t extent) {
  std::set<std::int64_t> extents = {1, 2, 3};
  for (std::int64_t power = 4; power < extent; power *= 2) {
    extents.insert({power, power + 1, extent % power});
    for (const std::int64_t tile : {16, 64}) extents.insert(power + extent % std::min(tile, power));
  }
  return extents;
}

class Shrinker {
 public:
  Shrinker(const Domain& domain, const Setting& setting, const std::function<bool(const Setting&)>& fails)
      : domain_(domain), best_(setting), fails_(fails) {}

  void simplify_views() {
    for (const std::int64_t batch : {0, 1, 2}) {
      Setting setting = best_;
      setting.extents.batch = batch;
      if (batch < best_.extents.batch) take(setting);
    }
    for (std::size_t operand = 0; operand < best_.storage.size(); ++operand) {
      for (const ViewFeature& feature : kViewFeatures) {
        Setting setting = best_;
        setting.storage[operand].*feature.amount = domain_.base.storage[operand].*feature.amount;
        take(setting);
      }
    }
  }

  void jump(const Axis& axis) {
    for (const std::int64_t extent : likely_extents(best_.extents.*axis.extent)) {
      if (take(axis, extent)) return;
    }
  }

  void scan(const Axis& axis) {
    const std::int64_t remainder = best_.extents.*axis.extent % kScanTile;
    // A fault that starts at a large extent with this remainder may start sooner with a smaller one.
    for (const std::int64_t over : {remainder, std::min(remainder, kAlignedRemainder)}) {
      for (std::int64_t tiles = 0; tiles < kLongestScan; ++tiles) {
        if (take(axis, tiles * kScanTile + over)) break;
      }
    }
    for (const std::int64_t step : {32, 16, 8, 4, 2, 1}) {
      for (int steps = 0; steps < 4 && take(axis, best_.extents.*axis.extent - step);) ++steps;
    }
  }

 private:
  bool take(const Axis& axis, std::int64_t extent) {
    if (extent < 1 || extent >= best_.extents.*axis.extent || extent % (domain_.granule.*axis.extent) != 0)
      return false;
    Setting setting = best_;
    setting.extents.*axis.extent = extent;
    return take(setting);
  }

  bool take(const Setting& setting) {
    if (setting == best_ || std::ranges::find(tried_, setting) != tried_.end()) return false;
    tried_.push_back(setting);
    if (!fails_(setting)) return false;
    best_ = setting;
    return true;
  }

  const Domain& domain_;
  Setting best_;
  const std::function<bool(const Setting&)>& fails_;
  std::vector<Setting> tried_;
};

}  // namespace

void shrink(const Form& form, const Domain& domain, const Setting& setting,
            const std::function<bool(const Setting&)>& fails) {
  Shrinker shrinker(domain, setting, fails);
  shrinker.simplify_views();
  for (const Axis& axis : form.axes) shrinker.jump(axis);
  for (const Axis& axis : form.axes) shrinker.scan(axis);
  for (const Axis& axis : form.axes.first(form.axes.size() - 1)) shrinker.jump(axis);
  shrinker.simplify_views();
}

}  // namespace ulpbench::audit
