#include <fmt/format.h>

#include <iostream>
#include <memory>

#include "bench/audit/kernels.hpp"
#include "judge/audit/audit.hpp"
#include "reference/text/text.hpp"
#include "tools/cli/commands.hpp"
#include "tools/cli/interrupt.hpp"
#include "tools/cli/status_line.hpp"

namespace ulpbench::tools {
namespace {

struct AuditArguments {
  bench::AuditSubject subject;
  std::string dtype = "fp32";
  std::string max_shape;
  std::string shape;
  std::string seed = "1";
  std::optional<double> seconds;
  std::optional<std::int64_t> calls;
  bool stop_at_fault = false;
  bool json = false;
};

Shape parse_shape(const std::string& text, std::string_view flag) {
  Shape shape = extents_of(text);
  if (shape.empty() && !text.empty()) {
    throw std::invalid_argument(
        fmt::format("{} {}: expected extents joined by x, such as 256x256x4096", flag, printable(text)));
  }
  return shape;
}

audit::Options options_of(const AuditArguments& arguments) {
  const auto seed = parse_all<std::uint64_t>(arguments.seed);
  if (!seed) throw std::invalid_argument("--seed " + printable(arguments.seed) + ": expected a whole number from 0 on");
  audit::Options options{.operation = arguments.subject.operation,
                         .max_shape = parse_shape(arguments.max_shape, "--max-shape"),
                         .shape = parse_shape(arguments.shape, "--shape"),
                         .seconds = arguments.seconds,
                         .calls = arguments.calls,
                         .seed = *seed,
                         .stop_at_fault = arguments.stop_at_fault,
                         .flags = true};
  try {
    options.dtype = parse_dtype(arguments.dtype);
  } catch (const std::invalid_argument& error) {
    throw std::invalid_argument(std::string("--dtype: ") + error.what());
  }
  return options;
}

audit::Report run_with_progress(audit::Kernel& kernel, const audit::Options& options, const Interrupt& interrupt) {
  StatusLine line;
  const auto show = [&](const audit::Progress& progress) {
    line.draw(fmt::format("audit: {:.0f} s, {}", progress.seconds, audit::describe(progress)));
  };
  return audit::run(kernel, options, {show, [&] { return interrupt.signal() != 0; }});
}

int audit_and_print(const AuditArguments& arguments) {
  constexpr int kSignalled = 128;  // The shell's convention, with the signal's number added.
  const audit::Options options = options_of(arguments);
  const auto kernel =
      bench::audit_kernel(arguments.subject, [](const std::string& note) { std::cerr << "note: " << note << '\n'; });
  const Interrupt interrupt;
  const audit::Report report = run_with_progress(*kernel, options, interrupt);
  std::cout << (arguments.json ? to_json(report) : to_text(report));
  if (report.faults.empty() && interrupt.signal() != 0) return kSignalled + interrupt.signal();
  return report.is_sound() ? 0 : 1;
}

void add_audit_of(CLI::App& parent, Operation operation, const std::string& description, int& exit_status) {
  CLI::App* command = parent.add_subcommand(std::string(name_of(operation)), description);
  const auto arguments = std::make_shared<AuditArguments>();
  bench::AuditSubject& subject = arguments->subject;
  subject.operation = operation;
  const audit::Form& form = audit::form_of(operation);
  command->add_option("--variant", subject.variant, "One of `ulpbench list`, ours or the vendor's");
  command->add_option("--kernel", subject.library, "A shared library with your own kernel; see ulpbench/user_kernel.h");
  command->add_option("--dtype", arguments->dtype, "The operands' type")->capture_default_str();
  command->add_option("--result-dtype", subject.result_dtype, "The result's type; by default as in `run`");
  command->add_option("--seconds", arguments->seconds,
                      fmt::format("End after this long; {:g} unless --calls is given", audit::kDefaultSeconds));
  command->add_option("--calls", arguments->calls, "End after this many calls; with --seed it repeats an audit");
  command->add_option("--seed", arguments->seed, "Of the shapes and the inputs")
      ->type_name("UINT")
      ->capture_default_str();
  command->add_option("--max-shape", arguments->max_shape,
                      "No call is larger along any axis; by default " + form.text_of(form.default_limit));
  command->add_option("--shape", arguments->shape, "Read the arithmetic at this shape");
  command->add_flag("--stop-at-fault", arguments->stop_at_fault, "End once a fault is diagnosed and shrunk");
  if (form.multiplies()) {
    command->add_option("--path", subject.path, "wgmma or mma, for our variants");
    command->add_option("--split-k", subject.split_k, "auto, invariant or a number of parts, for our variants");
  }
  command->add_option("--backend", subject.backend, "gpu, or model for the replay of our variants on the CPU");
  command->add_option("--arch", subject.arch, "The architecture that the model replays");
  command->add_option("--device", subject.device, "The GPU's number");
  command->add_flag("--json", arguments->json, "Print JSON");
  command->callback([arguments, &exit_status] { exit_status = audit_and_print(*arguments); });
}

}  // namespace

void add_audit_command(CLI::App& app, int& exit_status) {
  CLI::App* command = app.add_subcommand("audit", "Find a kernel's faults with no tolerance, and read its arithmetic");
  command->require_subcommand(1);
  add_audit_of(*command, Operation::gemm, "The product of A, M×K, and B, K×N; a shape is MxNxK", exit_status);
  add_audit_of(*command, Operation::sum, "The sum of each row of a matrix; a shape is ROWSxLENGTH", exit_status);
}

}  // namespace ulpbench::tools
