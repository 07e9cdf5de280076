#include <fmt/format.h>

#include "judge/audit/report/reproduction.hpp"
#include "reference/numbers/names.hpp"

namespace ulpbench::audit {
namespace {

constexpr Named<DType> kTypeNames[] = {
    {DType::fp64, "float64"},       {DType::fp32, "float32"},     {DType::fp16, "float16"}, {DType::bf16, "bfloat16"},
    {DType::e4m3, "float8_e4m3fn"}, {DType::e5m2, "float8_e5m2"}, {DType::int8, "int8"},    {DType::int16, "int16"},
    {DType::int32, "int32"},        {DType::int64, "int64"},      {DType::boolean, "bool"}};

/// How a framework says each thing. The places are {values}, {type}, {device}, {shape}, {strides} and {offset}.
struct Dialect {
  Language language;
  std::string_view import;
  std::string_view from_numpy;
  std::string_view view;
  std::string_view to_numpy;
};

constexpr Dialect kDialects[] = {
    {Language::numpy, "", "{values}.astype({type})",
     "np.lib.stride_tricks.as_strided({values}[{offset}:], {shape}, np.multiply({strides}, {values}.itemsize))",
     "np.asarray({values}, float)"},
    {Language::torch, "import torch\n", "torch.tensor({values}{device}).to({type})",
     "{values}.as_strided({shape}, {strides}, {offset})", "{values}.cpu().double().numpy()"},
    {Language::jax, "import jax\n", "jax.numpy.asarray({values}.astype({type}))",
     "{values}[{offset}:{offset} + np.prod({shape})].reshape({shape})", "np.asarray({values}, float)"},
    {Language::cupy, "import cupy\n", "cupy.asarray({values}.astype({type}))",
     "cupy.lib.stride_tricks.as_strided({values}[{offset}:], {shape}, [s * {values}.itemsize for s in {strides}])",
     "{values}.get().astype(float)"},
};

std::string tuple_of(const Shape& shape) { return fmt::format("({})", fmt::join(shape, ", ")); }

class Writer {
 public:
  Writer(const Caller& caller, const Diagnosis& diagnosis)
      : caller_(caller),
        form_(caller.form()),
        diagnosis_(diagnosis),
        dialect_(*std::ranges::find(kDialects, caller.interface().language, &Dialect::language)) {}

  std::string write() {
    text_ = fmt::format("import numpy as np\n{}{}", needs_ml_dtypes() ? "import ml_dtypes\n" : "", dialect_.import);
    if (diagnosis_.earlier) {
      add_operands(*diagnosis_.earlier, false);
      text_ += fmt::format("kernel({})  # an earlier call\n", arguments());
    }
    add_operands(diagnosis_.trial, true);
    std::string_view indent;
    if (diagnosis_.is_intermittent()) {
      text_ += fmt::format("for _ in range({}):\n", kRunsToShowRace);
      indent = "    ";
    }
    const std::string call = fmt::format("kernel({})", arguments());
    if (diagnosis_.symptom != Symptom::changed_operand) {
      text_ += fmt::format("{}np.testing.assert_allclose({}, want, rtol=0, atol={:.3g})\n", indent,
                           say(dialect_.to_numpy, call), diagnosis_.slack);
      return text_;
    }
    text_ += fmt::format("{}{}\n", indent, call);
    for (const OperandNames& operand : form_.operands) {
      const std::string whole =
          fmt::format("{}{}", operand.code, needs_buffer(diagnosis_.trial.setting) ? "_memory" : "");
      text_ += fmt::format("{}np.testing.assert_array_equal({}, {}_before)\n", indent, say(dialect_.to_numpy, whole),
                           operand.code);
    }
    return text_;
  }

 private:
  bool needs_ml_dtypes() const {
    const DType type = caller_.type();
    return dialect_.language != Language::torch && (type == DType::bf16 || type == DType::e4m3 || type == DType::e5m2);
  }

  bool needs_buffer(const Setting& setting) const { return !setting.is_dense() || diagnosis_.needs_guards; }

  std::string arguments() const {
    std::string text;
    for (const OperandNames& operand : form_.operands) text.append(text.empty() ? "" : ", ").append(operand.code);
    return text;
  }

