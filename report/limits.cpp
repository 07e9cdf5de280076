#include "report/limits.hpp"

#include <fmt/format.h>

#include <charconv>
#include <cmath>
#include <stdexcept>

namespace ulpbench::report {
namespace {

struct Quantity {
  double value = 0;
  std::string_view unit;
  bool valid = false;
};

Quantity split_unit(std::string_view text) {
  Quantity quantity;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), quantity.value);
  quantity.unit = text.substr(end - text.data());
  if (quantity.unit.starts_with(' ')) quantity.unit.remove_prefix(1);
  quantity.valid = error == std::errc{} && std::isfinite(quantity.value) && quantity.value >= 0;
  return quantity;
}

[[noreturn]] void refuse(std::string_view flag, std::string_view text, std::string_view expected) {
  throw std::invalid_argument(fmt::format("{} {}: expected {}", flag, text, expected));
}

}  // namespace

double parse_error_limit(std::string_view flag, std::string_view text) {
  const auto [value, unit, valid] = split_unit(text);
  if (valid && unit.empty()) return value;
  if (valid && unit == "%") return value / 100;
  refuse(flag, text, "a relative error of zero or more, such as 1e-5");
}

double parse_time_limit_us(std::string_view flag, std::string_view text) {
  const auto [value, unit, valid] = split_unit(text);
  if (valid && value > 0) {
    if (unit.empty() || unit == "us" || unit == "\u00b5s") return value;
    if (unit == "ms") return value * 1e3;
    if (unit == "s") return value * 1e6;
  }
  refuse(flag, text, "a time above zero, such as 500us, 1.5ms or 2s");
}

double parse_growth_limit(std::string_view flag, std::string_view text) {
  const auto [value, unit, valid] = split_unit(text);
  if (valid && unit == "%") return value / 100;
  if (valid && unit == "x" && value >= 1) return value - 1;
  if (valid && unit.empty() && value < 1) return value;
  refuse(flag, text, "a percentage such as 10%, or a factor of 1 or more such as 1.1x");
}

}  // namespace ulpbench::report
