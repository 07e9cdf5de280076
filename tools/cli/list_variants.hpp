// What `list` prints.
#pragma once

#include <string>

namespace ulpbench::tools {

std::string variants_as_text();
std::string variants_as_json();

}  // namespace ulpbench::tools
