// How to get a row's arithmetic in a program of one's own.
#pragma once

#include <string>

#include "io/results/row.hpp"

namespace ulpbench::report {

/// Each way is empty if there is none, as for a user's own kernel.
struct Advice {
  std::string description;
  std::string cpp;     ///< our launcher
  std::string python;  ///< our package
  // The variant's recipes.
  std::string cublas;
  std::string pytorch;
  std::string triton;
  std::string jax;
};

Advice advice_for(const io::Row& row);

/// The advice as text, with a line for each library.
std::string how_to_get(const io::Row& row);

}  // namespace ulpbench::report
