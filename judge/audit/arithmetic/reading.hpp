// Finds the arithmetic at one shape. Probes suggest the order, and a replay that gives the kernel's bits proves it.
#pragma once

#include "judge/audit/arithmetic/arithmetic.hpp"
#include "judge/audit/arithmetic/samples.hpp"

namespace ulpbench::audit {

struct Reading {
  Setting setting;
  /// It gave every bit of the `compared` elements, on ordinary inputs and on ones that leave only rounding errors.
  std::optional<Arithmetic> arithmetic = {};
  std::int64_t compared = 0;
  bool repeats_bits = true;
  /// Without an arithmetic: the length of the first part, and the bits kept where it meets the next.
  std::optional<std::int64_t> first_part = {};
  std::optional<int> meeting_bits = {};
  /// What the probes saw, one sentence each.
  std::vector<std::string> evidence = {};
  /// The conversions that fit, as a guess for other shapes.
  std::vector<GemmArithmetic> conversions = {};
};

/// Throws Unreadable if the kernel declines this setting. `conversions` are those of another reading, or empty.
Reading read_arithmetic(Caller& caller, const Setting& setting, const Groundwork& groundwork,
                        const std::vector<GemmArithmetic>& conversions, std::uint64_t seed);

}  // namespace ulpbench::audit
