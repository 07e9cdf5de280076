// `replay`: the very bits of a variant, on the CPU.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "launch/gemm/replay_request.hpp"
#include "launch/sum/on_views.hpp"
#include "python/bindings/arrays.hpp"
#include "python/bindings/keywords.hpp"
#include "python/bindings/long_call.hpp"

namespace ulpbench::python {
namespace {

using namespace nb::literals;

io::TensorFile operand(nb::handle array, const std::string& name) { return {name, to_tensor(array, name)}; }

std::optional<io::TensorFile> operand_if_given(nb::handle array, const std::string& name) {
  return array.is_none() ? std::nullopt : std::optional(operand(array, name));
}

/// Returns the result, and notes on how the operands were read.
std::pair<Tensor, std::vector<std::string>> replay_product(nb::handle a, nb::handle b, nb::handle add,
                                                           std::string variant, std::string dtype,
                                                           std::string result_dtype, std::string arch, std::string path,
                                                           std::string split_k, nb::handle scale_a, nb::handle scale_b,
                                                           std::optional<float> weight_tensor_scale) {
  const launch::GemmReplayRequest request{.variant = std::move(variant),
                                          .dtype = std::move(dtype),
                                          .result_dtype = std::move(result_dtype),
                                          .arch = std::move(arch),
                                          .path = std::move(path),
                                          .split_k = std::move(split_k)};
  with_keywords([&] { launch::check_flags(request); });
  auto [result, order, notes] = LongCall("replay").run_apart(
      [request, left = operand(a, "a"), right = operand(b, "b"), initial = operand_if_given(add, "add"),
       scales = launch::GivenScales{operand_if_given(scale_a, "scale_a"), operand_if_given(scale_b, "scale_b"),
                                    weight_tensor_scale}]() mutable {
        return with_keywords([&] {
          return launch::replay_product(request, std::move(left), std::move(right), std::move(initial),
                                        std::move(scales));
        });
      });
  return {std::move(result), std::move(notes)};
}

Tensor replay_one_sum(nb::handle x, std::string variant, std::optional<int> axis, std::string result_dtype) {
  const launch::SumReplayRequest request{
      .variant = std::move(variant), .axis = axis, .result_dtype = std::move(result_dtype)};
  return LongCall("replay").run_apart(
      [request, terms = to_tensor(x, "x")] { return launch::replay_sum(request, terms); });
}

}  // namespace

void bind_replay(nb::module_& module) {
  module.def("replay_gemm", replay_product, "a"_a.none(), "b"_a.none(), "add"_a.none(), "variant"_a, "dtype"_a,
             "result_dtype"_a, "arch"_a, "path"_a, "split_k"_a, "scale_a"_a.none(), "scale_b"_a.none(),
             "weight_tensor_scale"_a = nb::none());
  module.def("replay_sum", replay_one_sum, "x"_a.none(), "variant"_a, "axis"_a.none(), "result_dtype"_a);
}

}  // namespace ulpbench::python
