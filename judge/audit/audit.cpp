// Orders the trials and probes of an audit, and collects its report. audit.hpp gives the method.
//
// A trial of 0 and ±1 has at most 127 nonzero terms in each element, or as many as the kernel is seen to count exactly.
// Even a bf16 accumulator is then exact in any order, and scales move a result by far less than 1. The elements cover K
// together, and each has its first and last terms. Denser inputs only raise a suspicion, which a sparse one must
// confirm. Random values fill the same places, at both ends of the range and at scales between.
//
// A fixed list of shapes comes first: tails of tiles, then each axis at its limit. Drawn extents lie on, just under and
// just over multiples of a tile. A short audit keeps 100 calls back for a diagnosis.
#include "judge/audit/audit.hpp"

#include <fmt/format.h>

#include <cmath>

#include "judge/audit/faults/condition.hpp"
#include "judge/audit/faults/search.hpp"
#include "judge/audit/faults/shapes.hpp"
#include "judge/audit/faults/values.hpp"
#include "judge/audit/report/reproduction.hpp"

namespace ulpbench::audit {
namespace {

/// How many ragged shapes are tried before the base setting. Few, since a kernel may spend seconds tuning for each.
constexpr std::size_t kFirstTails = 2;
/// The calls that diagnosing and shrinking a fault usually take. A short audit stops searching when only this many are
/// left. If no fault needs them, they go to measuring the order of additions and the reproducibility.
constexpr std::int64_t kCallsKeptBack = 100;
/// How many random trials run between the measurements of the arithmetic, so that a short audit gets some of each.
constexpr std::int64_t kFirstTrials = 200;
constexpr std::int64_t kTrialsBeforeSurvey = 100;
constexpr std::int64_t kTrialsBetweenReadings = 350;

/// An accumulator with this many bits adds thousands of ones exactly.
constexpr int kWideAccumulatorBits = 20;

/// One cause can give several diagnoses. A vague one is left out where another says more.
bool is_explained_by_another(const Diagnosis& diagnosis, std::span<const Case> cases) {
  const auto has = [&](Tag tag) {
    return std::ranges::any_of(cases, [&](const Case& c) { return c.diagnosis.tag == tag; });
  };
  // A result of nothing but zeros is what many faults give at a tiny shape.
  if (diagnosis.tag == Tag::unwritten_region && diagnosis.symptom == Symptom::all_zero) {
    return has(Tag::missing_terms) || has(Tag::stale_state);
  }
  const bool is_linear = has(Tag::scaled) || has(Tag::offset);
  if (diagnosis.tag == Tag::value_dependent) return is_linear;
  return diagnosis.tag == Tag::unexplained && !diagnosis.is_intermittent() && (is_linear || has(Tag::value_dependent));
}

class Audit {
 public:
  Audit(Kernel& kernel, const Options& options, const Callbacks& callbacks)
      : options_(options),
        form_(form_of(options.operation)),
        caller_(kernel, form_, options.dtype, checked({options.calls, options.seconds}, kDefaultSeconds, options.flags),
                callbacks),
        random_(options.seed),
        report_{.operation = options.operation,
                .dtype = options.dtype,
                .interface = caller_.interface(),
                .seed = options.seed,
                .flags = options.flags} {
    Extents& limit = report_.domain.limit;
    limit = options.max_shape.empty() ? form_.default_limit
                                      : form_.extents_of(options.max_shape, spelled("max_shape", options.flags));
    if (options.shape.empty()) return;
    wanted_ = form_.extents_of(options.shape, spelled("shape", options.flags));
    for (const Axis& axis : form_.axes) {
      if ((*wanted_).*axis.extent > limit.*axis.extent && !options.max_shape.empty()) {
        throw std::invalid_argument(fmt::format("{} is {}, which is beyond {} {}", spelled("shape", options.flags),
                                                form_.text_of(*wanted_), spelled("max_shape", options.flags),
                                                form_.text_of(limit)));
      }
    }
  }

