// From a variant to its launcher's method.
#pragma once

#include "launch/binding.hpp"
#include "ulpbench/affine.hpp"

namespace ulpbench::launch {

kernels::AffineMethod affine_method(const Variant& variant);

}  // namespace ulpbench::launch
