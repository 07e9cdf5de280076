// Walks through the panels of a product by residues, and queues the stages of each.
#include <algorithm>

#include "kernels/gemm/residues/stages.hpp"
#include "kernels/runtime/integers.hpp"

namespace ulpbench::kernels::residues {
namespace {

/// Where a panel starts. In 64 bits, since the step past the last one may leave an int's range.
struct Corner {
  std::int64_t product = 0;
  std::int64_t row = 0;
  std::int64_t column = 0;
};

int length_of(std::int64_t begin, int most, int end) {
  return static_cast<int>(std::min<std::int64_t>(most, end - begin));
}

class PanelWalk {
 public:
  PanelWalk(const Mainloop& whole, Type stored, const GemmPlan& plan, RunMainloop run_mainloop, void* workspace,
            Stream stream)
      : whole_(whole),
        stored_(stored),
        plan_(plan),
        panels_(plan.panels),
        regions_(plan.panels),
        run_mainloop_(run_mainloop),
        workspace_(static_cast<std::byte*>(workspace)),
        stream_(stream) {}

  void queue(Corner corner) const {
    int* chosen = panels_.usual_moduli > 0 ? reinterpret_cast<int*>(workspace_) : nullptr;
    const Job job{
        stored_, whole_.k, {panels_.moduli, chosen, length_of(corner.product, panels_.products, whole_.batch)}};
    const Side a = side_of(whole_.a, corner.product, corner.row, panels_.rows, regions_.lines_a);
    const Side b = side_of(whole_.b, corner.product, corner.column, panels_.columns, regions_.lines_b);
    // Unless K is cut, the workspace may still hold an operand's residues from the previous panel.
    const bool needs_a = panels_.cuts_k || corner.column == 0;
    const bool needs_b = panels_.cuts_k || corner.row == 0 || panels_.columns < whole_.b.rows;
    if (needs_a) measure_lines(job, a, stream_);
    if (needs_b) measure_lines(job, b, stream_);
    if (chosen != nullptr && corner.row == 0 && corner.column == 0) {
      // The first panel chooses the moduli for all. Later panels may need more, so then it takes at least the usual.
      const bool sees_all = a.stored.rows == whole_.a.rows && b.stored.rows == whole_.b.rows;
      choose_moduli(job, a, b, {panels_.usual_moduli, sees_all ? 1 : panels_.usual_moduli}, chosen, stream_);
    }

    const Output total = remainders_at(regions_.remainders, a, b);
    // An empty K is one k-tile of padding.
    for (std::int64_t k = 0; k < std::max(whole_.k, 1); k += panels_.k) {
      const Planes of_a = planes_at(regions_.planes_a, a, k);
      const Planes of_b = planes_at(regions_.planes_b, b, k);
      if (needs_a) encode(job, a, of_a, stream_);
      if (needs_b) encode(job, b, of_b, stream_);
      const Output output = k == 0 ? total : remainders_at(regions_.further_remainders, a, b);
      run_mainloop_({.a = as_operand(of_a),
                     .b = as_operand(of_b),
                     .output = output,
                     .k = of_a.k_padded,
                     .batch = job.moduli.most * job.moduli.products,
                     .k_per_split = of_a.k_padded,
                     .moduli = job.moduli},
                    plan_, stream_);
      if (k > 0) add_remainders(job, total, output.data, stream_);
    }
    rebuild(job, a, b, total, result_at(corner, a, b), stream_);
  }

 private:
  Side side_of(Operand operand, std::int64_t product, std::int64_t first, int most, std::int64_t lines) const {
    if (whole_.k > 0) {  // Otherwise the pointer may be null.
      operand.data +=
          product * operand.matrix_bytes + first * (operand.k_major ? operand.pitch_bytes : size_of(stored_));
    }
    operand.rows = length_of(first, most, operand.rows);
    return {operand, reinterpret_cast<Line*>(workspace_ + lines)};
  }

  Planes planes_at(std::int64_t region, const Side& side, std::int64_t k) const {
    return {workspace_ + region, round_up(side.stored.rows, kPadding), panels_.k, static_cast<int>(k),
            round_up(length_of(k, panels_.k, std::max(whole_.k, 1)), kKTileBytes)};
  }

  static Operand as_operand(const Planes& planes) {
    return {planes.data, planes.rows, true, planes.pitch, std::int64_t{planes.rows} * planes.pitch};
  }

  /// The remainders as the mainloop's output. The pitch counts one byte for each, but they lie in blocks:
  /// remainders.cuh.
  Output remainders_at(std::int64_t region, const Side& a, const Side& b) const {
    const int rows = round_up(a.stored.rows, kPadding);
    const int columns = round_up(b.stored.rows, kPadding);
    return {workspace_ + region, Type::int8, rows, columns, columns, std::int64_t{rows} * columns};
  }

  Output result_at(Corner corner, const Side& a, const Side& b) const {
    Output result = whole_.output;
    result.data +=
        corner.product * result.matrix_bytes + corner.row * result.pitch_bytes + corner.column * size_of(result.type);
    result.rows = a.stored.rows;
    result.columns = b.stored.rows;
    return result;
  }

  const Mainloop& whole_;
  Type stored_;
  const GemmPlan& plan_;
  Panels panels_;
  Regions regions_;
  RunMainloop run_mainloop_;
  std::byte* workspace_;
  Stream stream_;
};

}  // namespace

void multiply(const Mainloop& whole, Type stored, const GemmPlan& plan, RunMainloop run_mainloop, void* workspace,
              Stream stream) {
  const PanelWalk walk(whole, stored, plan, run_mainloop, workspace, stream);
  for (std::int64_t product = 0; product < whole.batch; product += plan.panels.products) {
    for (std::int64_t row = 0; row < whole.a.rows; row += plan.panels.rows) {
      for (std::int64_t column = 0; column < whole.b.rows; column += plan.panels.columns) {
        walk.queue({product, row, column});
      }
    }
  }
}

}  // namespace ulpbench::kernels::residues
