// What printed digits say about the values behind them. An interval is always safe, and a value wrongly taken as
// exact can make an honest result look faulty, so exactness needs evidence.
#include <algorithm>
#include <cmath>

#include "io/tensors/refusal.hpp"
#include "io/tensors/text/text_reader.hpp"
#include "reference/numbers/format.hpp"

namespace ulpbench::io {
namespace {

using Form = PrintedNumber::Form;

/// A pattern that chance gives less often than this is not put down to chance.
constexpr double kCoincidence = 1e-3;
/// The same, for wider values that pass as fp32 ones. That mistake moves no value out of its interval.
constexpr double kHarmlessCoincidence = 0.05;
/// So many digits identify any double.
constexpr int kDoubleDigits = 17;

double power_of_ten(int exponent) { return std::pow(10.0, exponent); }

/// Where the format no longer holds every whole number.
double whole_number_limit(Format format) { return power_of_two(traits_of(format).fraction_bits + 1); }

/// The shortest digits of a large value are padded with zeros that say nothing, as in 224778540.0 for 224778544.
void drop_padding(std::vector<PrintedNumber>& numbers, Format format) {
  for (PrintedNumber& number : numbers) {
    if (number.form != Form::fixed || number.last_place < -1 || std::abs(number.value) < whole_number_limit(format))
      continue;
    while (number.digits > 1 && std::fmod(10 * number.value, power_of_ten(number.last_place + 2)) == 0) {
      ++number.last_place;
      --number.digits;
    }
  }
}

/// Writers drop trailing zeros, so "0.5" may stand for 0.500000. The longest numbers show what the writer keeps.
class KeptDigits {
 public:
  explicit KeptDigits(const std::vector<PrintedNumber>& numbers) {
    int coarsest_place = INT16_MIN;
    for (const PrintedNumber& number : numbers) {
      if (number.form == Form::exact) continue;
      Kept& kept = number.form == Form::scientific ? scientific_ : positional_;
      kept.digits = std::max<int>(kept.digits, number.digits);
      kept.place = std::min<int>(kept.place, number.last_place);
      coarsest_place = std::max<int>(coarsest_place, number.last_place);
    }
    const int finest_place = std::min(positional_.place, scientific_.place);
    has_fixed_decimals_ = coarsest_place == finest_place;
    // A writer may keep less in one notation than in the other, but not one that gives every digit.
    if (digits() >= kDoubleDigits - 1) positional_ = scientific_ = {digits(), finest_place};
  }

  int digits() const { return std::max(positional_.digits, scientific_.digits); }
  bool has_fixed_decimals() const { return has_fixed_decimals_; }

  /// The step to which `number` was rounded, whether the writer counts digits or decimals.
  double step(const PrintedNumber& number) const {
    if (number.form == Form::exact || (number.value == 0 && number.form == Form::scientific)) return 0;
    const Kept& kept = number.form == Form::scientific ? scientific_ : positional_;
    if (number.value == 0) return power_of_ten(kept.place);
    return power_of_ten(std::max(kept.place, number.last_place + number.digits - kept.digits));
  }

