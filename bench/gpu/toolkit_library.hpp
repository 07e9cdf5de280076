// Libraries of the CUDA Toolkit that are loaded only when they are needed.
#pragma once

#include <string_view>

namespace ulpbench::bench {

/// For a name such as "libcupti". Null if there is none.
void* open_toolkit_library(std::string_view name);

/// Throws Unsupported if the library lacks it.
void* library_symbol(void* library, const char* name);

template <class Function>
Function* library_function(void* library, const char* name) {
  return reinterpret_cast<Function*>(library_symbol(library, name));
}

}  // namespace ulpbench::bench
