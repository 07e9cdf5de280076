// The C holds values as their bits, so that it needs no header for fp16, bf16 or fp8.
#include <fmt/format.h>

#include <cmath>
#include <cstring>

#include "judge/audit/report/reproduction.hpp"

namespace ulpbench::audit {
namespace {

std::string word_type(DType type) { return fmt::format("uint{}_t", 8 * size_of(type)); }

std::uint64_t code_of(DType type, double value) {
  Tensor tensor(type, {1});
  tensor.set(0, value);
  std::uint64_t code = 0;
  std::memcpy(&code, tensor.bytes().data(), size_of(type));
  return code;
}

std::string allocation(std::string_view name, DType type, std::int64_t count) {
  const auto bytes = static_cast<std::int64_t>(size_of(type));
  return fmt::format(
      "{0} *{1};\ncudaMallocManaged((void **)&{1}, {2}, cudaMemAttachGlobal);\n"
      "memset({1}, {3:#x}, {2}), {1} += {4}; /* guards on both sides */\n",
      word_type(type), name, count * bytes + 2 * kGuardBytes, std::to_integer<int>(guard_byte(type)),
      kGuardBytes / bytes);
}

/// The statement that stores an operand's value in `element`.
std::string assignment(const Caller& caller, const Trial& trial, int operand, std::string_view element) {
  const std::string sign = value_formula(caller, trial, operand, "/");
  const std::optional<Magnitudes>& magnitudes = trial.pattern.magnitudes;
  if (!magnitudes) return fmt::format("    {} = code[2 + {}];\n", element, sign);
  const int exponent = magnitudes->exponents[operand];
  const int bits = fraction_bits_at(caller.type(), exponent);
  const std::string one = fmt::format("{}LL", std::int64_t{1} << bits);
  const std::string fraction = fmt::format("y * {} % {}", fraction_step(bits), one);
  const std::string value = is_float(caller.type()) ? fmt::format("sign ? code[2 + sign] + ({} - y % {}) * {} + {} : 0",
                                                                  exponent, magnitudes->binades, one, fraction)
                                                    : fmt::format("sign * ({} + {})", one, fraction);
  return fmt::format("  {{\n    int64_t sign = {}, y = {};\n    {} = {};\n  }}\n", sign,
                     hash_formula(operand, trial.pattern.value_salt), element, value);
}

/// A C assertion that the wrong element equals its answer, or within the slack of it. Floats of one sign are in the
/// order of their bits.
std::string assertion(const Diagnosis& diagnosis, DType type) {
  const std::string element = fmt::format("result[{}]", diagnosis.element);
  const double answer = diagnosis.answer;
  const double slack = diagnosis.slack;
  if (!diagnosis.trial.pattern.magnitudes || (!is_float(type) && slack < 1)) {
    return fmt::format("assert({} == {:#x}); /* {} in {} */\n", element, code_of(type, answer), answer, name_of(type));
  }
  const auto between = [&](double from, double to) {
    const auto [low, high] = std::minmax({code_of(type, from), code_of(type, to)});
    return fmt::format("({0} >= {1:#x} && {0} <= {2:#x})", element, low, high);
  };
  const std::string test = std::abs(answer) > slack ? between(answer - slack, answer + slack)
                                                    : between(0, answer + slack) + " || " +
                                                          between(is_float(type) ? -0.0 : -1, answer - slack);
  return fmt::format("assert({}); /* {:g} to within {:.3g}, in {} */\n", test, answer, slack, name_of(type));
}

/// Allocates and fills the arrays, whose names end in `suffix`. Returns the lines, and the call in `launch`.
std::string set_up(const Caller& caller, const Trial& trial, std::string_view suffix, std::string& launch) {
  const Form& form = caller.form();
  const Extents& extents = trial.setting.extents;
  std::string text;
  launch = "launch(";
  for (int operand = 0; operand < form.operand_count(); ++operand) {
    const std::string name = fmt::format("{}{}", form.operands[operand].code, suffix);
    const std::int64_t lines = extents.lines(operand);
    const bool k_last = (operand == 0) == (trial.setting.storage[operand].transposed == 0);
    const std::string index = k_last ? fmt::format("line * {} + k", extents.k)
                                     : fmt::format("(line / {0} * {1} + k) * {0} + line % {0}", lines, extents.k);
    text += allocation(name, caller.type(), extents.matrices() * lines * extents.k);
    text += fmt::format(
        "for (int64_t line = 0; line < {}; ++line) /* stored {}x{} */\n  for (int64_t k = 0; k < {}; ++k)\n{}",
        extents.matrices() * lines, k_last ? lines : extents.k, k_last ? extents.k : lines, extents.k,
        assignment(caller, trial, operand, fmt::format("{}[{}]", name, index)));
    launch += name + ", ";
  }
  text += allocation(fmt::format("result{}", suffix), caller.result_type().value_or(DType::fp32), extents.results());
  launch += fmt::format("result{}, {}", suffix, extents.matrices());
  std::string names = "batch";
  for (const Axis& axis : form.axes) {
    launch += fmt::format(", {}", extents.*axis.extent);
    names.append(", ").append(axis.name);
  }
  launch += fmt::format("); /* your kernel: the arrays, {} */\n", names);
  return text;
}

}  // namespace

std::string c_reproduction(const Caller& caller, const Diagnosis& diagnosis) {
  const DType type = caller.type();
  std::string text =
      fmt::format("const {} code[] = {{{:#x}, {:#x}, 0, {:#x}, {:#x}}}; /* -2 to 2 in {} */\n", word_type(type),
                  code_of(type, -2), code_of(type, -1), code_of(type, 1), code_of(type, 2), name_of(type));
  std::string launch;
  if (diagnosis.earlier) {
    text += set_up(caller, *diagnosis.earlier, "0", launch);
    text += launch + "cudaDeviceSynchronize();\n";
  }
  text += set_up(caller, diagnosis.trial, "", launch);
  std::string check = launch + "assert(cudaDeviceSynchronize() == cudaSuccess);\n";
  if (diagnosis.symptom >= Symptom::not_finite) {
    check += assertion(diagnosis, caller.result_type().value_or(DType::fp32));
  } else if (diagnosis.symptom != Symptom::none) {
    check += "/* Now the operands, or the guards beside an array, no longer hold what they were given. */\n";
  }
  if (!diagnosis.is_intermittent()) return text + check;
  return text + fmt::format("for (int run = 0; run < {}; ++run) {{\n{}}}\n", kRunsToShowRace, check);
}

}  // namespace ulpbench::audit
