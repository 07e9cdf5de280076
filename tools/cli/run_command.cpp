#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <iostream>
#include <memory>
#include <stdexcept>
#include <utility>

#include "bench/backend/choose_backend.hpp"
#include "bench/problem/user_kernel.hpp"
#include "bench/request/filter.hpp"
#include "bench/request/inputs.hpp"
#include "bench/runner/run.hpp"
#include "reference/text/text.hpp"
#include "report/rows/table.hpp"
#include "tools/cli/commands.hpp"
#include "tools/cli/interrupt.hpp"

namespace ulpbench::tools {
namespace {

struct RunArguments {
  bench::Request request;
  std::vector<std::string> inputs;
  std::vector<std::string> kernels;
  bench::BackendRequest backend;
  std::string filter;
  std::string shard;
  bool list_names = false;
  std::vector<std::string> out;
  bench::RunOptions options;
};

std::string shell_word(const std::string& text) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) || std::string_view("_-.,/:=^+").find(c) != std::string_view::npos;
  };
  if (!text.empty() && std::ranges::all_of(text, is_plain)) return text;
  std::string quoted = "'";
  for (const char c : text) quoted += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return quoted + "'";
}

/// A command that repeats this run.
std::string command_line(const CLI::App& run) {
  std::string command = "ulpbench run";
  for (const CLI::Option* option : run.get_options([](const CLI::Option* each) { return each->count() > 0; })) {
    if (option->nonpositional()) command += " " + option->get_name();
    if (option->get_expected_min() == 0) continue;
    const std::string between = option->get_delimiter() == ',' ? "," : " " + option->get_name() + " ";
    std::string separator = " ";
    for (const std::string& value : option->results()) command += std::exchange(separator, between) + shell_word(value);
  }
  return command;
}

void print_note(const std::string& note) { std::cerr << note << '\n'; }

void load_inputs(const std::vector<std::string>& arguments, bench::Request& request) {
  bench::check_input_count(arguments.size(), request);
  std::vector<io::TensorFile> files(arguments.size());
  std::ranges::transform(arguments, files.begin(), io::load_tensor);
  for (const std::string& note : bench::use_inputs(std::move(files), request)) print_note("note: " + note);
}

int profile(const std::vector<bench::Job>& jobs, bench::Backend& backend) {
  bool failed = false;
  bench::profile_jobs(jobs, backend, [&](const std::string& name, const io::Row& row) {
    const bool is_ok = row.status == io::Status::ok;
    std::cout << name << ": " << (is_ok ? "launched" : fmt::format("{}: {}", name_of(row.status), row.message)) << '\n';
    failed |= row.status == io::Status::failed;
  });
  return failed;
}

/// One line for each job, begun before it and ended after it.
bench::RunCallbacks print_progress() {
  using Clock = std::chrono::steady_clock;
  const auto start = std::make_shared<Clock::time_point>();
  const auto on_job = [start](std::size_t index, std::size_t count, const std::string& problem) {
    *start = Clock::now();
    std::cerr << fmt::format("[{}/{}] {}: ", index + 1, count, problem);
  };
  const auto on_rows = [start](std::span<const io::Row> rows) {
    const auto failed = std::ranges::count(rows, io::Status::failed, &io::Row::status);
    const bool contended = std::ranges::count(rows, true, &io::Row::contended) > 0;
    std::cerr << fmt::format("{} row{} in {:.1f} s{}{}\n", rows.size(), rows.size() == 1 ? "" : "s",
                             std::chrono::duration<double>(Clock::now() - *start).count(),
                             failed > 0 ? fmt::format(", {} failed", failed) : "",
                             contended ? "; warning: another process is using the GPU" : "");
  };
  return {on_job, on_rows, print_note};
}

int measure(std::vector<bench::Job> jobs, bench::Backend& backend, const bench::RunOptions& options) {
  using Ending = bench::RunResult::Ending;
  const Interrupt interrupt;
  bench::RunCallbacks callbacks = print_progress();
  callbacks.should_stop = [&] { return interrupt.signal() != 0; };
  const auto [run, ending, error] = bench::run_jobs(std::move(jobs), backend, options, callbacks);
  std::cout << report::format_run(run) << std::flush;
  if (!error.empty()) throw std::invalid_argument(error);
  if (ending != Ending::finished) {
    print_note(fmt::format("{} after {} rows.{}",
                           ending == Ending::stopped ? "Interrupted" : "A CUDA error ended the run", run.rows.size(),
                           options.out.empty() ? "" : " Repeat the command with --resume to measure the rest."));
  }
  if (ending == Ending::stopped) return 128 + interrupt.signal();
  return ending == Ending::device_lost || std::ranges::count(run.rows, io::Status::failed, &io::Row::status) > 0;
}

int run(RunArguments& arguments) {
  bench::Request& request = arguments.request;
  for (const std::string& library : arguments.kernels) request.kernels.push_back(bench::load_kernel(library));
  if (!arguments.inputs.empty()) load_inputs(arguments.inputs, request);
  if (!request.kernels.empty()) arguments.backend.also_needs_gpu = "--kernel";
  arguments.backend.cublas = request.cublas;
  const std::unique_ptr<bench::Backend> backend = bench::choose_backend(arguments.backend, print_note);

  std::vector<bench::Job> jobs = bench::plan_jobs(request, backend->platform());
  bench::keep_matching(jobs, arguments.filter);
  if (!arguments.shard.empty()) bench::keep_shard(jobs, arguments.shard);
  if (arguments.list_names) {
    for (const auto& [problem, contenders] : jobs) {
      for (const bench::Contender& contender : contenders) std::cout << benchmark_name(problem, contender) << '\n';
    }
    return 0;
  }
  if (arguments.backend.profile) return profile(jobs, *backend);
  arguments.options.out.assign(arguments.out.begin(), arguments.out.end());
  arguments.options.inputs.assign(arguments.kernels.begin(), arguments.kernels.end());
  for (const std::string& input : arguments.inputs) arguments.options.inputs.push_back(io::path_in(input));
  return measure(std::move(jobs), *backend, arguments.options);
}

