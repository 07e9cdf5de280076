#include "launch/affine/binding.hpp"

namespace ulpbench::launch {
namespace {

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

}  // namespace ulpbench::launch
