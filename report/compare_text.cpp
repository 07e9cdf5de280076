#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "report/compare.hpp"
#include "report/rows/text.hpp"

namespace ulpbench::report {
namespace {

std::string format_section(std::vector<const RowChange*> changes, std::size_t most) {
  std::ranges::stable_sort(changes, std::greater(),
                           [](const RowChange* change) { return std::pair(change->regression, change->size); });
  std::vector<TextColumn> columns{{"", true}, {"variant", true}, {"problem", true}, {"change", true}};
  for (const RowChange* change : std::span(changes).first(std::min(most, changes.size()))) {
    columns[0].cells.emplace_back(change->regression ? "!" : "");
    columns[1].cells.push_back(change->variant);
    columns[2].cells.push_back(change->problem);
    columns[3].cells.push_back(change->detail);
  }
  std::string text =
      fmt::format("{}: {}\n{}", words_for(changes.front()->kind).heading, changes.size(), format_columns(columns));
  if (changes.size() > most) text += fmt::format("  and {} more; --all lists them\n", changes.size() - most);
  return "\n" + text;
}

std::string format_verdict(const RunComparison& comparison) {
  if (comparison.common_rows == 0) {
    return wrapped(
        "REGRESSION: the two sides have no rows in common. Rows match when their operation or function, variant, "
        "shape, types, distribution, seed, inputs, layout, axis, timing, layer and pass, backend, architecture, path "
        "and split of K are the same.");
  }
  const auto regressions = std::ranges::count_if(comparison.changes, &RowChange::regression);
  std::string text = fmt::format("Rows in common: {}. Unchanged within the noise: {}.", comparison.common_rows,
                                 comparison.unchanged_rows);
  const std::size_t not_compared = comparison.common_rows - comparison.compared_times;
  if (not_compared > 0) text += fmt::format(" Times not compared: {}.", not_compared);
  if (comparison.uncompared_errors > 0) text += fmt::format(" Errors not compared: {}.", comparison.uncompared_errors);
  if (regressions > 0) return fmt::format("REGRESSION: {} marked with !\n{}\n", regressions, text);
  if (comparison.compared_times > 0) return "No regression.\n" + text + "\n";
  if (!comparison.lost_all_times()) return "No regression, but no time was compared.\n" + text + "\n";
  return "NO PASS: no time could be compared, since another process used the GPU. Measure on an idle one.\n" + text +
         "\n";
}

}  // namespace

ChangeWords words_for(ChangeKind kind) {
  switch (kind) {
    case ChangeKind::missing: return {"missing", "Missing from NEW"};
    case ChangeKind::stopped_working: return {"stopped-working", "Newly failed or unsupported"};
    case ChangeKind::slower: return {"slower", "Slower"};
    case ChangeKind::less_accurate: return {"less-accurate", "Less accurate"};
    case ChangeKind::bits: return {"bits", "Changed bits"};
    case ChangeKind::contended: return {"contended", "Times not compared, since another process used the GPU"};
    case ChangeKind::faster: return {"faster", "Faster"};
    case ChangeKind::more_accurate: return {"more-accurate", "More accurate"};
    case ChangeKind::repaired: return {"repaired", "Now working"};
    case ChangeKind::added: return {"added", "Only in NEW"};
  }
  return {};
}

std::string format_comparison(const RunComparison& comparison, std::size_t most_per_kind) {
  std::string text = format_verdict(comparison);
  for (const std::string& warning : comparison.warnings) text += wrapped("Warning: " + warning, 0, 2);
  if (!comparison.upgrades.empty()) {
    text += wrapped(fmt::format("Software: {}", fmt::join(comparison.upgrades, "; ")), 0, 2);
  }

  std::map<ChangeKind, std::vector<const RowChange*>> sections;
  for (const RowChange& change : comparison.changes) sections[change.kind].push_back(&change);
  for (const auto& [kind, changes] : sections) text += format_section(changes, most_per_kind);
  return text;
}

}  // namespace ulpbench::report
