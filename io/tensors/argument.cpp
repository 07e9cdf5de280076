#include "io/tensors/argument.hpp"

#include <algorithm>

#include "io/tensors/refusal.hpp"
#include "reference/text/text.hpp"

namespace ulpbench::io {
namespace {

Shape parse_extents(std::string_view text) {
  Shape shape = extents_of(text);
  if (shape.empty()) refuse("{} is not a shape, such as 128x64", excerpt(text));
  check_rank(shape.size());
  return shape;
}

std::string listed(const std::vector<std::string>& names) {
  constexpr std::size_t kShown = 40;
  std::string list;
  for (std::size_t i = 0; i < std::min(names.size(), kShown); ++i) list += (i == 0 ? "" : ", ") + excerpt(names[i]);
  return names.size() > kShown ? fmt::format("{} and {} more", list, names.size() - kShown) : list;
}

}  // namespace

Argument::Argument(const std::string& text) {
  std::error_code error;
  for (std::size_t end = text.size(); end != 0 && end != std::string::npos; end = text.rfind(':', end - 1)) {
    if (std::filesystem::exists(text.substr(0, end), error)) {
      path_ = text.substr(0, end);
      rest_ = text.substr(end);
      return;
    }
  }
  refuse("{}: {}", text.empty() ? "an empty argument" : text, error ? error.message() : "no such file");
}

std::size_t Argument::take_name(const std::vector<std::string>& names) {
  if (names.empty()) refuse("it holds no tensors");
  for (std::size_t end = rest_.size(); end > 0; end = rest_.rfind(':', end - 1)) {
    const std::string name = rest_.substr(1, end - 1);
    const auto found = std::ranges::find(names, name);
    if (found == names.end()) continue;
    if (std::ranges::count(names, name) > 1) refuse("it holds several tensors named {}", excerpt(name));
    rest_.erase(0, end);
    return found - names.begin();
  }
  if (names.size() == 1 && valid_suffixes()) return 0;
  if (rest_.empty()) refuse("it holds {} tensors; choose one as FILE:name from {}", names.size(), listed(names));
  if (names.size() == 1 && names[0].empty())
    refuse("it has no tensor {}, only one with no name", excerpt(rest_.substr(1)));
  refuse("it has no tensor named {}; it holds {}", excerpt(rest_.substr(1)), listed(names));
}

Suffixes Argument::suffixes() const {
  Suffixes found;
  std::string_view rest = rest_;
  found.transposed = rest.ends_with(":T");
  if (found.transposed) rest.remove_suffix(2);
  if (rest.empty()) return found;
  found.packed = packed_named(rest.substr(1));
  if (found.packed) return found;
  const std::size_t colon = rest.find(':', 1);
  try {
    found.type = parse_dtype(rest.substr(0, colon).substr(1));
  } catch (const std::invalid_argument& error) {
    refuse("only :type, :type:shape and a last :T may follow a tensor: {}", error.what());
  }
  if (colon != std::string_view::npos) found.shape = parse_extents(rest.substr(colon + 1));
  return found;
}

std::optional<Suffixes> Argument::valid_suffixes() const {
  try {
    return suffixes();
  } catch (const std::invalid_argument&) {
    return std::nullopt;
  }
}

}  // namespace ulpbench::io