/// CLI11 would wrap a negative number around, and take the 010 of a numbered job for octal.
std::string plain_seed(std::string& text) {
  const std::optional<std::uint64_t> seed = parse_all<std::uint64_t>(text);
  if (!seed) return "must be a whole number from 0 to 2^64 - 1";
  text = std::to_string(*seed);
  return "";
}

void add_problem_options(CLI::App& command, RunArguments& arguments) {
  bench::Request& request = arguments.request;
  const auto list = [&](const char* name, auto& values, const char* help) {
    return command.add_option(name, values, help)->delimiter(',')->allow_extra_args(false)->type_name("A,B,...");
  };
  command.add_option("OPERATION", request.operation, "gemm, sum or affine; by default all that suit the other flags");
  list("--variant", request.variants, "Names from `ulpbench list`; by default all");
  auto* shape = list("--shape", request.shapes,
                     "gemm: MxNxK or BxMxNxK. sum: the tensor's shape. affine: the batch size. An extent may be 2^20, "
                     "or a range that doubles: 256x256x16..65536");
  list("--layer", request.layers,
       "INxOUT: a linear layer from IN features to OUT. Its forward and both backward products take the place of "
       "--shape");
  list("--tokens", request.tokens, "The rows that pass through each --layer, such as 16,4096 or 1..4096");
  list("--pass", request.passes, "Only these products of each --layer: forward, input-gradient, weight-gradient");
  list("--dtype", request.stored_types,
       "How operands are stored: fp32 (default), fp64, fp16, bf16, e4m3, e5m2, int8, int16, int32, int64, bool");
  list("--result-dtype", request.result_types,
       "By default fp32; fp64 for fp64-fma, fp64-int8 and sums of fp64, and int64 for integers");
  auto* dist = list("--dist", request.distributions,
                    "normal (default), uniform, integers, ones, wide, cancelling, outliers, units");
  auto* seed = command.add_option("--seed", request.seed, "Of the inputs; by default 0")
                   ->transform(CLI::Validator(plain_seed, ""));
  list("--layout", request.layouts, "nt (default) stores B as NxK and nn as KxN; tn also stores A as KxM");
  list("--axis", request.axes, "The axis to sum over, counted from the end if negative; by default all of the tensor");
  list("--path", request.paths, "The tensor-core instructions: wgmma (default on Hopper), mma");
  list(
      "--split-k", request.splits,
      "How our products cut K: auto (default), a number of parts, or invariant, where a row's bits do not depend on M");
  list("--moduli", request.moduli, "Run fp64-int8 with each of these numbers of moduli, from 6 to 16");
  list("--timing", request.timings,
       "cold (default): single launches from an empty cache. sustained: back to back, as a model runs them");
  command.add_option("--inputs", arguments.inputs, "Your own operands, each FILE[:name|:type[:shape]][:T]")
      ->excludes(shape, dist, seed);
  command
      .add_option("--kernel", arguments.kernels, "A shared library with your own kernel; see ulpbench/user_kernel.h")
      ->allow_extra_args(false);
  command.add_option("--intended", request.intended, "The variant whose arithmetic that kernel should have");
}

void add_process_options(CLI::App& command, RunArguments& arguments) {
  command
      .add_option("--backend", arguments.backend.backend, "model replays on the CPU; it is the default without a GPU")
      ->check(CLI::IsMember({"gpu", "model"}));
  command.add_option("--arch", arguments.backend.arch,
                     "To replay: volta, ampere, ada, hopper (default), blackwell, sm120");
  command.add_option("--device", arguments.backend.device, "The GPU, in CUDA's numbering")->check(CLI::Range(0, 1023));
  command
      .add_option("--cublas", arguments.request.cublas,
                  "best (default) times its candidates; heuristic takes its first")
      ->check(CLI::IsMember({"best", "heuristic"}));
  command.add_option("--shard", arguments.shard, "I/N: only every Nth problem, starting at the Ith");
  auto* out = command.add_option("--out", arguments.out, "A .json or .csv file for the rows; may be repeated")
                  ->allow_extra_args(false);
  command.add_flag("--resume", arguments.options.resume, "Keep the rows that --out holds, and skip them")->needs(out);
  command.add_option("--benchmark_filter", arguments.filter, "Only rows whose name has this regular expression");
  command.add_flag("--benchmark_list_tests", arguments.list_names, "Print the rows' names and run nothing");
  auto* repetitions =
      command
          .add_option(
              "--benchmark_repetitions", arguments.options.repetitions,
              "Samples for each row; by default until each ratio is within 1.5%. From 20, sustained rows get joules")
          ->check(CLI::Range(1, 100'000));
  command
      .add_flag("--profile", arguments.backend.profile,
                "Launch each row once in its NVTX range, with no timing or checks")
      ->excludes(out, repetitions);
}

}  // namespace

void add_run_command(CLI::App& app, int& exit_status) {
  CLI::App* command = app.add_subcommand("run", "Measure speed and error; every combination of the lists is run");
  const auto arguments = std::make_shared<RunArguments>();
  add_problem_options(*command, *arguments);
  add_process_options(*command, *arguments);
  command->callback([command, arguments, &exit_status] {
    arguments->options.command = command_line(*command);
    exit_status = run(*arguments);
  });
}

}  // namespace ulpbench::tools
