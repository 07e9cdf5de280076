// Says on stderr what long work is at.
#pragma once

#include <unistd.h>

#include <iostream>
#include <string_view>

namespace ulpbench::tools {

/// One line on a terminal, which it clears again. It writes nothing to a file or a pipe.
class StatusLine {
 public:
  StatusLine() = default;
  StatusLine(const StatusLine&) = delete;
  StatusLine& operator=(const StatusLine&) = delete;
  ~StatusLine() { clear(); }

  bool on_terminal() const { return on_terminal_; }

  void draw(std::string_view text) {
    if (on_terminal_ && (is_drawn_ || !text.empty())) std::cerr << "\r\033[K" << text << std::flush;
    is_drawn_ = !text.empty();
  }

  void clear() { draw(""); }

 private:
  bool on_terminal_ = isatty(STDERR_FILENO) != 0;
  bool is_drawn_ = false;
};

}  // namespace ulpbench::tools
