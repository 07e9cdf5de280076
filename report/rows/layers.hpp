// The products of layers, added up for each variant.
#pragma once

#include <string>
#include <vector>

#include "report/rows/sweep.hpp"

namespace ulpbench::bench {

/// What a layer's products share: the problem without its shape, layout and pass, or its layer.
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

/// A line for each, and below them what any lacks.
std::string format_layer_totals(const std::vector<LayerTotal>& totals,
                                const std::function<std::string(const Row&)>& name_of);

}  // namespace ulpbench::bench
