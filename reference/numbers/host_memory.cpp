#include "reference/numbers/host_memory.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <stdexcept>

#include "reference/numbers/format.hpp"

namespace ulpbench {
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

}  // namespace

void require_host_memory(double bytes, std::string_view subject) {
  static const double host_bytes = host_memory_bytes();
  const double allowed = bytes_within_limits();
  if (bytes <= std::min(host_bytes, allowed)) return;
  std::ostringstream message;
  message.precision(3);
  message << subject << " is too large: it needs " << bytes / 0x1p30 << " GiB of memory, and "
          << (allowed < host_bytes ? "ulimit leaves " : "this host has ") << std::min(host_bytes, allowed) / 0x1p30;
  throw std::invalid_argument(message.str());
}

}  // namespace ulpbench
