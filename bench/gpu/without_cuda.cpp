#include "bench/gpu/gpu_backend.hpp"

namespace ulpbench::bench {

std::unique_ptr<Backend> make_gpu_backend(const GpuOptions&) {
  throw NoGpu("this ulpbench was built without CUDA; install the CUDA toolkit and build it again");
}

}  // namespace ulpbench::bench
