// Finds a kernel's faults with no tolerance, and reads its arithmetic, by choosing its inputs. docs/judging.md has
// the method. Nothing here prints.
#pragma once

#include "judge/audit/calls/caller.hpp"
#include "judge/audit/report/report.hpp"

namespace ulpbench::audit {

struct Options {
  Operation operation = Operation::gemm;
  DType dtype = DType::fp32;
  /// No call is larger along any axis. Empty for the operation's default.
  Shape max_shape = {};
  /// Where the arithmetic is read. Empty for a shape that most kernels take.
  Shape shape = {};
  /// The audit ends at the first of these limits. With neither it takes kDefaultSeconds.
  std::optional<double> seconds = {};
  std::optional<std::int64_t> calls = {};
  std::uint64_t seed = 1;
  /// Whether to end as soon as one fault is diagnosed and shrunk.
  bool stop_at_fault = false;
  /// Whether errors and advice name an option as a flag, such as --max-shape, or as a keyword, such as max_shape.
  bool flags = false;
};

/// With the time to start and to report, an audit then takes under a minute.
inline constexpr double kDefaultSeconds = 50;

/// Throws std::invalid_argument for options that cannot be used, and for a kernel that declines everything.
Report run(Kernel& kernel, const Options& options, const Callbacks& callbacks = {});

/// The arithmetic at one more shape, in a few dozen calls, for the kernel of this report. With `transposed`, the last
/// operand is stored so. Throws std::invalid_argument if the kernel declines it, and std::runtime_error if it crashes.
Reading read_at(Kernel& kernel, const Report& report, const Shape& shape, std::optional<bool> transposed = {});

}  // namespace ulpbench::audit
