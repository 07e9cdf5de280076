// Runs small experiments on a kernel at one shape. An experiment is a dot product with a few chosen terms among zeros.
// Each element of a result is a dot product of its own, so one call carries many experiments.
#pragma once

#include "judge/audit/calls/caller.hpp"

namespace ulpbench::audit {

/// The product a·b at index k. In a sum `b` is 1, or 0 to leave the term out.
struct Term {
  std::int64_t k = 0;
  double a = 0;
  double b = 1;
};

/// A few terms among zeros, and their exact sum.
struct Experiment {
  std::vector<Term> terms;
  double expected = 0;
  double tolerance = 0;  ///< relative to `expected`

  bool accepts(double result) const;
};

/// Some rows of A and columns of B, each as lines × K in the stored type. A sum's B is one line of ones.
using ProbeLines = std::array<Tensor, 2>;

/// The kernel declined a probe, or its result had another shape. Nothing can be read there.
struct Unreadable : std::exception {};

class Probe {
 public:
  Probe(Caller& caller, const Setting& setting) : caller_(caller), setting_(setting) {}

  /// Spreads the lines evenly over the operands, whose other lines are zero. Returns the elements where they meet,
  /// row by row.
  std::vector<double> multiply(const ProbeLines& lines);
  /// The result of each experiment, in as few calls as fit.
  std::vector<double> run(std::span<const Experiment> experiments);
  double run(const Experiment& experiment) { return run(std::span(&experiment, 1))[0]; }

  using Question = std::function<std::vector<Experiment>(std::int64_t)>;
  /// A value passes if all experiments of `question(value)` give what they expect. Returns the least value from `first`
  /// to `last` that passes, or with a false `answer` the least that fails, or last + 1 if there is none. It bisects,
  /// with as many values in each call as fit, and a right `guess` ends the search at once.
  std::int64_t first_where(bool answer, std::int64_t first, std::int64_t last, const Question& question,
                           const std::optional<std::int64_t>& guess = {});

  /// How many experiments fit in one call if only this operand differs among them.
  std::int64_t room(int operand) const;
  /// The operand with more room.
  int roomier_operand() const { return room(1) > room(0) ? 1 : 0; }

  const Form& form() const { return caller_.form(); }
  const Extents& extents() const { return setting_.extents; }
  DType type() const { return caller_.type(); }
  /// The type of the latest call's result.
  DType result_type() const { return *caller_.result_type(); }

 private:
  /// Some experiments in one call. Each has a line of its own in an operand that varies, and shares one otherwise.
  struct Packing {
    std::size_t count = 0;
    std::array<bool, 2> varies = {};
  };

  Packing pack(std::span<const Experiment> experiments) const;
  std::vector<double> call(const std::vector<Array>& operands, std::array<std::int64_t, 2> counts);
  /// The line of the operand that holds number `index` of `count` lines.
  std::int64_t place_of(int operand, std::int64_t index, std::int64_t count) const;

  Caller& caller_;
  Setting setting_;
};

}  // namespace ulpbench::audit
