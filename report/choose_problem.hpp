// Finds the one problem, on one device, that a user means among many rows.
#pragma once

#include <string>
#include <vector>

#include "report/query.hpp"
#include "report/results.hpp"

namespace ulpbench::report {

struct ChosenProblem {
  std::vector<Measurement> measurements;
  /// What was not named though the rows offered a choice, such as "--dist normal".
  std::vector<std::string> assumed;
  /// Then the measurements are the products of layers at one number of tokens, and are to be added up.
  bool is_layers = false;
};

/// The query must be normalised. Throws std::invalid_argument if it is ambiguous, or if the results lack the problem.
/// Then the message has the command that would measure it.
ChosenProblem choose_problem(const Results& results, ProblemQuery query);

}  // namespace ulpbench::report
