// Seeded trials of `explain`, and how they came out. docs/explain.md has the rates.
#pragma once

#include <cstdint>
#include <string>

#include "tests/explain/rates/library.hpp"

namespace ulpbench::explain {

struct Outcome {
  bool is_sum = false;
  Values values = Values::normal;
  bool is_coarse = false;
  Explanation found;
  /// The tag of the fault that was injected.
  std::optional<Tag> injected;
  std::string text;

  /// Whether it was called honest, with no fault among its ties.
  bool is_plainly_honest() const;
};

/// A product or a sum of normal, positive, ReLU or all-ones values, with K up to `longest`.
Outcome honest_trial(std::uint64_t seed, std::uint64_t trial, std::int64_t longest);

/// The same with a fault that makes the error more than three times the honest one.
Outcome faulty_trial(std::uint64_t seed, std::uint64_t trial, std::int64_t longest, const Options& options = {});

/// A call of mm, linear, sum or mean in fp64, fp32, tf32, fp16 or bf16, on more kinds of values, as PyTorch makes it.
Outcome default_call(std::uint64_t seed, std::uint64_t trial, std::int64_t longest);

struct Lengths {
  std::int64_t shortest = 1;
  std::int64_t longest = 1;
};

/// One sum or dot product with the usual accuracy, judged as the assertions do. Its length is log-uniform.
Outcome single_element(std::uint64_t seed, std::uint64_t trial, Lengths lengths);

/// The same for an fp32 sum of terms of one sign, of which the last `share` are lost.
Outcome single_element_with_lost_terms(std::uint64_t seed, std::uint64_t trial, Lengths lengths, double share);

}  // namespace ulpbench::explain
