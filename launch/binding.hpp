// The reference and the kernels include nothing of each other, so each has its own enums. This translates the
// reference's to the kernels', and each operation's binding.hpp translates a variant. All of it builds without nvcc.
#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

#include "ulpbench/gemm.hpp"
#include "ulpbench/variants.hpp"

namespace ulpbench::launch {

kernels::Type kernel_type(DType type);
/// Volta has no kernels. It is replayed in the order that Ampere's plans give.
kernels::Arch kernel_arch(Arch arch);
kernels::Path kernel_path(Path path);

/// "auto", "invariant" or a number of parts, as `kernels::Gemm::split_k` holds it. Throws std::invalid_argument.
int parse_split(std::string_view text);
std::string split_name(int split_k);

/// Throws std::invalid_argument unless it is one of ours.
const Variant& variant_to_replay(Operation operation, const std::string& name);

/// The launcher's method for one of our variants, found by its name. `name_of_method` must give empty text past the
/// enum's last value. Throws std::invalid_argument for a peer, or a variant of another operation.
template <class Method>
Method method_of(const Variant& variant, Operation operation, std::string_view (*name_of_method)(Method)) {
  for (int value = 0; !name_of_method(Method{value}).empty(); ++value) {
    if (variant.operation() == operation && name_of_method(Method{value}) == variant.name) return Method{value};
  }
  throw std::invalid_argument(std::string(variant.name) + " is not one of ulpbench's own " +
                              std::string(name_of(operation)) + " kernels");
}

}  // namespace ulpbench::launch
