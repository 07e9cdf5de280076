#include "judge/audit/faults/condition.hpp"

#include <fmt/format.h>

#include <cmath>
#include <functional>
#include <set>

namespace ulpbench::audit {
namespace {

constexpr std::size_t kFewestShapes = 6;
constexpr std::size_t kMostClauses = 6;
/// A clause is stated only if the failing calls would all meet it by chance less often than this.
constexpr double kChance = 2e-4;
/// Failing shapes are drawn near each other, so about this many count as one independent draw.
constexpr double kShapesPerDraw = 6;
/// Failing shapes are drawn at multiples of kUsualTile from each other, and may share a remainder by chance. So a
/// clause about a larger tile needs kValuesForLargeTile different extents.
constexpr std::int64_t kUsualTile = 64;
constexpr std::size_t kValuesForLargeTile = 24;
/// A range of remainders is stated only from this many values, since fewer often share one by chance.
constexpr std::size_t kValuesForRange = 8;
constexpr std::int64_t kLargestTile = 256;

struct Clause {
  std::string words;
  std::function<bool(const Setting&)> holds;
  double draws = 0;                          ///< independent failing calls that bear on it
  std::int64_t Extents::* extent = nullptr;  ///< the extent that the clause is about, if any
};

void add_extent_clauses(std::vector<Clause>& clauses, const Axis& axis, std::span<const Setting> failing,
                        double draws) {
  const auto of = [member = axis.extent](const Setting& setting) { return setting.extents.*member; };
  std::set<std::int64_t> values;
  for (const Setting& setting : failing) values.insert(of(setting));
  draws = std::max(draws, static_cast<double>(values.size() - 1));
  const std::int64_t least = *values.begin();
  const std::int64_t most = *values.rbegin();
  if (least == most) {
    // If all failures share one long extent, it may be the only long one that was drawn, so no clause names it.
    if (least > kUsualTile) return;
    clauses.push_back({fmt::format("{} is {}", axis.name, least), [=](auto& s) { return of(s) == least; }, draws});
    return;
  }
  for (std::int64_t tile = 2; tile <= kLargestTile; tile *= 2) {
    if (tile > most || (tile > kUsualTile && values.size() < kValuesForLargeTile)) break;
    std::set<std::int64_t> remainders;
    for (const std::int64_t value : values) remainders.insert(value % tile);
    const std::int64_t low = *remainders.begin();
    const std::int64_t high = *remainders.rbegin();
    if (low > 0) {
      clauses.push_back(
          {tile == 2 ? fmt::format("{} is odd", axis.name) : fmt::format("{} is no multiple of {}", axis.name, tile),
           [=](auto& s) { return of(s) % tile != 0; }, draws});
    }
    if (low != high && values.size() < kValuesForRange) continue;
    if (2 * (high - low + 1) > tile) continue;  // Most remainders fail, and the rest may not have been drawn.
    const std::string range = low == high ? std::to_string(low) : fmt::format("from {} to {}", low, high);
    clauses.push_back({fmt::format("{} mod {} is {}", axis.name, tile, range),
                       [=](auto& s) { return of(s) % tile >= low && of(s) % tile <= high; }, draws});
  }
  clauses.push_back({fmt::format("{} >= {}", axis.name, least), [=](auto& s) { return of(s) >= least; }, draws});
  clauses.push_back({fmt::format("{} <= {}", axis.name, most), [=](auto& s) { return of(s) <= most; }, draws});
}

/// All the clauses that every failing call meets.
std::vector<Clause> shared_clauses(const Form& form, std::span<const Setting> failing, double draws) {
  std::vector<Clause> clauses;
  for (int operand = 0; operand < form.operand_count(); ++operand) {
    for (const ViewFeature& feature : kViewFeatures) {
      clauses.push_back({fmt::format("{} {}", form.operands[operand].prose, feature.words),
                         [=](auto& s) { return s.storage[operand].*feature.amount != 0; }, draws});
    }
    clauses.push_back({fmt::format("{} is not dense and aligned", form.operands[operand].prose),
                       [=](auto& s) { return s.storage[operand] != Storage{}; }, draws});
  }
  clauses.push_back({"the batch has several matrices", [](auto& s) { return s.extents.batch > 1; }, draws});
  for (const Axis& axis : form.axes) {
    const std::size_t first = clauses.size();
    add_extent_clauses(clauses, axis, failing, draws);
    for (Clause& clause : std::span(clauses).subspan(first)) clause.extent = axis.extent;
  }
  std::erase_if(clauses, [&](const Clause& clause) { return !std::ranges::all_of(failing, clause.holds); });
  return clauses;
}

/// A significance test, on the calls that differ from a failing one only in the clause's extent. Some share of those
/// that meet the clause fail. Returns the chance that all the others would pass if they failed at the same rate.
double chance_among_neighbours(const Clause& clause, std::span<const Setting> failing,
                               std::span<const Setting> passing) {
  if (clause.extent == nullptr) return 1;
  const auto rest_of = [&](Extents extents) {
    extents.*clause.extent = 0;
    return extents;
  };
  std::set<Extents> rests;
  std::set<std::int64_t> inside;
  std::set<std::int64_t> outside;
  for (const Setting& setting : failing) {
    rests.insert(rest_of(setting.extents));
    inside.insert(setting.extents.*clause.extent);
  }
  const auto failed = static_cast<double>(inside.size());
  for (const Setting& setting : passing) {
    if (rests.contains(rest_of(setting.extents)))
      (clause.holds(setting) ? inside : outside).insert(setting.extents.*clause.extent);
  }
  return std::pow(1 - failed / static_cast<double>(inside.size() + 1), static_cast<double>(outside.size()));
}

}  // namespace

std::string common_condition(const Form& form, std::span<const Setting> failing, std::span<const Setting> passing) {
  std::set<Extents> shapes;
  for (const Setting& setting : failing) shapes.insert(setting.extents);
  if (shapes.size() < kFewestShapes) return {};

  const std::vector<Clause> clauses =
      shared_clauses(form, failing, static_cast<double>(shapes.size()) / kShapesPerDraw);
  std::vector<Setting> unexplained(passing.begin(), passing.end());
  std::vector<std::string_view> chosen;
  while (chosen.size() < kMostClauses && !unexplained.empty()) {
    const Clause* best = nullptr;
    double best_share = 1;
    for (const Clause& clause : clauses) {
      // Adding 1 to both counts keeps a handful of passing calls from giving a share of zero.
      const double share = static_cast<double>(std::ranges::count_if(unexplained, clause.holds) + 1) /
                           static_cast<double>(unexplained.size() + 1);
      if (share < best_share && (std::pow(share, clause.draws) < kChance ||
                                 chance_among_neighbours(clause, failing, unexplained) < kChance)) {
        best = &clause;
        best_share = share;
      }
    }
    if (best == nullptr) break;
    chosen.push_back(best->words);
    std::erase_if(unexplained, std::not_fn(best->holds));
  }
  const std::size_t calls = failing.size() + unexplained.size();
  if (chosen.empty()) return fmt::format("in {} of {} calls, with nothing clearly in common", failing.size(), calls);
  return fmt::format("only where {}; {} of {} such calls failed", fmt::join(chosen, " and "), failing.size(), calls);
}

}  // namespace ulpbench::audit
