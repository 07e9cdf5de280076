#include "judge/explain/faults/wirings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "judge/explain/report/advice.hpp"

namespace ulpbench::explain {
namespace {

constexpr std::int64_t kMaxSearchedTerms = 1 << 23;

/// Reads an operand that lies in memory with K fastest, or slowest, using any steps. A file keeps the values but not
/// always their order in memory, so both orders are tried.
LineReader reader(const Formula& formula, const OperandView& view, bool k_fastest, std::int64_t line_step,
                  std::int64_t k_step) {
  return [&formula, &view, k_fastest, line_step, k_step](std::int64_t batch, std::int64_t line, auto offsets) {
    const std::int64_t k = std::ssize(offsets);
    const std::int64_t pitch = k_fastest ? k : view.lines;
    const std::int64_t runs = k_fastest ? view.lines : k;
    // The address is kept as a matrix, a run in it and a place in the run, since dividing for each term is slow.
    std::int64_t matrix = batch + line * line_step / (pitch * runs);
    std::int64_t slow = line * line_step / pitch % runs;
    std::int64_t fast = line * line_step % pitch;
    const std::int64_t slow_step = k_step / pitch;
    const std::int64_t fast_step = k_step % pitch;
    for (std::int64_t term = 0; term < k; ++term) {
      offsets[term] =
          matrix >= formula.batch ? -1 : view.offset(matrix, k_fastest ? slow : fast, k_fastest ? fast : slow);
      fast += fast_step;
      slow += slow_step + (fast >= pitch ? 1 : 0);
      if (fast >= pitch) fast -= pitch;
      if (slow < runs) continue;
      matrix += slow / runs;
      slow %= runs;
    }
  };
}

/// The proper reader, and those that take row-major for column-major or the reverse.
std::vector<LineReader> layouts_of(const Formula& formula, const OperandView& view) {
  std::vector<LineReader> readers = {{}};
  if (view.lines == 1 || formula.k == 1) return readers;
  readers.push_back(reader(formula, view, true, 1, view.lines));
  if (view.lines != formula.k) readers.push_back(reader(formula, view, false, formula.k, 1));
  if (formula.operation == Operation::affine) {  // R transposed, with t in its place.
    readers.emplace_back([&view](std::int64_t batch, std::int64_t line, std::span<std::int64_t> offsets) {
      for (std::int64_t k = 0; k < view.lines; ++k) offsets[k] = view.offset(batch, k, line);
    });
  }
  return readers;
}

void add_transpositions(const Observed& observed, std::vector<WrongWiring>& candidates) {
  const Formula& formula = observed.formula;
  const std::int64_t m = formula.m;
  const std::int64_t n = formula.n;
  std::vector<decltype(Wiring::source)> sources = {{}};
  if (m > 1 && n > 1) {
    sources.emplace_back([&observed, m, n](std::int64_t index) {
      const Position place = observed.place(index);
      return Position{place.batch, (place.row * n + place.column) % m, (place.row * n + place.column) / m};
    });
  }
  if (m > 1 && n > 1 && m != n) {
    sources.emplace_back([&observed, m, n](std::int64_t index) {
      const Position place = observed.place(index);
      return Position{place.batch, (place.column * m + place.row) / n, (place.column * m + place.row) % n};
    });
  }
  for (const LineReader& a : layouts_of(formula, formula.a)) {
    for (const LineReader& b : layouts_of(formula, formula.b)) {
      for (const auto& source : sources) {
        std::vector<Cause> causes;
        const std::string_view which = a && b ? "A and B are" : b ? "B is" : formula.has_b() ? "A is" : "X is";
        if (a || b)
          causes.push_back(
              cause_for(observed, Tag::transposed_operand,
                        fmt::format("{} read transposed, row-major for column-major or the reverse", which)));
        if (source)
          causes.push_back(cause_for(observed, Tag::transposed_result,
                                     "the result is stored transposed, column-major for row-major or the reverse"));
        if (a && b && source) {
          causes = {cause_for(observed, Tag::swapped_operands,
                              m == n && n == formula.k
                                  ? "the result is B*A, which a column-major GEMM makes of row-major A and B"
                                  : "row-major A, B and result were handed to a column-major GEMM")};
        }
        if (!causes.empty()) candidates.push_back({{a, b, source}, std::move(causes)});
      }
    }
  }
}

/// Every stride up to twice the largest extent if that is affordable, and else those near extents and round ones.
std::set<std::int64_t> strides_to_try(const Formula& formula, std::int64_t proper, std::int64_t affordable) {
  const std::int64_t reach = 2 * std::max({formula.m, formula.n, formula.k}) + 64;
  std::set<std::int64_t> strides;
  for (const std::int64_t extent : {proper, formula.m, formula.n, formula.k}) {
    strides.insert({extent / 2, extent, 2 * extent, 4 * extent});
    for (std::int64_t step = 2; step < reach; step *= 2)
      strides.insert({step, extent / step * step, (extent / step + 1) * step});
  }
  if (std::ssize(strides) > affordable) return {formula.m, formula.n, proper - 1, proper + 1};
  const std::int64_t near = reach <= affordable ? reach : affordable / 4;
  for (std::int64_t stride = std::max<std::int64_t>(proper - near, 0); stride <= std::min(proper + near, reach);
       ++stride) {
    strides.insert(stride);
  }
  return strides;
}

std::string stride_text(const Formula& formula, std::int64_t stride) {
  if (formula.operation != Operation::gemm) return std::to_string(stride);
  return std::to_string(stride) + (stride == formula.n   ? " (N)"
                                   : stride == formula.m ? " (M)"
                                   : stride == formula.k ? " (K)"
                                                         : "");
}

void add_operand_strides(const Observed& observed, bool is_a, std::vector<WrongWiring>& candidates) {
  const Formula& formula = observed.formula;
  const OperandView& view = is_a ? formula.a : formula.b;
  if (view.values == nullptr) return;
  const std::string_view name = !is_a ? "B" : formula.has_b() ? "A" : "X";
  const auto add = [&](const LineReader& read, const std::string& detail, double bits) {
    candidates.push_back(
        {is_a ? Wiring{.a = read} : Wiring{.b = read}, {cause_for(observed, Tag::operand_stride, detail)}, bits});
  };
  if (formula.batch > 1) {
    add(
        [&view](std::int64_t, std::int64_t line, std::span<std::int64_t> offsets) {
          for (std::int64_t k = 0; k < std::ssize(offsets); ++k) offsets[k] = view.offset(0, line, k);
        },
        fmt::format("{} is read with a batch stride of 0", name), kLayoutBits);
  }
  if (view.lines == 1 || formula.k == 1) return;
  for (const bool k_fastest : {true, false}) {
    const std::int64_t proper = k_fastest ? formula.k : view.lines;
    const auto strides = strides_to_try(formula, proper, kMaxSearchedTerms / (4 * kProbeElements * (formula.k + 64)));
    for (const std::int64_t stride : strides) {
      if (stride == proper) continue;
      add(reader(formula, view, k_fastest, k_fastest ? stride : 1, k_fastest ? 1 : stride),
          fmt::format("{} is read with a leading dimension of {} in place of {}", name, stride_text(formula, stride),
                      proper),
          kLayoutBits + std::log2(strides.size()));
    }
  }
}

}  // namespace

std::vector<WrongWiring> wrong_layouts(const Observed& observed) {
  std::vector<WrongWiring> candidates;
  add_transpositions(observed, candidates);
  if (observed.formula.operation != Operation::affine) {
    add_operand_strides(observed, true, candidates);
    add_operand_strides(observed, false, candidates);
  }
  return candidates;
}

WrongWiring row_stride(const Observed& observed, std::int64_t stride, bool later_stays) {
  const Formula& formula = observed.formula;
  const auto source = [&observed, &formula, stride, later_stays](std::int64_t index) -> std::optional<Position> {
    const Position place = observed.place(index);
    const std::int64_t address = place.row * formula.n + place.column;
    const std::int64_t last = std::min(address / stride, formula.m - 1);
    const std::int64_t first = address < formula.n ? 0 : (address - formula.n) / stride + 1;
    if (first > last) return std::nullopt;
    const std::int64_t row = later_stays ? last : first;
    return Position{place.batch, row, address - row * stride};
  };
  const std::string detail =
      fmt::format("the result's rows are stored {} apart in place of {}, {}", stride_text(formula, stride), formula.n,
                  stride > formula.n ? "with gaps that were never written" : "so that they overlap");
  return {{.source = source}, {cause_for(observed, Tag::row_stride, detail)}, kLayoutBits + std::log2(2 * formula.n)};
}

}  // namespace ulpbench::explain
