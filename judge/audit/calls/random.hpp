// Seeded draws that are the same with every compiler and standard library.
#pragma once

#include <bit>
#include <cstdint>
#include <initializer_list>

#include "reference/numbers/generator.hpp"

namespace ulpbench::audit {

class Random {
 public:
  explicit Random(std::uint64_t seed) : key_(mix_bits(seed)) {}

  std::uint64_t bits() { return random_bits(key_, index_++); }
  /// Both ends are included.
  std::int64_t between(std::int64_t least, std::int64_t most) {
    return least + static_cast<std::int64_t>(bits() % static_cast<std::uint64_t>(most - least + 1));
  }
  /// As `between`, but each doubling is equally likely. `least` is positive.
  std::int64_t spread_between(std::int64_t least, std::int64_t most) {
    const auto width = [](std::int64_t value) { return std::bit_width(static_cast<std::uint64_t>(value)); };
    const std::int64_t start = std::int64_t{1} << (between(width(least), width(std::max(least, most - 1))) - 1);
    return between(std::max(least, start), std::min(most, 2 * start));
  }
  bool percent(int chance) { return between(0, 99) < chance; }
  std::int64_t one_of(std::initializer_list<std::int64_t> choices) {
    return choices.begin()[between(0, std::ssize(choices) - 1)];
  }

 private:
  std::uint64_t key_;
  std::uint64_t index_ = 0;
};

}  // namespace ulpbench::audit
