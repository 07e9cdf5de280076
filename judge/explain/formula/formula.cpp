#include "judge/explain/formula/formula.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "judge/explain/formula/activation.hpp"
#include "reference/numbers/broadcast.hpp"
#include "reference/numbers/bulk.hpp"
#include "reference/numbers/float_mode.hpp"
#include "reference/numbers/format.hpp"

namespace ulpbench::explain {
namespace {

/// A scale is one number, one for each line, or one for each line of each matrix.
Printed scale_of_line(const Input* scale, std::int64_t batch, std::int64_t line, std::int64_t lines) {
  if (scale == nullptr) return {1};
  const std::int64_t index = (batch * lines + line) % scale->values.size();
  return {scale->values.at(index), scale->radius_at(index)};
}

}  // namespace

void OperandView::read_stored(std::int64_t batch, std::int64_t line, std::span<double> terms) const {
  const std::int64_t first = offset(batch, line, 0);
  const std::int64_t stored = std::min(stored_terms, std::ssize(terms));
  if (k_step == 1) {
    load_values(*values, first, terms.first(stored));
  } else if (values->dtype() == DType::fp32) {
    const std::span<const float> floats = values->as<float>();
    for (std::int64_t k = 0; k < stored; ++k) terms[k] = floats[first + k * k_step];
  } else {
    for (std::int64_t k = 0; k < stored; ++k) terms[k] = values->at(first + k * k_step);
  }
  std::ranges::fill(terms.subspan(stored), 1.0);
}

void OperandView::read(std::int64_t batch, std::int64_t line, std::span<double> terms) const {
  read_stored(batch, line, terms);
  if (!block_scales) return;
  for (std::int64_t first = 0; first < std::ssize(terms); first += block_scales->block_terms) {
    const double scale = block_scales->input->values.at(block_scales->index_in(matrix(batch), line, first));
    for (double& term : terms.subspan(first, std::min(block_scales->block_terms, std::ssize(terms) - first)))
      term *= scale;
  }
}

std::span<const double> OperandView::maxima_along(std::int64_t batch, std::int64_t line) const {
  if (!grid) return {};
  return std::span(block_maxima).subspan(grid->index(matrix(batch) * lines + line, 0), grid->k_blocks);
}

std::int64_t Formula::scale_segment() const {
  const auto length = [](const OperandView& view) {
    return view.block_scales && view.block_scales->k_blocks > 1 ? view.block_scales->block_terms : 0;
  };
  const std::int64_t common = std::gcd(length(a), length(b));
  return common > 0 ? common : std::max<std::int64_t>(k, 1);
}

std::optional<Format> Formula::decoded_format() const {
  if ((options.scale_a == nullptr) == (options.scale_b == nullptr)) return std::nullopt;
  const bool scales_a = options.scale_a != nullptr;
  const OperandView& codes = scales_a ? a : b;
  const DType other = (scales_a ? b : a).values->dtype();
  const bool is_narrow = size_of(codes.values->dtype()) == 1 || codes.range.fits(Format::e2m1);
  return is_narrow && is_float(other) && size_of(other) == 2 ? std::optional(format_of(other)) : std::nullopt;
}

Position Formula::place_of(std::int64_t position) const {
  if (batch_last) return {position % batch, position / batch, 0};
  return {position / (m * n), position / n % m, position % n};
}

std::int64_t Formula::position_of(Position place) const {
  return batch_last ? place.row * batch + place.batch : (place.batch * m + place.row) * n + place.column;
}

Printed Formula::scale_at(Position place) const {
  if (options.mean) return {1.0 / static_cast<double>(k)};
  const Printed of_a = scale_of_line(a.line_scales, place.batch, place.row, m);
  const Printed of_b = scale_of_line(b.line_scales, place.batch, place.column, n);
  return {of_a.value * of_b.value,
          of_a.radius * (std::abs(of_b.value) + of_b.radius) + std::abs(of_a.value) * of_b.radius};
}

std::int64_t Formula::bias_index(Position place) const {
  return offset_at(position_of(place), result_shape, bias_strides);
}

Printed Formula::bias_at(Position place) const {
  if (options.add == nullptr) return {0};
  const std::int64_t index = bias_index(place);
  return {options.add->values.at(index), options.add->radius_at(index)};
}

double Formula::result_at(Position place, double sum) const {
  return activate(sum * scale_at(place).value + bias_at(place).value, options.activation);
}

std::int64_t Observed::index_at(std::int64_t position) const {
  if (positions.empty()) return position < size() ? position : -1;
  const auto found = std::ranges::lower_bound(positions, position);
  return found != positions.end() && *found == position ? found - positions.begin() : -1;
}

bool Observed::has_printed_digits() const {
  const auto printed = [](const Input* given) { return given != nullptr && !given->radius.empty(); };
  const Options& options = formula.options;
  return printed(&input) || printed(options.add) || printed(options.scale_a) || printed(options.scale_b);
}

bool Observed::is_integral() const {
  const Activation activation = formula.options.activation;
  const auto integral = [](const Tensor* tensor) { return tensor == nullptr || !is_float(tensor->dtype()); };
  return integral(formula.a.values) && integral(formula.b.values) &&
         (formula.options.add == nullptr || integral(&formula.options.add->values)) && integral(&input.values) &&
         !formula.has_scale() && !formula.has_block_scales() &&
         (activation == Activation::none || activation == Activation::relu);
}

bool Observed::shows(Format format) const {
  const auto shown_by = [&](const OperandView& view) {
    if (view.values == nullptr || !is_float(view.values->dtype())) return false;
    const bool needs_its_digits = view.range.fits(format) && view.range.bits() == traits_of(format).fraction_bits + 1;
    return format_of(view.values->dtype()) == format || (needs_its_digits && view.range.grid < 1);
  };
  return format_of(input.values.dtype()) == format || shown_by(formula.a) || shown_by(formula.b);
}

void Observed::report(std::string_view stage, double done) const {
  const auto& callback = formula.options.progress;
  const CallersFloatMode mode;
  if (callback && !callback({progress.result, progress.results, stage, done})) throw Stopped();
}

}  // namespace ulpbench::explain
