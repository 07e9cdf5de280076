#include "judge/audit/faults/shapes.hpp"

#include "judge/audit/sizes/extent_drawer.hpp"

namespace ulpbench::audit {
namespace {

/// Limits on the number of values in a call's operands and result. Few calls come near them.
constexpr std::int64_t kUsualSize = 1 << 21;
constexpr std::int64_t kLargestSize = 1 << 24;
/// A kernel may accept at other shapes what it declined near the base setting, so such calls are still made this often.
constexpr int kPercentOutsideDomain = 4;

std::int64_t size_of_call(const Extents& e) { return e.matrices() * (e.m + e.n) * e.k + e.results(); }

/// Takes whole tiles off the extents, which keeps their remainders.
void cut_to_size(Extents& extents, std::int64_t size, Random& random) {
  constexpr std::int64_t kTile = 128;
  while (size_of_call(extents) > size) {
    std::int64_t& longest = extents.m > extents.n ? extents.m : extents.n;
    std::int64_t& extent = longest > 2 * kTile && random.percent(50) ? longest : extents.k;
    if (extent > 2 * kTile) {
      extent -= extent / 2 / kTile * kTile;
    } else if (longest <= 2 * kTile) {
      return;
    }
  }
}

Extents draw_extents(const Extents& limit, std::int64_t drawn, Random& random) {
  ExtentDrawer draw(random, random.percent(50));
  const std::int64_t kind = random.between(0, 99);
  if (kind < 38) {  // A thin result beside a long K, where K is split.
    return {draw.thin(limit.m), draw.thin(limit.n), draw.long_one(limit.k)};
  }
  if (kind < 63) {  // A tile or less, and a K too short to fill the pipeline stages.
    return {draw.any_size(80, limit.m), draw.any_size(80, limit.n), draw.any_size(640, limit.k)};
  }
  if (kind < 83) {  // The edges of a few tiles.
    return {draw.any_count(272, limit.m), draw.any_count(272, limit.n), draw.any_size(160, limit.k)};
  }
  if (kind < 93) {  // Many tiles along one side, which leave a remainder in a group or a wave.
    Extents extents{draw.any_size(48, limit.m), draw.any_size(48, limit.n), draw.any_size(160, limit.k)};
    const auto side = random.percent(50) ? &Extents::m : &Extents::n;
    extents.*side = draw.long_one(limit.*side);
    return extents;
  }
  if (kind < 99) {  // Several tiles, and several rounds of the pipeline stages.
    return {draw.any_count(272, limit.m), draw.any_count(272, limit.n), draw.any_count(1200, limit.k)};
  }
  Extents extents{draw.long_one(limit.m), draw.long_one(limit.n), draw.long_one(limit.k)};
  const std::int64_t largest = std::clamp(drawn * 1024, kUsualSize / 2, kLargestSize);
  cut_to_size(extents, random.spread_between(kUsualSize / 4, largest), random);
  return extents;
}

bool wants(Support support, int percent, Random& random) {
  if (support == Support::not_promised || !random.percent(percent)) return false;
  return support == Support::accepted || random.percent(kPercentOutsideDomain);
}

/// Most calls are dense, or have only the last operand transposed as in a linear layer.
std::array<Storage, 2> draw_storage(const Form& form, const Domain& domain, Random& random) {
  std::array<Storage, 2> storage = domain.base.storage;
  const bool unusual = random.percent(30);
  for (int operand = 0; operand < form.operand_count(); ++operand) {
    const auto& [transposed, gap, skip, offset] = domain.views[operand];
    Storage& stored = storage[operand];
    const bool last = operand + 1 == form.operand_count();
    if (wants(transposed, unusual || last ? 30 : 0, random)) stored.transposed = 1 - stored.transposed;
    if (!unusual) continue;
    if (wants(gap, 35, random)) stored.gap = random.one_of({1, 3, 8, 16, 64});
    if (wants(skip, 12, random)) stored.skip = random.one_of({1, 1, 2});
    if (wants(offset, 30, random)) stored.offset = random.one_of({1, 1, 2, 3, 4, 8});
  }
  return storage;
}

/// An extent beyond the limit loses whole tiles, and so keeps its remainder in the largest tile that fits twice.
std::int64_t tail_within(std::int64_t extent, std::int64_t limit) {
  if (extent <= limit) return extent;
  const auto tile = static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>((limit + 1) / 2)));
  return extent - (extent - limit + tile - 1) / tile * tile;
}

