// The runner turns jobs into rows. A job is one problem and the contenders to be measured on it. For each job:
//
// 1. The operands are made and loaded where the kernels run, and the true answer is computed once (SolvedProblem).
// 2. Each contender runs once. Its result is checked, against the replay or an error bound, and its errors are
//    measured (PendingRow). A kernel that fails spoils only its own row.
// 3. The contenders are timed in turns, in random order, so that a drift of the clock hits all alike (bench/timing).
//    Each sample's result is hashed, and one with a new hash is checked too, which catches rare race conditions.
// 4. If the result has few elements, each contender runs on further draws of the operands, for its errors (draws.hpp).
// 5. The finished rows go to the caller and into the files of --out, from which --resume can go on (OutFiles).
//
// Without a GPU the replay gives the results, and there are no times. Nothing here prints: a front end gets callbacks.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "bench/backend/backend.hpp"

namespace ulpbench::bench {

struct RunOptions {
  std::vector<std::filesystem::path> out;
  std::vector<std::filesystem::path> inputs;  ///< the files of operands and kernels, which `out` must not replace
  bool resume = false;
  std::optional<int> repetitions;
  std::string command;  ///< for the context
};

/// All are called on the caller's thread.
struct RunCallbacks {
  /// Before job number `index`, counted from 0.
  std::function<void(std::size_t index, std::size_t count, const std::string& problem)> on_job = [](auto&&...) {};
  /// After that job, with its rows. They have no ratios to their peers yet.
  std::function<void(std::span<const Row> rows)> on_rows = [](auto&&...) {};
  /// A sentence for the user.
  std::function<void(const std::string& note)> on_note = [](auto&&...) {};
  /// Asked between any two launches. It must not throw.
  std::function<bool()> should_stop = [] { return false; };
};

struct RunResult {
  enum class Ending { finished, stopped, device_lost, refused };

  Run run;  ///< with the rows that were finished, however it ended
  Ending ending = Ending::finished;
  /// Why a job turned out to be too large, or why the files do not hold the rows. Empty if all is well.
  std::string error;
};

/// With this program's version and the time, but no device.
Context new_context(const std::string& command);

/// Both throw std::invalid_argument before any work starts if a job does not fit in memory, or a file cannot be
/// written, is an input or belongs to another run.
RunResult run_jobs(std::vector<Job> jobs, Backend& backend, const RunOptions& options = {},
                   const RunCallbacks& callbacks = {});
/// Launches each contender once, and reports it under its benchmark name.
void profile_jobs(const std::vector<Job>& jobs, Backend& backend,
                  const std::function<void(const std::string& name, const Row& row)>& on_row);

/// Throws std::invalid_argument if the job cannot fit in the memory of the host or the device.
void require_memory(const Job& job, Backend& backend);

}  // namespace ulpbench::bench
