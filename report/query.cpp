#include "report/query.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <stdexcept>

#include "bench/ops/list.hpp"
#include "bench/request/products.hpp"
#include "bench/request/shapes.hpp"
#include "launch/binding.hpp"
#include "reference/numbers/distribution.hpp"
#include "reference/text/text.hpp"

namespace ulpbench::report {
namespace {

/// The name of the first operation that fits.
template <class Predicate>
std::string first_operation(const Predicate& fits) {
  const auto modules = bench::operation_modules();
  const auto found = std::ranges::find_if(modules, fits);
  return std::string((found != modules.end() ? *found : modules.front())->name());
}

std::string operation_with(bench::Flag flag) {
  return first_operation([&](const bench::OperationModule* module) { return module->takes(flag); });
}

/// A flag that only one operation has also chooses that operation.
void imply_operation(ProblemQuery& query, std::string_view flag, std::string_view op) {
  if (query.op.empty()) query.op = op;
  if (query.op != op) throw std::invalid_argument(fmt::format("{} applies only to --op {}", flag, op));
}

void normalise_layers(ProblemQuery& query) {
  std::vector<std::string> layers;
  for (const std::string& text : query.layers) {
    for (const Shape& layer : bench::parse_layers(text)) layers.push_back(to_string(layer));
  }
  query.layers = std::move(layers);
  if (!query.tokens.empty()) {
    const std::vector<std::int64_t> counts = bench::parse_tokens(query.tokens);
    if (counts.size() != 1) throw std::invalid_argument("--tokens " + query.tokens + ": pick takes one count");
    query.tokens = std::to_string(counts[0]);
  }
  if (!query.pass.empty()) bench::check_pass(query.pass);
  if (!query.shape.empty() || !query.layout.empty()) {
    throw std::invalid_argument("--layer, --tokens and --pass take the place of --shape and --layout");
  }
  imply_operation(query, "--layer", operation_with(bench::Flag::layer));
}

}  // namespace

std::string axis_of(const io::Row& row) { return row.axis ? std::to_string(*row.axis) : "all"; }

bool takes_rank(std::string_view op, std::size_t rank) {
  const bench::OperationModule* module = bench::find_module(op);
  return module == nullptr || module->takes_rank(rank);
}

std::string operation_of_rank(std::size_t rank) {
  return first_operation([&](const bench::OperationModule* module) { return module->takes_rank(rank); });
}

void check_and_normalise(ProblemQuery& query) {
  if (!query.op.empty() && query.op != io::kFunctionOp) parse_operation(query.op);
  if (!query.dist.empty() && query.dist != "inputs") parse_distribution(query.dist);
  if (!query.arch.empty()) parse_arch(query.arch);
  for (const std::string& type : {query.dtype, query.result_dtype}) {
    if (!type.empty()) parse_dtype(type);
  }
  if (!query.function.empty()) imply_operation(query, "--function", io::kFunctionOp);
  if (!query.axis.empty()) {
    if (query.axis != "all" && extents_of(query.axis).size() != 1) {
      throw std::invalid_argument(fmt::format("--axis {}: expected an axis, counted from 0, or all", query.axis));
    }
    imply_operation(query, "--axis", operation_with(bench::Flag::axis));
  }
  if (!query.split_k.empty()) {
    query.split_k = launch::split_name(launch::parse_split(query.split_k));
    imply_operation(query, "--split-k", operation_with(bench::Flag::split_k));
  }
  if (query.invariant) imply_operation(query, "--invariant", operation_with(bench::Flag::split_k));
  if (!query.timing.empty()) bench::parse_timing(query.timing);
  if (query.names_layers()) normalise_layers(query);
  if (query.shape.empty()) return;
  const Shape extents = extents_of(query.shape);
  if (extents.empty())
    throw std::invalid_argument(fmt::format("--shape {}: expected extents, as in 64x8", query.shape));
  if (!takes_rank(query.op, extents.size())) {
    throw std::invalid_argument(
        fmt::format("--shape {}: {}", query.shape, bench::find_module(query.op)->traits.shape_rule));
  }
  query.shape = to_string(extents);
}

std::string run_command(const ProblemQuery& query) {
  if (query.op == io::kFunctionOp) {
    return printable(fmt::format(R"(ulpbench.race(implementations, {}, arguments).save("results.json"))",
                                 query.function.empty() ? "reference" : query.function));
  }
  std::string command = "ulpbench run " + query.op;
  const auto add = [&](std::string_view flag, const std::string& value, std::string_view implied = "") {
    if (!value.empty() && value != implied) command += fmt::format(" {} {}", flag, value);
  };
  if (query.dist == "inputs") {
    command += " --inputs FILE...";
  } else if (query.names_layers()) {
    add("--layer", query.layers.empty() ? "INxOUT" : fmt::to_string(fmt::join(query.layers, ",")));
    add("--tokens", query.tokens.empty() ? "N" : query.tokens);
    add("--pass", query.pass);
    add("--dist", query.dist);
  } else {
    add("--shape", query.shape);
    add("--dist", query.dist);
  }
  add("--dtype", query.dtype, "fp32");
  add("--result-dtype", query.result_dtype, query.dtype == "fp64" ? "" : "fp32");
  add("--layout", query.layout, "nt");
  add("--axis", query.axis, "all");
  const bool is_auto = query.split_k.empty() || query.split_k == io::kAutoSplit;
  add("--split-k", query.invariant && is_auto ? "invariant" : query.split_k, io::kAutoSplit);
  add("--timing", query.timing, io::kColdTiming);
  add("--arch", query.arch);
  return printable(command) + " --out results.json";
}

std::string run_command(const io::Row& row, bool invariant) {
  ProblemQuery query{.op = row.op,
                     .shape = row.shape,
                     .dist = row.dist,
                     .dtype = row.dtype,
                     .result_dtype = row.result_dtype,
                     .layout = row.layout,
                     .axis = axis_of(row),
                     .split_k = row.split_k,
                     .function = row.function,
                     .timing = row.timing,
                     .invariant = invariant};
  if (row.shape.empty()) {  // A total of layers.
    query.layers = {row.layer};
    query.tokens = std::to_string(row.tokens.value_or(0));
  }
  return run_command(query);
}

}  // namespace ulpbench::report
