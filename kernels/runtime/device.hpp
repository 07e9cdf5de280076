// The CUDA runtime as the launchers use it.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>

#include "ulpbench/launch.hpp"

namespace ulpbench::kernels {

/// Throws std::runtime_error, saying what was being done, unless `status` is success.
void check(cudaError_t status, const char* doing);

/// Of the current device.
int device_attribute(cudaDeviceAttr attribute);

/// The number of SMs of the current device. It may size a grid, but must never change a result.
int multiprocessor_count();

/// Throws std::invalid_argument if the workspace is too small or misaligned.
void require_workspace(Workspace workspace, std::size_t needed_bytes);

}  // namespace ulpbench::kernels
