// Finds a kernel's arithmetic at one shape, in four steps:
//
// 1. Dot products of a single term show how the operands are converted (conversions.hpp).
// 2. With the accumulator's width, that gives a few candidates for one running sum (guesses.hpp).
// 3. Terms that cancel show where K is cut into parts and lanes (structure.hpp), and so which orders to try.
// 4. A candidate is accepted only if its replay gives every bit of the kernel's results on random inputs (proof.hpp).
#pragma once

#include "judge/audit/arithmetic/arithmetic.hpp"
#include "judge/audit/arithmetic/samples.hpp"

namespace ulpbench::audit {

struct Reading {
  Setting setting;
  /// The arithmetic whose replay gave every bit of the `compared` elements, on ordinary and on cancelling inputs.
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
