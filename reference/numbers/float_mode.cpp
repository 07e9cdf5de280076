#include "reference/numbers/float_mode.hpp"

#include <utility>

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

namespace ulpbench {
namespace {

/// What the outermost DefaultFloatMode will restore. Null while the user's code runs.
thread_local femode_t* callers_mode = nullptr;

}  // namespace

bool has_default_float_mode() {
#ifdef __x86_64__
  return (_mm_getcsr() & ~_MM_EXCEPT_MASK) == _MM_MASK_MASK;
#else
  femode_t mode{};
  fegetmode(&mode);
  return mode == femode_t{};
#endif
}

DefaultFloatMode::DefaultFloatMode() {
  fegetmode(&before_);
  fesetmode(FE_DFL_MODE);
  if (callers_mode == nullptr) callers_mode = &before_;
}

DefaultFloatMode::~DefaultFloatMode() {
  if (callers_mode == &before_) callers_mode = nullptr;
  fesetmode(&before_);
}

CallersFloatMode::CallersFloatMode() : callers_(std::exchange(callers_mode, nullptr)) {
  if (callers_ != nullptr) fesetmode(callers_);
}

CallersFloatMode::~CallersFloatMode() {
  if (callers_ == nullptr) return;
  fegetmode(callers_);
  fesetmode(FE_DFL_MODE);
  callers_mode = callers_;
}

}  // namespace ulpbench
