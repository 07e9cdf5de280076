// A product by residues, for `exact` and fp64-int8. Start here.
//
// Each line, a row of A or a column of B, is scaled by a power of two and rounded to integers. Their dot products have
// up to 125 bits, but modulo a number up to 256 they need only int8 operands. So the tensor cores run one int8 product
// for each of several moduli, and the Chinese remainder theorem rebuilds the integers, which are rounded once.
// The product is cut into panels that fit the workspace, and each panel passes through these stages:
//
// 1. Measure each line's largest value and norm, which decide its scale. `exact` then chooses its moduli (measure.cu).
// 2. Round the lines to integers, and write their residues: one int8 matrix for each modulus (encode.cu).
// 3. Multiply those in the usual int8 mainloop, whose epilogue keeps only each sum's remainder (remainders.cuh).
// 4. Rebuild and round. Where what step 2 lost could change the rounding, `exact` recomputes the element (rebuild.cu).
#pragma once

#include <cstddef>

#include "kernels/gemm/residues/line.hpp"
#include "kernels/gemm/stages.hpp"

namespace ulpbench::kernels::residues {

/// What the stages of one panel share.
struct Job {
  Type stored = Type::fp32;
  int k = 0;  ///< the whole product's K, not the panel's
  Moduli moduli;

  /// Whether the variant is `exact`. The other one, fp64-int8, accepts what the operands lose in rounding to integers.
  constexpr bool is_exact() const { return moduli.chosen != nullptr; }
};

/// Some lines of an operand, in each product of the panel.
struct Side {
  Operand stored;
  Line* lines = nullptr;  ///< products × rows
};

/// The residues of a Side over one range of K, as signed bytes: moduli × products × rows × pitch.
struct Planes {
  std::byte* data = nullptr;
  int rows = 0;  ///< with the padding, whose rows are not written and whose results are not read
  int pitch = 0;
  int k_begin = 0;
  int k_padded = 0;
};

struct ModuliChoice {
  int usual = 0;
  int fewest = 0;
};

void measure_lines(const Job& job, const Side& side, Stream stream);
/// Writes the number of moduli to `chosen`.
void choose_moduli(const Job& job, const Side& a, const Side& b, ModuliChoice choice, int* chosen, Stream stream);
/// Also writes each line's `shift` and `lost`.
void encode(const Job& job, const Side& side, const Planes& planes, Stream stream);
/// Adds the remainders of a later range of K to `total`, modulo each modulus. `further` has the layout of `total`.
void add_remainders(const Job& job, const Output& total, const std::byte* further, Stream stream);
void rebuild(const Job& job, const Side& a, const Side& b, const Output& remainders, const Output& result,
             Stream stream);

using RunMainloop = void (*)(const Mainloop&, const GemmPlan&, Stream);

/// Queues every stage of every panel. `whole` holds the stored operands and the result.
void multiply(const Mainloop& whole, Type stored, const GemmPlan& plan, RunMainloop run_mainloop, void* workspace,
              Stream stream);

}  // namespace ulpbench::kernels::residues
