#include "reference/architectures/table.hpp"

#include <vector>

#include "reference/numbers/names.hpp"

namespace ulpbench {

std::span<const Arch> architectures() {
  static const std::vector<Arch> all = [] {
    std::vector<Arch> found;
    for (int value = 0; !traits_of(Arch{value}).name.empty(); ++value) found.push_back(Arch{value});
    return found;
  }();
  return all;
}

std::optional<Arch> arch_of_capability(int capability) {
  std::optional<Arch> latest;
  for (const Arch arch : architectures()) {
    if (traits_of(arch).first_capability <= capability) latest = arch;
  }
  return latest;
}

std::string_view name_of(Arch arch) { return traits_of(arch).name; }

Arch parse_arch(std::string_view name) {
  std::vector<std::string_view> names;
  for (const Arch arch : architectures()) names.push_back(name_of(arch));
  return architectures()[position_of_name(name, names, "architecture")];
}

}  // namespace ulpbench
