// A user's library, built against a later version of the interface.
#include "ulpbench/user_kernel.h"

const ulpbench_kernel* ulpbench_get_kernel() {
  static const ulpbench_kernel kernel{.version = 99};
  return &kernel;
}
