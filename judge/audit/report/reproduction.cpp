#include "judge/audit/report/reproduction.hpp"

#include <fmt/format.h>

namespace ulpbench::audit {

std::string hash_formula(int operand, std::int64_t salt) {
  const std::string x =
      fmt::format("({} * line + {} * k + {})", kSignPerLine, kSignPerPlace, kSignPerOperand * operand + salt);
  return fmt::format("{0} * {0} % {1}", x, kSignPrime);
}

std::string value_formula(const Caller& caller, const Trial& trial, int operand, std::string_view divide) {
  const Pattern& pattern = trial.pattern;
  const Extents& extents = trial.setting.extents;
  if (pattern.blank == operand) return "0";
  std::vector<std::string> factors;
  if (pattern.first > 0) factors.push_back(fmt::format("(k >= {})", pattern.first));
  if (pattern.end < extents.k) factors.push_back(fmt::format("(k < {})", pattern.end));

  std::vector<std::string> dealt;
  if (pattern.stride > 1) dealt.push_back(fmt::format("(k % {} == {})", pattern.stride, pattern.phase));
  if (const std::int64_t classes = pattern.classes[operand]; classes > 1) {
    const std::int64_t turn = pattern.stride * (operand == 0 ? 1 : pattern.classes[0]);
    const std::string line = extents.batch > 1 ? fmt::format("line % {}", extents.lines(operand)) : "line";
    dealt.push_back(fmt::format("({} % {} == {} % {})", turn == 1 ? "k" : fmt::format("k {} {}", divide, turn), classes,
                                line, classes));
  }
  if (!dealt.empty()) {
    const std::string both = dealt.size() == 1 ? dealt[0] : fmt::format("({})", fmt::join(dealt, " & "));
    factors.push_back(fmt::format("({} | (k < {}) | (k >= {}))", both, pattern.head, extents.k - pattern.tail));
  }
  if (pattern.doubled) factors.push_back(fmt::format("(1 + ((line + k {} {}) % 3 == 0))", divide, kScaleBlock));
  if (pattern.salt && caller.type() != DType::boolean) {
    factors.push_back(fmt::format("(1 - {} % 2 * 2)", hash_formula(operand, *pattern.salt)));
  }
  return factors.empty() ? "1" : fmt::format("{}", fmt::join(factors, " * "));
}

std::string reproduction(const Caller& caller, const Diagnosis& diagnosis) {
  return caller.interface().language == Language::c ? c_reproduction(caller, diagnosis)
                                                    : python_reproduction(caller, diagnosis);
}

}  // namespace ulpbench::audit
