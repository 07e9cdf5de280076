// Ways to do only part of a list of jobs. Each drops the jobs that it leaves without a contender.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "bench/problem/problem.hpp"

namespace ulpbench::bench {

void drop_rows_if(std::vector<Job>& jobs, const std::function<bool(const Problem&, const Contender&)>& unwanted);

/// Google Benchmark's rule, applied before any operand exists: an extended regular expression is searched for in
/// each name, and a leading `-` inverts it. Throws std::invalid_argument if it is malformed or leaves nothing.
void keep_matching(std::vector<Job>& jobs, const std::string& filter);

/// `shard` is "I/N", and keeps every Nth job from the Ith on. So a variant stays with its peers, and a sweep's large
/// sizes are spread over the shards. Shard 0 is shard N, so that counting from 0 or from 1 covers all.
void keep_shard(std::vector<Job>& jobs, const std::string& shard);

}  // namespace ulpbench::bench
