#include "bench/runner/room.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <stdexcept>

namespace ulpbench::bench {
namespace {

/// A container or a batch job may be allowed less than the machine has, by its control group or one above it.
double host_memory_bytes() {
  double least = static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGE_SIZE));
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    if (!line.starts_with("0::/")) continue;
    for (std::filesystem::path group = line.substr(3);; group = group.parent_path()) {
      double limit = 0;
      if (std::ifstream("/sys/fs/cgroup" + group.string() + "/memory.max") >> limit) least = std::min(least, limit);
      if (!group.has_relative_path()) break;
    }
  }
  return least;
}

double host_bytes_needed(const Problem& problem) {
  const bool keeps_source = is_float(problem.stored) && problem.stored != DType::fp32;
  const bool transposes = problem.op == Operation::gemm && problem.layout == Layout::nn;
  const double per_operand = size_of(problem.stored) + (keeps_source ? 4 : 0) + (transposes ? 2 : 0);
  // A sum has two true values and magnitudes for each element, a result and a replay. A product has only a sample.
  const double per_result = problem.op == Operation::gemm ? 0 : problem.op == Operation::sum ? 64 : 8;
  return per_operand * operand_elements(problem) + per_result * result_elements(problem);
}

}  // namespace

void require_room(const Job& job, const Backend& backend) {
  static const double host_bytes = host_memory_bytes();
  const double needed = host_bytes_needed(job.problem);
  if (needed > host_bytes) {
    throw std::invalid_argument(
        fmt::format("{} {} is too large: it needs {:.3g} GiB of memory, and this host has {:.3g}",
                    name_of(job.problem.op), to_string(job.problem.shape), needed / 0x1p30, host_bytes / 0x1p30));
  }
  backend.require_room(job);
}

}  // namespace ulpbench::bench
