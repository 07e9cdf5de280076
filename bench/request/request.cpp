#include "bench/request/request.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <stdexcept>

#include "bench/problem/user_kernel.hpp"
#include "bench/request/products.hpp"
#include "bench/request/shapes.hpp"
#include "launch/gemm/binding.hpp"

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
std::vector<T> parse_each(const std::vector<std::string>& names, Parse parse, const T& otherwise) {
  std::vector<T> values;
  for (const std::string& name : names) add_once<T>(values, parse(name));
  return names.empty() ? std::vector<T>{otherwise} : values;
}

using Modules = std::vector<const OperationModule*>;

template <class T>
bool contains(const std::vector<T>& values, const T& value) {
  return std::ranges::count(values, value) > 0;
}

/// Some variants, such as int8-weights, serve only `matmul` and `replay`.
bool has_variant(const OperationModule& module, std::string_view name) {
  const auto is_it = [&](const Variant& variant) {
    return variant.operation() == module.traits.operation && variant.name == name;
  };
  return std::ranges::any_of(variants(), is_it) || std::ranges::any_of(moduli_sweep(), is_it);
}

std::string names_of(const std::vector<DType>& types) {
  std::string names;
  for (const DType type : types) names += fmt::format("{}{}", names.empty() ? "" : ", ", name_of(type));
  return names;
}

void check_problem(const Problem& problem) {
  const OperationModule& module = *problem.module;
  const std::vector<DType>& stored = module.traits.stored_types;
  require(contains(stored, problem.stored),
          fmt::format("--dtype {}: choose from {} for {}", name_of(problem.stored), names_of(stored), module.name()));
  const std::vector<DType> results = module.result_types(problem.stored);
  require(contains(results, problem.result),
          fmt::format("--result-dtype {}: choose from {} for {} on {}", name_of(problem.result), names_of(results),
                      module.name(), name_of(problem.stored)));
  const std::string shape = to_string(problem.shape);
  require(module.takes_rank(problem.shape.size()), fmt::format("--shape {}: {}", shape, module.traits.shape_rule));
  require(std::ranges::min(problem.shape) >= module.traits.min_extent,
          fmt::format("--shape {}: every extent of {} must be at least {}", shape, module.name(),
                      module.traits.min_extent));
  result_shape(problem);  // Throws for too many axes.
}

/// Whether a request that names no operation can be meant for this one.
bool suits(const Request& request, const OperationModule& module) {
  const std::vector<DType>& stored = module.traits.stored_types;
  const auto is_variant = [&](const std::string& name) { return has_variant(module, name); };
  const auto is_stored = [&](const std::string& name) { return contains(stored, parse_dtype(name)); };
  const auto is_result = [&](const std::string& name) {
    return std::ranges::any_of(stored,
                               [&](DType type) { return contains(module.result_types(type), parse_dtype(name)); });
  };
  const auto is_shape = [&](const std::string& text) { return module.takes_rank(parse_shapes(text)[0].size()); };
  const auto is_implemented = [&](const auto& kernel) { return kernel->implements(module.traits.operation); };
  return (request.variants.empty() || std::ranges::any_of(request.variants, is_variant)) &&
         std::ranges::all_of(request.stored_types, is_stored) && std::ranges::all_of(request.shapes, is_shape) &&
         std::ranges::all_of(request.result_types, is_result) && (request.axes.empty() || module.takes(Flag::axis)) &&
         (request.layers.empty() || module.takes(Flag::layer)) && std::ranges::all_of(request.kernels, is_implemented);
}

const OperationModule& first_that_takes(Flag flag) {
  return **std::ranges::find_if(operation_modules(),
                                [&](const OperationModule* module) { return module->takes(flag); });
}

Modules choose_operations(const Request& request) {
  if (!request.operation.empty()) return {&module_of(parse_operation(request.operation))};
  Modules chosen;
  for (const OperationModule* module : operation_modules()) {
    if (suits(request, *module)) chosen.push_back(module);
  }
  // If no operation suits, one is returned all the same, so that its checks tell the user what is wrong.
  if (chosen.empty()) return {request.axes.empty() ? operation_modules().front() : &first_that_takes(Flag::axis)};
  if (!request.shapes.empty()) chosen.resize(1);
  return chosen;
}

