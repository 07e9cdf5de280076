#include <filesystem>
#include <iostream>
#include <limits>
#include <memory>
#include <stdexcept>

#include "bench/request/shapes.hpp"
#include "io/results/result_file.hpp"
#include "io/whole_file.hpp"
#include "report/compare.hpp"
#include "report/limits.hpp"
#include "report/pick.hpp"
#include "report/report.hpp"
#include "report/rows/text.hpp"
#include "tools/cli/commands.hpp"

namespace ulpbench::tools {
namespace {

namespace fs = std::filesystem;
using Names = std::vector<std::string>;

std::vector<fs::path> paths_of(const Names& names) { return {names.begin(), names.end()}; }

void add_files(CLI::App& command, Names& files) {
  command
      .add_option("files", files, "JSON or CSV result files, or folders of them (default: the shipped H100 results)")
      ->type_name("FILE");
}

template <class Limit>
CLI::Option* add_limit(CLI::App& command, const std::string& flag, Limit& limit,
                       double (*parse)(std::string_view, std::string_view), const std::string& help) {
  const auto set = [flag, parse, &limit](const std::string& text) { limit = parse(flag, text); };
  return command.add_option_function<std::string>(flag, set, help);
}

/// As result files spell it, from any spelling that `run` takes.
std::string plain_shape(const std::string& text) {
  const std::vector<Shape> shapes = bench::parse_shapes(text);
  if (shapes.size() != 1) throw std::invalid_argument("--shape " + text + ": pick takes one shape, not a sweep");
  return to_string(shapes.front());
}

void add_problem_options(CLI::App& command, report::ProblemQuery& query) {
  const auto add = [&](const std::string& flag, std::string& value, const std::string& help) {
    return command.add_option(flag, value, help)->group("The problem");
  };
  add("--op", query.op, "gemm, sum or affine, or `function` for the rows of a race");
  add("--function", query.function, "The name of a raced function, if the files hold several");
  add("--shape", query.shape, "As for `run`, such as 4096x4096x4096");
  add("--dist", query.dist, "The distribution of the inputs, or `inputs` for a run on your own operands");
  add("--arch", query.arch, "The GPU's architecture, such as hopper");
  add("--device", query.device, "Part of the GPU's name, if the files hold several");
  add("--dtype", query.dtype, "Only operands stored in this type (default: all types compete)");
  add("--result-dtype", query.result_dtype, "The type of the result");
  add("--layout", query.layout, "How A and B are stored")->check(CLI::IsMember({"nt", "nn", "tn"}));
  add("--axis", query.axis, "The summed axis, or `all`");
  add("--split-k", query.split_k, "Only rows with this split of K: auto, invariant or a number (default: all compete)");
  add("--timing", query.timing, "cold (default) or sustained");
  command
      .add_option("--layer", query.layers,
                  "Add up the products of these layers, each INxOUT (default: all in the files)")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->group("The problem");
  add("--tokens", query.tokens, "The number of tokens that those layers take");
  add("--pass", query.pass, "Only forward, input-gradient or weight-gradient (default: all three)");
}

}  // namespace

void add_pick_command(CLI::App& app, int& exit_status) {
  struct Options {
    Names files;
    report::ProblemQuery query;
    report::Budget budget;
    bool json = false;
  };
  const auto options = std::make_shared<Options>();
  CLI::App& command = *app.add_subcommand("pick", "Name the best variant within a budget of error or time");
  add_files(command, options->files);
  add_limit(command, "--max-error", options->budget.max_error, report::parse_error_limit,
            "Pick the fastest variant whose relative error is at most this, such as 1e-5")
      ->type_name("ERROR");
  add_limit(command, "--max-time", options->budget.max_time_us, report::parse_time_limit_us,
            "Pick the most accurate variant that takes at most this, such as 500us or 2ms")
      ->type_name("TIME");
  command.add_flag("--deterministic", options->budget.deterministic, "Only variants that give the same bits every run");
  command.add_flag("--invariant", options->budget.invariant,
                   "Only products where a row's bits do not depend on the batch");
  command.add_flag("--json", options->json, "Print the answer as JSON");
  add_problem_options(command, options->query);
  command.footer(
      "With no budget it lists the frontier. Exit status: 1 if nothing qualifies; 2 if the files lack the problem.");
  command.callback([options, &exit_status] {
    if (!options->query.shape.empty()) options->query.shape = plain_shape(options->query.shape);
    const report::Pick result =
        report::pick(report::load_results(paths_of(options->files)), options->query, options->budget);
    std::cout << (options->json ? report::pick_as_json(result) : report::format_pick(result));
    exit_status = result.ranking.empty() ? 1 : 0;
  });
}

void add_report_command(CLI::App& app) {
  struct Options {
    Names files;
    std::string out = "report.html";
  };
  const auto options = std::make_shared<Options>();
  CLI::App& command = *app.add_subcommand("report", "Write result files as one HTML page that works offline");
  add_files(command, options->files);
  command.add_option("--out", options->out, "The page to write")->type_name("FILE.html")->capture_default_str();
  command.callback([options] {
    io::check_is_no_input(options->out, io::result_files(paths_of(options->files)));
    report::check_page_name(options->out);
    const report::Results results = report::load_results(paths_of(options->files));
    io::write_atomically(options->out, report::report_page(results));
    std::cout << "Wrote " << options->out << " from " << report::measurements_of(results.runs).size() << " rows"
              << (results.shipped ? " of the shipped H100 results.\n" : ".\n");
    const std::string warning = report::contention_warning(report::measurements_of(results.runs));
    if (!warning.empty()) std::cout << wrapped("Warning: " + warning, 0, 2);
  });
}

void add_compare_command(CLI::App& app, int& exit_status) {
  struct Options {
    Names both;
    Names before;
    Names after;
    report::Thresholds thresholds;
    std::string fail_on;
    bool all = false;
    bool json = false;
  };
  const auto options = std::make_shared<Options>();
  CLI::App& command =
      *app.add_subcommand("compare", "Say what changed between two sets of results; exit 1 on a regression");
  command.add_option("files", options->both, "Each a JSON or CSV result file, or a folder of them")
      ->type_name("OLD NEW");
  command.add_option("--old", options->before, "Several files or folders in place of OLD")->type_name("FILE");
  command.add_option("--new", options->after, "Several files or folders in place of NEW")->type_name("FILE");
  add_limit(command, "--max-slowdown", options->thresholds.max_slowdown, report::parse_growth_limit,
            "How much longer a row may take, beyond its noise, as 5% or 1.05x (default: 10%)")
      ->type_name("GROWTH");
  add_limit(command, "--max-error-growth", options->thresholds.max_error_growth, report::parse_growth_limit,
            "How much its error may grow, beyond its noise, as 50% or 1.5x (default: 10%)")
      ->type_name("GROWTH");
  command.add_option("--fail-on", options->fail_on, "Also fail if the result of a deterministic row changed")
      ->check(CLI::IsMember({"bits"}));
  command.add_flag("--all", options->all, "List every change, not only the largest of each kind");
  command.add_flag("--json", options->json, "Print every change as JSON");
  command.footer(
      "A row that is lost, fails or is no longer supported is a regression too. It also exits 1 if no rows are in "
      "common, or if another process spoiled every time.");
  command.callback([options, &exit_status] {
    auto& [both, before, after, thresholds, fail_on, all, json] = *options;
    if (both.size() != (before.empty() ? 1U : 0U) + (after.empty() ? 1U : 0U)) {
      throw std::invalid_argument(
          "compare takes OLD and NEW; for more files give two folders, or --old FILE... --new FILE...");
    }
    if (before.empty()) before = {both.front()};
    if (after.empty()) after = {both.back()};
    thresholds.fail_on_bits = fail_on == "bits";
    const auto old_runs = io::load_all_runs(paths_of(before));
    const report::RunComparison comparison = report::compare(old_runs, io::load_all_runs(paths_of(after)), thresholds);
    constexpr std::size_t kMostPerKind = 30;
    const std::size_t most = all ? std::numeric_limits<std::size_t>::max() : kMostPerKind;
    std::cout << (json ? report::comparison_as_json(comparison) : report::format_comparison(comparison, most));
    exit_status = comparison.regressed() ? 1 : 0;
  });
}

}  // namespace ulpbench::tools
