#include "judge/audit/calls/domain.hpp"

#include <cmath>

namespace ulpbench::audit {
namespace {

/// Shapes to try as the base. The first is whole tiles for most kernels, fits many probes in one call, and has too
/// short a K for a library to split. The others suit kernels with larger tiles, multiples of three, or a size limit.
constexpr Extents kLikelyBases[] = {{128, 128, 512}, {256, 256, 1024}, {192, 192, 768}, {64, 64, 256}, {128, 128, 128},
                                    {32, 32, 64},    {16, 16, 16},     {1, 128, 512},   {128, 1, 512}, {1, 1, 512}};
/// So many random shapes are tried after those, before a kernel is said to decline everything.
constexpr int kRandomBases = 40;
/// The most values that an operand has in that search, unless the shape was asked for.
constexpr std::int64_t kLargestBase = 1 << 24;

/// The shapes that `sound` needs. A fault that hits one shape in 14 then goes unseen in one audit of 100.
constexpr double kShapesForVerdict = 64;
/// A small domain needs only this share of its shapes, since the draws favour the edges of tiles.
constexpr double kShareOfSmallDomain = 1.0 / 8;

bool is_promised(const Caller& caller, int operand, const ViewFeature& feature) {
  const Views views = caller.interface().views;
  const bool last_transposed = operand + 1 == caller.form().operand_count() && feature.amount == &Storage::transposed;
  return views == Views::any || (views == Views::transposed && last_transposed);
}

/// An extent over the limit becomes a power of two, since a kernel that wants whole tiles would decline a limit like
/// 200.
std::int64_t round_within(std::int64_t extent, std::int64_t limit) {
  return extent <= limit ? extent : static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(limit)));
}

std::vector<Extents> bases_to_try(const Extents& limit, Random& random) {
  std::vector<Extents> bases;
  const auto add = [&](const Extents& base) {
    if (std::max(base.m, base.n) * base.k <= kLargestBase && base.results() <= kLargestBase &&
        std::ranges::find(bases, base) == bases.end()) {
      bases.push_back(base);
    }
  };
  for (const Extents& base : kLikelyBases) {
    add({round_within(base.m, limit.m), round_within(base.n, limit.n), round_within(base.k, limit.k)});
  }
  add(limit);
  for (int i = 0; i < kRandomBases; ++i) {
    const std::int64_t tile = random.one_of({1, 8, 10, 48, 64, 80, 256});
    const auto draw = [&](std::int64_t most) { return std::min(tile * random.spread_between(1, 16), most); };
    add({draw(limit.m), draw(limit.n), draw(limit.k)});
  }
  return bases;
}

/// The smallest divisor of the base extent that can be taken off it without the kernel declining the call.
std::int64_t granule_of(const Domain& domain, const Axis& axis, const std::function<bool(const Setting&)>& accepts) {
  const std::int64_t extent = domain.base.extents.*axis.extent;
  for (std::int64_t step = 1; step < extent; ++step) {
    if (extent % step != 0) continue;
    Setting setting = domain.base;
    setting.extents.*axis.extent = extent - step;
    if (accepts(setting)) return step;
  }
  return extent;
}

/// Whether a sum gives one number for several rows, and that number counts the first row and the last.
bool sums_everything(Caller& caller, const Setting& setting, const Tensor& result) {
  const Extents& extents = setting.extents;
  if (caller.form().multiplies() || extents.m == 1 || result.size() != 1) return false;
  std::vector<Array> operands = zero_operands(caller.form(), caller.type(), setting);
  const LineIndex index(operands[0], 0);
  for (const std::int64_t row : {std::int64_t{0}, extents.m - 1}) operands[0].buffer.set(index(0, row, 0), 1);
  const Outcome outcome = caller.call(setting, operands);
  return outcome.status == Outcome::Status::done && outcome.result.size() == 1 && std::round(outcome.result.at(0)) == 2;
}

}  // namespace

Extents Domain::fitted(Extents extents) const {
  for (const auto axis : {&Extents::m, &Extents::n, &Extents::k}) {
    const std::int64_t step = granule.*axis;
    const std::int64_t steps = std::min((extents.*axis + step - 1) / step, limit.*axis / step);
    extents.*axis = std::max<std::int64_t>(steps, 1) * step;
  }
  return extents;
}

std::int64_t Domain::shapes_needed() const {
  double shapes = kShareOfSmallDomain;
  for (const auto axis : {&Extents::m, &Extents::n, &Extents::k}) {
    shapes *= static_cast<double>(std::max<std::int64_t>(limit.*axis / granule.*axis, 1));
  }
  return static_cast<std::int64_t>(std::clamp(shapes, 1.0, kShapesForVerdict));
}

void find_base(Domain& domain, Caller& caller, const std::optional<Extents>& wanted, Random& random) {
  const int last = caller.form().operand_count() - 1;
  for (const Extents& extents : wanted ? std::vector{*wanted} : bases_to_try(domain.limit, random)) {
    for (const int transposed : {0, 1}) {
      if (transposed != 0 && caller.interface().views == Views::dense) continue;
      Setting setting{extents};
      setting.storage[last].transposed = transposed;
      const Outcome outcome = caller.call(setting, zero_operands(caller.form(), caller.type(), setting));
      if (outcome.status != Outcome::Status::done) continue;
      domain.base = setting;
      if (!sums_everything(caller, setting, outcome.result)) return;
      domain.sums_everything = true;
      domain.limit.m = 1;
      return find_base(domain, caller, Extents{.k = extents.k}, random);
    }
  }
  throw std::invalid_argument(caller.describe_refusals());
}

void explore(Domain& domain, const Caller& caller, const std::function<bool(const Setting&)>& accepts) {
  const auto support = [&](const Setting& setting) { return accepts(setting) ? Support::accepted : Support::declined; };
  for (const Axis& axis : caller.form().axes) domain.granule.*axis.extent = granule_of(domain, axis, accepts);
  for (int operand = 0; operand < caller.form().operand_count(); ++operand) {
    for (std::size_t i = 0; i < kViewFeatures.size(); ++i) {
      const ViewFeature& feature = kViewFeatures[i];
      if (!is_promised(caller, operand, feature)) continue;
      Setting setting = domain.base;
      std::int64_t& amount = setting.storage[operand].*feature.amount;
      amount = feature.amount == &Storage::gap ? 16 : 1 - amount;  // Such a gap keeps every row aligned.
      domain.views[operand][i] = support(setting);
    }
  }
  if (!caller.interface().batches || domain.sums_everything) return;
  Setting setting = domain.base;
  setting.extents.batch = 2;
  domain.batches = support(setting);
}

}  // namespace ulpbench::audit
