// Measures how often `explain` is right, and prints tables. docs/explain.md has their totals.
// Usage: explain_rates KIND SEED TRIALS. Each trial that goes wrong, or whose fault is not named, is listed on stderr.
//
// The trials simulate libraries: tensor cores and CUDA cores, K split into up to 48 parts that meet in fp32 or 16 bits,
// and orders that no replay has. They draw products of up to 64×64 and 1 to 64 sums, with K from 32 to 16384. A fault
// makes the error more than three times the honest one. The assertions' honest trials have a single element, which is
// their hardest case.
#include <fmt/format.h>

#include <algorithm>
#include <exception>
#include <map>
#include <string>

#include "reference/text/text.hpp"
#include "tests/explain/rates/trials.hpp"

namespace ulpbench::explain {
namespace {

constexpr std::int64_t kLongest = 16384;

struct Tally {
  int trials = 0;
  int honest = 0;
  int tied = 0;
  int inconclusive = 0;
  int faults = 0;
  int named = 0;

  void add(const Outcome& outcome) {
    ++trials;
    ++(outcome.is_plainly_honest()               ? honest
       : passes(outcome.found)                   ? tied
       : outcome.found.verdict == Verdict::fault ? faults
                                                 : inconclusive);
    named += static_cast<int>(std::ranges::count(outcome.found.causes, outcome.injected, &Cause::tag));
  }
};

bool has_impossible_cause(const Outcome& outcome) {
  return std::ranges::any_of(outcome.found.causes, [](const Cause& cause) {
    return cause.tag == Tag::fp8_accumulator || cause.tag == Tag::e4m3_operands || cause.tag == Tag::e5m2_operands ||
           cause.tag == Tag::bf16x3 || cause.tag == Tag::fixed_point_operands;
  });
}

/// Kinds of trials that are judged as the assertions do, so that only passing counts.
struct Battery {
  std::string_view name;
  bool should_pass;
  Outcome (*trial)(std::uint64_t seed, std::uint64_t trial);
};

constexpr Battery kBatteries[] = {
    {"short", true, [](auto seed, auto trial) { return single_element(seed, trial, {1, 1 << 10}); }},
    {"medium", true, [](auto seed, auto trial) { return single_element(seed, trial, {1 << 10, 1 << 16}); }},
    {"long", true, [](auto seed, auto trial) { return single_element(seed, trial, {1 << 16, 1 << 22}); }},
    {"lost", false,
     [](auto seed, auto trial) { return single_element_with_lost_terms(seed, trial, {1 << 14, 1 << 22}, 0.001); }},
    {"asserted", false, [](auto seed, auto trial) {
       return faulty_trial(seed, trial, kLongest, {.expect = std::string(kUsualAccuracy)});
     }}};

int count_wrong(const Battery& battery, std::uint64_t seed, std::uint64_t trials) {
  int wrong = 0;
  for (std::uint64_t trial = 0; trial < trials; ++trial) {
    const Outcome outcome = battery.trial(seed, trial);
    if (passes(outcome.found) == battery.should_pass) continue;
    ++wrong;
    fmt::print(stderr, "{}: {}: {}; {}\n", trial, outcome.text, one_line(outcome.found),
               outcome.found.expectation.value_or(Expectation{}).detail);
  }
  fmt::print("{} of {} {}\n", wrong, trials, battery.should_pass ? "fail" : "pass");
  return 0;
}

int measure(std::string_view kind, std::uint64_t seed, std::uint64_t trials) {
  std::map<std::string, Tally> tallies;
  for (std::uint64_t trial = 0; trial < trials; ++trial) {
    const Outcome outcome = kind == "honest"   ? honest_trial(seed, trial, kLongest)
                            : kind == "faulty" ? faulty_trial(seed, trial, kLongest)
                                               : default_call(seed, trial, kLongest);
    tallies["All"].add(outcome);
    if (kind != "calls")
      tallies[fmt::format("{} of {}", outcome.is_sum ? "Sums" : "Products", name_of(outcome.values))].add(outcome);
    if (kind == "honest" && outcome.values != Values::ones) {
      tallies["Random values"].add(outcome);
      tallies[outcome.is_coarse ? "Random values, 16-bit or fp8 partial sums"
                                : "Random values, fp32 or fp64 partial sums"]
          .add(outcome);
    }
    const bool impossible = kind == "calls" && has_impossible_cause(outcome);
    if (impossible) tallies["With a cause that such a call cannot have"].add(outcome);
    const bool went_wrong =
        kind == "calls" ? impossible || !passes(outcome.found) : outcome.is_plainly_honest() == (kind == "faulty");
    const bool misnamed =
        kind == "faulty" && std::ranges::count(outcome.found.causes, outcome.injected, &Cause::tag) == 0;
    if (went_wrong || misnamed)
      fmt::print(stderr, "{}, {}: {}: {}\n", trial, went_wrong ? "wrong" : "not named", outcome.text,
                 one_line(outcome.found));
  }
  fmt::print(
      "| | Trials | Honest | Honest, tied with a fault | Inconclusive | Fault | The injected one "
      "|\n|---|--:|--:|--:|--:|--:|--:|\n");
  for (const auto& [name, tally] : tallies) {
    fmt::print("| {} | {} | {} | {} | {} | {} | {} |\n", name, tally.trials, tally.honest, tally.tied,
               tally.inconclusive, tally.faults, tally.named);
  }
  return 0;
}

}  // namespace
}  // namespace ulpbench::explain

int main(int count, char** arguments) try {
  using namespace ulpbench::explain;
  if (count == 4) {
    const std::string_view kind = arguments[1];
    const auto seed = ulpbench::parse_all<std::uint64_t>(arguments[2]);
    const auto trials = ulpbench::parse_all<std::uint64_t>(arguments[3]);
    const auto* battery = std::ranges::find(kBatteries, kind, &Battery::name);
    if (seed && trials && battery != std::end(kBatteries)) return count_wrong(*battery, *seed, *trials);
    if (seed && trials && (kind == "honest" || kind == "faulty" || kind == "calls"))
      return measure(kind, *seed, *trials);
  }
  std::fputs("usage: explain_rates honest|faulty|calls|short|medium|long|lost|asserted SEED TRIALS\n", stderr);
  return 2;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
