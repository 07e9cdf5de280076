// The judge behind `check` and `race`. Other bindings may take a check::Judgement as an argument.
#include "judge/check/check.hpp"

#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "python/bindings/arrays.hpp"
#include "python/bindings/long_call.hpp"

namespace ulpbench::python {
namespace {

using namespace nb::literals;
using OutputsByName = nb::typed<nb::dict, nb::str, nb::typed<nb::tuple, Tensor, bool>>;

/// From the Outputs of _check.py, which this empties to save a copy.
check::Outputs take_outputs(nb::handle tensors) {
  check::Outputs outputs;
  for (const auto [name, output] : nb::cast<nb::dict>(tensors)) {
    outputs.push_back(
        {nb::cast<std::string>(name), std::exchange(nb::cast<Tensor&>(output[0]), {}), nb::cast<bool>(output[1])});
  }
  return outputs;
}

void make_baseline(check::Baseline* self, const OutputsByName& truth, const OutputsByName& in_fp32,
                   const std::map<std::string, std::tuple<Shape, Shape, std::vector<double>>>& excerpts,
                   const nb::typed<nb::dict, nb::str, Tensor>& arguments, std::vector<Shape> shapes,
                   std::size_t upstream_gradients, std::string_view expect, bool does_nothing,
                   std::vector<std::string> notes) {
  std::vector<Tensor> arrays;
  std::vector<std::string> names;
  for (const auto [name, array] : arguments) {
    names.push_back(nb::cast<std::string>(name));
    arrays.push_back(std::exchange(nb::cast<Tensor&>(array), {}));
  }
  new (self) check::Baseline{.truth = take_outputs(truth),
                             .in_fp32 = take_outputs(in_fp32),
                             .arguments = check::Arguments(std::move(arrays), std::move(shapes), upstream_gradients),
                             .argument_names = std::move(names),
                             .expect = naming("expect", [&] { return check::parse_precision(expect); }),
                             .does_nothing = does_nothing,
                             .notes = std::move(notes)};
  for (check::Output& output : self->truth) {
    const auto found = excerpts.find(output.name);
    if (found != excerpts.end()) output.excerpt = std::make_from_tuple<check::Excerpt>(found->second);
  }
}

/// `further` is a FurtherCalls of _check.py.
check::Judgement judge(check::Baseline& baseline, const OutputsByName& tensors, nb::handle further) {
  const check::Outputs outputs = take_outputs(tensors);
  LongCall call("check");
  const auto method = [&](const char* name) {
    return [&, name](auto... arguments) {
      call.checkpoint();
      const InPython scope;
      return take_outputs(further.attr(name)(std::move(arguments)...));
    };
  };
  const auto strided_arguments = [&] {
    const InPython scope;
    return nb::cast<std::vector<std::string>>(further.attr("strided_arguments")());
  };
  const check::Calls calls{.function = method("function"),
                           .reference = method("reference"),
                           .function_in_fp32 = method("function_in_fp32"),
                           .reference_in_own_types = method("reference_in_own_types"),
                           .strided_arguments = strided_arguments,
                           .function_on_dense = method("function_on_dense"),
                           .function_after_filling = method("function_after_filling"),
                           .progress = [&](double done) { call.checkpoint(done); }};
  return call.run([&] { return check::judge(baseline, outputs, calls); });
}

}  // namespace

void bind_check(nb::module_& module) {
  using check::Judgement;
  module.attr("GRADIENT_OF") = check::kGradientOf;
  module.def("require_memory_for_check", check::require_memory, "argument_elements"_a, "output_elements"_a);
  nb::class_<Judgement>(module, "Judgement")
      .def_prop_ro("verdict", [](const Judgement& self) { return name_of(self.verdict); })
      .def_prop_ro("passed", check::passes)
      .def_prop_ro("rel_error", [](const Judgement& self) { return self.metrics.rel_error; })
      .def("one_line", check::one_line, nb::call_guard<InLibrary>())
      .def("to_text", check::to_text, nb::call_guard<InLibrary>())
      .def("to_json", check::to_json, nb::call_guard<InLibrary>());

  using check::Mover;
  nb::class_<Mover>(module, "Mover")
      .def_ro("roundings", &Mover::roundings)
      .def_ro("largest", &Mover::largest)
      .def_ro("lean", &Mover::lean)
      .def_ro("fixed_reach", &Mover::fixed_reach)
      .def_ro("relative_reach", &Mover::relative_reach)
      .def_ro("factor", &Mover::factor)
      .def_ro("key", &Mover::key)
      .def_prop_ro("dtype", [](const Mover& self) { return name_of(self.type); });

  nb::class_<check::Baseline>(module, "Baseline")
      .def("__init__", make_baseline, "truth"_a, "in_fp32"_a, "excerpts"_a, "arguments"_a, "shapes"_a,
           "upstream_gradients"_a, "expect"_a, "does_nothing"_a, "notes"_a)
      .def("judge", judge, "outputs"_a, "further"_a);
}

}  // namespace ulpbench::python
