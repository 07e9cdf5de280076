#include "kernels/gemm/residue_panels.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/gemm/method.hpp"
#include "kernels/gemm/residues/line.hpp"
#include "kernels/runtime/integers.hpp"

namespace ulpbench::kernels::residues {
namespace {

/// Rows and columns are cut at multiples of the largest tile.
constexpr int kCut = 256;
/// The batch is a grid's second dimension.
constexpr std::int64_t kMostProducts = 65535;

/// Enough that, of normal values with K in the thousands, about one element in 10^4 needs its own dot product.
int usual_moduli(Type result) {
  if (result == Type::fp64) return kMostModuli;
  return result == Type::fp32 ? 11 : 8;
}

int padded(std::int64_t extent, int multiple) {
  return static_cast<int>(round_up(std::max<std::int64_t>(extent, 1), multiple));
}

/// How many times `step` fits in that field of the panels. The workspace grows evenly with each.
std::int64_t room_for(Panels panels, int Panels::* field, int step, std::int64_t limit) {
  panels.*field = 0;
  const std::int64_t without = Regions(panels).end;
  panels.*field = step;
  return (limit - without) / (Regions(panels).end - without);
}

/// As wide as fits, and then evened out. Zero columns if none fit.
Panels with_columns(Panels panels, std::int64_t n, std::int64_t limit) {
  const std::int64_t room = room_for(panels, &Panels::columns, kPadding, limit) * kPadding;
  if (room >= padded(n, kPadding)) {
    panels.columns = padded(n, kPadding);
  } else if (room >= kCut) {
    panels.columns = padded(ceil_div(n, ceil_div(n, room / kCut * kCut)), kCut);
  }
  return panels;
}

/// The bytes moved for each modulus, outside the mainloop. An operand is encoded again whenever its residues have had
/// to make room.
double traffic_of(const Panels& panels, const Gemm& problem) {
  const auto count = [](std::int64_t extent, int panel) { return static_cast<double>(ceil_div(extent, panel)); };
  const double m = count(problem.m, 1);
  const double n = count(problem.n, 1);
  const double k = count(problem.k, 1);
  const double encodings_a = panels.cuts_k ? count(problem.n, panels.columns) : 1;
  const double encodings_b = panels.cuts_k || panels.columns < problem.n ? count(problem.m, panels.rows) : 1;
  return 2 * k * (m * encodings_a + n * encodings_b) + 4 * m * n * (count(problem.k, panels.k) - 1);
}

}  // namespace

Regions::Regions(const Panels& panels) {
  const std::int64_t products = panels.products;
  const std::int64_t planes = products * panels.moduli;
  const std::int64_t remainder_bytes = planes * panels.rows * panels.columns;
  lines_a = 256;
  lines_b = lines_a + products * panels.rows * std::int64_t{sizeof(Line)};
  planes_a = lines_b + products * panels.columns * std::int64_t{sizeof(Line)};
  planes_b = planes_a + planes * panels.rows * panels.k;
  remainders = planes_b + planes * panels.columns * panels.k;
  further_remainders = remainders + remainder_bytes;
  end = further_remainders + (panels.cuts_k ? remainder_bytes : 0);
  static_assert(kPadding * sizeof(Line) % 256 == 0, "each region must start on 256 bytes");
}

Panels plan_panels(const Gemm& problem, std::int64_t workspace_limit) {
  const bool is_exact = problem.method == GemmMethod::exact;
  Panels best;
  double least_traffic = HUGE_VAL;
  for (std::int64_t k_panels = ceil_div(std::max<std::int64_t>(problem.k, 1), kLongestSum);; k_panels *= 2) {
    Panels panels{.moduli = is_exact ? kMostModuli : problem.moduli,
                  .usual_moduli = is_exact ? usual_moduli(problem.result_type) : 0,
                  .rows = padded(problem.m, kPadding),
                  .k = padded(ceil_div(problem.k, k_panels), kKTileBytes)};
    panels.cuts_k = panels.k < problem.k;
    for (;; panels.rows = padded(panels.rows / 2, kCut)) {
      Panels candidate = with_columns(panels, problem.n, workspace_limit);
      if (candidate.columns >= std::max<std::int64_t>(problem.n, 1) && candidate.rows >= problem.m) {
        const std::int64_t room = room_for(candidate, &Panels::products, 1, workspace_limit);
        candidate.products =
            static_cast<int>(std::clamp<std::int64_t>(problem.batch, 1, std::min(room, kMostProducts)));
        if (least_traffic == HUGE_VAL) return candidate;
      }
      if (candidate.columns > 0 && traffic_of(candidate, problem) < least_traffic) {
        best = candidate;
        least_traffic = traffic_of(candidate, problem);
      }
      if (panels.rows <= kCut) break;
    }
    if (panels.k == kKTileBytes) return best;
  }
}

}  // namespace ulpbench::kernels::residues
