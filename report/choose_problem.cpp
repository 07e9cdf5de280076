#include "report/choose_problem.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <functional>
#include <set>
#include <stdexcept>

#include "bench/ops/list.hpp"
#include "report/rows/text.hpp"

namespace ulpbench::report {
namespace {

using Measurements = std::vector<Measurement>;
using ValueOf = std::function<std::string(const Measurement&)>;

ValueOf field(std::string io::Row::* member) {
  return [member](const Measurement& measurement) { return measurement.row->*member; };
}

std::string split_of(const io::Row& row) { return row.split_k.empty() ? std::string(io::kAutoSplit) : row.split_k; }

std::string timing_of(const Measurement& measurement) { return io::timing_of(*measurement.row); }
std::string summed_axis_of(const Measurement& measurement) { return axis_of(*measurement.row); }
bool is_of_layer(const Measurement& measurement) { return !measurement.row->pass.empty(); }

std::string tokens_of(const Measurement& measurement) {
  return measurement.row->tokens ? std::to_string(*measurement.row->tokens) : "";
}

std::string usual_shape(std::string_view op) { return std::string(presentation_of(op).headline_shape); }

/// The different values, in the order of first appearance.
std::vector<std::string> values_of(const Measurements& measurements, const ValueOf& value_of) {
  std::vector<std::string> values;
  std::set<std::string> seen;
  for (const Measurement& measurement : measurements) {
    if (const auto [value, is_new] = seen.insert(value_of(measurement)); is_new) values.push_back(*value);
  }
  return values;
}

std::string listed(std::span<const std::string> values) {
  const auto shown = values.first(std::min<std::size_t>(values.size(), 40));
  const std::size_t more = values.size() - shown.size();
  return printable(fmt::format("{}{}", fmt::join(shown, ", "), more > 0 ? fmt::format(" and {} more", more) : ""));
}

/// Fills in what the query leaves open with the values that all the `nearest` rows share. The suggested command then
/// measures the missing problem in a way that can be compared with them.
ProblemQuery completed_like(ProblemQuery query, Measurements nearest, bool shipped) {
  const std::size_t rank = extents_of(query.shape).size();
  std::erase_if(nearest, [&](const Measurement& found) {
    return query.names_layers() ? !is_of_layer(found) : rank > 0 && extents_of(found.row->shape).size() != rank;
  });
  const auto inherit = [&](std::string& value, const ValueOf& value_of) {
    const auto values = values_of(nearest, value_of);
    if (value.empty() && values.size() == 1) value = values.front();
  };
  if (query.names_layers()) {
    if (query.layers.empty()) query.layers = values_of(nearest, field(&io::Row::layer));
    inherit(query.tokens, tokens_of);
  } else {
    inherit(query.shape, field(&io::Row::shape));
    if (query.shape.empty()) query.shape = usual_shape(query.op);
    if (shipped) return query;  // Where shipped rows of one shape agree, it is an accident.
    inherit(query.layout, field(&io::Row::layout));
    inherit(query.axis, summed_axis_of);
  }
  inherit(query.timing, timing_of);
  // Normal inputs need no flag, and a user's own operands have no other shape or type.
  inherit(query.dist, [](const Measurement& found) {
    return found.row->dist == "normal" || found.row->dist == "inputs" ? "" : found.row->dist;
  });
  if (query.dtype.empty() &&
      query.result_dtype.empty()) {  // If the user named one type, the rows' other type may not suit it.
    inherit(query.dtype, field(&io::Row::dtype));
    inherit(query.result_dtype, field(&io::Row::result_dtype));
  }
  return query;
}

/// Filters the measurements by one field after another. `require` keeps those with the value that the user named.
/// `settle` keeps those with the usual value if several remain, and throws if there is none.
class ProblemChooser {
 public:
  ProblemChooser(const Results& results, ProblemQuery query)
      : query_(std::move(query)), shipped_(results.shipped), chosen_{measurements_of(results.runs), {}} {}

