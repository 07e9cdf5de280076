// The benchmark makes the rows that result files hold, and uses these names without their `io::`.
#pragma once

#include "io/results/row.hpp"

namespace ulpbench::bench {

using io::Context;
using io::Count;
using io::Figure;
using io::Hash;
using io::kCopyPeer;
using io::kFunctionOp;
using io::Origin;
using io::Row;
using io::Run;
using io::Status;

using io::describe_problem;
using io::problem_key;
using io::row_key;

}  // namespace ulpbench::bench
