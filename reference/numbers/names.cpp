#include "reference/numbers/names.hpp"

#include <array>
#include <stdexcept>
#include <string>

#include "ulpbench/arithmetic.hpp"
#include "ulpbench/tensor.hpp"

namespace ulpbench {
namespace {

template <std::size_t kCount>
using Names = std::array<std::string_view, kCount>;

constexpr Names<5> kArchs = {"volta", "ampere", "ada", "hopper", "blackwell"};
constexpr Names<2> kPaths = {"wgmma", "mma"};
constexpr Names<2> kLayouts = {"nt", "nn"};
constexpr Names<7> kFormats = {"fp64", "fp32", "tf32", "fp16", "bf16", "e4m3", "e5m2"};
constexpr Names<11> kTypes = {"fp64", "fp32",  "fp16",  "bf16",  "e4m3", "e5m2",
                              "int8", "int16", "int32", "int64", "bool"};

}  // namespace

std::size_t position_of_name(std::string_view name, std::span<const std::string_view> names, std::string_view noun) {
  std::string choices;
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (names[i] == name) return i;
    choices.append(i == 0 ? "" : ", ").append(names[i]);
  }
  throw std::invalid_argument("unknown " + std::string(noun) + " '" + std::string(name) + "'; choose from " + choices);
}

std::string_view name_of(Arch arch) { return kArchs.at(static_cast<std::size_t>(arch)); }
std::string_view name_of(Path path) { return kPaths.at(static_cast<std::size_t>(path)); }
std::string_view name_of(Layout layout) { return kLayouts.at(static_cast<std::size_t>(layout)); }
std::string_view name_of(Format format) { return kFormats.at(static_cast<std::size_t>(format)); }
std::string_view name_of(DType type) { return kTypes.at(static_cast<std::size_t>(type)); }

Arch parse_arch(std::string_view name) { return parse_name<Arch>(name, kArchs, "architecture"); }
Path parse_path(std::string_view name) { return parse_name<Path>(name, kPaths, "path"); }
Layout parse_layout(std::string_view name) { return parse_name<Layout>(name, kLayouts, "layout"); }
DType parse_dtype(std::string_view name) { return parse_name<DType>(name, kTypes, "type"); }

}  // namespace ulpbench