  std::string say(std::string_view phrase, std::string_view values, const Array& array = {}) const {
    const std::string_view name = name_in(kTypeNames, caller_.type());
    const std::string type = dialect_.language == Language::torch ? fmt::format("torch.{}", name)
                             : needs_ml_dtypes()                  ? fmt::format("ml_dtypes.{}", name)
                                                                  : fmt::format("\"{}\"", name);
    const std::string& device = caller_.interface().device;
    return fmt::format(fmt::runtime(phrase), fmt::arg("values", values), fmt::arg("type", type),
                       fmt::arg("device", device.empty() ? "" : ", device=\"" + device + "\""),
                       fmt::arg("shape", tuple_of(array.shape)), fmt::arg("strides", tuple_of(array.strides)),
                       fmt::arg("offset", array.offset));
  }

  void add_values(const Trial& trial, int operand) {
    const Pattern& pattern = trial.pattern;
    const Extents& extents = trial.setting.extents;
    const std::string_view name = form_.operands[operand].code;
    const Shape shape = form_.operand_shape(extents, operand);
    if (pattern.blank == operand) {
      text_ += fmt::format("{} = np.zeros({})\n", name, tuple_of(shape));
      return;
    }
    if (!pattern.salt && !pattern.doubled && !pattern.magnitudes &&
        pattern.stride * pattern.classes[0] * pattern.classes[1] == 1) {
      text_ += fmt::format("{0} = np.zeros({1})\n{0}[..., {2}:{3}{4}] = 1\n", name, tuple_of(shape), pattern.first,
                           pattern.end, operand == 0 ? "" : ", :");
      return;
    }
    text_ += fmt::format("{}{} = np.indices({})\n", extents.batch > 0 ? "matrix, " : "",
                         operand == 0 ? "line, k" : "k, line", tuple_of(shape));
    if (extents.batch > 0) text_ += fmt::format("line += matrix * {}\n", extents.lines(operand));
    text_ += fmt::format("{} = np.ones(k.shape) * {}\n", name, value_formula(caller_, trial, operand, "//"));
    if (!pattern.magnitudes) return;
    const int exponent = pattern.magnitudes->exponents[operand];
    const int bits = fraction_bits_at(caller_.type(), exponent);
    text_ += fmt::format("y = {}\n", hash_formula(operand, pattern.value_salt));
    text_ += fmt::format("{0} *= (1 + y * {1} % 2**{2} / 2**{2}) * 2.0 ** ({3} - y % {4})\n", name, fraction_step(bits),
                         bits, exponent, pattern.magnitudes->binades);
  }

  /// The same buffer as the audit's, with the same values around the operand.
  void add_view(std::string_view name, const Array& array) {
    const std::string memory = fmt::format("{}_memory", name);
    text_ += fmt::format("{} = np.full({}, {}, float)\n", memory, array.buffer.size(),
                         is_float(caller_.type()) ? "np.nan" : fmt::format("{}", array.buffer.integer_at(0)));
    text_ += fmt::format("{}[{} + np.tensordot({}, np.indices({}.shape), 1)] = {}\n", memory, array.offset,
                         tuple_of(array.strides), name, name);
    if (diagnosis_.symptom == Symptom::changed_operand) text_ += fmt::format("{}_before = {}\n", name, memory);
    text_ += fmt::format("{} = {}\n", memory, say(dialect_.from_numpy, memory));
    text_ += fmt::format("{} = {}\n", name, say(dialect_.view, memory, array));
  }

  void add_operands(const Trial& trial, bool judged) {
    for (int operand = 0; operand < form_.operand_count(); ++operand) add_values(trial, operand);
    const bool changes = diagnosis_.symptom == Symptom::changed_operand;
    if (judged && !changes) text_ += fmt::format("want = {}\n", form_.numpy_formula);
    const std::vector<Array> arrays = zero_operands(form_, caller_.type(), trial.setting);
    for (int operand = 0; operand < form_.operand_count(); ++operand) {
      const std::string_view name = form_.operands[operand].code;
      if (needs_buffer(trial.setting)) {
        add_view(name, arrays[operand]);
        continue;
      }
      if (changes) text_ += fmt::format("{0}_before = {0}\n", name);
      text_ += fmt::format("{} = {}\n", name, say(dialect_.from_numpy, name));
    }
  }

  const Caller& caller_;
  const Form& form_;
  const Diagnosis& diagnosis_;
  const Dialect& dialect_;
  std::string text_;
};

}  // namespace

std::string python_reproduction(const Caller& caller, const Diagnosis& diagnosis) {
  return Writer(caller, diagnosis).write();
}

}  // namespace ulpbench::audit
