#include "launch/gpu/device.hpp"

#include <cuda.h>
#include <fmt/format.h>

#include <fstream>

#include "kernels/runtime/device.hpp"
#include "launch/gpu_code.hpp"
#include "reference/architectures/table.hpp"

namespace ulpbench::launch {
namespace {

using kernels::check;

std::string dotted(int cuda_version) { return fmt::format("{}.{}", cuda_version / 1000, cuda_version / 10 % 100); }

/// The kernel module's release where Linux tells it, and the CUDA version that the driver supports.
std::string driver_version() {
  int cuda_version = 0;
  check(cudaDriverGetVersion(&cuda_version), "reading the driver's version");
  std::string release;
  std::ifstream("/sys/module/nvidia/version") >> release;
  return release.empty() ? "CUDA " + dotted(cuda_version) : fmt::format("{} (CUDA {})", release, dotted(cuda_version));
}

int existing(int device) {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaErrorInsufficientDriver) {
    throw NoGpu(fmt::format("there is no NVIDIA driver for CUDA {}", dotted(CUDART_VERSION)));
  }
  if (status != cudaSuccess || count == 0)
    throw NoGpu(fmt::format("CUDA finds no GPU: {}", cudaGetErrorString(status)));
  if (device >= 0 && device < count) return device;
  throw std::invalid_argument(fmt::format("--device {}: choose from 0 to {}", device, count - 1));
}

Arch usable_arch() {
  try {
    kernels::current_arch();  // Throws for a card that has no kernels.
    return arch_of_capability(kernels::compute_capability()).value();
  } catch (const std::runtime_error& too_old) {
    throw NoGpu(too_old.what());
  }
}

CUcontext current_context() {
  static const auto get = reinterpret_cast<decltype(&cuCtxGetCurrent)>(kernels::driver_function("cuCtxGetCurrent"));
  CUcontext context = nullptr;
  get(&context);
  return context;
}

}  // namespace

// cudaSetDevice binds the device's primary context. So it is called only if the thread has no context on that device:
// otherwise it would take the thread out of a green context.
CurrentDevice::CurrentDevice(int device) {
  int current = 0;
  check(cudaGetDevice(&current), "finding the current GPU");
  CUcontext context = current_context();
  if (context != nullptr && current == device) return;
  check(cudaSetDevice(device), "opening the GPU");
  if (current != device) before_ = context;
}

CurrentDevice::~CurrentDevice() {
  static const auto set = reinterpret_cast<decltype(&cuCtxSetCurrent)>(kernels::driver_function("cuCtxSetCurrent"));
  if (before_) set(*before_);
}

Device::Device(int number) : number_(existing(number)), current_(number), arch_(usable_arch()) {}

void Device::describe(io::Context& context) const {
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, number_), "reading the GPU's properties");
  context.device = properties.name;
  context.compute_capability = fmt::format("{}.{}", properties.major, properties.minor);
  context.sm_count = properties.multiProcessorCount;
  context.peak_sm_clock_mhz = kernels::device_attribute(cudaDevAttrClockRate) / 1e3;
  context.driver_version = driver_version();
  context.cuda_version = dotted(CUDART_VERSION);
}

double Device::free_bytes() const {
  std::size_t free = 0;
  std::size_t total = 0;
  check(cudaMemGetInfo(&free, &total), "reading the size of the GPU's memory");
  return static_cast<double>(free);
}

bool Device::is_alive() const {
  cudaGetLastError();
  return cudaDeviceSynchronize() == cudaSuccess;
}

}  // namespace ulpbench::launch
