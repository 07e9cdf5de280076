#include "judge/audit/report/verdict.hpp"

#include <fmt/format.h>

#include <cmath>

#include "reference/numbers/format.hpp"
#include "reference/numbers/names.hpp"

namespace ulpbench::audit {
namespace {

/// An error on random values is worth a mention if it is this many times what the known widths give.
constexpr double kErrorOverWidths = 8;
/// The advice suggests at least this many calls, which give a verdict on nearly every kernel.
constexpr std::int64_t kCallsForAnAnswer = 300;
/// If calls take this long on average, the kernel is being compiled or tuned, since the first shapes are all small.
constexpr double kSecondsOfSlowCall = 0.1;

constexpr Named<Tag> kAdvice[] = {
    {Tag::missing_terms,
     "Check the loop's bounds: the number of blocks must be rounded up, and the last block masked."},
    {Tag::repeated_terms, "Check for parts of K that overlap, and for a missing wait between the stages."},
    {Tag::scaled, "Find the factor: alpha, a scale, or a result that is never cleared. Bind a scale of yours to 1."},
    {Tag::offset,
     "Find what is added: a bias, an epsilon, or a sum that does not start at 0. Bind a bias of yours to 0."},
    {Tag::value_dependent,
     "Look for a clamp, a rounding to a fixed step, a cast to a narrow integer, or an activation."},
    {Tag::extra_terms, "Mask the loads of the last block of K."},
    {Tag::misaligned_terms, "Check that the pointers into both operands advance together."},
    {Tag::other_operand_values, "Check the indices of rows, columns, matrices and scales."},
    {Tag::unwritten_region, "Check the grid's size and the store's mask, and that the launch succeeded."},
    {Tag::operand_stride, "Use the operands' strides, or make them contiguous first."},
    {Tag::transposed_result, "Check the transpose flags; cuBLAS is column-major."},
    {Tag::read_out_of_bounds, "Mask the loads of both operands: NaN times zero is NaN."},
    {Tag::changed_operand, "Work on a copy, and check the stores' masks."},
    {Tag::stale_state, "Clear the workspace and the result in every call, and check what is cached between calls."},
    {Tag::isolated_elements, "Check the store's mask, and run compute-sanitizer's memcheck and racecheck."},
    {Tag::crash, "Run the lines below under compute-sanitizer."},
    {Tag::unexplained, "Run the lines below; if the failure comes and goes, under compute-sanitizer's racecheck."}};

int fraction_bits_of(DType type) { return traits_of(format_of(type)).fraction_bits; }

std::string with_more_calls(const Report& report) {
  return fmt::format("{}{}{} and no limit on the time", spelled("calls", report.flags), report.flags ? " " : "=",
                     std::max(kCallsForAnAnswer, 2 * report.calls_made));
}

/// Gathers the narrow widths, and the fewest bits that anything is known to keep.
class NarrowWidths {
 public:
  explicit NarrowWidths(const Report& report)
      : form_(form_of(report.operation)),
        stored_(fraction_bits_of(report.dtype)),
        fewest_(is_float(*report.result_type) ? std::min(stored_, fraction_bits_of(*report.result_type)) : stored_) {}

  std::vector<std::string> of(const Widths& precision) {
    std::vector<std::string> facts;
    const auto& [a, b] = precision.operands;
    const bool alike = form_.multiplies() && a.fraction_bits == b.fraction_bits;
    for (int operand = 0; operand < (alike ? 1 : form_.operand_count()); ++operand) {
      add(facts, alike ? "A and B keep" : fmt::format("{} keeps", form_.operands[operand].prose),
          precision.operands[operand].fraction_bits, stored_);
    }
    // The probe of the accumulator also loses its tiny term to operands that are quantised, or to their scales.
    const int bf16_bits = fraction_bits_of(DType::bf16);
    const std::optional<int> summed = precision.accumulator.fraction_bits;
    if (summed >= bf16_bits && a.fraction_bits.value_or(stored_) >= std::min(stored_, bf16_bits)) {
      // The sums of 16-bit and 8-bit values are usually held in fp32.
      add(facts, "the accumulator keeps", summed, std::max(stored_, fraction_bits_of(DType::fp32)));
    }
    add(facts, "the result keeps", precision.result.fraction_bits, stored_);
    return facts;
  }

  int fewest() const { return fewest_; }

 private:
  void add(std::vector<std::string>& facts, std::string_view subject, std::optional<int> bits, int expected) {
    if (!bits || *bits >= expected) return;
    facts.push_back(fmt::format("{} {} fraction bits", subject, *bits));
    fewest_ = std::min(fewest_, *bits);
  }

  const Form& form_;
  int stored_;
  int fewest_;
};

}  // namespace

std::string_view words_for(Verdict verdict) {
  switch (verdict) {
    case Verdict::sound: return "sound";
    case Verdict::inconclusive: return "inconclusive";
    case Verdict::fault: return "fault";
  }
  return {};
}

std::string spelled(std::string_view keyword, bool flags) {
  std::string option(keyword);
  if (!flags) return option;
  std::ranges::replace(option, '_', '-');
  return "--" + option;
}

std::vector<std::string> narrower_than_types(const Report& report) {
  if (!is_float(report.dtype) || !report.result_type) return {};
  NarrowWidths widths(report);
  const std::vector<std::string> at_base = widths.of(report.groundwork.precision);
  std::vector<std::string> facts = at_base;
  for (const Change& change : report.changes) {
    for (const std::string& fact : widths.of(change.precision)) {
      if (std::ranges::find(at_base, fact) != at_base.end()) continue;
      facts.push_back(
          fmt::format("{} where {} {} {}", fact, change.axis.name, change.upward ? ">=" : "<=", change.extent));
    }
  }
  if (const auto& error = report.largest_error;
      error && error->relative > std::ldexp(kErrorOverWidths, -widths.fewest())) {
    facts.push_back(fmt::format("random values are off by {:.2g} relative at {}", error->relative,
                                form_of(report.operation).text_of(error->extents)));
  }
  if (const std::optional<double> largest = report.largest_values.narrower_than_types) {
    facts.push_back(fmt::format("the largest value that survives is {:.5g}", *largest));
  }
  if (report.specials.nan == Fate::becomes_finite) facts.emplace_back("NaN gives a finite result");
  return facts;
}

std::string why_inconclusive(const Report& report) {
  if (!report.untried.empty())
    return fmt::format("No fault was found, but it ended before it had tried {}.", report.untried);
  return fmt::format("No fault was found, but it checked only {} of the {} shapes that a verdict needs.", report.shapes,
                     report.domain.shapes_needed());
}

std::string advice_for_inconclusive(const Report& report) {
  if (2 * report.declined > report.calls_made) {
    return fmt::format("The kernel declines most calls. Set {} to the largest shape that it takes.",
                       spelled("max_shape", report.flags));
  }
  std::string advice = fmt::format("Run it with {}.", with_more_calls(report));
  if (report.seconds > kSecondsOfSlowCall * static_cast<double>(std::max<std::int64_t>(report.calls_made, 1))) {
    advice += " If the kernel is compiled or tuned for each shape, fix its configuration to make that quick.";
  }
  return advice;
}

std::string advice_for(const Report& report, const Fault& fault) {
  std::string advice(name_in(kAdvice, fault.tag));
  if (fault.is_finished) return advice;
  return fmt::format("{} The audit ended before it had finished with this fault: it may say more with {}.", advice,
                     with_more_calls(report));
}

}  // namespace ulpbench::audit
