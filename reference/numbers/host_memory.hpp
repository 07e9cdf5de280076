// Whether work fits in the host's memory, known before anything is allocated.
#pragma once

#include <string_view>

namespace ulpbench {

/// Throws std::invalid_argument, saying that `subject` is too large and how much it needs.
void require_host_memory(double bytes, std::string_view subject);

}  // namespace ulpbench