  ChosenProblem choose() && {
    if (chosen_.measurements.empty()) throw std::invalid_argument("the files hold no rows");
    choose_operation();
    if (shipped_) {  // The shipped results hold so many problems that the only one left would be an accident.
      assume(query_.dist, "--dist", "normal");
      const bench::OperationModule* module = bench::find_module(query_.op);
      const bool has_axis = module != nullptr && module->takes(bench::Flag::axis);
      if (has_axis && extents_of(query_.shape).size() > 1) assume(query_.axis, "--axis", "all");
    }
    require("--op", query_.op, field(&io::Row::op));
    require("--function", query_.function, field(&io::Row::function));
    require("--arch", query_.arch, field(&io::Row::arch));
    require_device();
    require("--shape", query_.shape, field(&io::Row::shape));
    require_layers();
    require("--timing", query_.timing, timing_of);
    require("--dist", query_.dist, field(&io::Row::dist));
    require("--axis", query_.axis, summed_axis_of);
    require("--layout", query_.layout, field(&io::Row::layout));
    require("--dtype", query_.dtype, field(&io::Row::dtype));
    require("--result-dtype", query_.result_dtype, field(&io::Row::result_dtype));
    require("--split-k", query_.split_k, [](const Measurement& measurement) { return split_of(*measurement.row); });

    keep_if_any([](const Measurement& measurement) { return measurement.row->backend != "model"; });
    settle("--function", field(&io::Row::function));
    // The host's CPU has no architecture, and only its name tells it from a GPU.
    const auto has_arch = [](const Measurement& measurement) { return !measurement.row->arch.empty(); };
    if (std::ranges::all_of(chosen_.measurements, has_arch)) settle("--arch", field(&io::Row::arch));
    settle("--device", machine_of);
    if (!query_.names_layers()) keep_if_any(std::not_fn(is_of_layer));
    chosen_.is_layers = is_of_layer(chosen_.measurements.front()) && query_.shape.empty() && query_.layout.empty();
    settle("--timing", timing_of, usual_timing());
    if (chosen_.is_layers) {
      settle("--tokens", tokens_of);
    } else {
      settle("--shape", field(&io::Row::shape), usual_shape(query_.op));
    }
    settle("--dist", field(&io::Row::dist), "normal");
    settle("--axis", summed_axis_of, "all");
    if (!chosen_.is_layers) settle("--layout", field(&io::Row::layout), "nt");
    settle_stored_type();
    // Each implementation of a function chooses the type of its own result.
    if (query_.op != io::kFunctionOp) settle("--result-dtype", field(&io::Row::result_dtype), "fp32");
    require_same_inputs();
    if (chosen_.is_layers) require_layers();  // The steps above may have removed a layer that the user named.
    return std::move(chosen_);
  }

 private:
  template <class Predicate>
  bool keep_if_any(const Predicate& wanted) {
    if (std::ranges::none_of(chosen_.measurements, wanted)) return false;
    std::erase_if(chosen_.measurements, std::not_fn(wanted));
    return true;
  }

  void assume(std::string& value, std::string_view flag, std::string_view usual) {
    if (!value.empty()) return;
    value = usual;
    chosen_.assumed.push_back(fmt::format("{} {}", flag, usual));
  }

  /// Without --op it is gemm, if the files hold a product and the shape could be one. Otherwise the shape decides.
  void choose_operation() {
    if (!query_.op.empty()) return;
    const std::size_t rank = extents_of(query_.shape).size();
    const auto ops = values_of(chosen_.measurements, field(&io::Row::op));
    const bench::OperationModule& usual = *bench::operation_modules().front();
    if (rank == 0 || usual.takes_rank(rank)) {
      if (ops.size() == 1) query_.op = ops.front();
      if (std::ranges::count(ops, usual.name()) > 0) assume(query_.op, "--op", usual.name());
    }
    if (!query_.op.empty()) return;
    if (rank == 0 || keep_if_any([&](const Measurement& found) { return found.row->shape == query_.shape; })) {
      settle("--op", field(&io::Row::op));
      query_.op = chosen_.measurements.front().row->op;
    } else if (ops.size() == 1 && takes_rank(ops.front(), rank)) {
      query_.op = ops.front();
    } else {
      query_.op = operation_of_rank(rank);
    }
  }

