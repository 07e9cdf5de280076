#include "judge/audit/arithmetic/samples.hpp"

#include <numeric>

#include "reference/numbers/bulk.hpp"
#include "reference/numbers/format.hpp"

namespace ulpbench::audit {
namespace {

/// The terms of a long sum stay under 2^8, so that it fits in fp16.
constexpr int kTopOfTerms = 8;
/// The terms' bits span this many more than the sum keeps, so that even a short sum rounds.
constexpr int kBitsPastSum = 15;
/// Only scaled e4m3 loses values as large as 2^-8.
constexpr int kLowestScaled = -8;

/// A shorter sum has room for larger terms, and needs them, or its few errors would underflow an fp16 result.
int room_above(std::int64_t k) {
  return std::max(6 - static_cast<int>(std::bit_width(static_cast<std::uint64_t>(k)) + 1) / 3, 0);
}

}  // namespace

Sampler::Sampler(const Probe& probe, const Groundwork& groundwork, std::uint64_t seed)
    : random_(seed), type_(probe.type()), operand_count_(probe.form().operand_count()) {
  // Narrow terms make an fp64 sum round too, if they lie far enough apart.
  const bool wide = probe.result_type() == DType::fp64 && (type_ == DType::fp64 || !probe.form().multiplies());
  const int sum_bits = traits_of(wide ? Format::fp64 : Format::fp32).fraction_bits;
  // Every conversion but fp8 keeps bf16's bits. A sum's terms may have more, since no product must stay exact.
  const int most_bits = !probe.form().multiplies() ? sum_bits
                        : wide                     ? sum_bits / 2 - 1
                                                   : traits_of(Format::bf16).fraction_bits;
  for (int operand = 0; operand < operand_count_; ++operand) {
    const int kept = groundwork.precision.operands[operand].fraction_bits.value_or(most_bits);
    bits_[operand] = std::min({kept, most_bits, traits_of(format_of(type_)).fraction_bits});
    const int high = groundwork.exponents.high[operand];
    high_[operand] = high;
    top_[operand] = std::min(kTopOfTerms / operand_count_, high);
    // Under a scale the range moves with the largest value. Without one it ends at `low`.
    const int low = groundwork.exponents.low[operand];
    const int normal_binades = (low < kLowestScaled ? top_[operand] : high) - low - bits_[operand];
    const int wanted = (sum_bits + kBitsPastSum) / operand_count_ - bits_[operand] - 1;
    binades_[operand] = std::max(std::min(wanted, normal_binades), 1);
  }
}

ProbeLines Sampler::to_lines(std::array<std::vector<double>, 2> values, std::array<std::int64_t, 2> counts,
                             std::int64_t k) const {
  if (operand_count_ == 1) values[1].assign(k, 1);
  ProbeLines lines;
  for (int operand = 0; operand < 2; ++operand) {
    lines[operand] = Tensor(type_, {counts[operand], k});
    store_values(values[operand], lines[operand], 0);
  }
  return lines;
}

ProbeLines Sampler::ordinary(std::array<std::int64_t, 2> counts, std::int64_t k) {
  std::array<std::vector<double>, 2> values;
  for (int operand = 0; operand < operand_count_; ++operand) {
    values[operand].resize(counts[operand] * k);
    for (double& value : values[operand]) {
      const auto uniform = [&] { return static_cast<double>(random_.bits() >> 11) * 0x1p-52; };
      value = uniform();
      value -= uniform();
    }
  }
  return to_lines(std::move(values), counts, k);
}

ProbeLines Sampler::cancelling(std::array<std::int64_t, 2> counts, std::int64_t k, std::int64_t span) {
  std::vector<std::int64_t> shuffled(k);
  std::iota(shuffled.begin(), shuffled.end(), 0);
  for (std::int64_t i = 0; i < k; ++i) std::swap(shuffled[i], shuffled[random_.between(i / span * span, i)]);

  std::array<std::vector<double>, 2> values;
  for (int operand = 0; operand < operand_count_; ++operand) {
    values[operand].resize(counts[operand] * k);
    const int bits = bits_[operand];
    const int top = std::min(top_[operand] + (room_above(k) + operand) / operand_count_, high_[operand]);
    for (std::int64_t start = 0; start < counts[operand] * k; start += k) {
      for (std::int64_t first = 0; first < k; first += span) {
        for (std::int64_t i = first; i + 1 < std::min(first + span, k); i += 2) {
          const std::uint64_t draw = random_.bits();
          const auto significand = static_cast<double>((draw >> 11 | 1ULL << 52) >> (52 - bits));
          const int down = static_cast<int>((draw & 0x3ffU) * binades_[operand] >> 10);
          const double value = significand * power_of_two(top - 1 - down - bits) * ((draw & 0x400U) != 0 ? -1 : 1);
          values[operand][start + shuffled[i]] = value;
          values[operand][start + shuffled[i + 1]] = operand == 0 ? -value : value;
        }
      }
    }
  }
  return to_lines(std::move(values), counts, k);
}

}  // namespace ulpbench::audit
