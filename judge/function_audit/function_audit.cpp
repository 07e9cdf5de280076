#include "judge/function_audit/function_audit.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "judge/audit/sizes/smallest.hpp"
#include "judge/function_audit/symptoms.hpp"
#include "judge/function_audit/trial_runner.hpp"
#include "judge/verdict/wording.hpp"

namespace ulpbench::function_audit {
namespace {

/// The trials at one set of sizes, after two draws of the user's own values.
constexpr int kViewsAtSizes = 2;
constexpr int kChangesAtSizes = 6;
/// After the opening, only one in so many sets of sizes gets those trials. The others get one.
constexpr std::int64_t kSizesPerDeepTry = 4;
/// Declined sizes are made rounder up to this many times.
constexpr int kRounderSizes = 5;
/// `sound` needs this many judged trials, and more than this share of those on the user's own values.
constexpr std::int64_t kTrialsForVerdict = 20;
constexpr double kLeastJudgedShare = 0.5;

/// A failure that is not gross counts only if it comes again in two of so many other draws.
constexpr int kDrawsToConfirm = 4;
constexpr int kIdenticalCalls = 3;
/// At smaller sizes, a fault that needs changed values may miss by luck, and stale state needs an earlier call.
constexpr int kDrawsAtSmallerSizes = 2;
constexpr std::int64_t kMostTrialsToShrink = 60;
constexpr std::size_t kTrialsNearFault = 60;
constexpr std::size_t kMostFaults = 4;
/// Each takes several trials to confirm and to strip, which the search for faults needs more.
constexpr std::size_t kMostUnstable = 8;
/// A condition needs so many failing trials. They are drawn near each other, so two count as one draw.
constexpr std::size_t kFailuresForCondition = 6;
constexpr double kFailuresPerDraw = 2;

/// Failures that agree in this are taken to have one cause.
struct Likeness {
  Symptom symptom;
  bool has_views;
  bool has_changes;
  auto operator<=>(const Likeness&) const = default;
};

Likeness likeness_of(const Result& result) {
  return {result.symptom, !result.trial.views.empty(), !result.trial.changes.empty()};
}

class Search {
 public:
  Search(Subject& subject, const Options& options, const std::function<void(const audit::Progress&)>& progress)
      : options_(options),
        random_(~options.seed),
        size_drawer_(options.sizes, options.seed),
        report_{.name = options.name, .sizes = options.sizes, .seed = options.seed},
        runner_(subject, options, progress, {random_, size_drawer_, change_drawer_}, report_) {}

  Report run() {
    try {
      for (std::size_t draw = 0; draw < kOpeningDraws; ++draw) try_sizes(size_drawer_.next(), /*in_depth=*/true);
      for (std::int64_t draw = 1;; ++draw) try_sizes(size_drawer_.next(), draw % kSizesPerDeepTry == 0);
    } catch (const audit::Ended&) {
      return finish();
    }
  }

 private:
  void try_sizes(Shape sizes, bool in_depth) {
    runner_.set_stage("trying sizes");
    Result first = runner_.attempt({.sizes = sizes});
    for (int again = 0; again < kRounderSizes && first.is_refusal(); ++again) {
      size_drawer_.note_declined();
      if (Shape rounder = size_drawer_.rounder(sizes); rounder != sizes)
        first = runner_.attempt({.sizes = sizes = rounder});
    }
    if (first.is_refusal() || follow(first) || !in_depth) return;
    const Result second = runner_.attempt({.sizes = sizes}, /*repeat=*/true);
    if (second.is_refusal() || follow(second)) return;

    const std::shared_ptr<const Sample> samples[] = {first.trial.sample, second.trial.sample};
    for (int i = 0; i < kViewsAtSizes + kChangesAtSizes; ++i) {
      Trial trial{sizes, samples[i % 2]};
      if (i >= kViewsAtSizes) {
        trial.changes = change_drawer_.draw(*trial.sample, random_);
      } else if (options_.views) {
        trial.views = draw_views(*trial.sample, runner_.share_spent(), random_);
      }
      if (!trial.changes.empty() || !trial.views.empty()) follow(runner_.attempt(trial));
    }
  }

  /// Returns whether the result shows a fault.
  bool follow(const Result& result) {
    if (!result.failed()) return false;
    if (result.is_fault()) {
      const auto lead = leads_.find(likeness_of(result));
      if (lead != leads_.end()) return add_failure(report_.faults[lead->second], result);
    } else if (report_.unstable.size() == kMostUnstable || adds_nothing_to_unstable(result)) {
      return false;
    }
    runner_.set_stage("examining a failure");
    const bool is_fault = result.is_fault() ? open_fault(result) : open_unstable(result);
    runner_.set_stage("trying sizes");
    return is_fault;
  }

