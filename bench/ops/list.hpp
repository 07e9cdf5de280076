// The one list of operations.
#pragma once

#include "bench/problem/operation.hpp"

namespace ulpbench::bench {

/// In the order in which a run takes them.
std::span<const OperationModule* const> operation_modules();
const OperationModule& module_of(Operation operation);
/// By a row's `op`. Null for a raced function, or an operation of a later release.
const OperationModule* find_module(std::string_view name);

}  // namespace ulpbench::bench