  Report run() && {
    std::optional<Crash> crash;
    try {
      follow_plan();
    } catch (const Ended&) {
      if (caller_.calls() > 0 && caller_.refusals() == caller_.calls()) {
        throw std::invalid_argument(caller_.describe_refusals());
      }
    } catch (const Crash& error) {
      crash = error;
    }
    if (search_) collect_search();
    if (crash) add_crash(*crash);
    report_.calls_made = caller_.calls();
    // `calls` must repeat this audit. If it ended before its limit on calls, that takes the kept-back calls on top.
    report_.calls = caller_.calls() + std::min(caller_.calls_left(), kCallsKeptBack);
    report_.declined = caller_.refusals();
    report_.first_refusal = caller_.first_refusal();
    report_.result_type = caller_.result_type();
    report_.seconds = caller_.seconds();
    return std::move(report_);
  }

 private:
  /// Never returns: the Caller throws Ended when the calls or the time are spent, or Crash.
  void follow_plan() {
    Domain& domain = report_.domain;
    try_what_a_verdict_needs();
    if (report_.has_widths) probing("reading the arithmetic", [&] { add_reading(domain.base); });
    probing("repeating calls", [&] {
      read_reproducibility(caller_, domain, report_.groundwork, random_.bits(), report_.reproducibility);
    });
    search_->run(kTrialsBeforeSurvey);
    if (report_.has_widths) {
      probing("reading other shapes", [&] { report_.changes = find_changes(caller_, domain, report_.groundwork); });
    }
    for (const Setting& setting : telling_settings(domain)) {
      search_->run(kTrialsBetweenReadings);
      if (report_.has_widths) probing("reading other shapes", [&] { add_reading(setting); });
    }
    for (;;) search_->run(kTrialsBetweenReadings);
  }

  /// The trials without which the verdict is inconclusive. Only the random ones at the end depend on the seed.
  void try_what_a_verdict_needs() {
    Domain& domain = report_.domain;
    report_.untried = "the tails of tiles";
    caller_.begin_stage("finding a shape that it takes");
    find_base(domain, caller_, wanted_, random_);
    search_.emplace(caller_, domain, options_.stop_at_fault);
    const auto attempt_all = [&](std::span<const Setting> settings) {
      for (const Setting& setting : settings) {
        caller_.begin_stage("trying shapes");
        search_->attempt(setting);
      }
    };
    std::vector<Setting> tails = tail_settings(domain);
    tails.resize(std::min(tails.size(), kFirstTails));
    tails.push_back(domain.base);
    attempt_all(tails);

    report_.untried = "random values at every scale";
    if (is_float(options_.dtype) && is_float(*caller_.result_type())) {
      Probe probe(caller_, domain.base);
      probing("reading the range", [&] { report_.largest_values = read_largest(probe); });
    }
    search_->attempt_scales(domain.base, report_.largest_values);
    has_judged_values_ = has_values(caller_);
    report_.untried = "the widths of the arithmetic";
    probing("reading the arithmetic", [&] { read_widths(); });

    report_.untried = "views and small shapes";
    explore(domain, caller_, [&](const Setting& setting) { return search_->attempt(setting); });
    std::vector<Setting> more_tails = tail_settings(domain);
    std::erase_if(more_tails, [&](const Setting& setting) { return std::ranges::count(tails, setting) > 0; });
    attempt_all(more_tails);
    search_->attempt_scales(tail_settings(domain).front(), report_.largest_values);
    report_.untried = "the largest shapes";
    attempt_all(limit_settings(domain));
    search_->attempt_long_sum(thin_setting(domain));
    report_.untried.clear();

    search_->seed(random_.bits());
    for (std::int64_t trial = 0; trial < kFirstTrials; ++trial) {
      if (search_->has_enough_shapes() && caller_.calls_left() < kCallsKeptBack) break;
      search_->run(1);
    }
  }

  /// Runs one measurement of the arithmetic. If the kernel declines one of its calls, that measurement stays unknown.
  void probing(std::string_view stage, const std::function<void()>& probe) {
    caller_.begin_stage(stage);
    try {
      probe();
    } catch (const Unreadable&) {
      return;
    }
  }

  void read_widths() {
    Probe probe(caller_, report_.domain.base);
    if (!is_float(options_.dtype) || probe.extents().k < kShortestProbe) return;
    Groundwork& groundwork = report_.groundwork;
    groundwork.exponents = measure_exponents(probe);
    groundwork.precision = read_precision(probe, groundwork.exponents);
    report_.has_widths = true;
    search_->allow({groundwork.precision.accumulator.at_least >= kWideAccumulatorBits, keeps_halves(probe)});
    report_.specials = read_specials(probe, groundwork.exponents);
  }

