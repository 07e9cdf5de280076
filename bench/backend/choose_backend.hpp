// The GPU if there is one, and otherwise the replay.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "bench/backend/backend.hpp"

namespace ulpbench::bench {

/// The flags of `run` that choose where it runs, as typed. Empty means the default.
struct BackendRequest {
  std::string backend;
  std::string arch;
  std::string cublas;
  std::optional<int> device;
  bool profile = false;
  std::string also_needs_gpu;  ///< any other flag that was given and needs a GPU, such as "--kernel"
};

/// `on_note` is told why there is no GPU, if the replay is used for that reason. Throws std::invalid_argument if a flag
/// needs a GPU and there is none, or if the flags contradict each other.
Platform choose_platform(const BackendRequest& request, const std::function<void(const std::string&)>& on_note);
std::unique_ptr<Backend> choose_backend(const BackendRequest& request,
                                        const std::function<void(const std::string&)>& on_note);

}  // namespace ulpbench::bench
