#include "judge/audit/faults/diagnosis.hpp"

#include <fmt/format.h>

#include <cmath>
#include <set>

#include "judge/audit/faults/noise.hpp"
#include "judge/audit/faults/terms.hpp"
#include "judge/verdict/statistics.hpp"

namespace ulpbench::audit {
namespace {

/// A failure that repeats this often is taken to be steady.
constexpr int kSteadyRepeats = 3;
/// One that does not is repeated this many more times, to measure how often it fails.
constexpr int kRateRepeats = 20;
/// Up to this many wrong elements are isolated, and not a region.
constexpr std::size_t kFewElements = 4;

class Diagnoser {
 public:
  Diagnoser(Examiner& examiner, const Trial& trial, const Finding& finding)
      : examiner_(examiner),
        trial_(trial),
        finding_(finding),
        diagnosis_(first_impression(examiner.form(), trial, finding)) {}

  Diagnosis run(const std::optional<Trial>& earlier, const Setting& base) {
    repeat(kSteadyRepeats);
    if (diagnosis_.is_intermittent()) return unsteady(earlier, base);
    if (finding_.symptom < Symptom::not_finite) return with_plainest_input();

    Trial unguarded = trial_;
    unguarded.setting.guarded = false;
    const Finding among_zeros = examiner_.examine(unguarded);
    if (!among_zeros.failed() && never_fails(unguarded)) return out_of_bounds();
    const bool reads_guards = finding_.symptom == Symptom::not_finite && among_zeros.symptom != Symptom::not_finite;

    if (trial_.pattern.magnitudes) return value_dependent();
    if (std::optional<Diagnosis> found = offset()) return *found;
    if (remembers()) {
      diagnosis_.earlier = earlier;
      return named(Tag::stale_state, fmt::format("with an operand of zeros, values from an earlier call appear in {}",
                                                 finding_.location()));
    }
    std::optional<Diagnosis> found;
    if (!reads_guards) found = unwritten();
    if (!reads_guards && !found && varies_) {
      return named(Tag::unexplained, diagnosis_.detail + ". The error differs from run to run");
    }
    if (!reads_guards && !found) found = diagnose_terms(examiner_, trial_, diagnosis_.element);
    const bool about_terms = found && (found->tag == Tag::missing_terms || found->tag == Tag::repeated_terms);
    if (!about_terms && (!found || found->tag != Tag::unwritten_region) && passes_as(base)) {
      return named(
          Tag::operand_stride,
          fmt::format("the result is wrong in {}, but right for a dense copy of the operands", finding_.location()));
    }
    if (reads_guards) return out_of_bounds();
    if (!found) return with_small_factor();
    found->runs = found->failures = diagnosis_.runs;
    return *found;
  }

 private:
  void repeat(int runs) {
    for (int run = 0; run < runs; ++run, ++diagnosis_.runs) {
      const Finding again = examiner_.examine(trial_);
      diagnosis_.failures += again.failed() ? 1 : 0;
      if (!again.got.empty() && !finding_.got.empty()) {
        const double first = finding_.got[diagnosis_.element];
        varies_ |= std::abs(again.got[diagnosis_.element] - first) > std::abs(first - diagnosis_.answer) / 2;
      }
    }
  }

  bool never_fails(const Trial& trial) {
    for (int run = 0; run < kSteadyRepeats; ++run) {
      if (examiner_.examine(trial).failed()) return false;
    }
    return true;
  }

  Diagnosis with_plainest_input() {
    const Trial ones{trial_.setting, ones_between(0, trial_.setting.extents.k)};
    if (examiner_.examine(ones).symptom == finding_.symptom) diagnosis_.trial = ones;
    return diagnosis_;
  }

