// `run` and `race`.
#include "bench/runner/run.hpp"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "bench/backend/choose_backend.hpp"
#include "bench/race/race.hpp"
#include "bench/request/filter.hpp"
#include "bench/request/inputs.hpp"
#include "bench/request/request.hpp"
#include "python/bindings/keywords.hpp"
#include "python/bindings/long_call.hpp"
#include "python/bindings/python_call.hpp"

namespace ulpbench::python {
namespace {

using namespace nb::literals;
using Texts = std::vector<std::string>;

/// `entrant` is an Entrant of _calls.py. The kernel refers to it, to `errors` and to `platform`.
std::shared_ptr<const bench::UserKernel> user_kernel(nb::handle entrant, UserErrors& errors,
                                                     const bench::Platform& platform) {
  const auto library = nb::cast<std::optional<std::filesystem::path>>(entrant.attr("library"));
  bench::UserKernel kernel = library ? *bench::load_kernel(*library) : bench::UserKernel{};
  if (const auto name = nb::cast<std::string>(entrant.attr("name")); !name.empty())
    kernel.name = bench::user_name(name);
  if (const auto intended = nb::cast<std::string>(entrant.attr("intended")); !intended.empty())
    kernel.intended = intended;
  if (library) return std::make_shared<bench::UserKernel>(kernel);
  kernel.prepare = [entrant, &errors, &platform](const bench::Problem& problem, const bench::Operands& operands) {
    return errors.guard([&] {
      std::vector<bool> transposed;
      for (const bench::OperandShape& operand : sizes_of(problem).operands) transposed.push_back(operand.is_transposed);
      return make_call(entrant.attr("prepare")(operands.stored, transposed, platform.on_gpu), errors);
    });
  };
  return std::make_shared<bench::UserKernel>(kernel);
}

/// One keyword of `run`, which _run.py has brought into this type.
template <class T>
void read_keyword(const nb::kwargs& keywords, const char* name, T& value) {
  value = nb::cast<T>(keywords[name]);
}

bench::Request request_of(const nb::kwargs& keywords) {
  bench::Request request;
  read_keyword(keywords, "operation", request.operation);
  read_keyword(keywords, "variant", request.variants);
  read_keyword(keywords, "shape", request.shapes);
  read_keyword(keywords, "layer", request.layers);
  read_keyword(keywords, "tokens", request.tokens);
  read_keyword(keywords, "pass_", request.passes);
  read_keyword(keywords, "dtype", request.stored_types);
  read_keyword(keywords, "result_dtype", request.result_types);
  read_keyword(keywords, "dist", request.distributions);
  read_keyword(keywords, "layout", request.layouts);
  read_keyword(keywords, "path", request.paths);
  read_keyword(keywords, "split_k", request.splits);
  read_keyword(keywords, "moduli", request.moduli);
  read_keyword(keywords, "timing", request.timings);
  read_keyword(keywords, "axis", request.axes);
  read_keyword(keywords, "seed", request.seed);
  read_keyword(keywords, "cublas", request.cublas);
  return request;
}

/// Returns the run, and notes for the user.
std::pair<io::Run, Texts> run(const nb::list& entrants, const nb::dict& inputs, std::optional<bool> progress,
                              const nb::kwargs& keywords) {
  bench::Request request = request_of(keywords);
  bench::BackendRequest where{.cublas = request.cublas};
  bench::RunOptions options;
  std::string filter;
  std::string shard;
  read_keyword(keywords, "backend", where.backend);
  read_keyword(keywords, "arch", where.arch);
  read_keyword(keywords, "device", where.device);
  read_keyword(keywords, "out", options.out);
  read_keyword(keywords, "resume", options.resume);
  read_keyword(keywords, "benchmark_repetitions", options.repetitions);
  read_keyword(keywords, "command", options.command);
  read_keyword(keywords, "benchmark_filter", filter);
  read_keyword(keywords, "shard", shard);

  UserErrors errors;
  bench::Platform platform;
  for (const nb::handle entrant : entrants) {
    request.kernels.push_back(user_kernel(entrant, errors, platform));
    if (request.kernels.back()->prepare) continue;
    where.also_needs_gpu = "--kernel";
    options.inputs.push_back(nb::cast<std::filesystem::path>(entrant.attr("library")));
  }
  std::vector<io::TensorFile> files;
  for (const auto [name, array] : inputs) {
    files.push_back({nb::cast<std::string>(name), to_tensor(array, nb::cast<std::string>(name))});
  }
  Texts notes = files.empty() ? Texts() : bench::use_inputs(std::move(files), request);

  LongCall call("run", progress);
  double done = 0;
  std::string status;
  const bench::RunCallbacks callbacks{
      .on_job =
          [&](std::size_t index, std::size_t count, const std::string& problem) {
            done = static_cast<double>(index) / static_cast<double>(count);
            status = problem;
          },
      .on_note = [&](const std::string& note) { notes.push_back(note); },
      .should_stop = [&] { return errors.interrupted() || !call.keep_going(done, status); }};
  bench::RunResult result = call.run([&] {
    // The table says so if the replay stood in for a GPU.
    const std::unique_ptr<bench::Backend> backend = bench::choose_backend(where, [](const std::string&) {});
    platform = backend->platform();
    std::vector<bench::Job> jobs = bench::plan_jobs(request, platform);
    if (request.result_types.empty()) {
      for (const bench::Job& job : jobs) bench::require_memory(job, *backend);
      jobs = bench::match_result_types(jobs, callbacks.should_stop);
    }
    bench::keep_matching(jobs, filter);
    if (!shard.empty()) bench::keep_shard(jobs, shard);
    return bench::run_jobs(std::move(jobs), *backend, options, callbacks);
  });
  errors.rethrow_interruption();
  // The rows that were measured are worth more than an exception, as long as there are any.
  if (!result.error.empty() && result.run.rows.empty()) throw std::invalid_argument(result.error);
  if (!result.error.empty()) notes.push_back(result.error);
  if (result.ending == bench::RunResult::Ending::device_lost) {
    notes.emplace_back("A CUDA error ended the run, and this process cannot use the GPU again.");
  }
  return {std::move(result.run), std::move(notes)};
}

/// Each entrant is a RaceEntrant of _race.py.
io::Run race(const nb::list& entrants, std::string function, const nb::dict& arguments, std::optional<int> gpu,
             std::string_view timing, std::optional<int> repetitions, std::string command,
             std::optional<bool> progress) {
  bench::Race race{.function = std::move(function),
                   .gpu = gpu,
                   .timing = with_keywords([&] { return bench::parse_timing(timing); }),
                   .repetitions = repetitions,
                   .command = std::move(command)};
  for (const auto [name, array] : arguments) race.arguments.push_back(to_tensor(array, nb::cast<std::string>(name)));
  UserErrors errors;
  for (const nb::handle entrant : entrants) {
    race.implementations.push_back(
        {nb::cast<std::string>(entrant.attr("name")),
         [entrant, &errors] {
           return errors.guard([&] { return nb::cast<check::Judgement>(entrant.attr("judge")()); });
         },
         [entrant, &errors] { return errors.guard([&] { return make_call(entrant.attr("prepare")(), errors); }); }});
  }
  LongCall call("race", progress);
  io::Run run =
      call.run([&] { return bench::run_race(race, [&] { return errors.interrupted() || !call.keep_going(); }); });
  errors.rethrow_interruption();
  return run;
}

}  // namespace

void bind_run(nb::module_& module) {
  module.def(
      "run",
      [](const nb::list& entrants, const nb::dict& inputs, std::optional<bool> progress, const nb::kwargs& given) {
        return with_keywords([&] { return run(entrants, inputs, progress, given); });
      },
      "entrants"_a, "inputs"_a, "progress"_a.none(), "keywords"_a);
  module.def("race", race, "entrants"_a, "function"_a, "arguments"_a, "gpu"_a.none(), "timing"_a,
             "repetitions"_a.none(), "command"_a, "progress"_a.none());
}

}  // namespace ulpbench::python
