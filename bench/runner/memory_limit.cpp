// Whether a job fits in memory, known before anything is allocated.
#include <fmt/format.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <stdexcept>

#include "bench/runner/run.hpp"
#include "reference/numbers/format.hpp"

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

/// What `ulimit -v` and `ulimit -d` leave of the address space, after what this process has already mapped.
double bytes_within_limits() {
  double pages[6] = {};  // The first counts all mapped pages, and the last those of data.
  std::ifstream statm("/proc/self/statm");
  for (double& count : pages) statm >> count;
  double least = kInfinity;
  for (const auto& [resource, used] : {std::pair{RLIMIT_AS, pages[0]}, {RLIMIT_DATA, pages[5]}}) {
    rlimit limit{};
    if (getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) continue;
    least = std::min(least, static_cast<double>(limit.rlim_cur) - used * static_cast<double>(sysconf(_SC_PAGE_SIZE)));
  }
  return least;
}

double host_bytes_needed(const Problem& problem) {
  const bool keeps_source = is_float(problem.stored) && size_of(problem.stored) < size_of(DType::fp32);
  const double per_element = size_of(problem.stored) + (keeps_source ? size_of(DType::fp32) : 0);
  return per_element * operand_elements(problem) + sizes_of(problem).extra_host_bytes;
}

}  // namespace

void require_memory(const Job& job, Backend& backend) {
  static const double host_bytes = host_memory_bytes();
  const double allowed = bytes_within_limits();
  const double needed = operand_sets(job) * host_bytes_needed(job.problem);
  if (needed > std::min(host_bytes, allowed)) {
    throw std::invalid_argument(fmt::format(
        "{} is too large: it needs {:.3g} GiB of memory, and {} {:.3g}", short_name(job.problem), needed / 0x1p30,
        allowed < host_bytes ? "ulimit leaves" : "this host has", std::min(host_bytes, allowed) / 0x1p30));
  }
  backend.require_memory(job);
}

}  // namespace ulpbench::bench
