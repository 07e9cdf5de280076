#include "bench/ops/list.hpp"

#include <stdexcept>

#include "bench/ops/affine/operation.hpp"
#include "bench/ops/gemm/operation.hpp"
#include "bench/ops/sum/operation.hpp"

namespace ulpbench::bench {

const OperationModule& module_of(Operation operation) {
  switch (operation) {
    case Operation::gemm: return gemm_module();
    case Operation::sum: return sum_module();
    case Operation::affine: return affine_module();
  }
  throw std::invalid_argument("unknown operation");
}

std::span<const OperationModule* const> operation_modules() {
  static const auto modules = [] {
    std::vector<const OperationModule*> found;
    for (const Variant& variant : variants()) {
      const OperationModule* module = &module_of(variant.operation());
      if (std::ranges::count(found, module) == 0) found.push_back(module);
    }
    return found;
  }();
  return modules;
}

const OperationModule* find_module(std::string_view name) {
  const auto found = std::ranges::find(operation_modules(), name, &OperationModule::name);
  return found == operation_modules().end() ? nullptr : *found;
}

}  // namespace ulpbench::bench
