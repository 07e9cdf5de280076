// `audit_function`: the engine's view of the classes in _function_subject.py, and its report.
#include "judge/function_audit/function_audit.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "judge/function_audit/symptoms.hpp"
#include "python/bindings/arrays.hpp"
#include "python/bindings/long_call.hpp"
#include "reference/numbers/names.hpp"

namespace ulpbench::python {
namespace {

using namespace nb::literals;
using function_audit::Call;

constexpr Named<Call::Run> kRuns[] = {{Call::Run::function, "function"},
                                      {Call::Run::true_answer, "true_answer"},
                                      {Call::Run::reference_in_own_types, "reference_in_own_types"}};

/// Calls `body` with the GIL. A Stop of _function_subject.py becomes the engine's exception for its reason.
template <class Body>
auto in_subject(const Body& body) {
  const InPython scope;
  try {
    return body();
  } catch (const nb::python_error& error) {
    if (!error.matches(nb::module_::import_("ulpbench._function_subject").attr("Stop"))) throw;
    const auto [reason, message] = nb::cast<std::tuple<std::string, std::string>>(error.value().attr("args"));
    if (reason == "no answer") throw function_audit::NoAnswer(message);
    if (reason == "declined") throw function_audit::Declined(message);
    if (reason == "crashed") throw function_audit::Crashed(message);
    throw audit::Ended();
  }
}

/// A Python object that the engine may let go without the GIL.
class Held {
 public:
  explicit Held(nb::object object) : object_(std::move(object)) {}
  Held(const Held&) = delete;
  Held& operator=(const Held&) = delete;
  ~Held() {
    const nb::gil_scoped_acquire held;
    object_.reset();
  }
  auto attr(const char* name) const { return object_.attr(name); }

 private:
  nb::object object_;
};

class PythonCall final : public Call {
 public:
  explicit PythonCall(nb::object call) : call_(std::move(call)) {}

  Judged judge() override {
    return in_subject([&] {
      using Names = std::vector<std::string>;
      return std::make_from_tuple<Judged>(nb::cast<std::tuple<check::Judgement, Names, Names>>(call_.attr("judge")()));
    });
  }

  check::Outputs outputs(Run run) override {
    return in_subject([&] {
      check::Outputs found;
      for (const auto [name, values] : nb::cast<nb::dict>(call_.attr("outputs")(name_in(kRuns, run)))) {
        found.push_back({nb::cast<std::string>(name), std::exchange(nb::cast<Tensor&>(values), {})});
      }
      return found;
    });
  }

 private:
  Held call_;
};

class PythonSample final : public function_audit::Sample {
 public:
  explicit PythonSample(nb::object sample) : sample_(std::move(sample)) {
    for (const nb::handle argument : sample_.attr("describe")()) {
      arguments_.push_back(std::make_from_tuple<function_audit::Argument>(
          nb::cast<std::tuple<std::string, Tensor, Shape, bool, bool, bool>>(argument)));
    }
  }

  const std::vector<function_audit::Argument>& arguments() const override { return arguments_; }

  std::unique_ptr<Call> prepare(function_audit::Presentation presentation) const override {
    return in_subject(
        [&] { return std::make_unique<PythonCall>(sample_.attr("prepare")(case_of(std::move(presentation)))); });
  }

  /// A Case of _function_subject.py. It needs the GIL.
  nb::object case_of(function_audit::Presentation presentation) const {
    nb::list placements;
    for (const auto& place : presentation.placements) {
      placements.append(place ? nb::make_tuple(place->offset, place->strides, place->buffer_size)
                              : nb::object(nb::none()));
    }
    return sample_.attr("case")(std::move(presentation.values), placements, presentation.nan_around,
                                presentation.nan_in_free_memory);
  }

 private:
  Held sample_;
  std::vector<function_audit::Argument> arguments_;
};

class PythonSubject final : public function_audit::Subject {
 public:
  explicit PythonSubject(nb::handle subject) : subject_(subject) {}

  std::shared_ptr<const function_audit::Sample> make(const Shape& sizes, std::uint32_t seed) override {
    return in_subject([&] { return std::make_shared<PythonSample>(subject_.attr("make")(sizes, seed)); });
  }
  std::int64_t calls() const override {
    return in_subject([&] { return nb::cast<std::int64_t>(subject_.attr("calls")); });
  }
  void limit_calls(std::int64_t most) override {
    in_subject([&] { subject_.attr("most_calls") = most; });
  }

 private:
  nb::handle subject_;
};

function_audit::Report run_audit(nb::handle subject, std::string name,
                                 const std::vector<std::tuple<std::string, std::int64_t, Shape>>& sizes,
                                 std::optional<double> seconds, std::optional<std::int64_t> calls, std::uint64_t seed,
                                 bool views, bool declares_format, bool stop_at_fault, std::optional<bool> progress) {
  function_audit::Options options{.name = std::move(name),
                                  .limits = {calls, seconds},
                                  .seed = seed,
                                  .views = views,
                                  .declares_format = declares_format,
                                  .stop_at_fault = stop_at_fault};
  for (const auto& size : sizes) options.sizes.push_back(std::make_from_tuple<function_audit::Size>(size));
  PythonSubject engine_subject(subject);
  LongCall call("audit", progress);
  const auto show = [&](const audit::Progress& now) { call.checkpoint(now.done, audit::describe(now)); };
  return call.run([&] { return function_audit::run(engine_subject, options, show); });
}

nb::object case_of(const function_audit::Result& result) {
  function_audit::Presentation presentation = [&] {
    const InLibrary scope;
    return present(result.trial);
  }();
  return dynamic_cast<const PythonSample&>(*result.trial.sample).case_of(std::move(presentation));
}

/// Each is a result and its true answer.
bool is_systematic(std::tuple<Tensor, Tensor> own, std::tuple<Tensor, Tensor> nearby) {
  const InLibrary scope;
  const auto answers = [](std::tuple<Tensor, Tensor>& pair) {
    function_audit::Answers found;
    found.run.push_back({"", std::move(std::get<0>(pair))});
    found.truth.push_back({"", std::move(std::get<1>(pair))});
    return found;
  };
  return function_audit::is_systematic("", answers(own), answers(nearby));
}

}  // namespace

void bind_function_audit(nb::module_& module) {
  using function_audit::Report;
  nb::class_<Report>(module, "FunctionAudit")
      .def_prop_ro("passed", &Report::passes)
      .def_prop_ro("verdict", &Report::verdict)
      .def("fault", [](const Report& self, std::size_t index) { return case_of(self.faults.at(index).smallest); })
      .def("unstable", [](const Report& self, std::size_t index) { return case_of(self.unstable.at(index)); })
      .def("to_text", [](const Report& self) { return to_text(self); })
      .def("to_json", [](const Report& self) { return to_json(self); });

  module.def("audit_function", run_audit, "subject"_a, "name"_a, "sizes"_a, "seconds"_a.none(), "calls"_a.none(),
             "seed"_a, "views"_a, "declares_format"_a, "stop_at_fault"_a, "progress"_a.none());
  module.def("is_systematic", is_systematic, "own"_a, "nearby"_a);
}

}  // namespace ulpbench::python
