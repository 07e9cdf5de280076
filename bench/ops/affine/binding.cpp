#include "bench/ops/affine/binding.hpp"

namespace ulpbench::bench {
namespace {

/// The switch has no default, so the compiler reports a method that lacks its name.
std::string_view affine_variant_name(kernels::AffineMethod method) {
  using enum kernels::AffineMethod;
  switch (method) {
    case fma: return "fma";
    case nofma: return "nofma";
    case fma_reordered: return "fma-reordered";
    case fp64: return "fp64";
  }
  return {};
}

}  // namespace

kernels::AffineMethod affine_method(const Variant& variant) {
  return method_of(variant, Operation::affine, affine_variant_name);
}

}  // namespace ulpbench::bench
