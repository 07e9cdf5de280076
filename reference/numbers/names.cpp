#include "reference/numbers/names.hpp"

#include <array>
#include <stdexcept>
#include <string>

#include "ulpbench/arithmetic.hpp"
#include "ulpbench/tensor.hpp"

namespace ulpbench {
namespace {

constexpr Named<Path> kPaths[] = {{Path::wgmma, "wgmma"}, {Path::mma, "mma"}};
constexpr Named<Layout> kLayouts[] = {{Layout::nt, "nt"}, {Layout::nn, "nn"}, {Layout::tn, "tn"}};
constexpr Named<Format> kFormats[] = {{Format::fp64, "fp64"}, {Format::fp32, "fp32"}, {Format::tf32, "tf32"},
                                      {Format::fp16, "fp16"}, {Format::bf16, "bf16"}, {Format::e4m3, "e4m3"},
                                      {Format::e5m2, "e5m2"}, {Format::e2m1, "e2m1"}, {Format::e8m0, "e8m0"},
                                      {Format::int8, "int8"}, {Format::int4, "int4"}};
constexpr Named<DType> kTypes[] = {{DType::fp64, "fp64"},   {DType::fp32, "fp32"},   {DType::fp16, "fp16"},
                                   {DType::bf16, "bf16"},   {DType::e4m3, "e4m3"},   {DType::e5m2, "e5m2"},
                                   {DType::int8, "int8"},   {DType::int16, "int16"}, {DType::int32, "int32"},
                                   {DType::int64, "int64"}, {DType::boolean, "bool"}};

}  // namespace

std::size_t position_of_name(std::string_view name, std::span<const std::string_view> names, std::string_view noun) {
  std::string choices;
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (names[i] == name) return i;
    choices.append(i == 0 ? "" : ", ").append(names[i]);
  }
  throw std::invalid_argument("unknown " + std::string(noun) + " '" + std::string(name) + "'; choose from " + choices);
}

std::string_view name_of(Path path) { return name_in(kPaths, path); }
std::string_view name_of(Layout layout) { return name_in(kLayouts, layout); }
std::string_view name_of(Format format) { return name_in(kFormats, format); }
std::string_view name_of(DType type) { return name_in(kTypes, type); }

Path parse_path(std::string_view name) { return parse_name(name, kPaths, "path"); }
Layout parse_layout(std::string_view name) { return parse_name(name, kLayouts, "layout"); }
DType parse_dtype(std::string_view name) { return parse_name(name, kTypes, "type"); }

}  // namespace ulpbench
