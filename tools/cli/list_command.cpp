#include <fmt/format.h>

#include <iostream>

#include "bench/ops/list.hpp"
#include "io/results/row.hpp"
#include "reference/text/json.hpp"
#include "tools/cli/commands.hpp"
#include "ulpbench/variants.hpp"

namespace ulpbench::tools {
namespace {

std::string variants_as_text() {
  std::string text;
  for (const bench::OperationModule* module : bench::operation_modules()) {
    const Operation op = module->traits.operation;
    text += fmt::format("{}{}\n", text.empty() ? "" : "\n", name_of(op));
    for (const Variant& variant : variants(op)) text += fmt::format("  {:<22}{}\n", variant.name, describe(variant));
  }
  return text;
}

std::string variants_as_json() {
  Json entries = Json::array();
  for (const Variant& variant : variants()) {
    entries.push_back({{"op", name_of(variant.operation())},
                       {"variant", variant.name},
                       {"origin", name_of(variant.peer ? io::Origin::vendor : io::Origin::ours)},
                       {"description", describe(variant)},
                       {"cublas", or_null(variant.elsewhere.cublas)},
                       {"pytorch", or_null(variant.elsewhere.pytorch)},
                       {"triton", or_null(variant.elsewhere.triton)},
                       {"jax", or_null(variant.elsewhere.jax)}});
  }
  return Json{{"schema", io::kSchema}, {"variants", entries}}.dump(2) + "\n";
}

}  // namespace

void add_list_command(CLI::App& app) {
  CLI::App* command = app.add_subcommand("list", "Show every variant and its arithmetic");
  const CLI::Option* json = command->add_flag("--json")->description("As JSON");
  command->callback([json] { std::cout << (*json ? variants_as_json() : variants_as_text()); });
}

}  // namespace ulpbench::tools
