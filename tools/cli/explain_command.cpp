#include <fmt/format.h>

#include <chrono>
#include <deque>
#include <iostream>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "io/tensors/tensor_file.hpp"
#include "reference/text/text.hpp"
#include "tools/cli/commands.hpp"
#include "tools/cli/status_line.hpp"
#include "ulpbench/explain.hpp"
#include "ulpbench/variants.hpp"

namespace ulpbench::tools {
namespace {

struct ExplainArguments {
  std::string a;
  std::string b;
  std::vector<std::string> results;
  std::vector<int> axes;
  std::string add;
  std::string scale_a;
  std::string scale_b;
  std::string arch;
  std::string activation;
  explain::Options options;
  bool json = false;
};

/// Keeps the files that the diagnosis refers to.
class Files {
 public:
  io::TensorFile& load(const std::string& argument) { return files_.emplace_back(io::load_tensor(argument)); }

  const explain::Input& input_of(const io::TensorFile& file) {
    explain::Input& input = inputs_.emplace_back(explain::Input{file.tensor, file.argument, file.half_widths});
    if (!file.elisions.empty()) input.gap_after.assign(file.tensor.shape().size(), -1);
    for (const io::Elision& elision : file.elisions) input.gap_after[elision.axis] = elision.leading;
    input.whole_shape = file.stated_shape;
    input.unsigned_bits = file.unsigned_bits;
    return input;
  }

  /// Null if the flag was not given.
  const explain::Input* number_or_file(const std::string& argument, bool column_is_vector = false) {
    if (argument.empty()) return nullptr;
    if (const std::optional<double> number = parse_all<double>(argument)) {
      io::TensorFile& scalar = files_.emplace_back(io::TensorFile{argument, Tensor(DType::fp64, {})});
      scalar.tensor.set(0, *number);
      return &input_of(scalar);
    }
    io::TensorFile& file = load(argument);
    if (column_is_vector && is_text_column(file)) file.tensor.reshape({file.tensor.size()});
    return &input_of(file);
  }

  std::vector<std::string> notes() const {
    std::vector<std::string> all;
    for (const io::TensorFile& file : files_) all.insert(all.end(), file.notes.begin(), file.notes.end());
    return all;
  }

 private:
  std::deque<io::TensorFile> files_;
  std::deque<explain::Input> inputs_;
};

/// Shows how far each result is: in place on a terminal, and now and then elsewhere. Quick work shows nothing.
auto show_progress(StatusLine& line, const std::vector<std::string>& results) {
  using namespace std::chrono_literals;
  using Clock = std::chrono::steady_clock;
  return [&, next = Clock::now() + (line.on_terminal() ? 1s : 3s)](const explain::Progress& progress) mutable {
    if (Clock::now() < next) return true;
    next = Clock::now() + (line.on_terminal() ? 200ms : 5000ms);
    const std::string text =
        fmt::format("{}: {}, {:.0f}%", printable(results[progress.result]), progress.stage, 100 * progress.done);
    if (line.on_terminal()) {
      line.draw(text);
    } else {
      std::cerr << text << '\n';
    }
    return true;
  };
}

int explain_files(Operation operation, const ExplainArguments& arguments) {
  explain::Options options = arguments.options;
  if (!arguments.arch.empty()) options.arch = parse_arch(arguments.arch);
  if (!arguments.activation.empty()) options.activation = explain::parse_activation(arguments.activation);
  explain::validate_expect(operation, options.expect);
  Files files;
  options.add = files.number_or_file(arguments.add, true);
  options.scale_a = files.number_or_file(arguments.scale_a);
  options.scale_b = files.number_or_file(arguments.scale_b);
  io::TensorFile& a_file = files.load(arguments.a);
  const io::TensorFile& b_file = operation == Operation::sum ? a_file : files.load(arguments.b);
  if (operation == Operation::gemm) fit_left_vector(a_file, b_file);
  const explain::Input& a = files.input_of(a_file);
  const explain::Input& b = files.input_of(b_file);
  std::vector<explain::Input> results;
  results.reserve(arguments.results.size());
  for (const std::string& result : arguments.results) results.push_back(files.input_of(files.load(result)));

  StatusLine line;
  options.progress = show_progress(line, arguments.results);
  explain::Report report = operation == Operation::gemm  ? explain::gemm(a, b, results, options)
                           : operation == Operation::sum ? explain::sum_over(a, arguments.axes, results, options)
                                                         : explain::affine(a, b, results, options);
  line.clear();
  const std::vector<std::string> notes = files.notes();
  report.notes.insert(report.notes.begin(), notes.begin(), notes.end());
  std::cout << (arguments.json ? to_json(report, arguments.results) : to_text(report, arguments.results));
  return passes(report) ? 0 : 1;
}

void add_explain_of(CLI::App& parent, Operation operation, const std::string& description, int& exit_status) {
  CLI::App* command = parent.add_subcommand(std::string(name_of(operation)), description);
  const auto arguments = std::make_shared<ExplainArguments>();
  const bool is_sum = operation == Operation::sum;
  command->add_option(is_sum ? "X" : "A", arguments->a, "FILE[:name|:type[:shape]][:T]")->required();
  if (!is_sum) command->add_option("B", arguments->b, "The same")->required();
  command->add_option("RESULTS", arguments->results, "One or more results, each judged against the true answer")
      ->required();
  if (is_sum) {
    command->add_option("--axis", arguments->axes, "The summed axes, such as 1 or 0,-1; without it, all of X")
        ->delimiter(',')
        ->allow_extra_args(false);
    command->add_flag("--mean", arguments->options.mean, "The result is the sum divided by the number of terms");
  }
  if (operation == Operation::gemm) {
    command->add_option("--scale-a", arguments->scale_a,
                        "A factor of A: a number, or a file with one for each row or for each block");
    command->add_option("--scale-b", arguments->scale_b,
                        "A factor of B: a number, or a file with one for each column or for each block");
  }
  command->add_option("--add", arguments->add, "A bias: a number, or a file that broadcasts to the result");
  command->add_option("--activation", arguments->activation, "relu, gelu, gelu-tanh or silu, applied after the bias");
  command->add_flag("--corner", arguments->options.corner, "The results hold only the top-left corner");
  command->add_option("--arch", arguments->arch,
                      "Replay only volta, ampere, ada, hopper, blackwell or sm120; by default all");
  command->add_option("--expect", arguments->options.expect,
                      "Exit 1 if a result is worse than this variant's; usual asks for the operands' own precision");
  command->add_flag("--json", arguments->json, "Print JSON");
  command->callback([=, &exit_status] { exit_status = explain_files(operation, *arguments); });
}

}  // namespace

void add_explain_command(CLI::App& app, int& exit_status) {
  CLI::App* command = app.add_subcommand("explain", "Say why your own result is off: rounding or a bug, and which one");
  command->require_subcommand(1);
  add_explain_of(*command, Operation::gemm, "The product of A, M×K, and B, K×N or N×K", exit_status);
  add_explain_of(*command, Operation::sum, "The sum of X, whole or over an axis", exit_status);
  add_explain_of(*command, Operation::affine, "R·b + t, for A = [R t] of N×3×4 and B of N×3, or 3×4×N and 3×N",
                 exit_status);
}

}  // namespace ulpbench::tools
