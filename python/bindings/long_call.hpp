// A call into the library that may take seconds. It releases the GIL, shows progress and stops on Ctrl-C.
//
//   LongCall call("explain");
//   return call.run([&] { return work([&](double done) { call.checkpoint(done); }); });
#pragma once

#include <nanobind/nanobind.h>

#include <atomic>
#include <chrono>
#include <exception>
#include <future>
#include <optional>
#include <string_view>
#include <thread>

#include "python/bindings/scopes.hpp"

namespace nb = nanobind;

namespace ulpbench::python {

class LongCall {
 public:
  /// Made and destroyed with the GIL held. Without `show`, progress appears in a terminal or a notebook.
  explicit LongCall(std::string_view title, std::optional<bool> show = {});
  ~LongCall();
  LongCall(const LongCall&) = delete;
  LongCall& operator=(const LongCall&) = delete;

  /// Returns `work()`, which runs on this thread without the GIL; to call Python it takes an InPython.
  /// If Ctrl-C came, this raises KeyboardInterrupt, however the work then ended.
  template <class Work>
  auto run(const Work& work) {
    try {
      const InLibrary scope;
      auto result = work();
      if (!interrupted_) return result;
    } catch (...) {
      if (!interrupted_) throw;
    }
    std::rethrow_exception(interruption_);
  }

  /// The same for work that never calls back. It runs on a thread of its own and must own all that it uses, since on
  /// Ctrl-C it is left to finish there.
  template <class Work>
  auto run_apart(Work work) {
    std::packaged_task<decltype(work())()> task(std::move(work));
    auto result = task.get_future();
    return run([&] {
      std::thread(std::move(task)).detach();  // It inherits the default floating-point mode.
      while (result.wait_for(kBetweenLooks) != std::future_status::ready) checkpoint();
      return result.get();
    });
  }

  /// For the work to call, as often as it likes and from any thread. `done` goes from 0 to 1, and is negative if
  /// unknown. Returns false once Ctrl-C has come.
  bool keep_going(double done = -1, std::string_view status = {}) noexcept;
  /// The same, for work that an exception may unwind: it throws where that returns false.
  void checkpoint(double done = -1, std::string_view status = {});

 private:
  /// Soon enough for a person, and seldom enough that waiting for the GIL costs the work little.
  static constexpr std::chrono::milliseconds kBetweenLooks{100};

  nb::object progress_;
  std::thread::id python_thread_ = std::this_thread::get_id();
  std::chrono::steady_clock::time_point last_look_ = std::chrono::steady_clock::now();
  std::atomic<bool> interrupted_ = false;
  std::exception_ptr interruption_;
};

}  // namespace ulpbench::python
