// The calls that a kernel takes, as far as the audit has learned them.
#pragma once

#include <functional>

#include "judge/audit/calls/caller.hpp"
#include "judge/audit/calls/random.hpp"

namespace ulpbench::audit {

enum class Support { not_promised, declined, accepted };

struct Domain {
  Extents limit;
  /// The base setting: the first that the kernel accepted. The arithmetic is measured there, and others are varied from
  /// it.
  Setting base;
  /// Near the base setting, the kernel takes only extents that are multiples of these.
  Extents granule = {};
  /// For each operand and each of kViewFeatures: whether it may differ from `base` in that way.
  std::array<std::array<Support, kViewFeatures.size()>, 2> views = {};
  Support batches = Support::not_promised;
  /// Whether the kernel sums all of its operand into one number, as `x.sum()` does. The limit is then one row.
  bool sums_everything = false;

  /// The nearest extents that are within the limit and multiples of the granule, rounding up where there is room.
  Extents fitted(Extents extents) const;
  /// How many different shapes must be checked before a kernel is called sound.
  std::int64_t shapes_needed() const;
};

/// Sets `base` to a call within the limit that the kernel takes, at `wanted` if that is given. Throws
/// std::invalid_argument, with the kernel's own words, if it declines them all.
void find_base(Domain& domain, Caller& caller, const std::optional<Extents>& wanted, Random& random);

/// Fills in the rest of the domain, by changing one thing about `base` at a time.
void explore(Domain& domain, const Caller& caller, const std::function<bool(const Setting&)>& accepts);

}  // namespace ulpbench::audit
