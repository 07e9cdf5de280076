// The extension ulpbench._core. Each feature has a file with one bind function. The build generates its stub.
//
// nanobind turns std::invalid_argument into ValueError, std::bad_alloc into MemoryError, and most other exceptions
// into RuntimeError.
#include <nanobind/nanobind.h>

namespace nb = nanobind;

namespace ulpbench::python {

void bind_arrays(nb::module_& module);
void bind_audit(nb::module_& module);
void bind_check(nb::module_& module);
void bind_explain(nb::module_& module);
void bind_function_audit(nb::module_& module);
void bind_launch(nb::module_& module);
void bind_quantized(nb::module_& module);
void bind_replay(nb::module_& module);
void bind_results(nb::module_& module);
void bind_run(nb::module_& module);
void bind_variants(nb::module_& module);

}  // namespace ulpbench::python

NB_MODULE(_core, module) {
  using namespace ulpbench::python;
  nb::set_leak_warnings(false);  // A framework's caches may still hold our objects when Python exits.
  module.attr("version") = ULPBENCH_VERSION;

  bind_arrays(module);
  bind_audit(module);
  bind_check(module);
  bind_explain(module);
  bind_function_audit(module);
  bind_launch(module);
  bind_quantized(module);
  bind_replay(module);
  bind_results(module);
  bind_run(module);
  bind_variants(module);
}
