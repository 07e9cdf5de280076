# Languages and the flags that every target of ours shares.

if(PROJECT_IS_TOP_LEVEL)
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
  endif()
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  find_program(ULPBENCH_CCACHE ccache)
  if(ULPBENCH_CCACHE)
    set(CMAKE_CXX_COMPILER_LAUNCHER ${ULPBENCH_CCACHE})
    set(CMAKE_CUDA_COMPILER_LAUNCHER ${ULPBENCH_CCACHE})
  endif()
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

if(ULPBENCH_CUDA)
  set(ULPBENCH_CUDA_ARCHITECTURES "80;90-real" CACHE STRING "GPUs to build for, besides wgmma's sm_90a")
  option(ULPBENCH_WGMMA "Build the kernels that only Hopper runs" ON)
  set(CMAKE_CUDA_ARCHITECTURES ${ULPBENCH_CUDA_ARCHITECTURES})
  enable_language(CUDA)
  # CMake 3.25 does not know nvcc's flag for C++20.
  set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
  set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
  set(CMAKE_CUDA_STANDARD 20)
  set(CMAKE_CUDA_RUNTIME_LIBRARY Static)  # So that the program starts without a driver.
  find_package(CUDAToolkit REQUIRED)
  # For the scripts in .ci. The compiler's own path does not tell, since nvcc may be a wrapper or a link.
  set(ULPBENCH_CUDA_ROOT ${CMAKE_CUDA_COMPILER_TOOLKIT_ROOT} CACHE INTERNAL "The CUDA Toolkit's folder")
endif()

# Code for sm_80 converts to fp8 through fp64, which is slow on Ada and on GPUs after Hopper.
function(ulpbench_convert_fp8_natively target)
  if(ULPBENCH_CUDA_ARCHITECTURES MATCHES "(^|;)8[067](;|$)" AND NOT "89" IN_LIST ULPBENCH_CUDA_ARCHITECTURES)
    set_property(TARGET ${target} APPEND PROPERTY CUDA_ARCHITECTURES 89)
  endif()
endfunction()

# Private headers are included by their path from the root. The host compiler must never fuse a*b+c, since
# the replay spells out each rounding. A switch that lacks a value of its enum is always an error, so that a new
# architecture, path or operation cannot be taken for another.
include_directories(${PROJECT_SOURCE_DIR})
add_compile_options(
  "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Werror=switch;-Wshadow;-Wno-missing-field-initializers;-ffp-contract=off>"
  "$<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr;-lineinfo;-Xcompiler=-Wall,-ffp-contract=off>")
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-Wno-restrict>)  # g++ 12 misfires on "text" + std::string.
endif()
if(ULPBENCH_WERROR)
  add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-Werror>" "$<$<COMPILE_LANGUAGE:CUDA>:-Werror=all-warnings>")
endif()
