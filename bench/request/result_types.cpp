// A user's function chooses the type of its own result. This gives the other contenders of its job the same type.
#include <algorithm>
#include <optional>

#include "bench/problem/user_kernel.hpp"
#include "bench/request/request.hpp"

namespace ulpbench::bench {
namespace {

bool is_function(const Contender& contender) { return contender.user && contender.user->prepare; }

std::optional<DType> returned_type(const Problem& problem, const Operands& operands, const UserKernel& kernel) {
  try {
    const std::unique_ptr<Call> call = kernel.prepare(problem, operands);
    call->launch();
    const DType type = call->result().type;
    if (std::ranges::count(problem.module->result_types(problem.stored), type) > 0) return type;
    return std::nullopt;
  } catch (const std::runtime_error&) {
    return std::nullopt;
  }
}

}  // namespace

std::vector<Job> match_result_types(const std::vector<Job>& jobs, const std::function<bool()>& should_stop) {
  std::vector<Job> matched;
  for (const Job& job : jobs) {
    if (should_stop()) return jobs;
    std::vector<std::optional<DType>> returned(job.contenders.size());
    std::vector<DType> types;
    const Operands operands =
        std::ranges::any_of(job.contenders, is_function) ? make_operands(job.problem) : Operands{};
    for (std::size_t i = 0; i < returned.size(); ++i) {
      if (is_function(job.contenders[i])) returned[i] = returned_type(job.problem, operands, *job.contenders[i].user);
      if (returned[i] && std::ranges::count(types, *returned[i]) == 0) types.push_back(*returned[i]);
    }
    if (types.empty()) types.push_back(job.problem.result);
    for (const DType type : types) {
      Job& copy = matched.emplace_back(Job{job.problem});
      copy.problem.result = type;
      for (std::size_t i = 0; i < returned.size(); ++i) {
        const bool belongs = !is_function(job.contenders[i]) || returned[i].value_or(types.front()) == type;
        if (belongs) copy.contenders.push_back(job.contenders[i]);
      }
    }
  }
  return matched;
}

}  // namespace ulpbench::bench
