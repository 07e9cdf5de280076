#include "judge/audit/sizes/smallest.hpp"

#include <set>
#include <utility>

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

class SizeShrinker {
 public:
  SizeShrinker(Shape sizes, const std::function<bool(const Shape&)>& fails) : best_(std::move(sizes)), fails_(fails) {}

  void jump(std::size_t axis) {
    for (const std::int64_t extent : likely_extents(best_[axis])) {
      if (take(axis, extent)) return;
    }
  }

  void scan(std::size_t axis) {
    const std::int64_t remainder = best_[axis] % kScanTile;
    // A fault that starts at a large extent with this remainder may start sooner with a smaller one.
    for (const std::int64_t over : {remainder, std::min(remainder, kAlignedRemainder)}) {
      for (std::int64_t tiles = 0; tiles < kLongestScan; ++tiles) {
        if (take(axis, tiles * kScanTile + over)) break;
      }
    }
    for (const std::int64_t step : {32, 16, 8, 4, 2, 1}) {
      for (int steps = 0; steps < 4 && take(axis, best_[axis] - step);) ++steps;
    }
  }

 private:
  bool take(std::size_t axis, std::int64_t extent) {
    if (extent < 1 || extent >= best_[axis]) return false;
    Shape sizes = best_;
    sizes[axis] = extent;
    if (!tried_.insert(sizes).second || !fails_(sizes)) return false;
    best_ = sizes;
    return true;
  }

  Shape best_;
  const std::function<bool(const Shape&)>& fails_;
  std::set<Shape> tried_;
};

}  // namespace

void shrink_sizes(const Shape& sizes, const std::function<bool(const Shape&)>& fails) {
  SizeShrinker shrinker(sizes, fails);
  for (std::size_t axis = 0; axis < sizes.size(); ++axis) shrinker.jump(axis);
  for (std::size_t axis = 0; axis < sizes.size(); ++axis) shrinker.scan(axis);
  for (std::size_t axis = 0; axis + 1 < sizes.size(); ++axis) shrinker.jump(axis);
}

}  // namespace ulpbench::audit
