// The backend without a GPU. Its results have the bits that the kernels would give, and no times.
#pragma once

#include "bench/backend/backend.hpp"

namespace ulpbench::bench {

std::unique_ptr<Backend> make_model_backend(Arch arch);

}  // namespace ulpbench::bench
