// Cold turns, which Google Benchmark runs with a fixture for each row.
#include "bench/timing/turns.hpp"

#include <benchmark/benchmark.h>

#include <array>
#include <map>
#include <mutex>

namespace ulpbench::bench {
namespace {

constexpr const char* kClockCounter = "sm_clock_mhz";

class RowFixture : public benchmark::Fixture {
 public:
  explicit RowFixture(const RowSampler& sampler) : sampler_(sampler) {}

 protected:
  /// A missing sample is marked by its missing counter, since a skipped repetition can crash Google Benchmark 1.7.
  void BenchmarkCase(benchmark::State& state) override {
    while (state.KeepRunning()) {
      const std::optional<Timing> timing = sampler_.sample();
      state.SetIterationTime(timing ? timing->time_us * 1e-6 : 0);
      if (timing) state.counters[kClockCounter] = timing->sm_clock_mhz;
    }
  }

 private:
  const RowSampler& sampler_;
};

/// Keeps each repetition. Google Benchmark's own files cannot hold our rows.
class TimingReporter : public benchmark::BenchmarkReporter {
 public:
  bool ReportContext(const Context&) override { return true; }

  void ReportRuns(const std::vector<Run>& runs) override {
    for (const Run& run : runs) {
      const auto clock = run.counters.find(kClockCounter);
      if (run.run_type != Run::RT_Iteration || clock == run.counters.end()) continue;
      timings[run.run_name.function_name].push_back({run.real_accumulated_time * 1e6, clock->second.value});
    }
  }

  std::map<std::string, std::vector<Timing>> timings;
};

/// Google Benchmark leaves out a name that is empty or begins with DISABLED_, as a user's may.
std::string registered_name(const RowSampler& sampler) { return "row " + sampler.name; }

/// Google Benchmark reads each flag from an environment variable too, and on a bad one prints its usage and exits with
/// status 0. So this sets every flag that a benchmark does not set for itself. A version ignores those that it lacks.
void initialise() {
  static auto flags = std::to_array<std::string>({
      "ulpbench",  // It keeps a pointer to this one.
      "--benchmark_color=false",
      "--benchmark_dry_run=false",
      "--benchmark_enable_random_interleaving=true",
      "--benchmark_format=console",
      "--benchmark_list_tests=false",
      "--benchmark_min_time=",
      "--benchmark_min_warmup_time=0",
      "--benchmark_out=",
      "--benchmark_out_format=json",
      "--benchmark_perf_counters=",
      "--benchmark_time_unit=ns",
      "--v=0",
  });
  std::vector<char*> arguments;
  arguments.reserve(flags.size());
  for (std::string& flag : flags) arguments.push_back(flag.data());
  int count = static_cast<int>(arguments.size());
  benchmark::Initialize(&count, arguments.data());
}

}  // namespace

std::vector<std::vector<Timing>> take_turns(std::span<const RowSampler> samplers) {
  static std::mutex registry;  // Google Benchmark has one list of benchmarks for the whole process.
  const std::scoped_lock lock(registry);
  bool any = false;
  for (const RowSampler& sampler : samplers) {
    if (sampler.repetitions == 0) continue;
    any = true;
    // Left to choose its iterations, a 5 µs kernel behind an L2 flush would run for minutes.
    benchmark::RegisterBenchmark(registered_name(sampler).c_str(),
                                 [&sampler](benchmark::State& state) { RowFixture(sampler).Run(state); })
        ->UseManualTime()
        ->Iterations(1)
        ->Repetitions(sampler.repetitions)
        ->ReportAggregatesOnly(false);
  }
  TimingReporter reporter;
  if (any) {
    initialise();
    benchmark::RunSpecifiedBenchmarks(&reporter, ".");
    benchmark::ClearRegisteredBenchmarks();
  }
  std::vector<std::vector<Timing>> timings;
  for (const RowSampler& sampler : samplers) timings.push_back(reporter.timings[registered_name(sampler)]);
  return timings;
}

}  // namespace ulpbench::bench
