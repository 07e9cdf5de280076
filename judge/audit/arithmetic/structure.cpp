#include "judge/audit/arithmetic/structure.hpp"

#include <bit>
#include <set>

namespace ulpbench::audit {
namespace {

/// The deepest nesting to look for: parts of a split K, promotion intervals, and the levels of a tree between them.
constexpr int kMostNestedParts = 4;

/// A shorter run of terms is taken for one lane's load, and not for a part.
constexpr std::int64_t kShortestPart = 16;

std::int64_t place_of(int bit) { return std::int64_t{1} << bit; }

/// Merges consecutive levels of two lanes each into one level with a tree reduction.
std::vector<Level> with_trees(const std::vector<Level>& levels) {
  std::vector<Level> joined;
  for (const Level& level : levels) {
    Level* const outer = joined.empty() ? nullptr : &joined.back();
    const bool pair = outer != nullptr && level.lanes == 2;
    const auto may_be = [&](Reduction reduction) { return outer->lanes == 2 || outer->reduction == reduction; };
    if (pair && may_be(Reduction::halves) && level.length == outer->length) {
      outer->reduction = Reduction::halves;
      outer->lanes *= 2;
    } else if (pair && may_be(Reduction::neighbours) && 2 * level.length == outer->length) {
      outer->reduction = Reduction::neighbours;
      outer->lanes *= 2;
      outer->length /= 2;
    } else {
      joined.push_back(level);
    }
  }
  return joined;
}

}  // namespace

std::optional<std::int64_t> Structure::start_of_last_part(std::int64_t end) {
  // A last part of one term is just one more addition, so the search then starts a place earlier.
  for (const std::int64_t last : {end - 1, end - 2}) {
    if (last < 2) break;
    const auto question = [&](std::int64_t place) { return cancel(place, last, 0); };
    const std::int64_t start = probe_.first_where(true, 1, last - 1, question, last);
    if (start < last) return start;
  }
  return std::nullopt;
}

std::optional<std::int64_t> Structure::first_boundary() {
  const std::int64_t last = probe_.extents().k - 2;
  const auto question = [&](std::int64_t place) { return cancel(place, place + 1, 0); };
  // Far from term 0 the answers are not monotonic: a pair may straddle a later boundary, or lie in the first lane
  // again. So powers of two are tried first, and only the last gap between them is bisected.
  std::vector<std::int64_t> places;
  for (std::int64_t place = 1; place < last; place *= 2) places.push_back(place);
  if (last > 0) places.push_back(last);
  const auto scan = [&](std::int64_t i) { return question(places[i]); };
  const std::int64_t beyond = probe_.first_where(true, 0, std::ssize(places) - 1, scan);
  if (beyond == std::ssize(places)) return std::nullopt;
  return probe_.first_where(true, places[beyond] / 2 + 1, places[beyond] - 1, question, places[beyond]);
}

std::optional<std::int64_t> Structure::first_part() {
  std::optional<std::int64_t> length = first_boundary();
  if (length == 1) {
    // Nothing is lost within this part. So it ends where the large terms no longer cancel inside it.
    const std::int64_t k = probe_.extents().k;
    length = probe_.first_where(false, 2, k - 1, [&](std::int64_t place) { return cancel(1, place, 0); });
    if (length == k) return std::nullopt;
  }
  return length >= kShortestPart ? length : std::nullopt;
}

std::vector<std::int64_t> Structure::part_lengths() {
  std::set<std::int64_t, std::greater<>> lengths;
  std::optional<std::int64_t> last = start_of_last_part(probe_.extents().k);
  for (int level = 0; last && level < kMostNestedParts; ++level) {
    lengths.insert(*last);
    const std::optional<std::int64_t> before = start_of_last_part(*last);
    if (!before) break;
    // If equal parts are added in turn, the gap between two starts is their length. Otherwise it is an inner level's.
    const std::int64_t gap = *last - *before;
    lengths.insert(gap);
    last = *last % gap == 0 ? start_of_last_part(gap) : before;
  }
  if (const auto first = first_boundary()) lengths.insert(*first);
  lengths.erase(1);
  return {lengths.begin(), lengths.end()};
}

std::vector<int> Structure::bits_in_order_of_meeting(std::int64_t span) {
  std::vector<int> bits;
  for (int bit = 0; place_of(bit) < span; ++bit) {
    const auto comes_before = [&](std::int64_t i) { return cancel(0, place_of(bit), place_of(bits[i])); };
    bits.insert(bits.begin() + probe_.first_where(true, 0, std::ssize(bits) - 1, comes_before), bit);
  }
  return bits;
}

// Each bit of k picks a branch at one height of the tree of additions. Terms 1, 2, 4, ... join term 0 in the order of
// those heights. Bits that are neighbours in that order belong to one running sum, unless the later bit's terms are
// first added among themselves.
std::vector<Level> Structure::lanes_within(std::int64_t span, Format total) {
  std::vector<std::vector<int>> groups;  // the innermost first
  for (const int bit : bits_in_order_of_meeting(span)) {
    bool continues = !groups.empty() && bit > groups.back().back();
    if (const std::int64_t next = continues ? place_of(bit) + place_of(groups.back().front()) : span; next < span) {
      const Experiment own_sum = cancel(place_of(bit), next, 0).front();
      continues = !own_sum.accepts(probe_.run(own_sum));
    }
    if (!continues) groups.emplace_back();
    groups.back().push_back(bit);
  }

  std::vector<Level> levels;
  std::uint64_t left = std::bit_ceil(static_cast<std::uint64_t>(span)) - 1;
  for (; groups.size() > 1; groups.pop_back()) {
    const std::vector<int>& group = groups.back();
    const int below = std::popcount(left & (place_of(group.front()) - 1));
    levels.push_back(
        {Level::Kind::lanes, place_of(below), place_of(static_cast<int>(group.size())), Reduction::forward, total});
    for (const int bit : group) left &= ~static_cast<std::uint64_t>(place_of(bit));
  }
  levels = with_trees(levels);
  // If each lane takes only one run of consecutive terms, the level is a split into parts.
  for (Level& level : levels) {
    const std::int64_t round = level.lanes * level.length;
    if (round < span) {
      span = (span + round - 1) / round * level.length;
    } else {
      span = level.length;
      level.kind = Level::Kind::parts;
      level.lanes = 1;
    }
  }
  return levels;
}

}  // namespace ulpbench::audit
