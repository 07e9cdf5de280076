// Several implementations of one function, timed in turns and each judged against the same reference.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "bench/problem/user_kernel.hpp"
#include "judge/check/check.hpp"

namespace ulpbench::bench {

struct Implementation {
  std::string name;
  /// Calls the implementation on arguments of its own. An exception fails its row.
  std::function<check::Judgement()> judge;
  /// Sets it up for timing, after `judge`. Only `stream`, `waits`, `launch` and `release_result` are then called.
  std::function<std::unique_ptr<Call>()> prepare;
};

struct Race {
  std::string function;           ///< the reference's name
  std::vector<Tensor> arguments;  ///< Those that are arrays. They identify the problem.
  std::optional<int> gpu;         ///< where the arguments are
  std::vector<Implementation> implementations;
  std::optional<int> repetitions;
  std::string command;  ///< for the context
};

/// One row for each implementation, with the first as the peer of all. A row whose judgement does not pass has failed.
/// Once `should_stop` is true, it returns no rows.
Run run_race(const Race& race, const std::function<bool()>& should_stop);

}  // namespace ulpbench::bench