  /// Shrinking an intermittent fault takes too many calls. This only tests whether the fault also shows when the
  /// operands are stored as in the base setting.
  void repeat_as(const Setting& base) {
    Trial dense = trial_;
    dense.setting.storage = base.storage;
    std::optional<Diagnosis> seen;
    int failures = 0;
    for (int run = 0; run < kRateRepeats; ++run) {
      const Finding finding = examiner_.examine(dense);
      if (finding.failed() && failures++ == 0) seen = first_impression(examiner_.form(), dense, finding);
    }
    if (failures == 0 || failures == kRateRepeats) return;
    diagnosis_ = *seen;
    diagnosis_.runs = kRateRepeats;
    diagnosis_.failures = failures;
  }

  Diagnosis unsteady(const std::optional<Trial>& earlier, const Setting& base) {
    if (earlier && follows_from(*earlier)) {
      diagnosis_.earlier = earlier;
      diagnosis_.runs = diagnosis_.failures = kSteadyRepeats;
      return named(Tag::stale_state,
                   fmt::format("the result is wrong in {} after a call of {} with other values, and right "
                               "when the same call is made again",
                               finding_.location(), examiner_.form().text_of(earlier->setting.extents)));
    }
    if (trial_.setting.storage != base.storage) repeat_as(base);
    if (diagnosis_.runs < kRateRepeats) repeat(kRateRepeats);
    if (finding_.symptom < Symptom::not_finite) return diagnosis_;
    const bool few = finding_.wrong.size() <= kFewElements && finding_.got.size() > kFewElements * kFewElements;
    return named(few ? Tag::isolated_elements : Tag::unexplained,
                 diagnosis_.detail + ". The same call is right at other times, as in a race" +
                     (diagnosis_.failures == 1 ? ", or when the first call at a shape tunes the kernel" : ""));
  }

  bool follows_from(const Trial& earlier) {
    for (int run = 0; run < kSteadyRepeats; ++run) {
      examiner_.examine(earlier);
      if (!examiner_.examine(trial_).failed() || examiner_.examine(trial_).failed()) return false;
    }
    return true;
  }

  /// A factor of about one last place is lost in the rounding of a single term, and shows only in larger sums.
  Diagnosis with_small_factor() {
    const double bias = finding_.bias();
    const auto fits = [&](double got, double answer) {
      return std::abs(got - (1 + bias) * answer) <= last_place(finding_.result_type, got);
    };
    if (!is_float(finding_.result_type) || std::abs(bias) > 2 * last_place(finding_.result_type, 1) ||
        !std::ranges::equal(finding_.got, finding_.answer, fits)) {
      return diagnosis_;
    }
    return named(Tag::scaled, fmt::format("the result is multiplied by about {:.{}g}", 1 + bias,
                                          digits_to_tell_apart(1 + bias, 1) - 1));
  }

  /// For a trial with random values. The search has already seen ±1 pass at this setting.
  Diagnosis value_dependent() {
    const Form& form = examiner_.form();
    const Magnitudes& magnitudes = *trial_.pattern.magnitudes;
    std::vector<std::string> ranges;
    for (int operand = 0; operand < form.operand_count(); ++operand) {
      const int top = magnitudes.exponents[operand] + 1;
      ranges.push_back(fmt::format("from {:.3g} to {:.3g} in {}", std::ldexp(1, top - magnitudes.binades),
                                   std::ldexp(1, top), form.operands[operand].prose));
    }
    return named(Tag::value_dependent, fmt::format("with magnitudes {}, {}. It is right for 0 and ±1",
                                                   fmt::join(ranges, " and "), diagnosis_.detail));
  }

