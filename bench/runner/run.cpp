#include "bench/runner/run.hpp"

#include <fmt/chrono.h>

#include <ctime>
#include <new>

#include "bench/runner/measure.hpp"
#include "bench/runner/out_files.hpp"
#include "bench/runner/resume.hpp"
#include "bench/timing/speed.hpp"
#include "io/whole_file.hpp"
#include "launch/build.hpp"

namespace ulpbench::bench {
namespace {

using Ending = RunResult::Ending;

void measure_all(const std::vector<Job>& jobs, Backend& backend, const RunOptions& options,
                 const RunCallbacks& callbacks, OutFiles& files, RunResult& result) {
  std::vector<Row>& rows = result.run.rows;
  const auto keep = [&](std::span<const Row> finished) {
    rows.insert(rows.end(), finished.begin(), finished.end());
    files.add(finished);
  };
  for (std::size_t i = 0; i < jobs.size() && result.ending == Ending::finished; ++i) {
    const Job& job = jobs[i];
    if (job.contenders.back().user) files.wait();  // A user's kernel may crash the process.
    callbacks.on_job(i, jobs.size(), describe_problem(planned_row(job.problem, job.contenders[0], backend.platform())));
    const std::size_t first = rows.size();
    try {
      measure_job(job, backend, options.repetitions, callbacks.should_stop, keep);
    } catch (const std::bad_alloc&) {
      result.ending = Ending::refused;
      result.error = short_name(job.problem) + " is too large: the host ran out of memory";
    }
    callbacks.on_rows(std::span(rows).subspan(first));
    if (!backend.is_alive()) result.ending = Ending::device_lost;
    if (callbacks.should_stop()) result.ending = Ending::stopped;
  }
}

}  // namespace

Context new_context(const std::string& command) {
  return {.version = std::string(launch::kVersion),
          .commit = std::string(launch::kCommit),
          .command = command,
          .date = fmt::format("{:%Y-%m-%dT%H:%M:%SZ}", fmt::gmtime(std::time(nullptr)))};
}

RunResult run_jobs(std::vector<Job> jobs, Backend& backend, const RunOptions& options, const RunCallbacks& callbacks) {
  for (const std::filesystem::path& file : options.out) io::check_is_no_input(file, options.inputs);
  OutFiles files(options.out);
  RunResult result{.run = {.context = new_context(options.command)}};
  Run& run = result.run;
  backend.describe(run.context);
  if (options.resume) {
    const std::string warning = adopt_saved_rows(run, options.out);
    if (!warning.empty()) callbacks.on_note("warning: " + warning);
    drop_finished_rows(jobs, run.rows, backend.platform());
    callbacks.on_note(fmt::format("Keeping {} rows from --out.", run.rows.size()));
  }
  for (const Job& job : jobs) require_memory(job, backend);
  if (!run.context.copy_gbytes_per_s) run.context.copy_gbytes_per_s = backend.measure_copy_gbytes_per_s();

  files.start(run);
  measure_all(jobs, backend, options, callbacks, files, result);
  set_peer_ratios(run.rows, run.context);
  // A run that was cut short before its first row leaves older files as they were.
  const std::string failure = run.rows.empty() && result.ending != Ending::finished ? "" : files.finish();
  if (!failure.empty()) result.error += (result.error.empty() ? "" : "; ") + failure;
  for (const std::string& note : files.notes()) callbacks.on_note(note);
  return result;
}

void profile_jobs(const std::vector<Job>& jobs, Backend& backend,
                  const std::function<void(const std::string& name, const Row& row)>& on_row) {
  for (const Job& job : jobs) require_memory(job, backend);
  for (const Job& job : jobs) {
    const std::vector<Row> rows = profile_job(job, backend);
    for (std::size_t i = 0; i < rows.size(); ++i) on_row(benchmark_name(job.problem, job.contenders[i]), rows[i]);
    if (!backend.is_alive()) return;
  }
}

}  // namespace ulpbench::bench
