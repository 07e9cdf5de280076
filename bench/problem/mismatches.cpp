#include "bench/problem/mismatches.hpp"

#include <fmt/format.h>

#include <cstring>

#include "bench/problem/hash.hpp"

namespace ulpbench::bench {

std::string describe_mismatches(const Mismatches& mismatches, std::int64_t checked, const Shape& shape,
                                double first_value, std::string_view fault) {
  std::string place;
  auto rest = static_cast<std::int64_t>(mismatches.first);
  for (auto extent = shape.rbegin(); extent != shape.rend(); rest /= *extent++) {
    place = fmt::format("[{}]{}", rest % *extent, place);
  }
  return fmt::format("{} of {} {}elements {}; the first, result{}, is {:.9g}", mismatches.count, checked,
                     checked < element_count(shape) ? "sampled " : "", fault, place, first_value);
}

CheckResult replay_differs(const Mismatches& mismatches, const Shape& shape, double value, double replayed) {
  const std::string found =
      describe_mismatches(mismatches, element_count(shape), shape, value, "differ from the replay");
  return {fmt::format("{} and should be {:.9g}", found, replayed), false};
}

Mismatches differing_elements(const Tensor& first, const Tensor& second) {
  Mismatches found;
  if (first.size() == 0 || std::memcmp(first.bytes().data(), second.bytes().data(), first.bytes().size()) == 0) {
    return found;
  }
  for (std::int64_t i = first.size() - 1; i >= 0; --i) {
    if (canonical_bits(first.bytes().data(), first.dtype(), i) !=
        canonical_bits(second.bytes().data(), second.dtype(), i)) {
      found = {found.count + 1, static_cast<unsigned long long>(i)};
    }
  }
  return found;
}

CheckResult compare_with_replay(const Tensor& result, const Tensor& replay) {
  const Mismatches mismatches = differing_elements(result, replay);
  if (mismatches.count == 0) return {.matches_replay = true};
  return replay_differs(mismatches, result.shape(), result.at(mismatches.first), replay.at(mismatches.first));
}

}  // namespace ulpbench::bench
