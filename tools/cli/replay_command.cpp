#include <array>
#include <iostream>
#include <memory>
#include <string>

#include "io/whole_file.hpp"
#include "launch/gemm/replay_request.hpp"
#include "tools/cli/commands.hpp"

namespace ulpbench::tools {
namespace {

struct ReplayArguments {
  std::string a;
  std::string b;
  std::string add;
  std::string scale_a;
  std::string scale_b;
  std::string out;
  launch::GemmReplayRequest request{.arch = "hopper"};
};

std::optional<io::TensorFile> load_if_given(const std::string& argument) {
  return argument.empty() ? std::nullopt : std::optional(io::load_tensor(argument));
}

void replay_product(const ReplayArguments& arguments) {
  launch::check_flags(arguments.request);
  io::check_writable(arguments.out);
  for (const std::string& input : {arguments.a, arguments.b, arguments.add, arguments.scale_a, arguments.scale_b}) {
    if (!input.empty()) io::check_is_no_input(arguments.out, std::array{io::path_in(input)});
  }
  io::TensorFile a = io::load_tensor(arguments.a);
  io::TensorFile b = io::load_tensor(arguments.b);
  const auto [result, order, notes] =
      launch::replay_product(arguments.request, std::move(a), std::move(b), load_if_given(arguments.add),
                             {load_if_given(arguments.scale_a), load_if_given(arguments.scale_b)});
  for (const std::string& note : notes) std::cerr << "note: " << note << '\n';
  io::save_npy(arguments.out, result);
  const char* type = result.dtype() == DType::fp64 ? "float64" : result.dtype() == DType::int32 ? "int32" : "float32";
  std::cout << "Wrote " << arguments.out << ": " << to_string(result.shape()) << ' ' << type << ", "
            << arguments.request.variant << " on " << name_of(order.arch);
  if (order.k_per_split > 0) std::cout << ", K in parts of " << order.k_per_split;
  std::cout << ".\n";
}

}  // namespace

void add_replay_command(CLI::App& app) {
  CLI::App* replay = app.add_subcommand("replay", "Compute on the CPU the very bits that a variant gives on a GPU");
  CLI::App* gemm = replay->require_subcommand(1)->add_subcommand("gemm", "The product of A, M×K, and B, K×N");
  const auto arguments = std::make_shared<ReplayArguments>();
  gemm->add_option("A", arguments->a, "FILE[:name|:type[:shape]][:T], with any leading batch dimensions")->required();
  gemm->add_option("B", arguments->b, "The same; N×K is accepted when only that fits")->required();
  gemm->add_option("--variant", arguments->request.variant, "One of the products of `ulpbench list`")->required();
  gemm->add_option("--out", arguments->out,
                   "The result, as a .npy file of float32; float64 for fp64 operands, and int32 for plain int8")
      ->required();
  gemm->add_option("--add", arguments->add, "A file with the accumulator's first value; K is then never split");
  CLI::Option* scale_a =
      gemm->add_option("--scale-a", arguments->scale_a,
                       "A file with the factors of an A in e4m3 or int8: M, or M×⌈K/128⌉ for e4m3-block");
  CLI::Option* scale_b = gemm->add_option("--scale-b", arguments->scale_b, "The same for B: N, or ⌈K/128⌉×⌈N/128⌉");
  scale_a->needs(scale_b);
  scale_b->needs(scale_a);
  gemm->add_option("--dtype", arguments->request.dtype,
                   "The operands already hold values of this type: fp32, fp16, bf16, e4m3 or e5m2, for the fp64 "
                   "variants fp64, or for int8 int8");
  gemm->add_option("--arch", arguments->request.arch, "volta, ampere, ada, hopper, blackwell or sm120")
      ->capture_default_str();
  gemm->add_option("--path", arguments->request.path, "wgmma or mma; by default wgmma on Hopper");
  gemm->add_option("--split-k", arguments->request.split_k,
                   "As for `run`: auto (default), invariant or a number of parts");
  gemm->callback([arguments] { replay_product(*arguments); });
}

}  // namespace ulpbench::tools