/// Refuses a variant or a flag that none of the operations has.
void check_all_used(const Request& request, const Modules& modules) {
  for (const std::string& name : request.variants) {
    if (std::ranges::any_of(modules, [&](const auto* module) { return has_variant(*module, name); })) continue;
    std::string choices;
    for (const Variant& variant : request.operation.empty() ? variants() : variants(modules[0]->traits.operation)) {
      choices += fmt::format("{} {}", choices.empty() ? "" : ",", variant.name);
      if (variant.name != "fp64-int8") continue;
      choices += fmt::format(" (or {} to {})", moduli_sweep().front().name, moduli_sweep().back().name);
    }
    const bool exists =
        std::ranges::any_of(operation_modules(), [&](const auto* module) { return has_variant(*module, name); });
    require(!exists || !request.operation.empty(), fmt::format("--variant {} does not go with the other flags", name));
    const bool is_unlisted = !exists && variant_named(Operation::gemm, name) != nullptr;
    require(!is_unlisted, fmt::format("--variant {} serves only matmul and replay; choose from{}", name, choices));
    require(false, fmt::format("unknown variant '{}'; choose from{}", name, choices));
  }
  const auto require_taken = [&](bool is_absent, Flag flag, std::string_view name) {
    require(is_absent || std::ranges::any_of(modules, [&](const auto* module) { return module->takes(flag); }),
            fmt::format("{} applies only to {}", name, first_that_takes(flag).name()));
  };
  require_taken(request.layouts.empty(), Flag::layout, "--layout");
  require_taken(request.paths.empty(), Flag::path, "--path");
  require_taken(request.splits.empty(), Flag::split_k, "--split-k");
  require_taken(request.cublas.empty(), Flag::cublas, "--cublas");
  require_taken(request.axes.empty(), Flag::axis, "--axis");
  require_taken(request.layers.empty(), Flag::layer, "--layer");
  require(request.tokens.empty() || !request.layers.empty(), "--tokens needs --layer, such as --layer 4096x14336");
  require(request.passes.empty() || !request.layers.empty(), "--pass needs --layer, such as --layer 4096x14336");
  require(request.layers.empty() || !request.tokens.empty(), "--layer needs --tokens, such as --tokens 16,4096");
  require(request.layers.empty() || (request.shapes.empty() && request.layouts.empty() && !request.inputs),
          "--layer decides the shapes and layouts, so it does not go with --shape, --layout or --inputs");
  require(request.intended.empty() || !request.kernels.empty(), "--intended applies only to a --kernel");
}

Contender user_contender(const std::shared_ptr<const UserKernel>& kernel, const OperationModule& module,
                         const std::string& intended) {
  const Operation operation = module.traits.operation;
  require(kernel->implements(operation), fmt::format("--kernel: {} has no {} launcher", kernel->name, module.name()));
  const std::string name = intended.empty() ? kernel->intended : intended;
  // A library names one intended variant. If it has launchers for two operations, that may be a variant of the other.
  const bool is_for_another = !kernel->prepare && std::ranges::any_of(operation_modules(), [&](const auto* other) {
    return other != &module && kernel->implements(other->traits.operation) && has_variant(*other, name);
  });
  if (name.empty() || is_for_another) return {.user = kernel};
  return {.variant = &find_variant(operation, name), .user = kernel};
}

/// In the order of the table of variants, with the peers last.
std::vector<const Variant*> choose_variants(const Request& request, Operation operation, const Platform& platform) {
  std::vector<const Variant*> chosen;
  const auto is_named = [&](const Variant& variant) { return std::ranges::count(request.variants, variant.name) > 0; };
  for (const Variant& variant : variants(operation)) {
    if (request.variants.empty() ? platform.on_gpu || !variant.peer : is_named(variant)) chosen.push_back(&variant);
  }
  for (const Variant& variant : moduli_sweep()) {
    if (variant.operation() == operation && is_named(variant)) chosen.push_back(&variant);
  }
  std::ranges::stable_sort(chosen, {}, &Variant::peer);
  return chosen;
}

/// A user's kernel comes last, so that the others have been run once if it crashes the GPU.
std::vector<Contender> choose_contenders(const Request& request, const OperationModule& module,
                                         const Platform& platform) {
  const auto paths = parse_each<std::optional<Path>>(request.paths, parse_path, traits_of(platform.arch).usual_path);
  const auto splits = parse_each(module.takes(Flag::split_k) ? request.splits : std::vector<std::string>(),
                                 launch::parse_split, kernels::kSplitAuto);
  std::vector<Contender> contenders;
  for (const Variant* variant : choose_variants(request, module.traits.operation, platform)) {
    if (variant->peer) {
      contenders.push_back({variant});
      continue;
    }
    for (const std::optional<Path>& path : launch::has_paths(*variant) ? paths : std::vector<std::optional<Path>>(1)) {
      for (const int split_k : splits) contenders.push_back({.variant = variant, .path = path, .split_k = split_k});
    }
  }
  for (const auto& kernel : request.kernels) {
    require(std::ranges::count(contenders, kernel->name, &Contender::name) == 0,
            fmt::format("--kernel: two kernels have the name {}", kernel->name));
    contenders.push_back(user_contender(kernel, module, request.intended));
  }
  return contenders;
}

