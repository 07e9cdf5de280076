#include "bench/race/race.hpp"

#include <algorithm>
#include <chrono>
#include <deque>

#include "bench/gpu/module.hpp"
#include "bench/hash.hpp"
#include "bench/runner/fixtures.hpp"
#include "bench/runner/run.hpp"
#include "bench/runner/speed.hpp"
#include "report/rows/frontier.hpp"

namespace ulpbench::bench {
namespace {

class HostTimer final : public CallTimer {
 public:
  void describe(Context&) override {}
  std::optional<bool> was_contended() override { return std::nullopt; }

  Timing time(Call& call, bool&) override {
    const auto start = std::chrono::steady_clock::now();
    call.launch();
    return {std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count()};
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
  if (race.gpu) row.arch = name_of(gpu_module().arch_of(*race.gpu));
  row.origin = Origin::user;
  row.peer = race.racers.front().name;
  return row;
}

/// One racer's row while it is being measured. Whatever its function throws ends in the row's status.
class Lane {
 public:
  Lane(Row row, const Racer& racer, CallTimer& timer) : row_(std::move(row)), timer_(timer) {
    row_.variant = racer.name;
    attempt([&] {
      const check::Judgement judgement = racer.judge();
      set_errors(row_, judgement.metrics);
      if (!check::passes(judgement)) {
        row_.status = Status::failed;
        row_.message = check::one_line(judgement);
      }
      // A function may rightly give infinities, as a masked score is. Its judgement has seen to those.
      if (row_.status == Status::ok) row_.nonfinite = 0;
      mark_nonfinite(row_, *row_.nonfinite, *row_.checked_elements, false);
      call_ = racer.prepare();
      for (int launch = 0; launch < kWarmUpCalls; ++launch) call_->launch();
      call_->release_result();
    });
    pilot_ = sample();
  }

  int samples_wanted(std::optional<int> requested) const {
    return pilot_ ? requested.value_or(samples_for(*pilot_)) : 0;
  }

  /// A wrong result is timed too, since a user may want to know what the right one may cost.
  std::optional<Timing> sample() {
    std::optional<Timing> timing;
    if (!call_) return timing;
    attempt([&] {
      timing = timer_.time(*call_, gated_);
      call_->release_result();
    });
    return timing;
  }

  /// The outputs are counted as if they had the row's type.
  Row finish(std::span<const Timing> timings, double argument_bytes) const {
    Row row = row_;
    const auto output_bytes = static_cast<double>(row.checked_elements.value_or(0) * size_of(parse_dtype(row.dtype)));
    if (!timings.empty()) set_speed(row, timings, argument_bytes + output_bytes, std::nullopt);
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
  CallTimer& timer_;
  std::unique_ptr<Call> call_;
  std::optional<Timing> pilot_;
  bool gated_ = true;
};

}  // namespace

Run run_race(const Race& race, const std::function<bool()>& should_stop) {
  const std::unique_ptr<CallTimer> timer =
      race.gpu ? gpu_module().open_timer(*race.gpu) : std::make_unique<HostTimer>();
  Run run{.context = new_context(race.command)};
  timer->describe(run.context);

  const Row blank = blank_row(race);
  std::deque<Lane> lanes;
  std::vector<Turn> turns;
  for (const Racer& racer : race.racers) {
    if (should_stop()) return run;
    Lane& lane = lanes.emplace_back(blank, racer, *timer);
    turns.push_back({racer.name, lane.samples_wanted(race.repetitions),
                     [&] { return should_stop() ? std::nullopt : lane.sample(); }});
  }
  const std::vector<std::vector<Timing>> timings = take_turns(turns);
  if (should_stop()) return run;

  double bytes = 0;
  for (const Tensor& argument : race.arguments) bytes += static_cast<double>(argument.bytes().size());
  const std::optional<bool> contended = timer->was_contended();
  for (std::size_t i = 0; i < lanes.size(); ++i) {
    set_contended(run.rows.emplace_back(lanes[i].finish(timings[i], bytes)), contended);
  }
  set_peer_ratios(run.rows, run.context);
  return run;
}

}  // namespace ulpbench::bench
