#include "python/bindings/python_call.hpp"

#include <nanobind/stl/string.h>

#include <optional>
#include <vector>

namespace ulpbench::python {
namespace {

class PythonCall final : public bench::Call {
 public:
  PythonCall(nb::object call, UserErrors& errors)
      : errors_(errors),
        stream_(nb::cast<std::uintptr_t>(call.attr("stream"))),
        waits_(nb::cast<bool>(call.attr("waits"))),
        held_{std::in_place, std::move(call)} {}
  PythonCall(const PythonCall&) = delete;
  PythonCall& operator=(const PythonCall&) = delete;
  ~PythonCall() override {
    const InPython scope;
    held_.reset();
  }

  // NOLINTNEXTLINE(performance-no-int-to-ptr): frameworks give streams as numbers.
  kernels::Stream stream() const override { return reinterpret_cast<kernels::Stream>(stream_); }
  bool waits() const override { return waits_; }

  void launch() override {
    errors_.guard([&] { held_->call.attr("launch")(); });
  }

  void capture(int copies, int launches) override {
    errors_.guard([&] { held_->call.attr("capture")(copies, launches); });
  }

  void replay() override {
    errors_.guard([&] { held_->call.attr("replay")(); });
  }

  View result() override {
    return errors_.guard(
        [&] { return held_->result.emplace(borrow(held_->call.attr("result")(), "its result")).view; });
  }

  void release_result() override {
    errors_.guard([&] {
      held_->result.reset();
      held_->call.attr("release_result")();
    });
  }

  std::vector<View> operands() override {
    return errors_.guard([&] {
      held_->operands.clear();
      std::vector<View> views;
      for (const nb::handle operand : held_->call.attr("operands")()) {
        views.push_back(held_->operands.emplace_back(borrow(operand, "its operand")).view);
      }
      return views;
    });
  }

 private:
  /// All that may be let go only with the GIL.
  struct Held {
    explicit Held(nb::object its_call) : call(std::move(its_call)) {}
    nb::object call;
    std::optional<BorrowedArray> result;
    std::vector<BorrowedArray> operands;
  };

  UserErrors& errors_;
  std::uintptr_t stream_;
  bool waits_;
  std::optional<Held> held_;
};

}  // namespace

void UserErrors::throw_as_row_error(const nb::python_error& error) {
  const auto message = nb::cast<std::string>(nb::module_::import_("ulpbench._calls").attr("message_of")(error.value()));
  if (error.matches(PyExc_NotImplementedError)) throw bench::Unsupported(message);
  throw std::runtime_error(message);
}

std::unique_ptr<bench::Call> make_call(nb::object call, UserErrors& errors) {
  return std::make_unique<PythonCall>(std::move(call), errors);
}

}  // namespace ulpbench::python