std::vector<Shape> choose_shapes(const Request& request, const OperationModule& module, const Platform& platform) {
  std::vector<Shape> shapes;
  for (const std::string& text : request.shapes) {
    for (const Shape& shape : parse_shapes(text)) add_once(shapes, shape);
  }
  if (!shapes.empty()) return shapes;
  const UsualShapes& usual = request.axes.empty() ? module.traits.usual_shapes : module.traits.usual_shapes_over_axis;
  return platform.on_gpu ? usual.on_gpu : usual.replayed;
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

std::vector<std::optional<int>> choose_axes(const std::vector<int>& axes, Problem problem) {
  if (axes.empty()) return {std::nullopt};
  std::vector<std::optional<int>> chosen;
  for (const int axis : axes) {
    problem.axis = axis;
    result_shape(problem);  // Throws for an axis out of range.
    add_once<std::optional<int>>(chosen, axis < 0 ? axis + static_cast<int>(problem.shape.size()) : axis);
  }
  return chosen;
}

/// The token counts of one layer follow each other, and so make a sweep.
std::vector<std::optional<Layer>> choose_layers(const Request& request) {
  Shape token_counts;
  for (const std::string& text : request.tokens) {
    for (const std::int64_t tokens : parse_tokens(text)) add_once(token_counts, tokens);
  }
  std::vector<std::optional<Layer>> layers;
  for (const std::string& text : request.layers) {
    for (const Shape& weight : parse_layers(text)) {
      for (const std::int64_t tokens : token_counts) add_once(layers, {Layer{weight[0], weight[1], tokens}});
    }
  }
  return layers;
}

void multiply_by_shapes(std::vector<Problem>& problems, const Request& request, const Platform& platform) {
  const OperationModule& module = *problems.front().module;
  if (module.takes(Flag::layout)) {
    multiply(problems, &Problem::layout,
             [&](const Problem&) { return parse_each(request.layouts, parse_layout, Layout::nt); });
  }
  multiply(problems, &Problem::shape, [&](const Problem&) { return choose_shapes(request, module, platform); });
}

void multiply_by_layers(std::vector<Problem>& problems, const Request& request) {
  multiply(problems, &Problem::layer, [&](const Problem&) { return choose_layers(request); });
  std::vector<Problem> passes;
  for (const Problem& layer : problems) std::ranges::move(layer_products(layer), std::back_inserter(passes));
  std::ranges::for_each(request.passes, check_pass);
  if (!request.passes.empty()) {
    std::erase_if(passes, [&](const Problem& one) { return !contains(request.passes, std::string(one.pass)); });
  }
  problems = std::move(passes);
}

std::vector<Problem> choose_problems(const Request& request, const OperationModule& module, const Platform& platform) {
  std::vector<Problem> problems{{.module = &module, .seed = request.seed, .inputs = request.inputs}};
  multiply(problems, &Problem::timing,
           [&](const Problem&) { return parse_each(request.timings, parse_timing, TimingMode::cold); });
  multiply(problems, &Problem::distribution,
           [&](const Problem&) { return parse_each(request.distributions, parse_distribution, Distribution::normal); });
  multiply(problems, &Problem::stored,
           [&](const Problem&) { return parse_each(request.stored_types, parse_dtype, DType::fp32); });
  multiply(problems, &Problem::result, [&](const Problem& problem) {
    return parse_each(request.result_types, parse_dtype, module.usual_result(problem.stored));
  });
  if (request.layers.empty()) {
    multiply_by_shapes(problems, request, platform);
  } else {
    multiply_by_layers(problems, request);
  }
  if (module.takes(Flag::axis)) {
    multiply(problems, &Problem::axis, [&](const Problem& problem) { return choose_axes(request.axes, problem); });
  }
  std::ranges::for_each(problems, check_problem);
  return problems;
}

}  // namespace

std::vector<Job> plan_jobs(const Request& as_typed, const Platform& platform) {
  const Request request = with_fp64_spelled_out(as_typed, platform);
  const Modules modules = choose_operations(request);
  check_all_used(request, modules);
  const bool is_default_run = request.operation.empty() && request.variants.empty() && request.shapes.empty() &&
                              request.stored_types.empty() && request.kernels.empty() && request.layers.empty();
  std::vector<Job> jobs;
  for (const OperationModule* module : modules) {
    const std::vector<Contender> contenders = choose_contenders(request, *module, platform);
    for (const Problem& problem : choose_problems(request, *module, platform)) {
      jobs.push_back({problem, contenders});
      if (is_default_run && module->traits.operation == Operation::gemm) jobs.push_back(on_fp16_operands(jobs.back()));
    }
  }
  return jobs;
}

}  // namespace ulpbench::bench
