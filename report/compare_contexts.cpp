// How the machines and the software of two sets of results differ.
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "io/results/fields.hpp"
#include "report/compare.hpp"
#include "report/results.hpp"

namespace ulpbench::report {
namespace {

/// A spreadsheet saves the version "13.0" as "13" or "13,0".
std::string without_spreadsheet_changes(std::string version) {
  if (version.find_first_not_of("0123456789.,") != std::string::npos) return version;
  std::ranges::replace(version, ',', '.');
  if (version.ends_with(".0") && std::ranges::count(version, '.') == 1) version.resize(version.size() - 2);
  return version;
}

/// Such as "580.65 -> 590.12", or nothing if both sides have the same values.
std::string difference(const io::Field<io::Context>& field, std::span<const io::Run> old_runs,
                       std::span<const io::Run> new_runs) {
  const auto values_of = [&](std::span<const io::Run> runs) {
    std::set<std::string> values;
    for (const io::Run& run : runs) {
      const std::string value = without_spreadsheet_changes(field.get(run.context));
      values.insert(value.empty() ? "none" : value);
    }
    return values;
  };
  const auto before = values_of(old_runs);
  const auto after = values_of(new_runs);
  return before == after ? "" : fmt::format("{} -> {}", fmt::join(before, ", "), fmt::join(after, ", "));
}

void warn_of_contention(std::string_view side, std::span<const io::Run> runs, RunComparison& result) {
  const std::string warning = contention_warning(measurements_of(runs));
  if (!warning.empty()) result.warnings.push_back(fmt::format("in {}, {}", side, warning));
}

}  // namespace

void compare_contexts(std::span<const io::Run> old_runs, std::span<const io::Run> new_runs, RunComparison& result) {
  warn_of_contention("OLD", old_runs, result);
  warn_of_contention("NEW", new_runs, result);
  for (const io::Field<io::Context>& field : io::context_fields()) {
    const std::string change = difference(field, old_runs, new_runs);
    if (change.empty()) continue;
    if (field.name == "device") result.warnings.push_back("the devices differ: " + change);
    if (field.name == "sm_count") result.warnings.push_back("the numbers of SMs differ: " + change);
    if (field.name == "peak_sm_clock_mhz") result.warnings.push_back("the peak clocks differ: " + change + " MHz");
    if (field.name == "nvidia_tf32_override") result.warnings.push_back("NVIDIA_TF32_OVERRIDE differs: " + change);
    if (field.name == "cublas_emulation") result.warnings.push_back("cuBLAS's emulation variables differ: " + change);
    if (field.name.ends_with("version") || field.name == "commit") {
      result.upgrades.push_back(fmt::format("{} {}", field.name, change));
    }
  }
}

}  // namespace ulpbench::report
