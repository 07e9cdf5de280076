// `audit`: the engine's view of a Python callable, and its report.
#include "judge/audit/audit.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "python/bindings/arrays.hpp"
#include "python/bindings/long_call.hpp"
#include "reference/numbers/names.hpp"

namespace ulpbench::python {
namespace {

using namespace nb::literals;

constexpr Named<audit::Language> kLanguages[] = {{audit::Language::numpy, "numpy"},
                                                 {audit::Language::torch, "torch"},
                                                 {audit::Language::jax, "jax"},
                                                 {audit::Language::cupy, "cupy"}};
constexpr Named<audit::Outcome::Status> kStatuses[] = {{audit::Outcome::Status::done, "done"},
                                                       {audit::Outcome::Status::declined, "declined"},
                                                       {audit::Outcome::Status::crashed, "crashed"}};

/// `subject` is a Subject of _audit_subject.py, which must outlive this.
class PythonKernel final : public audit::Kernel {
 public:
  explicit PythonKernel(nb::handle subject)
      : subject_(subject),
        interface_{.name = nb::cast<std::string>(subject.attr("name")),
                   .views = nb::cast<bool>(subject.attr("views")) ? audit::Views::any : audit::Views::dense,
                   .batches = nb::cast<bool>(subject.attr("batched")),
                   .language = parse_name(nb::cast<std::string>(subject.attr("framework")), kLanguages, "framework"),
                   .device = nb::cast<std::string>(subject.attr("device"))} {}

  audit::Interface interface() const override { return interface_; }

  audit::Outcome call(std::span<const audit::Array> operands) override {
    const InPython scope;
    nb::list arrays;
    for (const audit::Array& array : operands) {
      arrays.append(nb::make_tuple(Tensor(array.buffer), array.offset, array.shape, array.strides));
    }
    const nb::object reply = subject_.attr("call")(arrays);
    audit::Outcome outcome{.status = parse_name(nb::cast<std::string>(reply.attr("status")), kStatuses, "status"),
                           .message = nb::cast<std::string>(reply.attr("message")),
                           .changed_operands = nb::cast<std::vector<int>>(reply.attr("changed_operands"))};
    if (outcome.status == audit::Outcome::Status::done)
      outcome.result = std::move(nb::cast<Tensor&>(reply.attr("result")));
    return outcome;
  }

 private:
  nb::handle subject_;
  audit::Interface interface_;
};

audit::Report run_audit(std::string_view operation, nb::handle subject, nb::handle dtype, Shape max_shape, Shape shape,
                        std::optional<double> seconds, std::optional<std::int64_t> calls, std::uint64_t seed,
                        bool stop_at_fault, std::optional<bool> progress) {
  const audit::Options options{.operation = parse_operation(operation),
                               .dtype = to_dtype(dtype, "dtype"),
                               .max_shape = std::move(max_shape),
                               .shape = std::move(shape),
                               .seconds = seconds,
                               .calls = calls,
                               .seed = seed,
                               .stop_at_fault = stop_at_fault};
  PythonKernel kernel(subject);
  LongCall call("audit", progress);
  const auto show = [&](const audit::Progress& now) { call.checkpoint(now.done, audit::describe(now)); };
  return call.run([&] { return audit::run(kernel, options, {show}); });
}

/// A reading, with the operation that its text needs.
struct ShapeReading {
  audit::Reading reading;
  Operation operation;
};

ShapeReading read_at(const audit::Report& report, nb::handle subject, const Shape& shape,
                     std::optional<bool> transposed) {
  PythonKernel kernel(subject);
  const InLibrary scope;
  return {audit::read_at(kernel, report, shape, transposed), report.operation};
}

Tensor replay(const audit::Arithmetic& arithmetic, const nb::dict& operands) {
  std::vector<Tensor> tensors;
  for (const auto& [name, array] : operands) tensors.push_back(to_tensor(array, nb::cast<std::string_view>(name)));
  return LongCall("replay").run_apart(
      [arithmetic, tensors = std::move(tensors)] { return audit::replay(arithmetic, tensors); });
}

}  // namespace

void bind_audit(nb::module_& module) {
  nb::class_<audit::Arithmetic>(module, "Arithmetic")
      .def_prop_ro("operation", [](const audit::Arithmetic& self) { return name_of(self.operation); })
      .def("to_text", [](const audit::Arithmetic& self) { return describe(self); })
      .def("to_json", [](const audit::Arithmetic& self) { return to_json(self); })
      .def("replay", replay);

  nb::class_<ShapeReading>(module, "Reading")
      .def("arithmetic", [](const ShapeReading& self) { return self.reading.arithmetic; })
      .def("to_text", [](const ShapeReading& self) { return to_text(self.reading, self.operation); })
      .def("to_json", [](const ShapeReading& self) { return to_json(self.reading, self.operation); });

  nb::class_<audit::Report>(module, "Audit")
      .def_prop_ro("passed", &audit::Report::is_sound)
      .def_prop_ro("verdict", [](const audit::Report& self) { return words_for(self.verdict()); })
      .def("arithmetic",
           [](const audit::Report& self) {
             return self.base_reading() ? self.base_reading()->arithmetic : std::nullopt;
           })
      .def("to_text", [](const audit::Report& self) { return to_text(self); })
      .def("to_json", [](const audit::Report& self) { return to_json(self); })
      .def("read_at", read_at, "subject"_a, "shape"_a, "transposed"_a.none());

  module.def("audit", run_audit, "operation"_a, "subject"_a, "dtype"_a, "max_shape"_a, "shape"_a, "seconds"_a.none(),
             "calls"_a.none(), "seed"_a, "stop_at_fault"_a, "progress"_a.none());
}

}  // namespace ulpbench::python
