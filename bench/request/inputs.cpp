#include "bench/request/inputs.hpp"

#include <fmt/format.h>

#include <stdexcept>

#include "bench/problem/hash.hpp"
#include "bench/request/products.hpp"

namespace ulpbench::bench {
namespace {

const OperationModule& module_for(std::size_t count, const Request& request) {
  if (!request.operation.empty()) return module_of(parse_operation(request.operation));
  for (const OperationModule* module : operation_modules()) {
    if (module->traits.operand_count == count) return *module;
  }
  return *operation_modules().front();
}

DType stored_type(const OperationModule& module, const std::vector<io::TensorFile>& files) {
  const DType type = files.front().tensor.dtype();
  const bool is_kept = std::ranges::count(module.traits.kept_input_types, type) > 0;
  return is_kept && files.back().tensor.dtype() == type ? type : DType::fp32;
}

}  // namespace

void check_input_count(std::size_t count, const Request& request) {
  const OperationModule& module = module_for(count, request);
  if (count == module.traits.operand_count) return;
  throw std::invalid_argument(fmt::format("--inputs: {} takes {}, but got {}", module.name(),
                                          module.traits.operand_count == 1 ? "one file" : "two files", count));
}

std::vector<std::string> use_inputs(std::vector<io::TensorFile> files, Request& request) {
  check_input_count(files.size(), request);
  const OperationModule& module = module_for(files.size(), request);
  std::ranges::for_each(files, io::require_whole);
  request.operation = module.name();
  request.shapes = {to_string(module.fit_inputs(files))};

  std::vector<std::string> notes;
  const auto inputs = std::make_shared<UserOperands>();
  const DType stored = wants_fp64(request) ? DType::fp64 : stored_type(module, files);
  for (io::TensorFile& file : files) {
    notes.insert(notes.end(), file.notes.begin(), file.notes.end());
    if (request.stored_types.empty() && file.tensor.dtype() != stored) {
      notes.push_back(fmt::format("{} holds {}, and is stored as {} for the kernels; --dtype chooses another type.",
                                  file.argument, name_of(file.tensor.dtype()), name_of(stored)));
    }
    inputs->tensors.push_back(std::move(file.tensor));
  }
  if (request.stored_types.empty()) request.stored_types = {std::string(name_of(stored))};
  inputs->hash = hash_of(inputs->tensors);
  request.inputs = inputs;
  return notes;
}

}  // namespace ulpbench::bench
