// How an audit calls a kernel. The arrays are on the host; a kernel on a GPU copies them there and back.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "reference/numbers/view.hpp"
#include "ulpbench/tensor.hpp"

namespace ulpbench::audit {

/// An operand: a flat buffer, and the view into it that the kernel gets. What the view leaves out is NaN, or a large
/// value in an integer type, so that a stray read shows. To reproduce it on a device, copy the whole buffer.
struct Array {
  Tensor buffer;
  /// In elements. Unless the kernel takes `Views::any`, it is a multiple of 256 bytes.
  std::int64_t offset = 0;
  Shape shape;
  Shape strides;  ///< in elements, and positive

  View view() const {
    return {buffer.bytes().data() + offset * static_cast<std::int64_t>(size_of(buffer.dtype())), buffer.dtype(), shape,
            strides};
  }
  /// Whether it is stored with its last two axes exchanged. For a dense B that is layout nt. For a dense x it is
  /// outer × length × inner, with the rows as `inner`. Never true of an array that is also row-major.
  bool is_transposed() const {
    return shape.end()[-1] > 1 && shape.end()[-2] > 1 && strides.end()[-2] < strides.end()[-1];
  }
};

/// The ways of storing operands that a kernel is expected to handle.
enum class Views {
  dense,       ///< row-major without gaps, and aligned to 256 bytes
  transposed,  ///< also with the last operand, B or x, dense but `is_transposed`: all that user_kernel.h promises
  any,         ///< also any operand transposed, with gaps between its rows or elements, or unaligned
};

/// The language of the lines that reproduce a fault.
enum class Language { c, numpy, torch, jax, cupy };

struct Interface {
  std::string name = "kernel";
  Views views = Views::dense;
  /// Whether every operand, and so the result, may have one more axis in front.
  bool batches = false;
  Language language = Language::c;
  /// Where those lines put the operands, such as "cuda". Empty for the framework's default.
  std::string device = {};
};

struct Outcome {
  enum class Status {
    done,
    declined,  ///< It does not take this call: ULPBENCH_UNSUPPORTED, or an exception.
    crashed,   ///< It failed, or took the device down. The audit makes no further call.
  };
  Status status = Status::done;
  /// The cause of a refusal or a crash.
  std::string message = {};
  /// Dense, in any type: [batch×]M×N, or [batch×]rows. Where the caller allocates it, fill it with NaN before each
  /// call, so that what the kernel leaves unwritten shows.
  Tensor result = {};
  /// The indices of the operands whose buffers the call changed.
  std::vector<int> changed_operands = {};
  /// Whether it wrote to the memory before or after its result.
  bool wrote_outside = false;
};

class Kernel {
 public:
  virtual ~Kernel() = default;

  virtual Interface interface() const = 0;
  /// A product gets A of [batch×]M×K and B of [batch×]K×N. A sum gets x of [batch×]rows×length, and adds along the
  /// last axis. No extent is zero. An audit makes tens of thousands of small calls, so keep memory between them, and
  /// keep any workspace as the last call left it. An exception from here ends the audit and reaches its caller.
  virtual Outcome call(std::span<const Array> operands) = 0;
};

}  // namespace ulpbench::audit
