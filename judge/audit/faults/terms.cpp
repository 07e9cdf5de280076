#include "judge/audit/faults/terms.hpp"

#include <fmt/format.h>

#include <cmath>

namespace ulpbench::audit {
namespace {

/// Two weights are the same if they differ by a smaller share than the rounding of a scale in fp8.
constexpr double kSameWeight = 0.1;

/// Overlapping parts and a stale stage add a term a few times. A larger whole number is a factor.
constexpr double kMostRepeats = 8;

/// Whether two terms have the same weight. Near 1 the test tightens, so that a right term never matches a wrong one.
bool is_near(double weight, double other) {
  return std::abs(weight - other) <= std::min(kSameWeight * std::max(std::abs(other), 1.0), std::abs(other - 1) / 2);
}

class TermSearch {
 public:
  TermSearch(Examiner& examiner, const Trial& trial, std::int64_t element)
      : examiner_(examiner), trial_(trial), extents_(trial.setting.extents), element_(element) {}

  std::optional<Diagnosis> run() {
    const std::optional<Trial> place = examiner_.narrowed(trial_, 1, element_);
    if (!place) return std::nullopt;

    const std::int64_t k = place->pattern.first;
    const Finding alone = examine_alone(k);
    if (alone.got.empty() || !std::isfinite(alone.got[element_])) return std::nullopt;
    const double weight = alone.got[element_];
    if (!alone.is_wrong_at(element_)) return blame_other_lines(k);
    if (std::ranges::any_of(alone.wrong, [&](std::int64_t other) { return other != element_; })) {
      return blame_placement(alone);
    }
    return blame_run(end_of_run(k, -1, weight), end_of_run(k, 1, weight) + 1, weight);
  }

 private:
  /// The one term at k, with every other row and column zero.
  Finding examine_alone(std::int64_t k) {
    Pattern pattern = ones_between(k, k + 1);
    const std::int64_t row = element_ / extents_.n;
    pattern.only_lines = {row, row / extents_.m * extents_.n + element_ % extents_.n};
    return examiner_.examine({trial_.setting, pattern});
  }

  /// The furthest index from k, in this direction, up to which the terms have the same weight.
  std::int64_t end_of_run(std::int64_t k, int direction, double weight) {
    const auto same = [&](std::int64_t distance) {
      const std::int64_t place = k + direction * distance;
      if (place < 0 || place >= extents_.k) return false;
      const Finding finding = examine_alone(place);
      return !finding.got.empty() && is_near(finding.got[element_], weight);
    };
    std::int64_t inside = 0;
    std::int64_t outside = 1;
    for (; same(outside); outside = 2 * outside + 1) inside = outside;
    while (outside - inside > 1) {
      const std::int64_t middle = (inside + outside) / 2;
      (same(middle) ? inside : outside) = middle;
    }
    return k + direction * inside;
  }

  std::optional<Diagnosis> blame_other_lines(std::int64_t k) {
    const Trial ones{trial_.setting, ones_between(k, k + 1)};
    const Finding finding = examiner_.examine(ones);
    if (!finding.is_wrong_at(element_)) return std::nullopt;
    return named(Tag::extra_terms,
                 fmt::format("values from other rows or columns are added to {}, as when a load runs past the end of a "
                             "row",
                             finding.location()),
                 ones, finding);
  }

  std::optional<Diagnosis> blame_placement(const Finding& alone) {
    const std::int64_t landed = alone.wrong[alone.wrong[0] == element_ ? 1 : 0];
    const std::int64_t row = element_ / extents_.n;
    const std::int64_t column = element_ % extents_.n;
    const bool transposed = extents_.batch == 0 && landed == column * extents_.m + row;
    const Finding finding = examiner_.examine(trial_);
    if (!finding.failed()) return std::nullopt;
    return named(transposed ? Tag::transposed_result : Tag::other_operand_values,
                 fmt::format("a term of element {} of the flattened result arrives in element {}", element_, landed),
                 trial_, finding);
  }

  /// Whether the terms' factors come from different k or the wrong line. That looks like a missing term, but the term
  /// comes back once the other operand is all ones.
  bool is_mispaired(const Trial& ones, double weight) {
    if (!examiner_.form().multiplies()) return false;
    for (const int operand : {0, 1}) {
      Trial open = ones;
      open.pattern.unbounded = operand;
      const Finding finding = examiner_.examine(open);
      if (finding.got.empty() || !is_near(finding.got[element_] / finding.answer[element_], weight)) return true;
    }
    return false;
  }

  std::optional<Diagnosis> blame_run(std::int64_t first, std::int64_t end, double weight) {
    const Trial ones{trial_.setting, ones_between(std::max(first, end - examiner_.most_terms()), end)};
    const Finding finding = examiner_.examine(ones);
    if (!finding.is_wrong_at(element_)) {
      const Finding original = examiner_.examine(trial_);
      if (!original.failed()) return std::nullopt;
      return named(Tag::other_operand_values,
                   fmt::format("the wrong row, column or matrix of an operand is used for {}", original.location()),
                   trial_, original);
    }
    const std::string terms = describe_run(first, end);
    const std::string_view verb = end - first == 1 ? "is" : "are";
    const std::string where = finding.location();
    if (is_mispaired(ones, weight)) {
      return named(Tag::misaligned_terms,
                   fmt::format("{} {} made of factors from different places, in {}", terms, verb, where), ones,
                   finding);
    }
    if (std::abs(weight) <= finding.slack) {
      return named(Tag::missing_terms, fmt::format("{} {} missing in {}", terms, verb, where), ones, finding);
    }
    const double repeats = std::round(weight);
    if (repeats > 1 && repeats <= kMostRepeats && std::abs(weight - repeats) <= kSameWeight &&
        end - first < extents_.k) {
      return named(Tag::repeated_terms, fmt::format("{} {} added {:.0f} times in {}", terms, verb, weight, where), ones,
                   finding);
    }
    return named(
        Tag::scaled,
        fmt::format("{} {} multiplied by {:.{}g} in {}", terms, verb, weight, digits_to_tell_apart(weight, 1), where),
        ones, finding);
  }

  std::string describe_run(std::int64_t first, std::int64_t end) const {
    const std::int64_t count = end - first;
    const std::string_view whole = examiner_.form().multiplies() ? "K" : "the row";
    const std::string terms = count == 1 ? "term" : fmt::format("{} terms", count);
    if (count == extents_.k) return count == 1 ? "the only term" : "all " + terms;
    if (end == extents_.k) return fmt::format("the last {} of {}", terms, whole);
    if (first == 0) return fmt::format("the first {} of {}", terms, whole);
    return count == 1 ? fmt::format("term {} of {}", first, whole)
                      : fmt::format("terms {} to {} of {}", first, end - 1, whole);
  }

  Diagnosis named(Tag tag, std::string detail, const Trial& trial, const Finding& finding) const {
    return first_impression(examiner_.form(), trial, finding).named(tag, std::move(detail));
  }

  Examiner& examiner_;
  const Trial& trial_;
  const Extents& extents_;
  std::int64_t element_;
};

}  // namespace

std::optional<Diagnosis> diagnose_terms(Examiner& examiner, const Trial& trial, std::int64_t element) {
  return TermSearch(examiner, trial, element).run();
}

}  // namespace ulpbench::audit
