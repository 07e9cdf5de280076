#include "judge/function_audit/function_audit.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <utility>

#include "judge/audit/sizes/smallest.hpp"
#include "judge/function_audit/draws.hpp"
#include "judge/function_audit/symptoms.hpp"
#include "judge/verdict/wording.hpp"

namespace ulpbench::function_audit {
namespace {

constexpr double kDefaultSeconds = 60;
/// The trials at one set of sizes, after two draws of the user's own values.
constexpr int kViewsAtSizes = 2;
constexpr int kChangesAtSizes = 6;
/// After the opening, only one in so many sets of sizes gets those trials. The others get one.
constexpr std::int64_t kSizesPerDeepTry = 4;
/// Declined sizes are made rounder up to this many times.
constexpr int kRounderSizes = 5;
/// The audit gives up after this many trials in a row that were declined or had no true answer.
constexpr int kMostRefusalsInRow = 200;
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

bool is_refusal(const Result& result) {
  return result.symptom == Symptom::declined || result.symptom == Symptom::no_answer;
}

class Search {
 public:
  Search(Subject& subject, const Options& options, const std::function<void(const audit::Progress&)>& progress)
      : subject_(subject),
        options_(options),
        limits_(audit::checked(options.limits, kDefaultSeconds)),
        progress_(progress),
        random_(~options.seed),
        size_drawer_(options.sizes, options.seed),
        examiner_(options.declares_format),
        report_{.name = options.name, .sizes = options.sizes, .seed = options.seed} {
    if (limits_.calls) subject.limit_calls(*limits_.calls);
  }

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
    stage_ = "trying sizes";
    Result first = attempt({.sizes = sizes});
    for (int again = 0; again < kRounderSizes && is_refusal(first); ++again) {
      size_drawer_.note_declined();
      if (Shape rounder = size_drawer_.rounder(sizes); rounder != sizes) first = attempt({.sizes = sizes = rounder});
    }
    if (is_refusal(first) || follow(first) || !in_depth) return;
    const Result second = attempt({.sizes = sizes}, /*repeat=*/true);
    if (is_refusal(second) || follow(second)) return;

    const std::shared_ptr<const Sample> samples[] = {first.trial.sample, second.trial.sample};
    for (int i = 0; i < kViewsAtSizes + kChangesAtSizes; ++i) {
      Trial trial{sizes, samples[i % 2]};
      if (i >= kViewsAtSizes) {
        trial.changes = change_drawer_.draw(*trial.sample, random_);
      } else if (options_.views) {
        trial.views = draw_views(*trial.sample, random_);
      }
      if (!trial.changes.empty() || !trial.views.empty()) follow(attempt(trial));
    }
  }

  /// Every trial goes through here. One without a sample gets a new one.
  Result attempt(Trial trial, bool repeat = false) {
    check_limits();
    trial.is_tiny = size_drawer_.is_tiny(trial.sizes);
    trial.seen_sizes = size_drawer_.seen_before(trial.sizes);
    Result result{trial, Symptom::no_answer};
    try {
      if (!trial.sample) draw_sample(trial);
      result = examiner_.examine(trial, repeat);
    } catch (const NoAnswer& error) {
      result.message = error.what();
    }
    count(result);
    if (result.symptom == Symptom::crash) {
      report_.faults.push_back({result});
      throw audit::Ended();
    }
    return result;
  }

  /// Drops the changes and views that the new arguments cannot take.
  void draw_sample(Trial& trial) {
    trial.sample = subject_.make(trial.sizes, static_cast<std::uint32_t>(random_.bits()));
    change_drawer_.learn_from(*trial.sample);
    const std::vector<Argument>& arguments = trial.sample->arguments();
    std::erase_if(trial.changes, [&](const auto& change) {
      const auto argument = std::ranges::find(arguments, change.first, &Argument::name);
      return argument == arguments.end() || !change_drawer_.allows(*argument, change.second);
    });
    std::erase_if(trial.views, [&](const auto& view) {
      const auto argument = std::ranges::find(arguments, view.first, &Argument::name);
      return argument == arguments.end() || argument->strides.empty();
    });
  }

  Result attempt_at(const Shape& sizes, Trial like) {
    like.sizes = sizes;
    like.sample = nullptr;
    return attempt(std::move(like));
  }

  double seconds() const { return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count(); }

  void check_limits() {
    audit::Progress now{stage_, subject_.calls(), seconds(), static_cast<int>(report_.faults.size())};
    now.done = limits_.share_spent(now.calls, now.seconds);
    if (now.done >= 1 || refusals_in_row_ >= kMostRefusalsInRow) throw audit::Ended();
    progress_(now);
  }

