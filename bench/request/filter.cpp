#include "bench/request/filter.hpp"

#include <fmt/format.h>

#include <regex>
#include <stdexcept>

namespace ulpbench::bench {

void drop_rows_if(std::vector<Job>& jobs, const std::function<bool(const Problem&, const Contender&)>& unwanted) {
  for (Job& job : jobs) {
    std::erase_if(job.contenders, [&](const Contender& contender) { return unwanted(job.problem, contender); });
  }
  std::erase_if(jobs, [](const Job& job) { return job.contenders.empty(); });
}

void keep_matching(std::vector<Job>& jobs, const std::string& filter) {
  if (filter.empty() || filter == "all") return;
  const bool inverted = filter.starts_with('-');
  const std::string example = benchmark_name(jobs.at(0).problem, jobs[0].contenders.at(0));
  try {
    const std::regex pattern(filter.substr(inverted), std::regex::extended);
    drop_rows_if(jobs, [&](const Problem& problem, const Contender& contender) {
      return std::regex_search(benchmark_name(problem, contender), pattern) == inverted;
    });
  } catch (const std::regex_error& error) {
    throw std::invalid_argument(
        fmt::format("--benchmark_filter '{}' is not a regular expression: {}", filter, error.what()));
  }
  if (jobs.empty()) {
    throw std::invalid_argument(fmt::format(
        "--benchmark_filter '{}' matches no row. Names look like {}; --benchmark_list_tests prints them all", filter,
        example));
  }
}

void keep_shard(std::vector<Job>& jobs, const std::string& shard) {
  std::smatch numbers;
  if (!std::regex_match(shard, numbers, std::regex("0*([0-9]{1,9})/0*([1-9][0-9]{0,8})")) ||
      std::stoul(numbers[1]) > std::stoul(numbers[2])) {
    throw std::invalid_argument(fmt::format("--shard '{}': write I/N, with I from 1 to N, such as 2/8", shard));
  }
  const std::size_t count = std::stoul(numbers[2]);
  std::vector<Job> kept;
  for (std::size_t i = (std::stoul(numbers[1]) + count - 1) % count; i < jobs.size(); i += count) {
    kept.push_back(std::move(jobs[i]));
  }
  jobs = std::move(kept);
}

}  // namespace ulpbench::bench
