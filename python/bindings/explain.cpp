// `explain`, and the assertions that rest on it.
#include "ulpbench/explain.hpp"

#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <deque>

#include "python/bindings/arrays.hpp"
#include "python/bindings/keywords.hpp"
#include "python/bindings/long_call.hpp"

namespace ulpbench::python {
namespace {

using namespace nb::literals;
using Explained = nb::typed<nb::tuple, nb::str, nb::str, bool>;

/// Keeps the host copies that explain's inputs refer to.
class Inputs {
 public:
  const explain::Input& add(nb::handle array, const std::string& name) {
    return inputs_.emplace_back(explain::Input{tensors_.emplace_back(to_tensor(array, name)), name});
  }
  const explain::Input* add_unless_none(nb::handle array, const std::string& name) {
    return array.is_none() ? nullptr : &add(array, name);
  }
  std::vector<explain::Input> add_all(const nb::dict& arrays) {
    std::vector<explain::Input> all;
    for (const auto [name, array] : arrays) all.push_back(add(array, nb::cast<std::string>(name)));
    return all;
  }

 private:
  std::deque<Tensor> tensors_;
  std::deque<explain::Input> inputs_;
};

explain::Report explain_operation(Operation operation, const std::vector<explain::Input>& operands,
                                  const std::vector<int>& axes, const std::vector<explain::Input>& results,
                                  const explain::Options& options) {
  switch (operation) {
    case Operation::gemm: return explain::gemm(operands.at(0), operands.at(1), results, options);
    case Operation::sum: return explain::sum_over(operands.at(0), axes, results, options);
    case Operation::affine: break;
  }
  return explain::affine(operands.at(0), operands.at(1), results, options);
}

explain::Report worded_in_keywords(explain::Report report) {
  for (std::string& note : report.notes) note = in_keywords(note);
  for (explain::Explanation& result : report.results) {
    for (explain::Cause& cause : result.causes) cause.advice = in_keywords(cause.advice);
    for (explain::Cause& tie : result.ties) tie.advice = in_keywords(tie.advice);
    if (result.expectation) result.expectation->advice = in_keywords(result.expectation->advice);
  }
  return report;
}

/// Returns the text, the JSON and whether all passed. `unsigned_bits` has one entry for each result.
Explained explain_arrays(std::string_view operation_name, const nb::dict& operand_arrays, const nb::dict& result_arrays,
                         const std::vector<int>& axes, bool mean, nb::handle add, nb::handle scale_a,
                         nb::handle scale_b, std::string_view activation, bool corner, std::string_view arch,
                         std::string_view expect, const std::vector<int>& unsigned_bits) {
  const Operation operation = parse_operation(operation_name);
  explain::Options options{.mean = mean, .corner = corner, .expect = std::string(expect)};
  if (!activation.empty())
    options.activation = naming("activation", [&] { return explain::parse_activation(activation); });
  if (!arch.empty()) options.arch = naming("arch", [&] { return parse_arch(arch); });
  naming("expect", [&] { explain::validate_expect(operation, expect); });

  Inputs inputs;
  const std::vector<explain::Input> operands = inputs.add_all(operand_arrays);
  std::vector<explain::Input> results = inputs.add_all(result_arrays);
  for (std::size_t at = 0; at < results.size(); ++at) results[at].unsigned_bits = unsigned_bits.at(at);
  options.add = inputs.add_unless_none(add, "add");
  options.scale_a = inputs.add_unless_none(scale_a, "scale_a");
  options.scale_b = inputs.add_unless_none(scale_b, "scale_b");

  LongCall call("explain");
  options.progress = [&](const explain::Progress& progress) { return call.keep_going(progress.done, progress.stage); };
  const explain::Report report = call.run([&] {
    return worded_in_keywords(
        with_keywords([&] { return explain_operation(operation, operands, axes, results, options); }));
  });

  std::vector<std::string> names;
  names.reserve(results.size());
  for (const explain::Input& result : results) names.push_back(result.name);
  return nb::make_tuple(to_text(report, names), to_json(report, names), passes(report));
}

}  // namespace

void bind_explain(nb::module_& module) {
  module.def("explain", explain_arrays, "operation"_a, "operands"_a, "results"_a, "axes"_a, "mean"_a, "add"_a.none(),
             "scale_a"_a.none(), "scale_b"_a.none(), "activation"_a, "corner"_a, "arch"_a, "expect"_a,
             "unsigned_bits"_a);
}

}  // namespace ulpbench::python
