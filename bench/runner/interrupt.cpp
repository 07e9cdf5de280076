#include "bench/runner/interrupt.hpp"

#include <atomic>
#include <csignal>

namespace ulpbench::bench {
namespace {

std::atomic<int> received_signal;  // A handler can reach nothing but a global.

void handle_with(void (*handler)(int)) {
  std::signal(SIGINT, handler);
  std::signal(SIGTERM, handler);
}

void remember(int signal) {
  received_signal = signal;
  handle_with(SIG_DFL);
}

}  // namespace

Interrupt::Interrupt() {
  received_signal = 0;
  handle_with(remember);
}

Interrupt::~Interrupt() { handle_with(SIG_DFL); }

int Interrupt::signal() const { return received_signal; }

}  // namespace ulpbench::bench
