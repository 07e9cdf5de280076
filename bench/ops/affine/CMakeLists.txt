target_sources(ulpbench_bench PRIVATE binding.cpp operation.cpp truth.cpp)
if(ULPBENCH_CUDA)
  target_sources(ulpbench_gpu_code PRIVATE gpu/operation.cpp)
endif()
