// How the rows of each operation are shown.
#pragma once

#include <string_view>

#include "io/results/row.hpp"

namespace ulpbench::report {

using io::Figure;
using io::Row;
using io::Status;

/// The defaults are for a raced function, or an operation of a later release.
struct Presentation {
  std::string_view headline_shape;  ///< the shape that `pick` takes without --shape
  bool counts_flops = false;        ///< Speeds are in TFLOP/s, not GB/s. Its sums cancel, so ulps are not shown.
  bool order_may_vary = false;      ///< Some variants use atomics, so the number of distinct results is shown.
  char last_extent_name = 'n';      ///< the letter of the last extent, in a sweep of that extent alone
  std::string_view vendor;          ///< whose recipes `Equivalents::cublas` holds
  std::string_view descriptor;      ///< the type that its C++ launcher takes
  std::string_view python_call;     ///< such as "matmul(a, b"; empty if the package has none
};

/// By a row's `op`.
Presentation presentation_of(std::string_view op);

/// TFLOP/s for a product, and GB/s for the operations that memory limits.
Figure throughput_of(const Row& row);
std::string_view throughput_unit(const Row& row);

}  // namespace ulpbench::report