  static bool add_failure(Finding& fault, const Result& result) {
    fault.failing.push_back(facts_of(result.trial));
    return true;
  }

  /// Digits that are lost at a tiny size say nothing about the changes.
  bool adds_nothing_to_unstable(const Result& result) const {
    const std::vector<std::string> changes = describe_changes(result.trial);
    if (result.trial.is_tiny && !changes.empty()) return true;
    return std::ranges::any_of(report_.unstable, [&](const Result& known) {
      const std::vector<std::string> needed = describe_changes(known.trial);
      const auto is_made = [&](const std::string& change) { return std::ranges::count(changes, change) > 0; };
      return needed.empty() == changes.empty() && std::ranges::all_of(needed, is_made);
    });
  }

  /// Lost digits that do not come again on the same arguments are a race. With fewer changes, they may prove a fault.
  bool open_unstable(Result result) {
    if (is_gross(result.judgement) && runner_.attempt(result.trial).symptom == Symptom::none) {
      result.symptom = Symptom::wrong_values;
      return follow(result);
    }
    if (!is_confirmed(result)) return false;
    report_.unstable.push_back(result);  // The audit may end while it is stripped.
    if (result.trial.changes.size() > 1) strip(result);
    report_.unstable.pop_back();
    if (result.is_fault()) return follow(result);
    report_.unstable.push_back(std::move(result));
    return false;
  }

  bool is_confirmed(const Result& result) {
    if (!result.message.empty() || is_gross(result.judgement)) return true;
    int failures = 0;
    for (int draw = 0; draw < kDrawsToConfirm && failures < 2; ++draw) {
      failures += runner_.attempt_at(result.trial.sizes, result.trial).failed();
    }
    report_.chance_failures += failures < 2;
    return failures == 2;
  }

  /// The audit may end in any trial, so the fault is entered first and improved in place.
  bool open_fault(const Result& result) {
    if (!is_confirmed(result)) return false;
    Finding& fault = report_.faults.emplace_back(Finding{.smallest = result});
    for (int again = 1; again < kIdenticalCalls; ++again) {
      fault.identical_failures += runner_.attempt(result.trial).failed();
      ++fault.identical_calls;
    }
    // Where the same call may pass, a passing call proves nothing about what the fault needs.
    if (!fault.is_intermittent()) strip(fault.smallest);

    const auto known = std::ranges::find_if(report_.faults, [&](const Finding& other) {
      const Likeness one = likeness_of(fault.smallest);
      const Likeness two = likeness_of(other.smallest);
      return fault.is_intermittent() || other.is_intermittent() ? fault.is_intermittent() == other.is_intermittent()
             : one.has_views && two.has_views                   ? true  // A misread view gives numbers or NaN.
                                                                : one == two;
    });
    leads_[likeness_of(result)] = static_cast<std::size_t>(known - report_.faults.begin());
    add_failure(*known, fault.smallest);
    if (&*known != &fault) {
      report_.faults.pop_back();
      return true;
    }
    if (!fault.is_intermittent()) {
      shrink(fault);
      find_need_of_nan(fault);
    }
    try_neighbours(fault, result.trial.sizes);
    if (options_.stop_at_fault || report_.faults.size() == kMostFaults) throw audit::Ended();
    return true;
  }

  /// Takes away each change and each feature of a view that the failure does not need.
  void strip(Result& result) {
    const auto take = [&](const Trial& plainer) {
      const Result other = runner_.attempt(plainer);
      if (result.is_fault() ? other.is_fault() : other.failed()) result = other;
    };
    const Trial given = result.trial;
    for (const auto& [name, change] : given.changes) {
      Trial trial = result.trial;
      trial.changes.erase(name);
      take(trial);
    }
    for (const auto& [name, storage] : given.views) {
      Trial trial = result.trial;
      trial.views.erase(name);
      take(trial);
      for (const audit::ViewFeature& feature : audit::kViewFeatures) {
        trial = result.trial;
        if (!trial.views.contains(name) || std::exchange(trial.views[name].*feature.amount, 0) == 0) continue;
        if (trial.views[name] != audit::Storage{}) take(trial);
      }
    }
  }

  void find_need_of_nan(Finding& fault) {
    if (fault.smallest.symptom > Symptom::not_finite) return;
    const auto passes_without = [&](bool Trial::* nan) {
      Trial trial = fault.smallest.trial;
      trial.*nan = false;
      return runner_.attempt(trial).symptom == Symptom::none;
    };
    fault.needs_nan_around = passes_without(&Trial::nan_around);
    fault.needs_nan_in_free_memory = passes_without(&Trial::nan_in_free_memory);
  }

