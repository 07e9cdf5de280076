// A thread's floating-point mode: its rounding direction, whether it flushes subnormals, and which exceptions trap.
//
// All our arithmetic assumes IEEE's default. A caller may have another, from fesetround, torch.set_flush_denormal or a
// library that was linked with -ffast-math. So each public function sets the default, and each callback undoes that.
#pragma once

#include <cfenv>

namespace ulpbench {

/// Cheap enough to ask for a single element.
bool has_default_float_mode();

/// While it lives, this thread rounds to nearest even, keeps subnormals and traps nothing.
class DefaultFloatMode {
 public:
  DefaultFloatMode();
  ~DefaultFloatMode();
  DefaultFloatMode(const DefaultFloatMode&) = delete;
  DefaultFloatMode& operator=(const DefaultFloatMode&) = delete;

 private:
  femode_t before_{};
};

/// While it lives, this thread has the mode that its outermost DefaultFloatMode found. If the user's code changes the
/// mode meanwhile, that change is what the thread is left with in the end.
class CallersFloatMode {
 public:
  CallersFloatMode();
  ~CallersFloatMode();
  CallersFloatMode(const CallersFloatMode&) = delete;
  CallersFloatMode& operator=(const CallersFloatMode&) = delete;

 private:
  femode_t* callers_;
};

}  // namespace ulpbench
