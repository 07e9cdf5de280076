// A Python function as the benchmark calls it. The benchmark runs without the GIL, and these take it as they need it.
#pragma once

#include <exception>
#include <memory>
#include <stdexcept>

#include "bench/problem/user_kernel.hpp"
#include "python/bindings/arrays.hpp"

namespace ulpbench::python {

/// What a user's function raises becomes its row's message. Ctrl-C inside it must instead end the whole call.
class UserErrors {
 public:
  /// Calls `body` with the GIL. NotImplementedError becomes Unsupported, and any other error a std::runtime_error.
  template <class Body>
  auto guard(const Body& body) {
    const InPython scope;
    try {
      return body();
    } catch (nb::python_error& error) {
      if (!error.matches(PyExc_Exception)) interruption_ = std::current_exception();
      throw_as_row_error(error);
    } catch (const std::invalid_argument& error) {
      throw std::runtime_error(error.what());
    }
  }

  bool interrupted() const { return interruption_ != nullptr; }
  void rethrow_interruption() const {
    if (interruption_) std::rethrow_exception(interruption_);
  }

 private:
  [[noreturn]] static void throw_as_row_error(const nb::python_error& error);

  std::exception_ptr interruption_;
};

/// `call` is a Call of _calls.py. It needs the GIL, and refers to `errors`.
std::unique_ptr<bench::Call> make_call(nb::object call, UserErrors& errors);

}  // namespace ulpbench::python
