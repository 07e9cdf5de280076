// A user's kernel, from a shared library that implements ulpbench/user_kernel.h.
#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "ulpbench/user_kernel.h"
#include "ulpbench/variants.hpp"

namespace ulpbench::bench {

class UserKernel {
 public:
  /// Throws std::invalid_argument if the interface has another version, or no launcher.
  UserKernel(const ulpbench_kernel& interface, const std::string& default_name);
  /// Throws std::invalid_argument, naming the file, if it cannot be used.
  static std::shared_ptr<const UserKernel> load(const std::filesystem::path& library);

  const std::string& name() const { return name_; }
  const ulpbench_kernel& interface() const { return interface_; }
  bool implements(Operation op) const;

 private:
  ulpbench_kernel interface_{};
  std::string name_;
};

}  // namespace ulpbench::bench
