// Ctrl-C, and the SIGTERM of a batch system.
#pragma once

namespace ulpbench::bench {

/// While one lives, the first such signal only asks the run to stop. Another, two seconds later, ends the
/// program as usual.
class Interrupt {
 public:
  Interrupt();
  ~Interrupt();
  Interrupt(const Interrupt&) = delete;
  Interrupt& operator=(const Interrupt&) = delete;

  /// The signal's number, or zero if none has come.
  int signal() const;
};

}  // namespace ulpbench::bench
