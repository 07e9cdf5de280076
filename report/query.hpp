// A problem as a user names it in flags.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "io/results/row.hpp"

namespace ulpbench::report {

/// Values as `ulpbench run` takes them. An empty one means the only value in the rows, or else the usual one.
struct ProblemQuery {
  std::string op;
  std::string shape;
  std::string dist;
  std::string arch;
  std::string device;  ///< any part of its name
  std::string dtype;   ///< left empty, all stored types that round the same source values compete
  std::string result_dtype;
  std::string layout;
  std::string axis;      ///< a number, or "all"
  std::string split_k;   ///< left empty, all splits of K compete
  std::string function;  ///< a raced function's name
  std::string timing;
  // Any of these asks for the total of layers' products.
  std::vector<std::string> layers;  ///< left empty, all that the rows hold
  std::string tokens;
  std::string pass;        ///< left empty, all three
  bool invariant = false;  ///< only batch-invariant products are of use

  bool names_layers() const { return !layers.empty() || !tokens.empty() || !pass.empty(); }
};

/// Spells the values as rows do. Throws std::invalid_argument, naming the flag, for one that is malformed.
void check_and_normalise(ProblemQuery& query);

/// The row's value of --axis.
std::string axis_of(const io::Row& row);
/// Whether the operation has shapes of so many extents. A raced function may have any.
bool takes_rank(std::string_view op, std::size_t rank);
/// The first operation that has such shapes.
std::string operation_of_rank(std::size_t rank);

/// The `ulpbench run` command that measures the problem, or the Python call for a raced function.
std::string run_command(const ProblemQuery& query);
std::string run_command(const io::Row& row, bool invariant = false);

}  // namespace ulpbench::report
