#include "bench/timing/gpu/activity_trace.hpp"

#include <cupti.h>
#include <fmt/format.h>

#include <cstdlib>
#include <mutex>
#include <utility>

#include "bench/gpu/toolkit_library.hpp"

namespace ulpbench::bench {

// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is declared, not evaluated
#define ULPBENCH_CUPTI(name) decltype(&::name) name = library_function<decltype(::name)>(handle, #name)

/// Loaded on first use, so that the benchmark also runs where CUPTI is missing.
struct ActivityTrace::Library {
  void* handle;
  ULPBENCH_CUPTI(cuptiSubscribe);
  ULPBENCH_CUPTI(cuptiUnsubscribe);
  ULPBENCH_CUPTI(cuptiActivityRegisterCallbacks);
  ULPBENCH_CUPTI(cuptiActivityEnable);
  ULPBENCH_CUPTI(cuptiActivityDisable);
  ULPBENCH_CUPTI(cuptiActivityFlushAll);
  ULPBENCH_CUPTI(cuptiActivityGetNextRecord);
};

#undef ULPBENCH_CUPTI

namespace {

/// The plain kind of kernel record would run the kernels one at a time.
constexpr CUpti_ActivityKind kKinds[] = {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY,
                                         CUPTI_ACTIVITY_KIND_MEMSET};
constexpr std::size_t kBufferBytes = 1 << 16;

/// CUPTI's callbacks take no argument of ours, and may come on a thread of its own.
struct {
  std::mutex mutex;
  std::vector<Activity> activities;
  decltype(&cuptiActivityGetNextRecord) next_record = nullptr;
} delivered;

void give_buffer(std::uint8_t** buffer, std::size_t* bytes, std::size_t* most_records) {
  *buffer = static_cast<std::uint8_t*>(std::malloc(kBufferBytes));
  *bytes = *buffer != nullptr ? kBufferBytes : 0;
  *most_records = 0;
}

/// Later versions of a record only add fields at its end.
template <class Record>
Activity activity_of(const CUpti_Activity* any) {
  const auto& record = *reinterpret_cast<const Record*>(any);
  Activity activity{record.start, record.end, record.deviceId};
  if constexpr (requires { record.name; }) activity.kernel = record.name != nullptr ? record.name : "";
  return activity;
}

void read_buffer(CUcontext, std::uint32_t, std::uint8_t* buffer, std::size_t, std::size_t valid_bytes) {
  const std::scoped_lock lock(delivered.mutex);
  CUpti_Activity* record = nullptr;
  while (delivered.next_record(buffer, valid_bytes, &record) == CUPTI_SUCCESS) {
    if (record->kind == kKinds[0]) delivered.activities.push_back(activity_of<CUpti_ActivityKernel9>(record));
    if (record->kind == kKinds[1]) delivered.activities.push_back(activity_of<CUpti_ActivityMemcpy5>(record));
    if (record->kind == kKinds[2]) delivered.activities.push_back(activity_of<CUpti_ActivityMemset4>(record));
  }
  std::free(buffer);
}

}  // namespace

std::unique_ptr<ActivityTrace> ActivityTrace::open() {
  static void* const handle = open_toolkit_library("libcupti");
  if (handle == nullptr) return nullptr;
  static const Library library{handle};
  // The subscription asks for no callback. It is how users of CUPTI learn of each other.
  CUpti_SubscriberHandle subscriber = nullptr;
  const auto ignore = [](void*, CUpti_CallbackDomain, CUpti_CallbackId, const void*) {};
  if (library.cuptiSubscribe(&subscriber, ignore, nullptr) != CUPTI_SUCCESS) return nullptr;
  std::unique_ptr<ActivityTrace> trace(new ActivityTrace(library, subscriber));
  delivered.next_record = library.cuptiActivityGetNextRecord;
  if (library.cuptiActivityRegisterCallbacks(give_buffer, read_buffer) != CUPTI_SUCCESS) return nullptr;
  return trace;
}

ActivityTrace::~ActivityTrace() {
  record(false);
  library_.cuptiUnsubscribe(static_cast<CUpti_SubscriberHandle>(subscriber_));
}

void ActivityTrace::record(bool on) {
  if (std::exchange(is_recording_, on) == on) return;
  for (const CUpti_ActivityKind kind : kKinds)
    (on ? library_.cuptiActivityEnable : library_.cuptiActivityDisable)(kind);
  if (on) return;
  library_.cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
  take();
}

std::vector<Activity> ActivityTrace::take() {
  library_.cuptiActivityFlushAll(0);
  const std::scoped_lock lock(delivered.mutex);
  return std::exchange(delivered.activities, {});
}

}  // namespace ulpbench::bench
