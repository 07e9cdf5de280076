// Whether a job fits in memory, known before anything is allocated.
#pragma once

#include "bench/backend/backend.hpp"

namespace ulpbench::bench {

/// Throws std::invalid_argument if the job cannot fit in the memory of the host or the device.
void require_memory(const Job& job, Backend& backend);

}  // namespace ulpbench::bench
