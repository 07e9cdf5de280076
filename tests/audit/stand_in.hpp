// Kernels on the CPU for the audit's tests, each written as a plain function.
#pragma once

#include <functional>

#include "judge/audit/audit.hpp"

namespace ulpbench::audit::testing {

/// One call, with the operands as dense tensors.
struct Call {
  Extents extents;
  std::span<const Array> arrays;
  Tensor a;  ///< [batch×]M×K
  Tensor b;  ///< [batch×]K×N, which for a sum is ones
  /// The kernel may fill in more than the result.
  Outcome outcome = {};

  /// The product over the places from `first` to before `end`, in fp64: [batch×]M×N.
  Tensor product(std::int64_t first, std::int64_t end) const;
  Tensor product() const { return product(0, extents.k); }
};

class StandIn final : public Kernel {
 public:
  using Function = std::function<Tensor(Call&)>;

  explicit StandIn(Function function, DType result = DType::fp32,
                   Interface interface = {.views = Views::any, .batches = true, .language = Language::numpy})
      : function_(std::move(function)), result_(result), interface_(std::move(interface)) {}

  Interface interface() const override { return interface_; }
  Outcome call(std::span<const Array> operands) override;
  /// Every call so far.
  const std::vector<Extents>& calls() const { return calls_; }

 private:
  Function function_;
  DType result_;
  Interface interface_;
  std::vector<Extents> calls_;
};

/// Rounds to `levels` steps on each side of zero, under one scale that is held in bf16.
Tensor quantised(const Tensor& values, double levels);

/// The orders that vendors' libraries use, spelled out without the audit's levels. They take no batch.
struct LibraryOrder {
  /// Products in each instruction on Hopper: 16 or 8. Zero means CUDA cores.
  int instruction = 16;
  std::int64_t remainder_tile = 0;  ///< If not zero, each part starts with its remainder in tiles of this length.
  std::int64_t parts = 1;
  std::int64_t grain = 8;  ///< A part's length is a multiple of this.
  enum class Merge { in_fp32, rounded_parts, in_place } merge = Merge::in_fp32;
  /// Within a part, `lanes` running sums take `run` places at a time. On CUDA cores they may meet as a tree of halves.
  std::int64_t lanes = 1;
  std::int64_t run = 1;
  bool tree = false;
  /// On CUDA cores, the lanes meet after every so many places, and those sums are added in turn.
  std::int64_t chunk = 0;
};

Tensor multiply_in_order(const Tensor& a, const Tensor& b, const LibraryOrder& order, DType result);

}  // namespace ulpbench::audit::testing
