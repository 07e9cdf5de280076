find_package(fmt REQUIRED)

add_library(ulpbench_launch STATIC
  binding.cpp gpu_code.cpp view_launch.cpp affine/binding.cpp
  gemm/binding.cpp gemm/on_views.cpp gemm/replay_request.cpp gemm/scale_shapes.cpp sum/binding.cpp sum/on_views.cpp)
target_link_libraries(ulpbench_launch PUBLIC ulpbench_plans ulpbench_reference ulpbench_tensor_files
                                      PRIVATE fmt::fmt ${CMAKE_DL_LIBS})
target_compile_options(ulpbench_launch PRIVATE $<$<CONFIG:Release>:-O2>)  # -O3 builds slower and runs no faster.

# Rewritten whenever the commit changes.
set(build_source ${CMAKE_CURRENT_BINARY_DIR}/build.cpp)
add_custom_target(ulpbench_commit BYPRODUCTS ${build_source} VERBATIM
  COMMAND ${CMAKE_COMMAND} -DSOURCE=${PROJECT_SOURCE_DIR} -DVERSION=${PROJECT_VERSION} -DOUTPUT=${build_source}
          -P ${CMAKE_CURRENT_SOURCE_DIR}/build.cmake)
target_sources(ulpbench_launch PRIVATE ${build_source})
set_source_files_properties(${build_source} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
add_dependencies(ulpbench_launch ulpbench_commit)

if(ULPBENCH_CUDA)
  add_library(ulpbench_launch_gpu STATIC gpu/device.cpp)
  target_link_libraries(ulpbench_launch_gpu PUBLIC ulpbench_launch ulpbench::kernels PRIVATE fmt::fmt)

  # ulpbench_gpu.so. bench/ links its own GPU code into it too.
  add_library(ulpbench_gpu MODULE gpu/launchers.cpp)
  target_link_libraries(ulpbench_gpu PRIVATE ulpbench_launch_gpu)
  target_link_options(ulpbench_gpu PRIVATE
    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/gpu/exports.map LINKER:--no-undefined LINKER:--as-needed)
  set_target_properties(ulpbench_gpu PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endif()
