// A few lines that show a fault without ulpbench, in the language of the kernel's interface.
#pragma once

#include "judge/audit/faults/diagnosis.hpp"

namespace ulpbench::audit {

/// The Python calls `kernel(a, b)` or `kernel(x)`. The C calls `launch`, with the arrays and the extents.
std::string reproduction(const Caller& caller, const Diagnosis& diagnosis);

// The two writers, and what they share.
std::string python_reproduction(const Caller& caller, const Diagnosis& diagnosis);
std::string c_reproduction(const Caller& caller, const Diagnosis& diagnosis);

/// An operand's value, without any random magnitude, at place `k` of `line`, which is counted through the batch. It is
/// valid in C and on NumPy's arrays, given the language's sign for integer division.
std::string value_formula(const Caller& caller, const Trial& trial, int operand, std::string_view divide);

/// The number from which a sign or a magnitude follows, in the same terms.
std::string hash_formula(int operand, std::int64_t salt);

/// How often to repeat a call whose fault comes and goes, so that it very likely shows.
inline constexpr int kRunsToShowRace = 1000;

}  // namespace ulpbench::audit
