#include "bench/timing/fixtures.hpp"

#include <benchmark/benchmark.h>

#include <array>
#include <mutex>
#include <string>
#include <vector>

namespace ulpbench::bench {
namespace {

/// The turns keep their own samples, since Google Benchmark's files cannot hold our rows.
class SilentReporter : public benchmark::BenchmarkReporter {
 public:
  bool ReportContext(const Context&) override { return true; }
  void ReportRuns(const std::vector<Run>&) override {}
};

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

void run_in_random_order(std::span<const std::function<double()>> turns) {
  static std::mutex registry;  // Google Benchmark has one list of benchmarks for the whole process.
  const std::scoped_lock lock(registry);
  for (const std::function<double()>& turn : turns) {
    const auto run = [&turn](benchmark::State& state) {
      while (state.KeepRunning()) state.SetIterationTime(turn() * 1e-6);
    };
    // Left to choose its iterations, a 5 µs kernel behind an L2 flush would run for minutes.
    benchmark::RegisterBenchmark("turn", run)->UseManualTime()->Iterations(1)->Repetitions(1);
  }
  initialise();
  SilentReporter reporter;
  benchmark::RunSpecifiedBenchmarks(&reporter, ".");
  benchmark::ClearRegisteredBenchmarks();
}

}  // namespace ulpbench::bench
