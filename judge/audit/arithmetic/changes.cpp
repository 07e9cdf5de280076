#include "judge/audit/arithmetic/survey.hpp"

namespace ulpbench::audit {
namespace {

/// A shorter K may fit in one block, whose sum is wider than the accumulator and says nothing about it.
constexpr std::int64_t kShortK = 160;
/// Long enough for a library to split it, and with a remainder in its tiles.
constexpr std::int64_t kLongK = 4104;
constexpr std::int64_t kManyLines = 2048;

/// The widths at this setting. Nothing if they are those at the base setting, or cannot be measured.
std::optional<Widths> other_widths(Caller& caller, const Setting& setting, const Groundwork& groundwork) {
  const Widths& base = groundwork.precision;
  Probe probe(caller, setting);
  try {
    // The accumulator takes six experiments for each width, which is too many where each needs a call of its own.
    const bool roomy = probe.room(probe.roomier_operand()) > 1;
    Widths here{.accumulator =
                    roomy ? read_accumulator(probe, groundwork.exponents, base.accumulator) : base.accumulator};
    for (int operand = 0; operand < probe.form().operand_count(); ++operand) {
      here.operands[operand] = read_operand(probe, operand, here.accumulator, base.operands[operand]);
    }
    if (base.accumulator == AccumulatorWidth{} && here.operands == base.operands) return std::nullopt;
    if (here.operands == base.operands && here.accumulator == base.accumulator) return std::nullopt;
    return here;
  } catch (const Unreadable&) {
    return std::nullopt;
  }
}

std::optional<Change> change_toward(Caller& caller, const Domain& domain, const Groundwork& groundwork,
                                    const Axis& axis, std::int64_t end) {
  Setting setting = domain.base;
  std::int64_t& extent = setting.extents.*axis.extent;
  const std::int64_t granule = domain.granule.*axis.extent;
  std::int64_t same = extent / granule;
  std::int64_t other = std::max<std::int64_t>(std::min(end, domain.limit.*axis.extent) / granule, 1);
  if ((end > extent) != (other > same) || other == same) return std::nullopt;
  extent = other * granule;
  std::optional<Widths> widths = other_widths(caller, setting, groundwork);
  if (!widths) return std::nullopt;
  while (std::abs(other - same) > 1) {
    const std::int64_t middle = (same + other) / 2;
    extent = middle * granule;
    const std::optional<Widths> there = other_widths(caller, setting, groundwork);
    (there ? other : same) = middle;
    if (there) widths = there;
  }
  return Change{axis, other > same, other * granule, *widths};
}

}  // namespace

std::vector<Change> find_changes(Caller& caller, const Domain& domain, const Groundwork& groundwork) {
  std::vector<Change> changes;
  for (const Axis& axis : caller.form().axes) {
    const bool is_k = axis.extent == &Extents::k;
    for (const std::int64_t end : {is_k ? kShortK : 1, is_k ? kLongK : kManyLines}) {
      if (const auto change = change_toward(caller, domain, groundwork, axis, end)) changes.push_back(*change);
    }
  }
  return changes;
}

std::vector<Setting> telling_settings(const Domain& domain) {
  constexpr Extents kTelling[] = {{8, 8, kLongK}, {67, 35, 331}, {1, 128, 1024}, {13, 21, 3001}, {1024, 1024, 256}};
  std::vector<Setting> settings;
  for (const Extents& extents : kTelling) {
    const Setting setting{domain.fitted(extents), domain.base.storage};
    if (setting != domain.base && std::ranges::find(settings, setting) == settings.end()) settings.push_back(setting);
  }
  return settings;
}

}  // namespace ulpbench::audit
