// A whole run: its jobs in turn, its progress, its files and its tables.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "bench/runner/backend.hpp"

namespace ulpbench::bench {

struct RunOptions {
  std::vector<std::filesystem::path> out;
  bool resume = false;
  std::optional<int> repetitions;
  std::string cublas_mode = "best";  ///< the backend's, which a resumed row must have too
  std::string command;               ///< for the context
};

/// Both return the exit status: 1 if a row failed, and 128 plus the signal after an interrupt. They throw
/// std::invalid_argument before any work starts if a file cannot be written or a job does not fit in memory.
int run_jobs(std::vector<Job> jobs, Backend& backend, const RunOptions& options);
int profile_jobs(const std::vector<Job>& jobs, Backend& backend);

}  // namespace ulpbench::bench
