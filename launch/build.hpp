// What this program was built from.
#pragma once

#include <string_view>

namespace ulpbench::launch {

extern const std::string_view kVersion;
/// With "-dirty" if the tree had changes. Empty for a build outside git.
extern const std::string_view kCommit;

}  // namespace ulpbench::launch
