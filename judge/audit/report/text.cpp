// The page that an audit prints.
#include <fmt/format.h>

#include <set>
#include <sstream>

#include "judge/audit/report/verdict.hpp"
#include "reference/numbers/format.hpp"
#include "reference/text/text.hpp"

namespace ulpbench::audit {
namespace {

constexpr std::size_t kLabelWidth = 12;
constexpr std::string_view kUnknown = "not established";

std::string line(std::string_view label, std::string_view text) {
  std::string lines = wrapped(text, kLabelWidth + 2, kLabelWidth + 2);
  return lines.replace(2, label.size(), label);
}

std::string fault_text(const Report& report, const Fault& fault) {
  std::string text = wrapped(fmt::format("Fault: {}. At {}{}, {}.", name_of(fault.tag), fault.shape,
                                         fault.views.empty() ? "" : ", where " + fault.views, fault.detail),
                             0, 2);
  text += line("to do", advice_for(report, fault));
  if (!fault.condition.empty()) text += line("occurs", fault.condition + ".");
  if (fault.runs > 1) {
    text += line("repeats", fault.failures == fault.runs
                                ? fmt::format("every time, in {} runs of the same call.", fault.runs)
                                : fmt::format("comes and goes: {} of {} runs of the same call failed.", fault.failures,
                                              fault.runs));
  }
  text += "  reproduce\n";
  std::istringstream code(fault.reproduction);
  for (std::string statement; std::getline(code, statement);)
    text += (statement.empty() ? "" : "    ") + statement + "\n";
  return text + "\n";
}

std::string width_text(const Width& width, std::optional<DType> stored = {}) {
  if (!width.fraction_bits) return std::string(kUnknown);
  const bool as_stored = stored && *width.fraction_bits == traits_of(format_of(*stored)).fraction_bits;
  return fmt::format("{} fraction bits{}{}", *width.fraction_bits, as_stored ? ", as stored" : "",
                     width.rounding ? fmt::format(", rounded {}", words_for(*width.rounding)) : "");
}

std::string accumulator_text(const AccumulatorWidth& accumulator) {
  switch (accumulator.kind) {
    case Summing::rounded: return fmt::format("{} fraction bits", *accumulator.fraction_bits);
    case Summing::compensated: return "compensated: it keeps a tiny term beside a large one, but not three sizes";
    case Summing::exact: return "exact, as far as the probes reach";
    case Summing::unknown: break;
  }
  return accumulator.at_least > 0 ? fmt::format("at least {} fraction bits", accumulator.at_least)
                                  : std::string(kUnknown);
}

std::string range_text(const Report& report) {
  const Form& form = form_of(report.operation);
  const Specials& specials = report.specials;
  const auto& [operands, result, narrower] = report.largest_values;
  std::vector<std::string> largest;
  std::set<std::string> numbers;
  const auto add = [&](std::optional<double> value, std::string_view where) {
    if (value) largest.push_back(fmt::format("{} in {}", *numbers.insert(fmt::format("{:.5g}", *value)).first, where));
  };
  for (int operand = 0; operand < form.operand_count(); ++operand) add(operands[operand], form.operands[operand].prose);
  add(result, "the result");
  if (result && numbers.size() == 1) largest = {*numbers.begin()};
  std::vector<std::string> facts;
  if (!largest.empty()) facts.push_back(fmt::format("values survive up to {}", fmt::join(largest, ", ")));
  const auto subnormals = [&](std::string_view which, std::optional<bool> flushes) {
    if (flushes.value_or(false)) facts.push_back(fmt::format("subnormal {} are flushed to zero", which));
  };
  const auto special = [&](std::string_view which, std::optional<Fate> fate) {
    if (fate.value_or(Fate::kept) == Fate::kept) return;
    facts.push_back(fmt::format("{} {}", which, fate == Fate::becomes_nan ? "becomes NaN" : "gives a finite result"));
  };
  subnormals("operands", specials.flushes_operands);
  subnormals("results", specials.flushes_results);
  special("an infinity", specials.infinity);
  special("NaN", specials.nan);
  return facts.empty() ? "" : line("range", fmt::format("{}", fmt::join(facts, "; ")));
}

std::string change_text(const Report& report, const Change& change) {
  const Form& form = form_of(report.operation);
  const Widths& base = report.groundwork.precision;
  std::vector<std::string> facts;
  for (int operand = 0; operand < form.operand_count(); ++operand) {
    const Width& width = change.precision.operands[operand];
    if (width == base.operands[operand]) continue;
    facts.push_back(fmt::format("{}: {}", form.operands[operand].prose, width_text(width, report.dtype)));
  }
  if (change.precision.accumulator != base.accumulator) {
    facts.push_back("the narrowest sum: " + accumulator_text(change.precision.accumulator));
  }
  return fmt::format("where {} {} {}, {}", change.axis.name, change.upward ? ">=" : "<=", change.extent,
                     fmt::join(facts, "; "));
}

std::string order_text(const Reading& reading) {
  if (reading.arithmetic) {
    const std::string_view variant = variant_name(*reading.arithmetic);
    return fmt::format("{}. A replay{} gives all {} sampled elements bit for bit.", describe(*reading.arithmetic),
                       variant.empty() ? "" : fmt::format(" of this, our {},", variant), reading.compared);
  }
  std::string text = reading.repeats_bits ? "No replay gave its bits." : "Its bits vary, so it has no replay.";
  if (reading.first_part) {
    text += fmt::format(" The first part has {} terms", *reading.first_part);
    text += reading.meeting_bits
                ? fmt::format(", and {} fraction bits are kept where it meets the next.", *reading.meeting_bits)
                : ".";
  }
  return text;
}

std::string widths_text(const Report& report) {
  const Form& form = form_of(report.operation);
  const Widths& precision = report.groundwork.precision;
  const bool alike = form.multiplies() && precision.operands[0] == precision.operands[1];
  std::vector<std::string> facts;
  facts.reserve(form.operands.size() + 2);
  for (int operand = 0; operand < (alike ? 1 : form.operand_count()); ++operand) {
    facts.push_back(fmt::format("{} {}", alike ? "A and B" : form.operands[operand].prose,
                                width_text(precision.operands[operand], report.dtype)));
  }
  facts.push_back("accumulator " + accumulator_text(precision.accumulator));
  facts.push_back(fmt::format("result {}{}", name_of(*report.result_type),
                              precision.result.fraction_bits ? ", " + width_text(precision.result) : ""));
  return fmt::format("at {}: {}", form.text_of(report.domain.base.extents), fmt::join(facts, "; "));
}

std::string arithmetic_text(const Report& report) {
  if (!report.has_widths) return range_text(report);
  std::string text = line("arithmetic", widths_text(report));
  for (const Change& change : report.changes) text += line("changes", change_text(report, change));
  text += range_text(report);
  const Reading* const base = report.base_reading();
  if (base == nullptr) return text;
  std::vector<std::string> others;
  for (const Reading& reading : report.readings) {
    if (base->arithmetic && (!reading.arithmetic || describe(*base->arithmetic) != describe(*reading.arithmetic))) {
      others.push_back(form_of(report.operation).text_of(reading.setting.extents));
    }
  }
  return text + line("order", order_text(*base) +
                                  (others.empty() ? "" : fmt::format(" It differs at {}.", fmt::join(others, ", "))));
}

std::string reproducibility_text(const Report& report) {
  const Form& form = form_of(report.operation);
  const Reproducibility& found = report.reproducibility;
  if (!found.deterministic) return {};
  const std::string where = found.differs_at ? form.text_of(*found.differs_at) : "";
  if (!*found.deterministic) return line("runs", fmt::format("give different bits, as at {}", where));
  if (!found.batch_invariant) return line("runs", "repeat their bits");
  if (*found.batch_invariant) return line("runs", "repeat their bits, and a row's did not depend on the other rows");
  if (found.rows_before == found.differs_at->m) {
    return line("runs", fmt::format("repeat their bits, but a row's depend on its place or on the other rows, as at {}",
                                    where));
  }
  return line("runs",
              fmt::format("repeat their bits, but a row's depend on the batch: they first change at {} = {}, in {}",
                          form.axes.front().name, found.differs_at->m, where));
}

std::string coverage_text(const Report& report) {
  const Form& form = form_of(report.operation);
  const Domain& domain = report.domain;
  std::vector<std::string> tried;
  std::vector<std::string> declined;
  std::vector<std::string> never = {"shapes beyond " + form.text_of(domain.limit)};
  for (const Axis& axis : form.axes) {
    const std::int64_t granule = domain.granule.*axis.extent;
    tried.push_back(fmt::format("{} up to {}", axis.name, report.largest.*axis.extent));
    if (granule > 1) declined.push_back(fmt::format("{} is no multiple of {}", axis.name, granule));
  }
  int views_taken = 0;
  for (int operand = 0; operand < form.operand_count(); ++operand) {
    for (std::size_t i = 0; i < kViewFeatures.size(); ++i) {
      const bool at_base = domain.base.storage[operand].*kViewFeatures[i].amount != 0;
      views_taken += domain.views[operand][i] == Support::accepted ? 1 : 0;
      if (domain.views[operand][i] != Support::declined) continue;
      declined.push_back(
          fmt::format("{} {}", form.operands[operand].prose, at_base ? "is row-major" : kViewFeatures[i].words));
    }
  }
  if (views_taken > 0) tried.emplace_back(report.interface.views == Views::any ? "views" : "both layouts");
  if (report.interface.views != Views::any) never.emplace_back("views with gaps or offsets");
  if (domain.batches == Support::accepted) tried.emplace_back("batches");
  if (domain.batches == Support::declined) declined.emplace_back("there is a batch");
  if (!report.interface.batches) never.emplace_back("batches");
  if (domain.sums_everything) never.emplace_back("several rows, since it adds them all into one number");
  if (report.binades) {
    const auto [low, high] = report.binades->front();
    tried.push_back(fmt::format("values from 2^{} to 2^{}", low, high + 1));
  }

  std::string text = line("checked", report.checked == 0 ? "nothing"
                                                         : fmt::format("{} calls at {} shapes: {}", report.checked,
                                                                       report.shapes, fmt::join(tried, ", ")));
  if (report.declined > 0) {
    text += line("declined",
                 fmt::format("{} calls{}{}. The first was {}", report.declined, declined.empty() ? "" : ", where ",
                             fmt::join(declined, ", or "), report.first_refusal));
  }
  text += line("never tried", fmt::format("{}", fmt::join(never, "; ")));
  return text + line("to repeat", fmt::format("seed {} and {} calls, which took {:.1f} s", report.seed, report.calls,
                                              report.seconds));
}

std::string verdict_text(const Report& report) {
  const std::size_t faults = report.faults.size();
  if (faults > 0) return counted(faults, "fault") + ".";
  if (!report.is_sound()) return "inconclusive. " + why_inconclusive(report);
  const std::vector<std::string> narrow = narrower_than_types(report);
  if (narrow.empty()) return "sound.";
  return fmt::format("sound, but narrower than {}: {}.", name_of(report.dtype), fmt::join(narrow, "; "));
}

}  // namespace

std::string_view words_for(Rounding rounding) {
  switch (rounding) {
    case Rounding::nearest_even: return "nearest-even";
    case Rounding::nearest_away: return "nearest-away";
    case Rounding::toward_zero: return "toward-zero";
  }
  return {};
}

std::string to_text(const Report& report) {
  std::string text = wrapped(fmt::format("{}, {} of {}: {}", printable(report.interface.name),
                                         name_of(report.operation), name_of(report.dtype), verdict_text(report)),
                             0, 2);
  if (report.verdict() == Verdict::inconclusive) text += line("to do", advice_for_inconclusive(report));
  if (!report.faults.empty()) text += "\n";
  for (const Fault& fault : report.faults) text += fault_text(report, fault);
  if (!report.faults.empty()) text += "The audit\n";
  return text + arithmetic_text(report) + reproducibility_text(report) + coverage_text(report);
}

std::string to_text(const Reading& reading, Operation operation) {
  std::string text =
      wrapped(fmt::format("At {}: {}", form_of(operation).text_of(reading.setting.extents), order_text(reading)), 0, 2);
  if (reading.arithmetic) return text;
  for (const std::string& sentence : reading.evidence) text += line("evidence", sentence);
  return text;
}

}  // namespace ulpbench::audit
