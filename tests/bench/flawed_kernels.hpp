// Users' kernels for fp32 in layout nt, each with one deliberate flaw.
#pragma once

#include "ulpbench/user_kernel.h"

namespace ulpbench::testing {

enum class Flaw {
  none,
  one_nan,
  one_wrong_element,
  zeroed_tile,
  dropped_term,
  unwritten_row,
  wrong_now_and_then,
  writes_past_the_end,
  overwrites_an_operand,
  waits_for_the_gpu,
  traps,
};

/// Its sum has only the flaw `dropped_term`.
ulpbench_kernel flawed_kernel(Flaw flaw);

}  // namespace ulpbench::testing