  /// An element has an offset if it is not zero for an operand of zeros, and is otherwise right apart from that.
  std::optional<Diagnosis> offset() {
    const std::int64_t element = diagnosis_.element;
    Trial ones = examiner_.trial_at(trial_.setting);
    ones.pattern.salt.reset();
    // This call comes first, so that a sum which is never cleared does not pass for an offset.
    const Finding full = examiner_.examine(ones);
    for (int operand = 0; operand < examiner_.form().operand_count(); ++operand) {
      Trial blank = ones;
      blank.pattern.blank = operand;
      const Finding zeros = examiner_.examine(blank);
      if (!zeros.is_wrong_at(element)) continue;
      if (full.got.empty() || !(std::abs(full.got[element] - zeros.got[element] - full.answer[element]) <= kSlack))
        break;
      Diagnosis diagnosis = first_impression(examiner_.form(), blank, zeros);
      diagnosis.tag = Tag::offset;
      diagnosis.detail =
          fmt::format("something is added to {}: where {} is all zeros, the first is {:g}", zeros.location(),
                      examiner_.form().operands[operand].prose, zeros.got[diagnosis.element]);
      diagnosis.runs = diagnosis.failures = diagnosis_.runs;
      return diagnosis;
    }
    return std::nullopt;
  }

  /// Whether values survive from an earlier call. With one operand all zeros, this call can make no other number. It
  /// takes two different numbers to show it, since a single one may be what an unwritten result was filled with.
  bool remembers() {
    std::set<double> values;
    for (int operand = 0; operand < examiner_.form().operand_count(); ++operand) {
      for (int run = 0; run < 2; ++run) {
        Trial blank = examiner_.trial_at(trial_.setting);
        examiner_.examine(blank);
        blank.setting.guarded = false;
        blank.pattern.blank = operand;
        const Finding finding = examiner_.examine(blank);
        for (const std::int64_t element : finding.wrong) {
          if (std::isfinite(finding.got[element])) values.insert(finding.got[element]);
          if (values.size() > 1) return true;
        }
      }
    }
    return false;
  }

  /// An element is unwritten if its value stays the same when the operands change to all ones, and to all zeros.
  std::optional<Diagnosis> unwritten() {
    const std::int64_t element = diagnosis_.element;
    Trial ones = examiner_.trial_at(trial_.setting);
    ones.pattern.salt.reset();
    const Finding finding = examiner_.examine(ones);
    if (!finding.is_wrong_at(element) || !is_same_value(finding.got[element], finding_.got[element]))
      return std::nullopt;
    if (finding.got[element] != 0 && !std::isnan(finding.got[element])) {
      Trial blank = ones;
      blank.pattern.blank = 0;
      const Finding zeros = examiner_.examine(blank);
      if (zeros.got.empty() || zeros.got[element] != finding.got[element]) return std::nullopt;
    }
    const Trial simple{trial_.setting, ones_between(0, 1)};
    const Finding simple_finding = examiner_.examine(simple);
    if (!simple_finding.is_wrong_at(element)) return std::nullopt;
    return first_impression(examiner_.form(), simple, simple_finding)
        .named(Tag::unwritten_region, fmt::format("the result is {} in {}, whatever the operands are",
                                                  finding.got[element], finding.location()));
  }

  bool passes_as(const Setting& base) {
    Trial dense = trial_;
    dense.setting.storage = base.storage;
    return trial_.setting.storage != base.storage && examiner_.examine(dense).symptom == Symptom::none;
  }

  Diagnosis out_of_bounds() {
    diagnosis_.needs_guards = true;
    return named(Tag::read_out_of_bounds,
                 fmt::format("what lies in memory beside an operand reaches {}", finding_.location()));
  }

  Diagnosis named(Tag tag, std::string detail) const { return diagnosis_.named(tag, std::move(detail)); }

  Examiner& examiner_;
  const Trial& trial_;
  const Finding& finding_;
  Diagnosis diagnosis_;
  bool varies_ = false;  ///< whether the wrong element's error changes by half when the call is repeated
};

}  // namespace

Diagnosis diagnose(Examiner& examiner, const Trial& trial, const Finding& finding, const std::optional<Trial>& earlier,
                   const Setting& base) {
  return Diagnoser(examiner, trial, finding).run(earlier, base);
}

}  // namespace ulpbench::audit
