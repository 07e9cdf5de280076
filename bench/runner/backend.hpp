// Where results come from: a GPU, or the replay on the CPU.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>

#include "bench/runner/request.hpp"
#include "bench/runner/truth.hpp"

namespace ulpbench::bench {

struct Timing {
  double time_us = 0;
  double sm_clock_mhz = 0;
};

struct Sample {
  Hash hash{};
  std::optional<Timing> timing;  ///< The replay has none.
  bool stayed_in_bounds = true;
};

struct Verdict {
  std::optional<std::string> failure;
  std::optional<bool> matches_replay;
};

/// Thrown by a kernel that finds out only when it is set up or launched that it cannot do a problem.
struct Unsupported : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// One contender, set up on one problem.
class Trial {
 public:
  virtual ~Trial() = default;
  /// Fills in the algorithm and the workspace.
  virtual void describe(Row& row) const = 0;
  virtual Sample run() = 0;
  /// One bare launch, for a profiler.
  virtual void launch_once() { run(); }

  // These two look at the result of the last `run`, which the next `run` of any trial may overwrite.
  virtual Verdict check_every_element(const Truth& truth) = 0;
  virtual Tensor selected_elements(const Truth& truth) = 0;
};

/// One problem, with its operands in place. It outlives its trials.
class Session {
 public:
  virtual ~Session() = default;
  virtual std::unique_ptr<Trial> enter(const Contender& contender) = 0;
};

class Backend {
 public:
  virtual ~Backend() = default;
  virtual Venue venue() const = 0;
  /// Fills in the device and its libraries.
  virtual void describe(Context& context) const = 0;
  virtual Figure measure_copy_gbytes_per_s() = 0;
  /// The work that a product's reference may take. It does not depend on the machine, so neither do the errors.
  virtual std::int64_t max_reference_products() const = 0;

  virtual std::optional<std::string> why_unsupported(const Problem& problem, const Contender& contender) const = 0;
  /// Throws std::invalid_argument if the job cannot fit in the device's memory.
  virtual void require_room(const Job& job) const = 0;

  /// The session refers to both arguments.
  virtual std::unique_ptr<Session> open(const Problem& problem, const Operands& operands) = 0;
  /// False once an error has made all further work impossible.
  virtual bool is_alive() = 0;
};

std::unique_ptr<Backend> make_model_backend(Arch arch);

}  // namespace ulpbench::bench
