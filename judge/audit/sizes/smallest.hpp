// Makes failing sizes small.
#pragma once

#include <functional>

#include "ulpbench/tensor.hpp"

namespace ulpbench::audit {

/// Calls `fails` on ever smaller sizes, each at most once. The last for which it returned true are the smallest found.
void shrink_sizes(const Shape& sizes, const std::function<bool(const Shape&)>& fails);

}  // namespace ulpbench::audit
