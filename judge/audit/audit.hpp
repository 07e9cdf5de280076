// Finds a kernel's faults with no tolerance, and measures its arithmetic, by choosing its inputs. Start here.
//
// 1. Find the base setting: a shape and layout that the kernel accepts. Vary it to learn what else it takes (calls/).
// 2. Run trials: calls on operands of 0 and ±1, with so few terms in each element that any honest arithmetic is exact.
//    A wrong element is then a fault. Trials with random values are allowed only the noise that the kernel is measured
//    to have. The shapes lie at the edges of tiles, where kernels break (faults/search.hpp).
// 3. When a trial fails, bisect K to find the wrong terms, name the fault, and shrink the shape (faults/diagnosis.hpp).
// 4. Between trials, run probes: dot products of a few chosen terms, which show the bits that each step keeps and the
//    order of the additions. An order is reported only if its replay gives the kernel's bits (arithmetic/reading.hpp).
//
// audit.cpp orders these steps so that it can report after any call. Nothing here prints.
#pragma once

#include "judge/audit/calls/caller.hpp"
#include "judge/audit/report/report.hpp"

namespace ulpbench::audit {

struct Options {
  Operation operation = Operation::gemm;
  DType dtype = DType::fp32;
  /// No call is larger along any axis. Empty for the operation's default.
  Shape max_shape = {};
  /// The shape at which the arithmetic is measured. Empty for one that most kernels take.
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
