// `run --inputs`: the user's own operands in place of generated ones.
#pragma once

#include <string>
#include <vector>

#include "bench/runner/request.hpp"

namespace ulpbench::tools {

/// Loads the files and gives the request their shape, and their type unless it names one. Without an operation,
/// one file is a sum and two are a product. Throws std::invalid_argument, naming the file, if they do not fit.
void use_inputs(const std::vector<std::string>& arguments, bench::Request& request);

}  // namespace ulpbench::tools
