// Whether a job fits in memory, known before anything is allocated.
#include "bench/runner/run.hpp"
#include "reference/numbers/host_memory.hpp"

namespace ulpbench::bench {
namespace {

double host_bytes_needed(const Problem& problem) {
  const bool keeps_source = is_float(problem.stored) && size_of(problem.stored) < size_of(DType::fp32);
  const double per_element = size_of(problem.stored) + (keeps_source ? size_of(DType::fp32) : 0);
  return per_element * operand_elements(problem) + sizes_of(problem).extra_host_bytes;
}

}  // namespace

void require_memory(const Job& job, Backend& backend) {
  require_host_memory(operand_sets(job) * host_bytes_needed(job.problem), short_name(job.problem));
  backend.require_memory(job);
}

}  // namespace ulpbench::bench
