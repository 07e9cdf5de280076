#include <cstdio>
#include <exception>
#include <iostream>
#include <new>
#include <stdexcept>
#include <string>

#include "reference/numbers/float_mode.hpp"
#include "tools/cli/commands.hpp"

namespace ulpbench::tools {
namespace {

constexpr int kUnusable = 2;

void add_commands(CLI::App& app, int& exit_status) {
  add_run_command(app, exit_status);
  add_list_command(app);

  add_replay_command(app);

  add_explain_command(app, exit_status);
  add_audit_command(app, exit_status);

  add_pick_command(app, exit_status);
  add_report_command(app);
  add_compare_command(app, exit_status);
}

/// The subcommands and flags that are valid where parsing stopped.
std::string valid_choices(const CLI::App& app) {
  if (const auto chosen = app.get_subcommands(); !chosen.empty()) return valid_choices(*chosen.back());
  std::string choices;
  for (const CLI::App* command : app.get_subcommands({})) choices += " " + command->get_name();
  for (const CLI::Option* option : app.get_options()) {
    if (option->nonpositional()) choices += " " + option->get_name();
  }
  return "Valid choices for `" + app.get_name() + "`:" + choices;
}

/// An unknown word is the likelier mistake when an argument is missing too, and CLI11 would list such words backwards.
std::string cause_of(const CLI::ParseError& error, const CLI::App& app) {
  std::string unknown;
  for (const std::string& word : app.remaining(true)) unknown += " " + word;
  return unknown.empty() ? error.what() : "these arguments were not expected:" + unknown;
}

int run_command_line(int argc, char** argv) {
  CLI::App app{ULPBENCH_DESCRIPTION, "ulpbench"};
  app.set_version_flag("--version", "ulpbench " ULPBENCH_VERSION);
  app.require_subcommand(0, 1);
  int exit_status = 0;
  add_commands(app, exit_status);
  app.footer("Exit status: 0 fine; 1 a check failed or a fault was found; 2 the command or its input cannot be used.");
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    std::cerr << "ulpbench: " << cause_of(error, app) << '\n' << valid_choices(app) << '\n';
    return kUnusable;
  }
  if (!app.get_subcommands().empty()) return exit_status;
  std::cerr << app.help();
  return kUnusable;
}

/// A full disk or a closed pipe shows only in the stream's state.
void require_written_output() {
  if (std::cout.flush() && std::fflush(stdout) == 0 && std::ferror(stdout) == 0) return;
  throw std::runtime_error("cannot write to standard output, so what it holds is incomplete");
}

}  // namespace
}  // namespace ulpbench::tools

int main(int argc, char** argv) {
  const ulpbench::DefaultFloatMode mode;  // A preloaded library may have set another.
  try {
    const int exit_status = ulpbench::tools::run_command_line(argc, argv);
    ulpbench::tools::require_written_output();
    return exit_status;
  } catch (const std::bad_alloc&) {
    std::cerr << "ulpbench: out of memory\n";
  } catch (const std::exception& error) {
    std::cerr << "ulpbench: " << error.what() << '\n';
  }
  return ulpbench::tools::kUnusable;
}
