// What check's judgement of a failed call shows, and what comparing its outputs adds.
#pragma once

#include "judge/check/check.hpp"

namespace ulpbench::function_audit {

/// A relative error that is far off in every type of 16 bits or more.
inline constexpr double kFarOff = 0.01;

bool has_cause(const check::Judgement& judgement, Tag tag);
/// Whether nothing else is wrong, such as a shape, an integer or a special value.
bool has_only_errors_of_floats(const check::Judgement& judgement);
/// Whether the failure is too large to be the chance that one call in thousands has of crossing a limit.
bool is_gross(const check::Judgement& judgement);
bool is_gross(const check::OutputJudgement& output);

bool have_same_bits(const check::Outputs& one, const check::Outputs& other);
std::int64_t count_nan(const check::Outputs& outputs);
/// Whether `run` is finite wherever the true answer is, in some output that the judgement found not finite.
bool is_finite_where_it_failed(const check::Judgement& judgement, const check::Outputs& run,
                               const check::Outputs& truth);

/// A run's outputs beside the true answer.
struct Answers {
  check::Outputs run, truth;
};
/// Whether this output of the run is far off, and that error is no small thing beside the `usual` true answer.
bool is_far_off(const std::string& output, const Answers& answers, const check::Outputs& usual);
bool errs_alike(const std::string& output, const Answers& one, const Answers& other);
/// The rule of `audit_function` and `check_model` for an error that is gone in fp32. It is a fault if it points the
/// same way on nearby values, as that of a clamp, another epsilon or an overflow does.
bool is_systematic(const std::string& output, const Answers& own, const Answers& nearby);

}  // namespace ulpbench::function_audit
