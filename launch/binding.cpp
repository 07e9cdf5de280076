#include "launch/binding.hpp"

#include "reference/text/text.hpp"

namespace ulpbench::launch {

kernels::Type kernel_type(DType type) {
  switch (type) {
    case DType::fp64: return kernels::Type::fp64;
    case DType::fp32: return kernels::Type::fp32;
    case DType::fp16: return kernels::Type::fp16;
    case DType::bf16: return kernels::Type::bf16;
    case DType::e4m3: return kernels::Type::e4m3;
    case DType::e5m2: return kernels::Type::e5m2;
    case DType::int8: return kernels::Type::int8;
    case DType::int16: return kernels::Type::int16;
    case DType::int32: return kernels::Type::int32;
    case DType::int64: return kernels::Type::int64;
    case DType::boolean: return kernels::Type::boolean;
  }
  return {};
}

kernels::Arch kernel_arch(Arch arch) {
  switch (arch) {
    case Arch::volta:
    case Arch::ampere: return kernels::Arch::ampere;
    case Arch::ada: return kernels::Arch::ada;
    case Arch::hopper: return kernels::Arch::hopper;
    case Arch::blackwell: return kernels::Arch::blackwell;
    case Arch::sm120: return kernels::Arch::sm120;
  }
  return {};
}

kernels::Path kernel_path(Path path) {
  switch (path) {
    case Path::wgmma: return kernels::Path::wgmma;
    case Path::mma: return kernels::Path::mma;
  }
  return {};
}

int parse_split(std::string_view text) {
  if (text == "auto") return kernels::kSplitAuto;
  if (text == "invariant") return kernels::kSplitInvariant;
  const std::optional<int> parts = parse_all<int>(text);
  if (parts >= 1 && parts <= kernels::kMaxSplits) return *parts;
  throw std::invalid_argument("--split-k '" + std::string(text) + "': choose auto, invariant, or 1 to " +
                              std::to_string(kernels::kMaxSplits) + " parts");
}

std::string split_name(int split_k) {
  if (split_k == kernels::kSplitAuto) return "auto";
  return split_k == kernels::kSplitInvariant ? "invariant" : std::to_string(split_k);
}

const Variant& variant_to_replay(Operation operation, const std::string& name) {
  const Variant& variant = find_variant(operation, name);
  if (!variant.peer) return variant;
  throw std::invalid_argument(name + " is the vendor's kernel, whose order is unknown, so it has no replay");
}

}  // namespace ulpbench::launch