  void count(const Result& result) {
    const Trial& trial = result.trial;
    refusals_in_row_ = is_refusal(result) ? refusals_in_row_ + 1 : 0;
    const bool has_own_values = trial.changes.empty();
    if (result.symptom == Symptom::none || result.failed()) {
      ++report_.trials;
      report_.trials_of_views += !trial.views.empty();
      report_.trials_of_values += !has_own_values;
      if (has_own_values) size_drawer_.note_judged(trial.sizes);
      if (!result.is_fault() && trial.nan_around && trial.nan_in_free_memory) passing_.push_back(facts_of(trial));
      return;
    }
    if (result.symptom == Symptom::unjudged && !has_own_values) return;  // The audit's own change is to blame.
    Skipped& skipped = result.symptom == Symptom::declined    ? report_.declined
                       : result.symptom == Symptom::no_answer ? report_.without_answer
                                                              : report_.unjudged;
    if (skipped.count++ > 0) return;
    std::vector<std::string> parts = describe_views(trial);
    if (trial.sample) std::ranges::copy(describe_changes(trial), std::back_inserter(parts));
    if (!trial.sizes.empty()) parts.insert(parts.begin(), describe_sizes(options_.sizes, trial.sizes));
    skipped.first = fmt::format("{}{}{}", fmt::join(parts, ", "), parts.empty() ? "" : ": ",
                                result.message.empty() ? check::one_line(result.judgement) : result.message);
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
    stage_ = "examining a failure";
    const bool is_fault = result.is_fault() ? open_fault(result) : open_unstable(result);
    stage_ = "trying sizes";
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

  /// Lost digits that do not come again on the same arguments are a race.
  bool open_unstable(Result result) {
    if (is_gross(result.judgement) && attempt(result.trial).symptom == Symptom::none) {
      result.symptom = Symptom::wrong_values;
      return follow(result);
    }
    if (!is_confirmed(result)) return false;
    report_.unstable.push_back(result);
    if (result.trial.changes.size() > 1) strip(report_.unstable.back());
    return false;
  }

  bool is_confirmed(const Result& result) {
    if (!result.message.empty() || is_gross(result.judgement)) return true;
    int failures = 0;
    for (int draw = 0; draw < kDrawsToConfirm && failures < 2; ++draw) {
      failures += attempt_at(result.trial.sizes, result.trial).failed();
    }
    report_.chance_failures += failures < 2;
    return failures == 2;
  }

  /// The audit may end in any trial, so the fault is entered first and improved in place.
  bool open_fault(const Result& result) {
    if (!is_confirmed(result)) return false;
    Finding& fault = report_.faults.emplace_back(Finding{.smallest = result});
    for (int again = 1; again < kIdenticalCalls; ++again) {
      fault.identical_failures += attempt(result.trial).failed();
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
      const Result other = attempt(plainer);
      if (result.is_fault() ? other.is_fault() : other.symptom == Symptom::lost_digits) result = other;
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
      return attempt(trial).symptom == Symptom::none;
    };
    fault.needs_nan_around = passes_without(&Trial::nan_around);
    fault.needs_nan_in_free_memory = passes_without(&Trial::nan_in_free_memory);
  }

  void shrink(Finding& fault) {
    stage_ = "shrinking a fault";
    const Trial& best = fault.smallest.trial;
    const int draws = best.changes.empty() && best.seen_sizes.size() < best.sizes.size() ? 1 : kDrawsAtSmallerSizes;
    std::int64_t trials = 0;
    audit::shrink_sizes(best.sizes, [&](const Shape& sizes) {
      for (int draw = 0; draw < draws && size_drawer_.allows(sizes) && trials++ < kMostTrialsToShrink; ++draw) {
        const Result result = attempt_at(sizes, best);
        if (is_refusal(result)) break;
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
    stage_ = "trying calls near a fault";
    const std::vector<Shape> steps = size_drawer_.steps_from(from);
    for (std::size_t i = 0; i < kTrialsNearFault; ++i) {
      Trial trial = fault.smallest.trial;
      if (i >= steps.size() && random_.percent(20)) {
        trial.changes.clear();
        trial.views.clear();
      }
      const Shape sizes = i < steps.size() ? steps[i] : random_.percent(20) ? from : size_drawer_.neighbour(from);
      const Result result = attempt_at(sizes, trial);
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
    if (report_.trials < kTrialsForVerdict) {
      return fmt::format("{} judged, and a verdict needs {}", counted(report_.trials, "trial"), kTrialsForVerdict);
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
    if (subject_.calls() == 0 && report_.without_answer.count > 0) {
      throw std::invalid_argument(
          fmt::format("no sizes gave a true answer. The first: {}", report_.without_answer.first));
    }
    drop_repeated_faults();
    std::vector<audit::SizeName> names;
    names.reserve(options_.sizes.size());
    for (const Size& size : options_.sizes) names.push_back({size.name, !size.choices.empty()});
    for (Finding& fault : report_.faults) {
      if (fault.failing.size() < kFailuresForCondition) continue;
      const double draws = static_cast<double>(fault.failing.size()) / kFailuresPerDraw;
      fault.condition = audit::what_is_common(names, fault.failing, passing_, {.draws = draws});
    }
    std::ranges::stable_sort(report_.unstable, {}, [](const Result& result) { return result.trial.changes.size(); });
    report_.calls = subject_.calls();
    report_.seconds = seconds();
    report_.sizes_judged = size_drawer_.judged();
    if (report_.faults.empty()) report_.shortfall = shortfall();
    report_.bits_repeat = examiner_.bits_repeat();
    report_.written_arguments.assign(examiner_.written_arguments().begin(), examiner_.written_arguments().end());
    report_.whole_number_arguments = change_drawer_.left_alone();
    return std::move(report_);
  }

  Subject& subject_;
  const Options& options_;
  audit::Caller::Limits limits_;
  const std::function<void(const audit::Progress&)>& progress_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::string_view stage_;
  audit::Random random_;
  SizeDrawer size_drawer_;
  ChangeDrawer change_drawer_;
  Examiner examiner_;
  Report report_;
  int refusals_in_row_ = 0;
  std::map<Likeness, std::size_t> leads_;  ///< into the report's faults
  std::vector<audit::CallFacts> passing_;
};

}  // namespace

Report run(Subject& subject, const Options& options, const std::function<void(const audit::Progress&)>& progress) {
  return Search(subject, options, progress).run();
}

}  // namespace ulpbench::function_audit
