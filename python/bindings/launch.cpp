// `matmul` and `sum`: our kernels on a framework's arrays. A plan is made once for each set of shapes, and a launch
// takes bare addresses, so that a small call costs little.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "launch/gemm/binding.hpp"
#include "launch/gemm/on_views.hpp"
#include "launch/sum/binding.hpp"
#include "launch/sum/on_views.hpp"
#include "python/bindings/arrays.hpp"
#include "python/bindings/keywords.hpp"
#include "reference/architectures/table.hpp"

namespace ulpbench::python {
namespace {

using namespace nb::literals;

/// An operand's type, shape and strides, and its address modulo 16.
using Geometry = std::tuple<std::string_view, Shape, Shape, std::uintptr_t>;

View view_of(const Geometry& geometry) {
  const auto& [type, shape, strides, alignment] = geometry;
  return {.type = parse_dtype(type), .shape = shape, .strides = strides};
}

/// Without a device it only knows the result's shape and type, and that nothing is wrong with the request.
struct Plan {
  launch::ViewLaunch launches;
  std::string_view variant;
  int device = 0;
  std::size_t workspace_bytes = 0;
};

Arch arch_of(std::optional<int> gpu, std::string_view argument) {
  try {
    return gpu ? launch::gpu_launchers().arch_of(*gpu) : kDefaultArch;
  } catch (const launch::NoGpu& reason) {
    throw std::invalid_argument(std::string(argument) + ": it is on a GPU, but " + reason.what());
  }
}

const Variant& our_variant(Operation operation, std::string_view name) {
  return naming("variant", [&]() -> const Variant& {
    const Variant& variant = find_variant(operation, name);
    if (variant.peer)
      throw std::invalid_argument(std::string(name) + " is the vendor's kernel, which only `run` calls");
    return variant;
  });
}

Plan finish(launch::ViewLaunch launches, const Variant& variant, std::optional<int> gpu,
            const launch::Addresses& alignment) {
  Plan plan{std::move(launches), variant.name, gpu.value_or(0)};
  if (gpu && plan.launches.to_copy.empty())
    plan.workspace_bytes = launch::workspace_bytes(plan.launches, *gpu, alignment);
  return plan;
}

launch::ProductChoices product_choices(const Variant& variant, DType usual_result, std::string_view result_dtype,
                                       std::string_view path, std::string_view split_k) {
  return {.variant = &variant,
          .result = result_dtype.empty() ? usual_result : parse_dtype(result_dtype),
          .path = path.empty() ? std::nullopt : std::optional(naming("path", [&] { return parse_path(path); })),
          .split_k = with_keywords([&] { return launch::parse_split(split_k); })};
}

Plan plan_matmul(const Geometry& a, const Geometry& b, std::string_view variant, std::string_view result_dtype,
                 std::string_view path, std::string_view split_k, std::optional<int> gpu,
                 std::vector<Shape> scale_shapes) {
  const DefaultFloatMode mode;  // The split of K follows from a comparison of costs.
  const View left = view_of(a);
  const View right = view_of(b);
  const std::string type(name_of(left.type));
  const Variant& chosen = variant.empty() ? launch::native_variant(left.type) : our_variant(Operation::gemm, variant);
  if (!launch::takes_operands(chosen, left.type)) {
    throw nb::type_error(
        ("a: it holds " + type +
         ", and the kernels take fp32, fp16, bf16, e4m3 or e5m2; fp64-fma and fp64-int8 also take fp64, and "
         "int8 also int8")
            .c_str());
  }
  if (right.type != left.type) {
    throw nb::type_error(("b: it holds " + std::string(name_of(right.type)) + ", but a holds " + type).c_str());
  }
  launch::ProductChoices choices =
      product_choices(chosen, launch::native_result(left.type, !scale_shapes.empty()), result_dtype, path, split_k);
  choices.scale_shapes = std::move(scale_shapes);
  return finish(launch::plan_product(choices, left, right, arch_of(gpu, "a")), *choices.variant, gpu,
                {{std::get<3>(a), std::get<3>(b)}});
}

/// `a` times the transpose of a quantised weight, which has this shape and this address modulo 16.
Plan plan_weight_matmul(const Geometry& a, std::string_view format, const Shape& weight, std::uintptr_t alignment,
                        std::string_view scale_dtype, std::string_view variant, std::string_view result_dtype,
                        std::string_view path, std::string_view split_k, std::optional<int> gpu) {
  const DefaultFloatMode mode;
  const View left = view_of(a);
  const Variant& chosen = launch::variant_for_weight(format, variant);
  if (!is_float(left.type) || !launch::takes_operands(chosen, left.type)) {
    const std::string type(name_of(left.type));
    throw nb::type_error(("a: it holds " + type + ", and a quantised weight takes bf16, fp16, fp32 or fp8").c_str());
  }
  View right{.type = left.type, .shape = weight, .strides = row_major_strides(weight)};
  std::swap(right.shape.end()[-2], right.shape.back());
  std::swap(right.strides.end()[-2], right.strides.back());
  launch::ProductChoices choices = product_choices(chosen, DType::fp32, result_dtype, path, split_k);
  choices.weight_scales = parse_dtype(scale_dtype);
  return finish(launch::plan_product(choices, left, right, arch_of(gpu, "a")), chosen, gpu,
                {{std::get<3>(a), alignment}});
}

/// The variant of a backward product, and the type in which it takes the gradient and the other operand.
///
/// Gradients may be of any size, and differ widely within a row, so no scale keeps them all inside a narrow range. A
/// variant with such a range gives way to the quickest one that is at least as precise and has the range of fp32.
std::tuple<std::string_view, std::string_view> plan_gradient(std::string_view variant, std::string_view operand_dtype,
                                                             std::string_view gradient_dtype) {
  const DType operand = parse_dtype(operand_dtype);
  const DType gradient = parse_dtype(gradient_dtype);
  const Variant& forward = variant.empty() ? launch::native_variant(operand) : our_variant(Operation::gemm, variant);
  const GemmArithmetic& arithmetic = forward.gemm();
  const Format format = arithmetic.a.format;
  if (format == Format::fp64 || gradient == DType::fp64) {
    return {launch::native_variant(DType::fp64).name, name_of(DType::fp64)};
  }
  std::string_view backward = forward.name;
  if (format == Format::e4m3 || format == Format::e5m2 || arithmetic.has_weight_format()) {
    backward = "bf16";
  } else if (format == Format::fp16 && arithmetic.decomposition == Decomposition::whole) {
    backward = gradient == DType::fp16 && !arithmetic.has_scales() ? "fp16" : "tf32-rne";
  }
  return {backward, name_of(operand == gradient ? operand : backward == "bf16" ? DType::bf16 : DType::fp32)};
}

/// The format in which this variant takes a quantised weight, or else nothing.
std::string_view weight_format_of(std::string_view variant) {
  const Variant& chosen = our_variant(Operation::gemm, variant);
  return chosen.gemm().has_weight_format() ? chosen.name.substr(0, chosen.name.rfind("-weights")) : "";
}

/// Whether this variant gives all of A one scale, and all of B.
std::tuple<bool, bool> has_tensor_scales(std::string_view variant) {
  const GemmArithmetic& arithmetic = our_variant(Operation::gemm, variant).gemm();
  return {arithmetic.a.scaling.rule == ScaleRule::two_level, arithmetic.b.scaling.rule == ScaleRule::two_level};
}

launch::SumChoices sum_choices(DType type, std::string_view variant, std::optional<int> axis,
                               std::string_view result_dtype, bool invariant) {
  if (is_float(type) && !kernels::is_summed_float(launch::kernel_type(type))) {
    const std::string name(name_of(type));
    throw nb::type_error(
        ("x: it holds " + name + ", and the kernels sum fp64, fp32, fp16, bf16, integers or bool").c_str());
  }
  return {&our_variant(Operation::sum, variant), axis,
          result_dtype.empty() ? default_sum_result(type) : parse_dtype(result_dtype), invariant};
}

Plan plan_sum(const Geometry& x, std::string_view variant, std::optional<int> axis, std::string_view result_dtype,
              std::optional<int> gpu, bool invariant) {
  const View terms = view_of(x);
  const launch::SumChoices choices = sum_choices(terms.type, variant, axis, result_dtype, invariant);
  arch_of(gpu, "x");
  return finish(launch::plan_sum(choices, terms), *choices.variant, gpu, {{std::get<3>(x)}});
}

Tensor sum_on_host(nb::handle x, std::string_view variant, std::optional<int> axis, std::string_view result_dtype,
                   bool invariant) {
  const BorrowedArray terms = borrow(x, "x");
  const launch::SumChoices choices = sum_choices(terms.view.type, variant, axis, result_dtype, invariant);
  const InLibrary scope;
  return launch::replay_sum(choices, terms.view);
}

// NOLINTBEGIN(performance-no-int-to-ptr): frameworks give addresses and streams as numbers.
void launch_with_scales(const Plan& plan, std::uintptr_t first, std::uintptr_t second, std::uintptr_t result,
                        std::uintptr_t workspace, std::uintptr_t stream, std::uintptr_t scales_a,
                        std::uintptr_t scales_b) {
  const launch::GpuLaunchers& gpu = launch::gpu_launchers();
  launch::for_each_launch(
      plan.launches, {{first, second}, result, {scales_a, scales_b}}, [&](const launch::Descriptor& descriptor) {
        gpu.launch(plan.device, descriptor, {reinterpret_cast<void*>(workspace), plan.workspace_bytes},
                   reinterpret_cast<kernels::Stream>(stream));
      });
}

void launch_without_scales(const Plan& plan, std::uintptr_t first, std::uintptr_t second, std::uintptr_t result,
                           std::uintptr_t workspace, std::uintptr_t stream) {
  launch_with_scales(plan, first, second, result, workspace, stream, 0, 0);
}

void wait(const Plan& plan, std::uintptr_t stream) {
  launch::gpu_launchers().wait(plan.device, reinterpret_cast<kernels::Stream>(stream));
}
// NOLINTEND(performance-no-int-to-ptr)

}  // namespace

void bind_launch(nb::module_& module) {
  // A launch blocks when the stream's queue is full.
  const nb::call_guard<InLibrary> without_gil;
  nb::class_<Plan>(module, "Plan")
      .def_prop_ro("result_shape", [](const Plan& plan) { return plan.launches.result_shape; })
      .def_prop_ro("result_dtype", [](const Plan& plan) { return name_of(plan.launches.result_type); })
      .def_prop_ro("to_copy", [](const Plan& plan) { return plan.launches.to_copy; })
      .def_prop_ro("scale_shapes", [](const Plan& plan) { return plan.launches.scale_shapes; })
      .def_prop_ro("needs_zeroed_workspace", [](const Plan& plan) { return plan.launches.needs_zeroed_workspace; })
      .def_ro("variant", &Plan::variant)
      .def_ro("workspace_bytes", &Plan::workspace_bytes)
      .def("launch", launch_without_scales, without_gil)
      .def("launch_with_scales", launch_with_scales, without_gil)
      .def("wait", wait, without_gil);
  module.def("plan_matmul", plan_matmul, "a"_a, "b"_a, "variant"_a, "result_dtype"_a, "path"_a, "split_k"_a,
             "gpu"_a.none(), "scale_shapes"_a = std::vector<Shape>());
  module.def("plan_weight_matmul", plan_weight_matmul, "a"_a, "format"_a, "weight"_a, "alignment"_a, "scale_dtype"_a,
             "variant"_a, "result_dtype"_a, "path"_a, "split_k"_a, "gpu"_a.none());
  module.def("plan_gradient", plan_gradient);
  module.def("weight_format_of", weight_format_of);
  module.def("has_tensor_scales", has_tensor_scales);
  module.def("plan_sum", plan_sum, "x"_a, "variant"_a, "axis"_a.none(), "result_dtype"_a, "gpu"_a.none(),
             "invariant"_a = false);
  module.def("sum_on_host", sum_on_host, "x"_a, "variant"_a, "axis"_a.none(), "result_dtype"_a, "invariant"_a);
}

}  // namespace ulpbench::python
