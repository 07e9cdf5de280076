#include "tests/explain/rates/library.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "judge/explain/thresholds.hpp"
#include "reference/numbers/bulk.hpp"
#include "reference/numbers/format.hpp"
#include "reference/numbers/names.hpp"
#include "ulpbench/replay.hpp"
#include "ulpbench/variants.hpp"

namespace ulpbench::explain {
namespace {

constexpr Named<Values> kValues[] = {
    {Values::normal, "normal"},       {Values::positive, "positive"},  {Values::relu, "ReLU"},
    {Values::ones, "ones"},           {Values::softmax, "softmax"},    {Values::small, "small"},
    {Values::lognormal, "lognormal"}, {Values::shifted, "shifted"},    {Values::outliers, "outliers"},
    {Values::tenths, "tenths"},       {Values::whole, "whole numbers"}};

double random_value(Dice& dice, Values values) {
  switch (values) {
    case Values::ones: return 1;
    case Values::tenths: return 0.1;
    case Values::whole: return std::round(4 * dice.normal());
    case Values::positive: return dice.uniform();
    case Values::relu: return std::max(dice.normal(), 0.0);
    case Values::softmax: return std::exp(3 * dice.normal());
    case Values::small: return 0.02 * dice.normal();
    case Values::lognormal: return std::exp(dice.normal());
    case Values::shifted: return 3 + dice.normal();
    default: return dice.normal();
  }
}

Factors terms_of(const Tensor& a, const Tensor& b, const std::vector<std::int64_t>& terms) {
  const std::int64_t m = a.shape()[0];
  const std::int64_t k = a.shape()[1];
  const std::int64_t n = b.shape()[1];
  const std::int64_t count = std::ssize(terms);
  Factors part{{a.dtype(), {m, count}}, {b.dtype(), {count, n}}};
  const std::size_t size = size_of(a.dtype());
  for (std::int64_t at = 0; at < count; ++at) {
    for (std::int64_t row = 0; row < m; ++row)
      std::copy_n(&a.bytes()[(row * k + terms[at]) * size], size, &part.a.bytes()[(row * count + at) * size]);
    std::copy_n(&b.bytes()[terms[at] * n * size], n * size, &part.b.bytes()[at * n * size]);
  }
  return part;
}

void split_at_random(Dice& dice, Library& library) {
  library.parts = dice.one_of({std::int64_t{1}, std::int64_t{1}, dice.between(2, 8), dice.between(2, 48)});
  library.tile = dice.one_of({32, 64, 64, 128});
  library.interleaved = dice.one_in(8);
}

Kernel random_cores(Dice& dice, DType type) {
  const Format wide = type == DType::fp64 ? Format::fp64 : Format::fp32;
  return {.accumulator = wide,
          .output = wide,
          .stored = dtype_of(wide),
          .order = dice.one_of({Order::halves, Order::lanes, Order::lanes, Order::blocks, Order::backward}),
          .width = dice.one_of({4, 16, 32, 128})};
}

}  // namespace

std::string_view name_of(Values values) { return name_in(kValues, values); }

Tensor random_matrix(Dice& dice, Values values, DType type, std::int64_t rows, std::int64_t columns) {
  std::vector<double> factors(columns, 1);
  for (double& factor : factors) factor = values == Values::outliers && dice.one_in(100) ? 50 : 1;
  Tensor matrix(type, {rows, columns});
  std::vector<double> row(columns);
  for (std::int64_t at = 0; at < rows; ++at) {
    for (std::int64_t column = 0; column < columns; ++column)
      row[column] = factors[column] * random_value(dice, values);
    const double sum = values == Values::softmax ? std::reduce(row.begin(), row.end()) : 1;
    for (double& value : row) value /= sum;
    store_values(row, matrix, at * columns);
  }
  return matrix;
}

Tensor Library::multiply(const Tensor& a, const Tensor& b, const Tensor* bias) const {
  const std::int64_t k = a.shape()[1];
  const std::int64_t n = b.shape()[1];
  const std::int64_t tiles_of_part = ((k + tile - 1) / tile + parts - 1) / parts;
  std::vector<std::vector<std::int64_t>> terms(parts);
  for (std::int64_t term = 0; term < k; ++term)
    terms[interleaved ? term / tile % parts : term / tile / tiles_of_part].push_back(term);
  std::erase(terms, std::vector<std::int64_t>{});

  const Format wide = result == DType::fp64 ? Format::fp64 : Format::fp32;
  const Format narrow = terms.size() > 1 ? format_of(result) : wide;
  const bool bias_first = reduction == Reduction::in_place;
  Tensor total(DType::fp64, {a.shape()[0], n});
  const auto add_bias = [&] {
    for (std::int64_t at = 0; at < total.size() && bias != nullptr; ++at)
      total.set(at, round_to(total.at(at) + bias->at(at % n), wide));
  };
  if (bias_first) add_bias();
  for (const std::vector<std::int64_t>& own : terms) {
    const Factors factors = terms_of(a, b, own);
    const Tensor part = tensor_cores ? replay_gemm(*tensor_cores, factors.a, factors.b, {.order = {arch}})
                                     : cores.multiply(factors.a, factors.b);
    for (std::int64_t at = 0; at < total.size(); ++at) {
      const double sum =
          round_to(total.at(at) + round_to(part.at(at), reduction == Reduction::rounded_parts ? narrow : wide), wide);
      total.set(at, round_to(sum, reduction == Reduction::in_place ? narrow : wide));
    }
  }
  if (!bias_first) add_bias();
  return total.cast(result);
}

bool Library::is_coarse() const {
  if (tensor_cores && is_fp8(tensor_cores->a.format)) return true;
  const bool narrow_parts = parts > 1 && reduction != Reduction::wide && is_coarser(format_of(result), Format::fp32);
  return narrow_parts || is_coarser(tensor_cores ? tensor_cores->accumulator : cores.accumulator, Format::fp32);
}

std::string Library::text() const {
  const std::string unit = tensor_cores ? fmt::format("{} on {}", describe(*tensor_cores), name_of(arch))
                                        : fmt::format("{} sums in order {} of {}", name_of(cores.accumulator),
                                                      static_cast<int>(cores.order), cores.width);
  return fmt::format("{}; {}{} parts of tiles of {}, reduction {}, {} result", unit, parts,
                     interleaved ? " interleaved" : "", tile, static_cast<int>(reduction), name_of(result));
}

Library random_product_library(Dice& dice, DType type, bool is_thin, bool defaults) {
  const bool is_16_bits = type == DType::fp16 || type == DType::bf16;
  Library library{.cores = random_cores(dice, type),
                  .result = type == DType::e4m3 || (is_16_bits && !defaults && dice.one_in(4)) ? DType::fp32 : type};
  if (!defaults) library.arch = dice.one_of({Arch::hopper, Arch::hopper, Arch::ada});
  split_at_random(dice, library);
  if (is_16_bits)
    library.reduction = dice.one_of({Reduction::wide, Reduction::wide, Reduction::rounded_parts, Reduction::in_place});
  std::string_view variant = name_of(type);
  if (type == DType::fp32)
    variant = defaults ? dice.one_of({"", "tf32-rne", "tf32-rna"})
                       : dice.one_of({"", "", "tf32-rne", "tf32-trunc", "bf16", "tf32x3"});
  if (type == DType::fp16 && library.result == type && !defaults && dice.one_in(6)) variant = "fp16-acc16";
  if (type == DType::e4m3 && dice.one_in(2)) variant = "e4m3-fast";
  const bool on_cores = variant.empty() || type == DType::fp64 || (is_thin && dice.one_in(2));
  if (!on_cores) library.tensor_cores = find_variant(Operation::gemm, variant).gemm();
  return library;
}

Library random_usual_library(Dice& dice, DType type, bool is_sum, std::int64_t k) {
  const bool is_narrow = is_coarser(format_of(type), Format::fp32);
  Library library{.arch = dice.one_of({Arch::hopper, Arch::ada}),
                  .cores = random_cores(dice, type),
                  .result = type == DType::e4m3 || (is_narrow && dice.one_in(2)) ? DType::fp32 : type};
  library.cores.fused = dice.one_in(2);
  library.cores.order = static_cast<Order>(dice.between(0, static_cast<int>(Order::blocks)));
  library.cores.width = dice.one_of({1, 2, 4, 8, 12, 32, 100, 256, 1024});
  if (dice.one_in(3)) split_at_random(dice, library);
  if (k > kLongestChain) {  // Orders that deal the terms by their size or at random have no replay.
    library.cores.order = dice.one_of({Order::halves, Order::lanes, Order::blocks, Order::backward});
    library.cores.width =
        library.cores.order == Order::blocks ? dice.one_of({128, 256, 384, 1024}) : dice.one_of({1, 4, 8, 32, 256});
    if (library.parts > 1) library.parts = std::max(library.parts, k / kLongestChain + 1);
  }
  if (is_narrow && !is_sum && dice.one_in(2))
    library.tensor_cores = find_variant(Operation::gemm, name_of(type)).gemm();
  return library;
}

Library random_sum_library(Dice& dice, DType type, bool defaults) {
  Library library{.cores = random_cores(dice, type), .result = type};
  if (defaults || !is_coarser(format_of(type), Format::fp32)) return library;
  if (dice.one_in(4)) {
    library.result = DType::fp32;
  } else if (dice.one_in(4)) {  // A tree in the terms' own type, as Triton makes.
    library.cores.accumulator = format_of(type);
    library.cores.order = Order::halves;
  }
  return library;
}

}  // namespace ulpbench::explain