  void shrink(Finding& fault) {
    runner_.set_stage("shrinking a fault");
    const Trial& best = fault.smallest.trial;
    const int draws = best.changes.empty() && best.seen_sizes.size() < best.sizes.size() ? 1 : kDrawsAtSmallerSizes;
    std::int64_t trials = 0;
    audit::shrink_sizes(best.sizes, [&](const Shape& sizes) {
      for (int draw = 0; draw < draws && size_drawer_.allows(sizes) && trials++ < kMostTrialsToShrink; ++draw) {
        const Result result = runner_.attempt_at(sizes, best);
        if (result.is_refusal()) break;
        if (result.symptom != fault.smallest.symptom) continue;
        fault.smallest = result;
        return add_failure(fault, result);
      }
      return false;
    });
    fault.is_shrunk = true;
  }

  /// Trials with the fault's views and changes at other sizes, and some without them.
  void try_neighbours(Finding& fault, Shape from) {
    runner_.set_stage("trying calls near a fault");
    const std::vector<Shape> steps = size_drawer_.steps_from(from);
    for (std::size_t i = 0; i < kTrialsNearFault; ++i) {
      Trial trial = fault.smallest.trial;
      if (i >= steps.size() && random_.percent(20)) {
        trial.changes.clear();
        trial.views.clear();
      }
      const Shape sizes = i < steps.size() ? steps[i] : random_.percent(20) ? from : size_drawer_.neighbour(from);
      const Result result = runner_.attempt_at(sizes, trial);
      if (!result.is_fault()) continue;
      const auto lead = leads_.find(likeness_of(result));
      const bool is_other_fault = lead != leads_.end() && &report_.faults[lead->second] != &fault;
      if (is_other_fault || (trial.views.empty() && !fault.smallest.trial.views.empty())) continue;
      add_failure(fault, result);
      from = result.trial.sizes;
    }
  }

  std::string shortfall() const {
    if (std::string of_sizes = size_drawer_.shortfall(); !of_sizes.empty()) return of_sizes;
    const std::int64_t trials = report_.trials - report_.trials_of_empty_arrays;
    if (trials == 0) return "every call had empty arrays";
    if (trials < kTrialsForVerdict) {
      return fmt::format("{} judged, and a verdict needs {}", counted(trials, "trial"), kTrialsForVerdict);
    }
    const auto judged = static_cast<double>(report_.trials - report_.trials_of_values);
    const bool judged_most = judged > kLeastJudgedShare * (judged + static_cast<double>(report_.unjudged.count));
    return judged_most ? "" : "most of your arguments do not tell right from wrong";
  }

  /// Changed values make a small fault show at more sizes. It is the same fault if it shrinks to the same sizes.
  void drop_repeated_faults() {
    const auto is_plain = [](const Trial& trial) { return trial.changes.empty() && trial.views.empty(); };
    std::set<Shape> plain;
    for (const Finding& fault : report_.faults) {
      if (is_plain(fault.smallest.trial)) plain.insert(fault.smallest.trial.sizes);
    }
    std::erase_if(report_.faults, [&](const Finding& fault) {
      return !is_plain(fault.smallest.trial) && plain.contains(fault.smallest.trial.sizes);
    });
  }

  Report finish() {
    runner_.finish();
    drop_repeated_faults();
    std::vector<audit::SizeName> names;
    names.reserve(options_.sizes.size());
    for (const Size& size : options_.sizes) names.push_back({size.name, !size.choices.empty()});
    for (Finding& fault : report_.faults) {
      if (fault.failing.size() < kFailuresForCondition) continue;
      const double draws = static_cast<double>(fault.failing.size()) / kFailuresPerDraw;
      fault.condition = audit::what_is_common(names, fault.failing, runner_.passing(), {.draws = draws});
    }
    std::ranges::stable_sort(report_.unstable, {}, [](const Result& result) { return result.trial.changes.size(); });
    report_.sizes_judged = size_drawer_.judged();
    if (report_.faults.empty()) report_.shortfall = shortfall();
    report_.whole_number_arguments = change_drawer_.left_alone();
    return std::move(report_);
  }

  const Options& options_;
  audit::Random random_;
  SizeDrawer size_drawer_;
  ChangeDrawer change_drawer_;
  Report report_;
  TrialRunner runner_;
  std::map<Likeness, std::size_t> leads_;  ///< into the report's faults
};

}  // namespace

Report run(Subject& subject, const Options& options, const std::function<void(const audit::Progress&)>& progress) {
  return Search(subject, options, progress).run();
}

}  // namespace ulpbench::function_audit
