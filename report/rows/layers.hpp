// The products of layers, added up for each variant.
#pragma once

#include <string>
#include <vector>

#include "report/rows/sweep.hpp"

namespace ulpbench::report {

/// Equal for the rows that are added into one total: the problem's key without shape, layout and pass, and the tokens.
std::string layer_setting_key(const Row& row);
/// Such as "layers 4096x14336 and 14336x4096 at 16 tokens, bf16 to bf16, normal, sustained". Of one row or more.
std::string describe_layers(const RowGroup& rows);

/// One variant over all the products.
struct LayerTotal {
  /// With the total time and the worst errors. It is failed or unsupported, and says why, if it lacks a product.
  Row row;
  /// For each of io::kPasses, over all layers. Empty where one of them has no time.
  std::vector<Figure> pass_times_us;
};

/// The rows are products of layers at one number of tokens, with at most one for each product and name. A product
/// that any variant has is expected of all.
std::vector<LayerTotal> layer_totals(const RowGroup& rows, const std::function<std::string(const Row&)>& name_of);

/// A line for each total, and below them the products that any of them lacks.
std::string format_layer_totals(const std::vector<LayerTotal>& totals,
                                const std::function<std::string(const Row&)>& name_of);

/// Whether each layer among these products was measured in the same passes.
bool have_same_passes(const RowGroup& rows);

}  // namespace ulpbench::report
