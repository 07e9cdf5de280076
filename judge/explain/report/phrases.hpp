// The parts of an arithmetic, as they read in a sentence.
#pragma once

#include <string>

#include "judge/explain/arithmetic/fit.hpp"

namespace ulpbench::explain {

/// Such as "A and B are truncated to tf32".
std::string text_of(const Casts& casts, const Formula& formula);
/// Such as "the result is rounded to bf16 after the bias is added".
std::string text_of(const Epilogue& epilogue, const Formula& formula);
/// Such as "A and B are truncated to tf32, the sum has fp32 precision and the result is rounded to bf16".
std::string summary_of(const Hypothesis& hypothesis, const Formula& formula);

}  // namespace ulpbench::explain
