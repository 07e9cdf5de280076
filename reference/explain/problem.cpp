#include "reference/explain/problem.hpp"

#include <algorithm>

namespace ulpbench::explain {
namespace {

/// A scale is one number, one for each line, or one for each line of each matrix.
double scale_of_line(const Tensor* scale, std::int64_t batch, std::int64_t line, std::int64_t lines) {
  return scale == nullptr ? 1 : scale->at((batch * lines + line) % scale->size());
}

}  // namespace

void OperandView::read(std::int64_t batch, std::int64_t line, std::span<double> terms) const {
  const std::int64_t first = offset(batch, line, 0);
  const std::int64_t stored = std::min(stored_terms, std::ssize(terms));
  for (std::int64_t k = 0; k < stored; ++k) terms[k] = values->at(first + k * k_step);
  std::ranges::fill(terms.subspan(stored), 1.0);
}

Place Problem::place_of(std::int64_t position) const {
  if (batch_last) return {position % batch, position / batch, 0};
  return {position / (m * n), position / n % m, position % n};
}

std::int64_t Problem::position_of(Place place) const {
  return batch_last ? place.row * batch + place.batch : (place.batch * m + place.row) * n + place.column;
}

double Problem::scale_at(Place place) const {
  if (options.mean) return 1.0 / static_cast<double>(k);
  return scale_of_line(options.scale_a, place.batch, place.row, m) *
         scale_of_line(options.scale_b, place.batch, place.column, n);
}

double Problem::bias_at(Place place) const {
  if (options.add == nullptr) return 0;
  const Shape& shape = options.add->shape();
  std::int64_t position = position_of(place);
  std::int64_t index = 0;
  std::int64_t step = 1;
  for (std::size_t from_end = 1; from_end <= std::min(shape.size(), result_shape.size()); ++from_end) {
    const std::int64_t extent = shape[shape.size() - from_end];
    const std::int64_t whole = result_shape[result_shape.size() - from_end];
    if (extent > 1) index += position % whole * step;
    position /= whole;
    step *= extent;
  }
  return options.add->at(index);
}

std::int64_t Observed::index_at(std::int64_t position) const {
  if (positions.empty()) return position < size() ? position : -1;
  const auto found = std::ranges::lower_bound(positions, position);
  return found != positions.end() && *found == position ? found - positions.begin() : -1;
}

bool Observed::is_integral() const {
  const auto integral = [](const Tensor* tensor) { return tensor == nullptr || !is_float(tensor->dtype()); };
  return integral(problem.a.values) && integral(problem.b.values) && integral(problem.options.add) &&
         integral(&input.values) && !problem.has_scale();
}

}  // namespace ulpbench::explain