  void require(std::string_view flag, const std::string& wanted, const ValueOf& value_of) {
    if (wanted.empty()) return;
    if (!keep_if_any([&](const Measurement& measurement) { return value_of(measurement) == wanted; })) {
      refuse_missing(flag, wanted, value_of);
    }
    named_ += fmt::format(" {} {}", flag, wanted);
  }

  void require_layers() {
    const ValueOf layer_of = field(&io::Row::layer);
    require("--tokens", query_.tokens, tokens_of);
    require("--pass", query_.pass, field(&io::Row::pass));
    if (query_.layers.empty()) return;
    const std::vector<std::string> held = values_of(chosen_.measurements, layer_of);
    for (const std::string& layer : query_.layers) {
      if (std::ranges::count(held, layer) == 0) refuse_missing("--layer", layer, layer_of);
    }
    keep_if_any([&](const Measurement& found) { return std::ranges::count(query_.layers, found.row->layer) > 0; });
    named_ += fmt::format(" --layer {}", fmt::join(query_.layers, ","));
  }

  void require_device() {
    const std::string part = lower_case(query_.device);
    const auto name_of = [](const Measurement& measurement) { return lower_case(machine_of(measurement)); };
    if (!part.empty() && !keep_if_any([&](const Measurement& found) { return name_of(found) == part; }) &&
        !keep_if_any([&](const Measurement& found) { return name_of(found).find(part) != std::string::npos; })) {
      refuse_missing("--device", query_.device, machine_of);
    }
  }

  [[noreturn]] void refuse_missing(std::string_view flag, const std::string& wanted, const ValueOf& value_of) const {
    const ProblemQuery missing =
        completed_like(query_, flag == "--op" ? Measurements{} : chosen_.measurements, shipped_);
    std::vector<std::string> values = values_of(chosen_.measurements, value_of);
    std::erase(values, "");
    const std::string held = values.empty() ? "none" : listed(values);
    throw std::invalid_argument(fmt::format(
        "{} have no rows for{} {} {}\n{}To measure it, run this on the GPU in question, then `ulpbench pick "
        "results.json`:\n  {}",
        subject(), named_, flag, wanted, wrapped(fmt::format("For {} they have: {}", flag, held), 0, 2),
        run_command(missing)));
  }

  void settle(std::string_view flag, const ValueOf& value_of, const std::string& usual = "") {
    const auto values = values_of(chosen_.measurements, value_of);
    if (values.size() == 1) return;
    if (usual.empty() || !keep_if_any([&](const Measurement& found) { return value_of(found) == usual; })) {
      throw std::invalid_argument(
          fmt::format("{} hold several problems; choose one with {}: {}", subject(), flag, listed(values)));
    }
    chosen_.assumed.push_back(fmt::format("{} {}", flag, usual));
  }

  /// Cold, unless all rows that the query can use have the same other timing.
  std::string usual_timing() const {
    Measurements of_use = chosen_.measurements;
    std::erase_if(of_use,
                  [&](const Measurement& found) { return query_.invariant && found.row->batch_invariant != true; });
    const auto timings = values_of(of_use, timing_of);
    return timings.size() == 1 ? timings.front() : std::string(io::kColdTiming);
  }

  void settle_stored_type() {
    if (!keep_if_any([](const Measurement& found) { return shares_source_across_types(*found.row); })) {
      settle("--dtype", field(&io::Row::dtype), "fp32");
    }
  }

  void require_same_inputs() const {
    const io::Row& first = *chosen_.measurements.front().row;
    const auto differs = [&](const Measurement& other) { return other.row->input_hash != first.input_hash; };
    if (first.dist == "inputs" && std::ranges::any_of(chosen_.measurements, differs)) {
      throw std::invalid_argument("the files hold runs on different inputs of one shape; name only one such file");
    }
  }

  std::string_view subject() const { return shipped_ ? "the shipped H100 results" : "the files"; }

  ProblemQuery query_;
  bool shipped_;
  ChosenProblem chosen_;
  std::string named_;
};

}  // namespace

ChosenProblem choose_problem(const Results& results, ProblemQuery query) {
  return ProblemChooser(results, std::move(query)).choose();
}

}  // namespace ulpbench::report
