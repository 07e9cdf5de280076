// `run --inputs`: the user's own operands in place of generated ones.
#pragma once

#include <string>
#include <vector>

#include "bench/request/request.hpp"
#include "io/tensors/tensor_file.hpp"

namespace ulpbench::bench {

/// Gives the request these operands and their shape, and their type unless it names one. Without an operation, it is
/// the first that takes so many operands. Returns what the user should know about how they were read.
/// Throws std::invalid_argument, naming the operand, if they do not fit.
std::vector<std::string> use_inputs(std::vector<io::TensorFile> files, Request& request);

/// Throws std::invalid_argument unless the request's operation takes so many operands. Call it before reading them.
void check_input_count(std::size_t count, const Request& request);

}  // namespace ulpbench::bench