std::vector<Setting> distinct_settings(const Domain& domain, std::initializer_list<Extents> shapes) {
  const Extents& limit = domain.limit;
  Random random(0);
  std::vector<Setting> settings;
  for (const auto& [m, n, k, batch] : shapes) {
    Extents extents{tail_within(m, limit.m), tail_within(n, limit.n), tail_within(k, limit.k)};
    cut_to_size(extents, kLargestSize, random);
    const Setting setting{domain.fitted(extents), domain.base.storage};
    if (std::ranges::find(settings, setting) == settings.end()) settings.push_back(setting);
  }
  return settings;
}

}  // namespace

std::vector<Setting> tail_settings(const Domain& domain) {
  return distinct_settings(domain, {{129, 129, 513},
                                    {127, 127, 511},
                                    {72, 72, 264},
                                    {17, 33, 65},
                                    {3, 5, 7},
                                    {5, 3, 4097},
                                    {1, 130, 300},
                                    {130, 1, 300},
                                    {1, 1, 1}});
}

std::vector<Setting> limit_settings(const Domain& domain) {
  const auto [m, n, k, batch] = domain.limit;
  const auto under = [](std::int64_t limit) { return std::max<std::int64_t>(limit - 1, 1); };
  constexpr std::int64_t kManyTiles = 1032;
  return distinct_settings(domain, {{1, 1, k},
                                    {3, 2, under(k)},
                                    {8, 8, k / 64 * 64 + kAlignment},
                                    {m, 8, 40},
                                    {under(m), 3, 33},
                                    {8, n, 40},
                                    {3, under(n), 33},
                                    {kManyTiles, kManyTiles, 24}});
}

Setting thin_setting(const Domain& domain) { return distinct_settings(domain, {{8, 8, 4104}}).front(); }

Setting draw_setting(const Form& form, const Domain& domain, std::int64_t drawn, Random& random) {
  Extents extents = draw_extents(domain.limit, drawn, random);
  // Libraries often have a separate kernel for an extent of 1, such as a matrix-vector product.
  if (random.percent(8)) extents.*form.axes[random.between(0, std::ssize(form.axes) - 2)].extent = 1;
  if (wants(domain.batches, 15, random) && size_of_call(extents) < kUsualSize / 4) {
    extents.batch = size_of_call(extents) < kUsualSize / 256 ? random.one_of({1, 2, 3, 5, 8, 17, 67}) : 2;
  }
  if (!random.percent(kPercentOutsideDomain)) extents = domain.fitted(extents);
  cut_to_size(extents, kLargestSize, random);
  return {extents, draw_storage(form, domain, random)};
}

Setting draw_neighbour(const Form& form, const Domain& domain, Setting setting, Random& random) {
  const Setting other = draw_setting(form, domain, 0, random);
  // The last axis has by far the most values to try.
  const std::int64_t choice = random.percent(35) ? std::ssize(form.axes) - 1 : random.between(0, std::ssize(form.axes));
  if (choice == std::ssize(form.axes)) {
    setting.storage = other.storage;
    setting.extents.batch = std::min<std::int64_t>(other.extents.batch, 3);
  } else {
    const auto axis = form.axes[choice].extent;
    std::int64_t& extent = setting.extents.*axis;
    const std::int64_t step = random.one_of({1, 8, 16, 64, 64, 64});
    const std::int64_t reach = step < 64 ? 4 : std::max<std::int64_t>(extent / step / 2, 2);
    extent = random.percent(35) ? other.extents.*axis : extent + step * random.between(-reach, reach);
    setting.extents = domain.fitted(setting.extents);
  }
  cut_to_size(setting.extents, kUsualSize, random);
  return setting;
}

}  // namespace ulpbench::audit