  void add_reading(const Setting& setting) {
    const Reading& reading = report_.readings.emplace_back(
        read_arithmetic(caller_, setting, report_.groundwork, report_.known_conversions(), options_.seed));
    if (!reading.repeats_bits && report_.reproducibility.deterministic.value_or(true)) {
      report_.reproducibility = {.deterministic = false, .differs_at = setting.extents};
    }
  }

  void add_fault(const Diagnosis& diagnosis, std::string condition) {
    const Setting& setting = diagnosis.trial.setting;
    report_.faults.push_back({.tag = diagnosis.tag,
                              .detail = diagnosis.detail,
                              .shape = form_.text_of(setting.extents),
                              .views = describe_views(form_, setting),
                              .condition = std::move(condition),
                              .runs = diagnosis.runs,
                              .failures = diagnosis.failures,
                              .reproduction = reproduction(caller_, diagnosis)});
  }

  void collect_search() {
    const std::vector<Case>& cases = search_->cases();
    Extents& largest = report_.largest;
    const auto count = [&](const std::vector<Setting>& settings) {
      report_.checked += std::ssize(settings);
      for (const Setting& setting : settings) {
        for (const Axis& axis : form_.axes)
          largest.*axis.extent = std::max(largest.*axis.extent, setting.extents.*axis.extent);
      }
    };
    count(search_->passing());
    for (const Case& c : cases) {
      count(c.failing);
      if (is_explained_by_another(c.diagnosis, cases)) continue;
      // A fault that depends on the values passes at the same shapes with other values, so no condition on shapes fits.
      const bool by_shape = !c.diagnosis.trial.pattern.magnitudes;
      add_fault(c.diagnosis, by_shape ? common_condition(form_, c.failing, search_->passing()) : "");
      report_.faults.back().is_finished = c.is_finished;
    }
    report_.shapes = search_->shapes();
    report_.largest_error = search_->largest_error();
    const Scales& scales = search_->tolerance().scales();
    if (has_judged_values_) report_.binades = {scales.of_operand(0), scales.of_operand(1)};
  }

  void add_crash(const Crash& crash) {
    const Trial ones{crash.setting, ones_between(0, std::min(crash.setting.extents.k, kMostExactTerms))};
    add_fault({.tag = Tag::crash,
               .detail = fmt::format("the call failed, and the audit could not go on: {}", crash.what()),
               .trial = search_ ? search_->latest_at(crash.setting) : ones,
               .symptom = Symptom::none},
              {});
  }

  const Options& options_;
  const Form& form_;
  Caller caller_;
  Random random_;
  Report report_;
  std::optional<Extents> wanted_;
  std::optional<TrialSearch> search_;
  bool has_judged_values_ = false;
};

}  // namespace

Report run(Kernel& kernel, const Options& options, const Callbacks& callbacks) {
  return Audit(kernel, options, callbacks).run();
}

Reading read_at(Kernel& kernel, const Report& report, const Shape& shape, std::optional<bool> transposed) {
  const Form& form = form_of(report.operation);
  Setting setting{form.extents_of(shape, "shape"), report.domain.base.storage};
  if (!report.has_widths) {
    throw std::invalid_argument(
        "this audit did not read the widths that a reading builds on: it needs float operands, and a "
        "few hundred calls");
  }
  Caller caller(kernel, form, report.dtype);
  if (transposed) setting.storage[form.operand_count() - 1].transposed = *transposed ? 1 : 0;
  if (!setting.is_dense() && caller.interface().views == Views::dense) {
    throw std::invalid_argument("layout: this kernel is given only row-major operands");
  }
  try {
    if (caller.call(setting, zero_operands(form, report.dtype, setting)).status != Outcome::Status::done)
      throw Unreadable();
    return read_arithmetic(caller, setting, report.groundwork, report.known_conversions(), report.seed);
  } catch (const Unreadable&) {
    throw std::invalid_argument(caller.refusals() > 0 ? "shape: the kernel declined " + caller.first_refusal()
                                                      : "shape: the result has the wrong shape at " + to_string(shape));
  } catch (const Crash& crash) {
    throw std::runtime_error(fmt::format("the kernel crashed at {}: {}", to_string(shape), crash.what()));
  }
}

}  // namespace ulpbench::audit
