// Where a variant meets its launcher.
#pragma once

#include "bench/binding.hpp"
#include "ulpbench/affine.hpp"

namespace ulpbench::bench {

kernels::AffineMethod affine_method(const Variant& variant);

}  // namespace ulpbench::bench
