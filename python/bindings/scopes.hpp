// The two ways between Python and the library. Each passes the GIL and changes the floating-point mode together.
#pragma once

#include <nanobind/nanobind.h>

#include "reference/numbers/float_mode.hpp"

namespace ulpbench::python {

/// For the library's work: without the GIL, and in the default mode.
struct InLibrary {
  nanobind::gil_scoped_release released;
  DefaultFloatMode mode;
};

/// For a call back into Python: with the GIL, and in the mode that the user has set.
struct InPython {
  nanobind::gil_scoped_acquire held;
  CallersFloatMode mode;
};

}  // namespace ulpbench::python
