// A pool of threads that is ours alone. OpenMP's would not do, for two reasons. After a fork, libgomp waits for ever
// for threads that the child does not have. And PyTorch shares those threads, with any floating-point mode.
#include "reference/numbers/threads.hpp"

#include <sched.h>
#include <unistd.h>

#include <atomic>
#include <condition_variable>
#include <cstdlib>
#include <exception>
#include <list>
#include <mutex>
#include <system_error>
#include <thread>

namespace ulpbench {
namespace {

/// More ranges even out their different costs, and fewer keep neighbouring items in one cache.
constexpr std::int64_t kRangesPerThread = 16;

struct Loop {
  const RangeBody& body;
  std::int64_t count;
  std::int64_t step;
  std::atomic<std::int64_t> next = 0;
  std::atomic_flag has_failed;
  std::exception_ptr failure;
  int busy_workers = 0;  ///< Guarded by the pool's mutex.

  void take_ranges() noexcept {
    try {
      for (std::int64_t first = next.fetch_add(step); first < count; first = next.fetch_add(step)) {
        body(first, std::min(first + step, count));
      }
    } catch (...) {
      next = count;
      if (!has_failed.test_and_set()) failure = std::current_exception();
    }
  }
};

/// The caller works on its own loop too, and waits only for workers that have joined it. So any number of threads may
/// run loops at once, also one inside another.
class Pool {
 public:
  /// A child of a fork gets a new pool. None is ever destroyed, since its workers live as long as the process.
  static Pool& of_this_process() {
    static constinit std::atomic<Pool*> current = nullptr;
    Pool* known = current;
    if (known != nullptr && known->process_ == getpid()) return *known;
    auto* fresh = new Pool;
    if (!current.compare_exchange_strong(known, fresh)) {
      delete fresh;
      return *known;
    }
    fresh->start_workers();
    return *fresh;
  }

  void run(Loop& loop) {
    std::unique_lock lock(mutex_);
    open_loops_.push_back(&loop);
    lock.unlock();
    loop_opened_.notify_all();
    loop.take_ranges();
    lock.lock();
    open_loops_.remove(&loop);
    worker_left_.wait(lock, [&] { return loop.busy_workers == 0; });
  }

 private:
  void start_workers() try {
    for (int worker = 1; worker < thread_count(); ++worker) std::thread([this] { work(); }).detach();
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): fewer threads do the same work.
  }

  [[noreturn]] void work() {
    const DefaultFloatMode mode;
    std::unique_lock lock(mutex_);
    for (;;) {
      loop_opened_.wait(lock, [&] { return !open_loops_.empty(); });
      Loop& loop = *open_loops_.front();
      ++loop.busy_workers;
      lock.unlock();
      loop.take_ranges();
      lock.lock();
      open_loops_.remove(&loop);
      if (--loop.busy_workers == 0) worker_left_.notify_all();
    }
  }

  pid_t process_ = getpid();
  std::mutex mutex_;
  std::condition_variable loop_opened_;
  std::condition_variable worker_left_;
  std::list<Loop*> open_loops_;
};

int count_threads() {
  constexpr long kMostThreads = 1024;
  const char* setting = std::getenv("OMP_NUM_THREADS");
  const long wanted = setting != nullptr ? std::strtol(setting, nullptr, 10) : 0;
  if (wanted > 0) return static_cast<int>(std::min(wanted, kMostThreads));
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof(cores), &cores) == 0) return CPU_COUNT(&cores);
  return std::max(static_cast<int>(std::thread::hardware_concurrency()), 1);
}

}  // namespace

int thread_count() {
  static const int count = count_threads();
  return count;
}

void run_on_threads(std::int64_t count, const RangeBody& body) {
  Loop loop{body, count, std::max<std::int64_t>(count / (kRangesPerThread * thread_count()), 1)};
  Pool::of_this_process().run(loop);
  if (loop.failure) std::rethrow_exception(loop.failure);
}

}  // namespace ulpbench
