target_sources(ulpbench_bench PRIVATE binding.cpp on_views.cpp operation.cpp replay_request.cpp truth.cpp)
if(ULPBENCH_CUDA)
  target_sources(ulpbench_gpu_code PRIVATE gpu/checked_sum.cpp gpu/cub.cu gpu/operation.cpp)
endif()
