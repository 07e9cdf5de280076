#include "launch/gpu_code.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <link.h>

#include <filesystem>

#include "launch/build.hpp"

namespace ulpbench::launch {
namespace {

namespace fs = std::filesystem;

/// The folder of the program or library that holds this function. The loader has no path for a program, but /proc has.
fs::path own_folder() {
  Dl_info found{};
  link_map* file = nullptr;
  dladdr1(reinterpret_cast<void*>(&own_folder), &found, reinterpret_cast<void**>(&file), RTLD_DL_LINKMAP);
  return fs::canonical(*file->l_name != '\0' ? file->l_name : "/proc/self/exe").parent_path();
}

void* open_gpu_code() {
  for (const char* place : {".", "../lib/ulpbench"}) {
    const fs::path file = (own_folder() / place / "ulpbench_gpu.so").lexically_normal();
    if (!fs::exists(file)) continue;
    // It is never closed: its CUDA runtime unregisters its kernels at exit.
    void* handle = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (handle == nullptr) throw NoGpu(fmt::format("the GPU code cannot be loaded: {}", dlerror()));
    const auto is_from_build =
        reinterpret_cast<decltype(&ulpbench_gpu_is_from_build)>(dlsym(handle, "ulpbench_gpu_is_from_build"));
    if (is_from_build != nullptr && is_from_build(kVersion, kCommit)) return handle;
    throw NoGpu(fmt::format("{} is from another build; build it again", file.string()));
  }
  throw NoGpu(
      "this ulpbench was built without its GPU code, ulpbench_gpu.so; with the CUDA Toolkit, `tools/dev build` makes "
      "it");
}

}  // namespace

void* gpu_symbol(const char* name) {
  static void* const handle = open_gpu_code();
  void* symbol = dlsym(handle, name);
  if (symbol == nullptr) throw NoGpu(fmt::format("the GPU code cannot be loaded: {}", dlerror()));
  return symbol;
}

const GpuLaunchers& gpu_launchers() {
  static const GpuLaunchers& launchers = *ULPBENCH_FROM_GPU_CODE(ulpbench_gpu_launchers);
  return launchers;
}

}  // namespace ulpbench::launch
