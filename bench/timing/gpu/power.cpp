#include "bench/timing/gpu/power.hpp"

#include <dlfcn.h>

#include <array>
#include <chrono>
#include <thread>
#include <vector>

#include "bench/gpu/memory.hpp"

namespace ulpbench::bench {
namespace {

using Clock = std::chrono::steady_clock;

/// The counter ticks about every 100 ms, and its first ticks still cover what ran before.
constexpr std::size_t kTicksToSkip = 2;
constexpr std::size_t kFewestIntervals = 4;
constexpr std::chrono::milliseconds kBetweenReadings{1};

/// NVML's functions return 0 on success.
struct Nvml {
  int (*find_device)(const char* pci_bus_id, void** device) = nullptr;
  int (*total_energy)(void* device, unsigned long long* millijoules) = nullptr;
};

/// It stays loaded, since a framework in this process may use it too.
std::optional<Nvml> load_nvml() {
  void* library = dlopen("libnvidia-ml.so.1", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) return std::nullopt;
  const auto start = reinterpret_cast<int (*)()>(dlsym(library, "nvmlInit_v2"));
  const Nvml nvml{
      reinterpret_cast<decltype(Nvml::find_device)>(dlsym(library, "nvmlDeviceGetHandleByPciBusId_v2")),
      reinterpret_cast<decltype(Nvml::total_energy)>(dlsym(library, "nvmlDeviceGetTotalEnergyConsumption"))};
  if (start == nullptr || nvml.find_device == nullptr || nvml.total_energy == nullptr || start() != 0)
    return std::nullopt;
  return nvml;
}

/// NVML does not number the cards as CUDA does.
void* current_card(const Nvml& nvml) {
  int device = 0;
  std::array<char, 32> bus_id{};
  check(cudaGetDevice(&device), "finding the current GPU");
  check(cudaDeviceGetPCIBusId(bus_id.data(), bus_id.size(), device), "finding the GPU's bus");
  void* card = nullptr;
  return nvml.find_device(bus_id.data(), &card) == 0 ? card : nullptr;
}

struct Tick {
  Clock::time_point time;
  unsigned long long millijoules;
};

}  // namespace

/// The energy is counted between two ticks of the counter, since it is not known in between.
Figure watts_during(const std::function<void()>& work) {
  static const std::optional<Nvml> nvml = load_nvml();
  void* card = nvml ? current_card(*nvml) : nullptr;
  unsigned long long last = 0;
  if (card == nullptr || nvml->total_energy(card, &last) != 0) return std::nullopt;
  std::vector<Tick> ticks;
  {
    const std::jthread watcher([&](const std::stop_token& done) {
      for (unsigned long long now = 0; nvml->total_energy(card, &now) == 0 && !done.stop_requested(); last = now) {
        if (now != last) ticks.push_back({Clock::now(), now});
        std::this_thread::sleep_for(kBetweenReadings);
      }
    });
    work();
  }
  if (ticks.size() <= kTicksToSkip + kFewestIntervals) return std::nullopt;
  const Tick& first = ticks[kTicksToSkip];
  const std::chrono::duration<double, std::milli> elapsed = ticks.back().time - first.time;
  return static_cast<double>(ticks.back().millijoules - first.millijoules) / elapsed.count();
}

}  // namespace ulpbench::bench
