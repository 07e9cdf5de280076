// The judge behind `check` and `race`. Other bindings may take a check::Judgement as an argument.
#include "bench/check/check.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "python/bindings/arrays.hpp"
#include "python/bindings/long_call.hpp"

namespace ulpbench::python {
namespace {

using namespace nb::literals;

/// From a dictionary of Tensors, which this empties to save a copy.
check::Outputs take_outputs(const nb::dict& tensors) {
  check::Outputs outputs;
  for (const auto [name, tensor] : tensors) {
    outputs.push_back({nb::cast<std::string>(name), std::exchange(nb::cast<Tensor&>(tensor), {})});
  }
  return outputs;
}

void make_baseline(check::Baseline* self, const nb::dict& truth, const nb::dict& in_own_types, const nb::dict& in_fp32,
                   const std::vector<std::string>& argument_types, bool arguments_hold_nan,
                   std::vector<std::string> notes) {
  check::Baseline baseline{.truth = take_outputs(truth),
                           .in_own_types = take_outputs(in_own_types),
                           .in_fp32 = take_outputs(in_fp32),
                           .arguments_hold_nan = arguments_hold_nan,
                           .notes = std::move(notes)};
  for (const std::string& type : argument_types) baseline.argument_types.push_back(parse_dtype(type));
  new (self) check::Baseline(std::move(baseline));
}

check::Judgement judge(const check::Baseline& baseline, const nb::dict& tensors, const nb::callable& run_in_fp32) {
  const check::Outputs outputs = take_outputs(tensors);
  LongCall call("check");
  const check::Options options{.run_in_fp32 =
                                   [&] {
                                     const InPython scope;
                                     return take_outputs(nb::cast<nb::dict>(run_in_fp32()));
                                   },
                               .progress = [&](double done) { call.checkpoint(done); }};
  return call.run([&] { return check::judge(baseline, outputs, options); });
}

}  // namespace

void bind_check(nb::module_& module) {
  using check::Judgement;
  nb::class_<Judgement>(module, "Judgement")
      .def_prop_ro("verdict", [](const Judgement& self) { return name_of(self.verdict); })
      .def_prop_ro("passed", check::passes)
      .def_prop_ro("rel_error", [](const Judgement& self) { return self.metrics.rel_error; })
      .def("one_line", check::one_line, nb::call_guard<InLibrary>())
      .def("to_text", check::to_text, nb::call_guard<InLibrary>())
      .def("to_json", check::to_json, nb::call_guard<InLibrary>());

  nb::class_<check::Baseline>(module, "Baseline")
      .def("__init__", make_baseline, "truth"_a, "in_own_types"_a, "in_fp32"_a, "argument_types"_a,
           "arguments_hold_nan"_a, "notes"_a)
      .def("judge", judge, "outputs"_a, "run_in_fp32"_a);
}

}  // namespace ulpbench::python
