#include "bench/race/race.hpp"

#include <algorithm>
#include <chrono>
#include <deque>

#include "bench/problem/errors.hpp"
#include "bench/problem/hash.hpp"
#include "bench/runner/run.hpp"
#include "bench/timing/speed.hpp"
#include "bench/timing/turns.hpp"
#include "launch/gpu_code.hpp"

namespace ulpbench::bench {
namespace {

class HostTimer final : public CallTimer {
 public:
  void describe(Context&) override {}
  std::optional<bool> was_contended() override { return std::nullopt; }

  Timing time(Call& call, bool&) override {
    const auto start = std::chrono::steady_clock::now();
    call.launch();
    return {std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count(), 0,
            io::kHostTimer};
  }

  std::function<Timing()> sustained(Call&, double) override {
    throw Unsupported("sustained timing captures launches in a CUDA graph, so it needs a GPU");
  }
};

Row blank_row(const Race& race) {
  const auto is_float_array = [](const Tensor& argument) { return is_float(argument.dtype()); };
  const auto first_float = std::ranges::find_if(race.arguments, is_float_array);
  const Tensor& first = race.arguments.front();
  Row row;
  row.op = kFunctionOp;
  row.function = race.function;
  row.shape = first.shape().empty() ? "1" : to_string(first.shape());
  row.dtype = name_of((first_float == race.arguments.end() ? first : *first_float).dtype());
  row.dist = "inputs";
  row.input_hash = hash_of(race.arguments);
  row.backend = race.gpu ? "gpu" : "cpu";
  if (race.gpu) row.arch = name_of(launch::gpu_launchers().arch_of(*race.gpu));
  row.timing = name_of(race.timing);
  row.origin = Origin::user;
  row.peer = race.implementations.front().name;
  return row;
}

/// One implementation's row while it is being measured. Whatever its function throws ends in the row's status.
class PendingRaceRow {
 public:
  PendingRaceRow(Row row, const Implementation& implementation, CallTimer& timer, TimingMode timing,
                 double argument_bytes)
      : row_(std::move(row)), timing_(timing), argument_bytes_(argument_bytes) {
    row_.variant = implementation.name;
    attempt([&] {
      const check::Judgement judgement = implementation.judge();
      set_errors(row_, judgement.metrics);
      if (!check::passes(judgement)) {
        row_.status = Status::failed;
        row_.message = check::one_line(judgement);
      }
      // A function may rightly give infinities, such as masked scores. If its judgement passed, they are right.
      if (row_.status == Status::ok) row_.nonfinite = 0;
      mark_nonfinite(row_, *row_.nonfinite, *row_.checked_elements, false);
      call_ = implementation.prepare();
      for (int launch = 0; launch < kWarmUpCalls; ++launch) call_->launch();
      call_->release_result();
      time_ = timing == TimingMode::sustained ? timer.sustained(*call_, argument_bytes)
                                              : [&timer, this] { return timer.time(*call_, gated_); };
    });
    first_timing_ = sample();
  }

  int samples_wanted(std::optional<int> requested) const {
    return first_timing_ ? requested.value_or(samples_for(*first_timing_, timing_)) : 0;
  }

  /// A wrong result is timed too, since a user may want to know what the right one may cost.
  std::optional<Timing> sample() {
    std::optional<Timing> timing;
    if (!call_) return timing;
    attempt([&] {
      timing = time_();
      call_->release_result();
    });
    return timing;
  }

  /// The outputs' bytes are counted as if they had the row's type.
  Row finish(std::span<const Timing> timings) const {
    Row row = row_;
    const auto output_bytes = static_cast<double>(row.checked_elements.value_or(0) * size_of(parse_dtype(row.dtype)));
    if (!timings.empty()) set_speed(row, timings, argument_bytes_ + output_bytes, std::nullopt);
    if (!gated_ && row.message.empty()) row.message = kWaitedForGpu;
    return row;
  }

 private:
  template <class Action>
  void attempt(const Action& action) {
    try {
      action();
    } catch (const std::runtime_error& error) {
      row_.status = dynamic_cast<const Unsupported*>(&error) != nullptr ? Status::unsupported : Status::failed;
      row_.message = error.what();
      call_.reset();
    }
  }

  Row row_;
  TimingMode timing_;
  double argument_bytes_;
  std::unique_ptr<Call> call_;
  std::function<Timing()> time_;
  std::optional<Timing> first_timing_;
  bool gated_ = true;
};

}  // namespace

Run run_race(const Race& race, const std::function<bool()>& should_stop) {
  const std::unique_ptr<CallTimer> timer =
      race.gpu ? ULPBENCH_FROM_GPU_CODE(ulpbench_gpu_make_timer)(*race.gpu) : std::make_unique<HostTimer>();
  Run run{.context = new_context(race.command)};
  timer->describe(run.context);

  double bytes = 0;
  for (const Tensor& argument : race.arguments) bytes += static_cast<double>(argument.bytes().size());
  const Row blank = blank_row(race);
  std::deque<PendingRaceRow> pending;
  std::vector<RowSampler> samplers;
  for (const Implementation& implementation : race.implementations) {
    if (should_stop()) return run;
    PendingRaceRow& own = pending.emplace_back(blank, implementation, *timer, race.timing, bytes);
    samplers.push_back(
        {own.samples_wanted(race.repetitions), [&] { return should_stop() ? std::nullopt : own.sample(); }});
    if (samplers.size() > 1 && !race.repetitions) samplers.back().peer = 0;
  }
  const std::vector<std::vector<Timing>> timings = take_turns(samplers, race.timing);
  if (should_stop()) return run;

  const std::optional<bool> contended = timer->was_contended();
  for (std::size_t i = 0; i < pending.size(); ++i) {
    set_contended(run.rows.emplace_back(pending[i].finish(timings[i])), contended);
  }
  set_ratios_and_intervals(run.rows, timings, run.context);
  return run;
}

}  // namespace ulpbench::bench
