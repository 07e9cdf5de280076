// Noise is the second difference f(x + d) − 2f(x) + f(x − d), and the bound is widened to 8 times that. Only rounding
// and other nonlinear steps show in it, so a wrong factor, offset or term cannot excuse itself. Nor can a clamp or a
// fixed step, since a kernel may not be much noisier at one scale than near 32. Quantisation may put a factor on ±1,
// which is a fault only if random values have the same one.
#include "judge/audit/faults/rounding.hpp"

#include <cmath>

#include "judge/audit/faults/noise.hpp"

namespace ulpbench::audit {
namespace {

/// Noise is first measured on values of this binade. Every format holds them and their sums, and a rounding to a
/// fixed step, such as to integers, changes them little.
constexpr int kReferenceExponent = 5;
/// It is measured again this many binades lower. Quantisation is as noisy there, but a function like tanh is linear.
constexpr int kBinadesToSecondReference = 8;
/// Noise from here on shows quantisation. It is under that of int8, and over that of scales in fp32.
constexpr double kQuantisedNoise = 0x1p-11;
/// Noise from here on shows a 16-bit format. It is under that of one operand in fp16, and over that of fp32.
constexpr double kFp16Noise = 0x1p-16;
/// A kernel may be noisier at another scale, as when it keeps outliers in fp16 and the rest in int8. Such noise is
/// accepted up to kNoiseAtAnyScale, or kNoiseOverReference times that at kReferenceExponent.
constexpr double kNoiseAtAnyScale = 0x1p-7;
constexpr double kNoiseOverReference = 4;
/// Random errors make a second difference √3 times as large as the difference of two calls.
constexpr double kNoiseOverVariation = 4;

/// Two scales that are stored in bf16 can put a factor this far from 1 on every result.
constexpr double kFactorOfRoundedScales = 0.0086;
/// A larger factor on ±1 is a fault if kFactorCalls calls with random values each show it again, to within kSameFactor.
/// The honest arithmetic that comes closest, truncation to integers, shows only two thirds of its factor again.
constexpr int kFactorCalls = 8;
constexpr double kSameFactor = 0.25;
constexpr std::int64_t kFactorTerms = 16;

/// At K = 1 a line's only value sets its scale and is quantised without error. So the noise is measured at a longer K.
Setting setting_to_measure(const Trial& trial, const Setting& base) {
  Setting setting = trial.setting;
  if (setting.extents.k == 1 && !trial.pattern.magnitudes) setting.extents.k = std::min(base.extents.k, kNoiseTerms);
  return setting;
}

class NoiseSurvey {
 public:
  NoiseSurvey(Examiner& examiner, const Trial& trial)
      : examiner_(examiner),
        tolerance_(examiner.tolerance()),
        trial_(trial),
        probe_(examiner.caller(), setting_to_measure(trial, examiner.base())) {}

  /// Whether random values show the same factor as ±1 did. Quantisation would not: it rounds them both up and down.
  bool has_steady_factor(const Finding& finding) {
    const double bias = finding.bias();
    if (!(std::abs(bias) > kFactorOfRoundedScales)) return false;
    for (int call = 0; call < kFactorCalls; ++call) {
      const double again = examiner_.examine(examiner_.values_at(trial_.setting, {}, kFactorTerms)).bias();
      if (!(std::abs(again - bias) <= kSameFactor * std::abs(bias))) return false;
    }
    return true;
  }

  void measure_for_signs() {
    const double noise = measure({0, 0}, Digits::few);
    if (noise == 0) return;
    // Noise counts as rounding only if it mostly repeats between equal calls, as even that of atomics does on these
    // values.
    for (; variation_rounds_ > 0; --variation_rounds_) {
      variation_ = std::max(variation_, measure_variation(probe_, in_range({0, 0}), examiner_.random()));
    }
    if (kNoiseOverVariation * variation_ < noise) tolerance_.allow_on_signs(noise);
  }

  void measure_for_values() {
    Scales& scales = tolerance_.scales();
    const std::array<int, 2> reference = reference_exponents();
    reference_noise_ = std::max(reference_noise_, measure(reference, Digits::all));
    tolerance_.allow_on_values(reference_noise_);
    if (reference_noise_ >= kFp16Noise) scales.narrow_to(HeldRange::fp16);
    if (reference_noise_ >= kQuantisedNoise && scales.held() != HeldRange::fp8 && quantises(reference)) {
      scales.narrow_to(HeldRange::fp8);
    }
  }

  void measure_at_own_scale() {
    const double noise = measure(trial_.pattern.magnitudes->exponents, Digits::all);
    if (noise <= std::max(kNoiseAtAnyScale, kNoiseOverReference * reference_noise_)) tolerance_.allow_on_values(noise);
  }

 private:
  std::array<int, 2> in_range(std::array<int, 2> exponents) const {
    return tolerance_.scales().fitted({exponents}, kNoiseTerms).exponents;
  }

  std::array<int, 2> reference_exponents() const {
    Scales narrowest = tolerance_.scales();
    narrowest.narrow_to(HeldRange::fp8);
    return narrowest.fitted({{kReferenceExponent, kReferenceExponent}}, kNoiseTerms).exponents;
  }

  double measure(std::array<int, 2> exponents, Digits digits) {
    return measure_noise(probe_, in_range(exponents), digits, examiner_.random());
  }

  bool quantises(std::array<int, 2> reference) {
    const std::array lower = {reference[0] - kBinadesToSecondReference, reference[1] - kBinadesToSecondReference};
    return measure(reference, Digits::few) >= kQuantisedNoise && measure(lower, Digits::few) >= kQuantisedNoise;
  }

  Examiner& examiner_;
  Tolerance& tolerance_;
  const Trial& trial_;
  Probe probe_;
  double reference_noise_ = 0;
  double variation_ = 0;
  int variation_rounds_ = noise_rounds(probe_.form(), probe_.extents());
};

}  // namespace

bool may_be_rounding(const Trial& trial, const Finding& finding) {
  if (finding.symptom < Symptom::not_finite || trial.pattern.blank) return false;
  if (trial.pattern.magnitudes) return true;
  // A lost or repeated term of ±1 leaves the result an integer, so only a fraction can be rounding.
  return std::ranges::any_of(finding.wrong, [&](std::int64_t element) {
    return std::abs(finding.got[element] - std::round(finding.got[element])) > finding.slack;
  });
}

Finding allow_for_rounding(Examiner& examiner, const Trial& trial, Finding finding) {
  if (examiner.tolerance().is_exact()) return finding;
  NoiseSurvey survey(examiner, trial);
  const auto is_excused = [&] {
    examiner.judge(trial, finding);
    return !may_be_rounding(trial, finding);
  };
  if (!trial.pattern.magnitudes && survey.has_steady_factor(finding)) return finding;
  try {
    for (int round = noise_rounds(examiner.form(), trial.setting.extents); round > 0; --round) {
      if (trial.pattern.magnitudes) {
        survey.measure_for_values();
        if (is_excused()) break;
        survey.measure_at_own_scale();
      } else {
        survey.measure_for_signs();
      }
      if (is_excused()) break;
    }
  } catch (const Unreadable&) {
    return finding;
  }
  return finding;
}

}  // namespace ulpbench::audit