 private:
  struct Kept {
    int digits = 0;
    int place = INT16_MAX;
  };
  Kept positional_;
  Kept scientific_;
  bool has_fixed_decimals_ = false;
};

/// The value of the format that would print as `number`, or the nearest of several.
std::optional<double> printed_value(const PrintedNumber& number, Format format) {
  const double nearest = round_to(number.value, format);
  if (nearest == number.value || std::isnan(number.value)) return nearest;
  if (number.form == Form::exact) return std::nullopt;
  // Spreadsheets keep 15 digits, and may pad them with zeros.
  const double reach = power_of_ten(number.last_place) / 2 + 5e-15 * std::abs(number.value);
  return std::abs(nearest - number.value) <= reach ? std::optional(nearest) : std::nullopt;
}

/// Whether one digit less would name another value of the format.
bool is_shortest(const PrintedNumber& number, double value, Format format) {
  const double coarser_step = power_of_ten(number.last_place + 1);
  return round_to(std::round(value / coarser_step) * coarser_step, format) != value;
}

/// Whether the writer gave each value the fewest digits that tell it from its neighbours, as NumPy, pandas and Julia
/// do. Any short number is the shortest for some value, so this also weighs the chance that a writer of that kind would
/// never have needed more digits or decimals than the longest here.
bool are_shortest_digits(const PrintedArray& printed, const KeptDigits& precision, Format format) {
  const int typical_digits = format == Format::fp32 ? 8 : 4;
  if (format != Format::fp32 && format != Format::fp16) return false;
  if (precision.digits() < typical_digits || precision.has_fixed_decimals()) return false;
  double chance = 1;
  for (const PrintedNumber& number : printed.numbers) {
    const double value = round_to(number.value, format);
    if (value == number.value || std::isnan(value)) continue;
    if (!is_shortest(number, value, format)) return false;
    chance *= std::min(1.0, ulp_at(value, format) / precision.step(number));
  }
  // NumPy's prints always limit the decimals, so they get no benefit of the doubt.
  return printed.is_table ? chance > kCoincidence : chance == 1;
}

/// Small whole numbers, or so many binary fractions, such as 0.375, that rounding cannot have made them. Nothing but
/// "0.0000" may be values too small to show.
bool are_plainly_exact(const std::vector<PrintedNumber>& numbers, Format format) {
  bool all_whole =
      std::ranges::any_of(numbers, [](const PrintedNumber& n) { return n.value != 0 || n.last_place == 0; });
  double chance = 1;
  for (const PrintedNumber& number : numbers) {
    if (number.form == Form::exact || number.value == 0) continue;
    if (round_to(number.value, format) != number.value) return false;
    // A fraction of d decimals is binary if it is a multiple of 2^-d, which one in 5^d is.
    const int decimals = std::max(0, -number.last_place);
    if (const double scaled = std::ldexp(number.value, decimals); scaled != std::trunc(scaled)) return false;
    all_whole = all_whole && number.form != Form::scientific && number.value == std::trunc(number.value) &&
                std::abs(number.value) < whole_number_limit(Format::fp32);
    if (number.value != std::trunc(number.value) || decimals > 1) chance *= std::pow(0.2, decimals);
  }
  return all_whole || chance < kCoincidence;
}

/// Whether no other value of the format prints as `number`.
bool is_unique(const PrintedNumber& number, const KeptDigits& precision, Format format) {
  const double value = round_to(number.value, format), step = precision.step(number);
  if (number.form == Form::exact || (precision.digits() >= kDoubleDigits && step < 1e-15 * std::abs(value)))
    return true;
  const double nearer_neighbour = ulp_at(std::nextafter(value, 0.0), format);
  return std::abs(value - number.value) + step / 2 < 0.999 * nearer_neighbour;  // A tie may round either way.
}

bool identify_values(const PrintedArray& printed, const KeptDigits& precision, Format format) {
  bool all_unique = true;
  double chance_of_fitting = printed.dtype || format == Format::fp64 ? 0 : 1;
  for (const PrintedNumber& number : printed.numbers) {
    if (!printed_value(number, format)) return false;
    const bool bare_zero = number.value == 0 && !precision.has_fixed_decimals();
    all_unique = all_unique && (bare_zero || is_unique(number, precision, format));
    if (number.form == Form::exact) continue;
    chance_of_fitting *= std::min(1.0, power_of_ten(number.last_place) / ulp_at(number.value, format));
  }
  if (are_plainly_exact(printed.numbers, format)) return true;
  return chance_of_fitting < kHarmlessCoincidence && (all_unique || are_shortest_digits(printed, precision, format));
}

Tensor exact_values(const PrintedArray& printed, DType type) {
  Tensor tensor(type, printed.shape);
  for (std::int64_t i = 0; i < tensor.size(); ++i) {
    const PrintedNumber& number = printed.numbers[i];
    if (number.is_integer() && !is_float(type)) {
      tensor.set_integer(i, number.integer);
    } else {
      tensor.set(i, number.value);
    }
  }
  return tensor;
}

void check_type(const PrintedArray& printed, DType type) {
  Tensor probe(type, Shape{});
  for (std::size_t i = 0; i < printed.numbers.size(); ++i) {
    const PrintedNumber& number = printed.numbers[i];
    probe.set(0, number.value);
    // As doubles, the ends of int64's range equal the numbers just beyond them.
    const bool is_held = probe.at(0) == number.value && (number.is_integer() || std::abs(number.value) < 0x1p63);
    if (is_float(type) ? printed_value(number, format_of(type)).has_value() : is_held) continue;
    refuse("element {} is {}, which is not how any {} value prints", i, number.value, name_of(type));
  }
}

void set_intervals(TensorFile& file, const PrintedArray& printed, const KeptDigits& precision) {
  const Format narrowest = printed.dtype             ? format_of(*printed.dtype)
                           : precision.digits() <= 5 ? Format::fp16
                                                     : Format::fp32;
  file.tensor = exact_values(printed, DType::fp64);
  for (std::int64_t i = 0; i < file.tensor.size(); ++i) {
    const PrintedNumber& number = printed.numbers[i];
    double half_width = precision.step(number) / 2;
    // The shortest digits of a narrow value can lie further from it than the file's longest numbers suggest.
    for (const Format format : {narrowest, Format::fp32}) {
      const std::optional<double> value = printed_value(number, format);
      if (value && std::isfinite(*value)) half_width = std::max(half_width, std::abs(*value - number.value));
    }
    if (half_width > 0) half_width += ulp_at(number.value, Format::fp64);
    if (printed.dtype && is_unique(number, precision, narrowest)) {
      file.tensor.set(i, round_to(number.value, narrowest));
      half_width = 0;
    }
    file.half_widths.push_back(half_width);
  }
}

std::optional<DType> exact_type(const PrintedArray& printed, const KeptDigits& precision) {
  if (printed.dtype) {
    check_type(printed, *printed.dtype);
    const bool exact = !is_float(*printed.dtype) || identify_values(printed, precision, format_of(*printed.dtype));
    return exact ? printed.dtype : std::nullopt;
  }
  const auto& numbers = printed.numbers;
  if (numbers.empty()) return DType::fp32;
  if (std::ranges::all_of(numbers, [](const PrintedNumber& n) { return n.form == Form::boolean; }))
    return DType::boolean;
  if (std::ranges::all_of(numbers, &PrintedNumber::is_integer)) return DType::int64;
  for (const DType type : {DType::fp32, DType::fp64}) {
    if (identify_values(printed, precision, format_of(type))) return type;
  }
  return std::nullopt;
}

}  // namespace

TensorFile values_of(PrintedArray printed) {
  TensorFile file{.elisions = std::move(printed.elisions),
                  .stated_shape = std::move(printed.stated_shape),
                  .is_table = printed.is_table,
                  .notes = std::move(printed.notes)};
  drop_padding(printed.numbers, printed.dtype ? format_of(*printed.dtype) : Format::fp32);
  const KeptDigits precision(printed.numbers);
  if (const std::optional<DType> type = exact_type(printed, precision)) {
    file.tensor = exact_values(printed, *type);
    return file;
  }
  set_intervals(file, printed, precision);
  file.notes.push_back(
      fmt::format("its digits fix the values only to within {:.1g}", std::ranges::max(file.half_widths)));
  return file;
}

}  // namespace ulpbench::io
