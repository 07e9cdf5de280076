#include <stdexcept>

#include "ulpbench/gemm.hpp"

namespace ulpbench::kernels {

std::size_t workspace_bytes(const Gemm&) { return 0; }
void gemm(const Gemm&, Workspace, Stream) { throw std::runtime_error("this build has no product kernels"); }

}  // namespace ulpbench::kernels
