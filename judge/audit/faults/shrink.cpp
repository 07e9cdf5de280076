#include "judge/audit/faults/shrink.hpp"

#include "judge/audit/sizes/smallest.hpp"

namespace ulpbench::audit {
namespace {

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

  void shrink_extents(std::span<const Axis> axes) {
    Shape extents;
    for (const Axis& axis : axes) extents.push_back(best_.extents.*axis.extent);
    shrink_sizes(extents, [&](const Shape& smaller) {
      Setting setting = best_;
      for (std::size_t i = 0; i < axes.size(); ++i) {
        std::int64_t& extent = setting.extents.*axes[i].extent;
        if (smaller[i] != extent && smaller[i] % (domain_.granule.*axes[i].extent) != 0) return false;
        extent = smaller[i];
      }
      return take(setting);
    });
  }

 private:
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
  shrinker.shrink_extents(form.axes);
  shrinker.simplify_views();
}

}  // namespace ulpbench::audit
