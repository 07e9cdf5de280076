#include "judge/audit/faults/noise.hpp"

#include <cmath>
#include <set>

#include "judge/audit/faults/pattern.hpp"
#include "reference/numbers/format.hpp"

namespace ulpbench::audit {
namespace {

/// The fraction bits of Digits::few: one more than e4m3 has. Eight such values add up to at most 248 ulps, exact in
/// bf16.
constexpr int kFewFractionBits = 4;
constexpr std::int64_t kNoiseLines = 32;
/// A line's roundings cancel in about a third of the samples. That they cancel in all of these has odds under 1e-4.
constexpr std::int64_t kNoiseSamples = 10;
/// With a shorter K than this, only one operand varies in each measurement.
constexpr std::int64_t kPlacesForBothOperands = 4;

/// Three calls, whose operands are x - d, x and x + d.
class Stencil {
 public:
  Stencil(Probe& probe, std::array<int, 2> exponents, Digits digits, Random& random) : probe_(probe) {
    // The terms are pairs of neighbours, so that a pair shares a block's scale. They lie at the start, middle and end
    // of K.
    const std::int64_t k = probe.extents().k;
    const std::int64_t middle = random.between(0, k - 1);
    std::set<std::int64_t> places;
    for (const std::int64_t first : {std::int64_t{0}, std::int64_t{2}, middle, k - 2}) {
      for (const std::int64_t place : {first, first + 1}) places.insert(std::clamp<std::int64_t>(place, 0, k - 1));
    }
    const int operands = probe.form().operand_count();
    size_ = static_cast<double>(places.size()) *
            std::ldexp(1, exponents[0] + exponents[1] + (digits == Digits::all ? operands : 1));
    for (int operand = 0; operand < 2; ++operand) {
      const Shape shape = {std::min(probe.extents().lines(operand), kNoiseLines), k};
      for (ProbeLines& lines : calls_) lines[operand] = Tensor(probe.type(), shape);
    }

    // In each term only one operand varies, so that the product stays linear in the step.
    std::int64_t turn = 2 * random.between(0, 1);
    for (const std::int64_t place : places) {
      const std::int64_t varied = turn++ / 2 % operands;
      for (int operand = 0; operand < operands; ++operand) {
        const int stored = fraction_bits_at(probe.type(), exponents[operand]);
        const int few = operand == varied ? std::min(stored, kFewFractionBits) : 0;
        fill(operand, place, exponents[operand], digits == Digits::all ? stored : few, operand == varied, random);
      }
    }
  }

  double second_difference() {
    const std::vector<double> below = probe_.multiply(calls_[0]);
    const std::vector<double> centre = probe_.multiply(calls_[1]);
    const std::vector<double> above = probe_.multiply(calls_[2]);
    double largest = 0;
    for (std::size_t i = 0; i < centre.size(); ++i) {
      const auto [least, most] = std::minmax({below[i], centre[i], above[i]});
      if (least <= 0 && most >= 0) continue;  // Across zero, a ReLU would pass for noise.
      take(largest, (above[i] - centre[i]) - (centre[i] - below[i]), std::max(-least, most), 2);
    }
    return largest / size_;
  }

  double variation() {
    const std::vector<double> first = probe_.multiply(calls_[1]);
    const std::vector<double> again = probe_.multiply(calls_[1]);
    double largest = 0;
    for (std::size_t i = 0; i < first.size(); ++i) take(largest, again[i] - first[i], first[i], 1);
    return largest / size_;
  }

 private:
  void fill(int operand, std::int64_t place, int exponent, int bits, bool varies, Random& random) {
    const std::int64_t one = std::int64_t{1} << bits;
    for (std::int64_t line = 0; line < calls_[0][operand].shape()[0]; ++line) {
      const std::int64_t centre = random.between(one, 2 * one - 1);
      const std::int64_t room = varies ? std::min(centre - one, 2 * one - centre) : 0;
      const std::int64_t step = random.between((room + 1) / 2, room);
      const double unit = std::ldexp(random.percent(50) ? 1 : -1, exponent - bits);
      for (std::int64_t call = 0; call < std::ssize(calls_); ++call) {
        calls_[call][operand].set(line * probe_.extents().k + place,
                                  unit * static_cast<double>(centre + (call - 1) * step));
      }
    }
  }

  /// Keeps the larger difference, after taking off so many of the result's last places.
  void take(double& largest, double difference, double result, int last_places) const {
    const double excess = std::abs(difference) - last_places * last_place(probe_.result_type(), result);
    if (std::isfinite(excess)) largest = std::max(largest, excess);
  }

  Probe& probe_;
  std::array<ProbeLines, 3> calls_;
  double size_ = 0;  ///< the number of terms times the largest
};

}  // namespace

double last_place(DType type, double value) { return is_float(type) ? ulp_at(value, format_of(type)) : 1; }

double measure_noise(Probe& probe, std::array<int, 2> exponents, Digits digits, Random& random) {
  return Stencil(probe, exponents, digits, random).second_difference();
}

double measure_variation(Probe& probe, std::array<int, 2> exponents, Random& random) {
  return Stencil(probe, exponents, Digits::few, random).variation();
}

int noise_rounds(const Form& form, const Extents& extents) {
  const std::int64_t lines = form.multiplies() ? std::min(extents.m, extents.n) : extents.m;
  const std::int64_t samples = extents.k < kPlacesForBothOperands ? 3 * kNoiseSamples : kNoiseSamples;
  return static_cast<int>((samples + lines - 1) / lines);
}

}  // namespace ulpbench::audit
