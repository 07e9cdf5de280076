#include "bench/runner/request.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

#include "bench/runner/binding.hpp"
#include "bench/runner/shapes.hpp"
#include "bench/runner/user_kernel.hpp"

namespace ulpbench::bench {
namespace {

constexpr std::size_t kMaxJobs = 100'000;

void require(bool condition, const std::string& complaint) {
  if (!condition) throw std::invalid_argument(complaint);
}

template <class T>
void add_once(std::vector<T>& values, const T& value) {
  if (std::ranges::find(values, value) == values.end()) values.push_back(value);
}

template <class T, class Parse>
std::vector<T> parse_all(const std::vector<std::string>& names, Parse parse, const T& otherwise) {
  std::vector<T> values;
  for (const std::string& name : names) add_once<T>(values, parse(name));
  return names.empty() ? std::vector<T>{otherwise} : values;
}

bool has_variant(Operation op, std::string_view name) {
  return std::ranges::count(variants(op), name, &Variant::name) > 0;
}

/// Types that mean something for the operation. A kernel may still not support one, and its row then says so.
bool can_store(Operation op, DType type) {
  return op == Operation::sum || (op == Operation::gemm ? is_float(type) : type == DType::fp32);
}

bool can_return(Operation op, DType stored, DType result) {
  if (op == Operation::affine) return result == DType::fp32;
  if (!is_float(stored)) return !is_float(result) && result != DType::boolean;
  return is_float(result) && size_of(result) > 1;
}

void check_types(Operation op, DType stored, DType result) {
  require(can_store(op, stored),
          fmt::format("--dtype {}: choose from {} for {}", name_of(stored),
                      op == Operation::gemm ? "fp64, fp32, fp16, bf16, e4m3, e5m2" : "fp32", name_of(op)));
  const char* results = is_float(stored) ? "fp64, fp32, fp16, bf16" : "int8, int16, int32, int64";
  require(can_return(op, stored, result),
          fmt::format("--result-dtype {}: choose from {} for {} on {}", name_of(result),
                      op == Operation::affine ? "fp32" : results, name_of(op), name_of(stored)));
}

bool has_rank_for(Operation op, const Shape& shape) {
  return op == Operation::sum || (op == Operation::gemm ? shape.size() == 3 || shape.size() == 4 : shape.size() == 1);
}

void check_shape(Operation op, const Shape& shape) {
  require(has_rank_for(op, shape), fmt::format("--shape {}: {}", to_string(shape),
                                               op == Operation::gemm ? "a gemm shape is MxNxK or BxMxNxK"
                                                                     : "an affine shape is the batch size"));
  require(op == Operation::sum || std::ranges::min(shape) > 0,
          fmt::format("--shape {}: every extent of {} must be at least 1", to_string(shape), name_of(op)));
}

/// Whether a request that names no operation can be meant for this one.
bool suits(const Request& request, Operation op) {
  const auto is_variant = [&](const std::string& name) { return has_variant(op, name); };
  const auto is_stored = [&](const std::string& name) { return can_store(op, parse_dtype(name)); };
  const auto is_result = [&](const std::string& name) { return parse_dtype(name) == DType::fp32; };
  const auto is_shape = [&](const std::string& text) { return has_rank_for(op, parse_shapes(text)[0]); };
  return (request.variants.empty() || std::ranges::any_of(request.variants, is_variant)) &&
         std::ranges::all_of(request.stored_types, is_stored) && std::ranges::all_of(request.shapes, is_shape) &&
         (op != Operation::affine || std::ranges::all_of(request.result_types, is_result)) &&
         (request.axes.empty() || op == Operation::sum) &&
         std::ranges::all_of(request.kernels, [&](const auto& kernel) { return kernel->implements(op); });
}

std::vector<Operation> choose_operations(const Request& request) {
  if (!request.operation.empty()) return {parse_operation(request.operation)};
  std::vector<Operation> chosen;
  for (const Operation op : {Operation::gemm, Operation::sum, Operation::affine}) {
    if (suits(request, op)) chosen.push_back(op);
  }
  // Where nothing suits, the checks of one operation say what is wrong.
  if (chosen.empty()) return {request.axes.empty() ? Operation::gemm : Operation::sum};
  if (!request.shapes.empty()) chosen.resize(1);
  return chosen;
}

/// Refuses a name or flag that none of the operations would heed.
void check_all_used(const Request& request, const std::vector<Operation>& operations) {
  for (const std::string& name : request.variants) {
    if (std::ranges::any_of(operations, [&](Operation op) { return has_variant(op, name); })) continue;
    std::string choices;
    for (const Variant& variant : request.operation.empty() ? variants() : variants(operations[0])) {
      choices += fmt::format("{} {}", choices.empty() ? "" : ",", variant.name);
    }
    const bool exists = std::ranges::count(variants(), name, &Variant::name) > 0;
    require(!exists || !request.operation.empty(), fmt::format("--variant {} does not go with the other flags", name));
    require(false, fmt::format("unknown variant '{}'; choose from{}", name, choices));
  }
  const auto runs = [&](Operation op) { return std::ranges::count(operations, op) > 0; };
  require(request.layouts.empty() || runs(Operation::gemm), "--layout applies only to gemm");
  require(request.paths.empty() || runs(Operation::gemm), "--path applies only to gemm");
  require(request.axes.empty() || runs(Operation::sum), "--axis applies only to sum");
  require(request.intended.empty() || !request.kernels.empty(), "--intended applies only to a --kernel");
}

Contender user_contender(const std::shared_ptr<const UserKernel>& kernel, Operation op, const std::string& intended) {
  require(kernel->implements(op), fmt::format("--kernel: {} has no {} launcher", kernel->name(), name_of(op)));
  const char* own = kernel->interface().intended;
  const std::string name = intended.empty() && own ? own : intended;
  // A library with both launchers names the arithmetic of only one.
  const Operation other = op == Operation::gemm ? Operation::sum : Operation::gemm;
  if (name.empty() || (kernel->implements(other) && has_variant(other, name))) return {.user = kernel};
  return {.variant = &find_variant(op, name), .user = kernel};
}

/// A user's kernel comes last, so that the others have their figures if it takes the GPU down.
std::vector<Contender> choose_contenders(const Request& request, Operation op, const Venue& venue) {
  const auto paths = parse_all(request.paths, parse_path, usual_path(venue.arch));
  std::vector<Contender> contenders;
  for (const Variant& variant : variants(op)) {
    const bool by_default = request.variants.empty() && (venue.on_gpu || !variant.peer);
    if (!by_default && std::ranges::count(request.variants, variant.name) == 0) continue;
    if (op == Operation::gemm && !variant.peer && variant.gemm().multiplier == Multiplier::tensor_core) {
      for (const Path path : paths) contenders.push_back({&variant, path});
    } else {
      contenders.push_back({&variant});
    }
  }
  for (const auto& kernel : request.kernels) {
    require(std::ranges::count(contenders, kernel->name(), &Contender::name) == 0,
            fmt::format("--kernel: two libraries have the name {}", kernel->name()));
    contenders.push_back(user_contender(kernel, op, request.intended));
  }
  return contenders;
}

std::vector<Shape> choose_shapes(const Request& request, Operation op, const Venue& venue) {
  std::vector<Shape> shapes;
  for (const std::string& text : request.shapes) {
    for (const Shape& shape : parse_shapes(text)) add_once(shapes, shape);
  }
  if (!shapes.empty()) return shapes;
  if (op == Operation::gemm) return {Shape(3, venue.on_gpu ? 4096 : 256)};
  if (op == Operation::sum && !request.axes.empty()) return {Shape(2, venue.on_gpu ? 8192 : 1024)};
  // The first size is about latency and the order of terms, the second about bandwidth.
  shapes.push_back({op == Operation::sum ? 1 << 20 : 100});
  if (venue.on_gpu) shapes.push_back({op == Operation::sum ? 1 << 26 : 1 << 22});
  return shapes;
}

/// Replaces each problem by one copy for each of its choices.
template <class T, class Choices>
void multiply(std::vector<Problem>& problems, T Problem::* field, Choices choices_for) {
  std::vector<Problem> product;
  for (const Problem& problem : problems) {
    for (const T& choice : choices_for(problem)) product.emplace_back(problem).*field = choice;
    require(product.size() <= kMaxJobs, fmt::format("the flags combine to more than {} problems", kMaxJobs));
  }
  problems = std::move(product);
}

std::vector<std::optional<int>> choose_axes(const std::vector<int>& axes, const Shape& shape) {
  sum_result_shape(shape, std::nullopt);  // Throws for too many dimensions.
  if (axes.empty()) return {std::nullopt};
  std::vector<std::optional<int>> chosen;
  for (const int axis : axes) {
    sum_result_shape(shape, axis);  // Throws for an axis out of range.
    add_once<std::optional<int>>(chosen, axis < 0 ? axis + static_cast<int>(shape.size()) : axis);
  }
  return chosen;
}

std::vector<Problem> choose_problems(const Request& request, Operation op, const Venue& venue) {
  std::vector<Problem> problems{{.op = op, .seed = request.seed, .inputs = request.inputs}};
  multiply(problems, &Problem::distribution,
           [&](const Problem&) { return parse_all(request.distributions, parse_distribution, Distribution::normal); });
  multiply(problems, &Problem::stored,
           [&](const Problem&) { return parse_all(request.stored_types, parse_dtype, DType::fp32); });
  multiply(problems, &Problem::result, [&](const Problem& problem) {
    const DType usual = op == Operation::sum ? default_sum_result(problem.stored) : DType::fp32;
    return parse_all(request.result_types, parse_dtype, usual);
  });
  if (op == Operation::gemm) {
    multiply(problems, &Problem::layout,
             [&](const Problem&) { return parse_all(request.layouts, parse_layout, Layout::nt); });
  }
  multiply(problems, &Problem::shape, [&](const Problem&) { return choose_shapes(request, op, venue); });
  if (op == Operation::sum) {
    multiply(problems, &Problem::axis,
             [&](const Problem& problem) { return choose_axes(request.axes, problem.shape); });
  }
  for (const Problem& problem : problems) {
    check_types(op, problem.stored, problem.result);
    check_shape(op, problem.shape);
  }
  return problems;
}

/// The default tour also shows fp16 with no cast to pay for.
Job natively_stored_fp16(Job job) {
  job.problem.stored = DType::fp16;
  std::erase_if(job.contenders, [](const Contender& contender) {
    const GemmArithmetic& arithmetic = contender.variant->gemm();
    return arithmetic.a.format != Format::fp16 || arithmetic.scaled;
  });
  return job;
}

}  // namespace

std::vector<Job> plan_jobs(const Request& request, const Venue& venue) {
  const std::vector<Operation> operations = choose_operations(request);
  check_all_used(request, operations);
  const bool is_tour = request.operation.empty() && request.variants.empty() && request.shapes.empty() &&
                       request.stored_types.empty() && request.kernels.empty();
  std::vector<Job> jobs;
  for (const Operation op : operations) {
    const std::vector<Contender> contenders = choose_contenders(request, op, venue);
    for (const Problem& problem : choose_problems(request, op, venue)) {
      jobs.push_back({problem, contenders});
      if (is_tour && op == Operation::gemm) jobs.push_back(natively_stored_fp16(jobs.back()));
    }
  }
  return jobs;
}

}  // namespace ulpbench::bench
