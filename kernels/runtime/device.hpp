// The CUDA runtime as the launchers use it.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>

#include "ulpbench/launch.hpp"

namespace ulpbench::kernels {

/// Throws std::runtime_error, saying what was being done, unless `status` is success.
void check(cudaError_t status, const char* doing);

/// A function of the driver, as that version of CUDA has it. Linking the driver instead would keep the program from
/// starting without one. Throws std::runtime_error if the driver lacks it.
void* driver_function(const char* name, int version = 12000);

/// Whether the stream belongs to a green context, which has only some of the card's SMs.
bool is_in_green_context(Stream stream);

/// Of the current device.
int device_attribute(cudaDeviceAttr attribute);

/// Of the current device, as 10 × major + minor.
int compute_capability();

/// The number of SMs of the current device. It may size a grid, but must never change a result.
int multiprocessor_count();

/// Throws std::invalid_argument if the workspace is too small or misaligned.
void require_workspace(Workspace workspace, std::size_t needed_bytes);

}  // namespace ulpbench::kernels
