#include "python/bindings/long_call.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string_view.h>

namespace ulpbench::python {

LongCall::LongCall(std::string_view title, std::optional<bool> show)
    : progress_(nb::module_::import_("ulpbench._progress").attr("Progress")(title, show)) {}

LongCall::~LongCall() {
  const nb::error_scope pending_error;
  if (!nb::steal(PyObject_CallMethod(progress_.ptr(), "close", nullptr))) PyErr_WriteUnraisable(progress_.ptr());
}

bool LongCall::keep_going(double done, std::string_view status) noexcept {
  // Python runs signal handlers only on its own thread.
  if (interrupted_ || std::this_thread::get_id() != python_thread_) return !interrupted_;
  const auto now = std::chrono::steady_clock::now();
  if (now - last_look_ < kBetweenLooks) return true;
  last_look_ = now;

  const InPython scope;
  try {
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    progress_.attr("update")(done, status);
  } catch (...) {
    interruption_ = std::current_exception();
    interrupted_ = true;
  }
  return !interrupted_;
}

void LongCall::checkpoint(double done, std::string_view status) {
  if (!keep_going(done, status)) std::rethrow_exception(interruption_);
}

}  // namespace ulpbench::python
