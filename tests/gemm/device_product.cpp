#include "tests/gemm/device_product.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <random>
#include <sstream>

#include "kernels/runtime/device.hpp"
#include "launch/gemm/binding.hpp"
#include "reference/architectures/table.hpp"
#include "reference/gemm/quantised.hpp"
#include "reference/gemm/weight_formats.hpp"
#include "ulpbench/replay.hpp"

namespace ulpbench::testing {
namespace {

constexpr std::byte kPoison{0xff};  // A NaN in every format.

/// A batch of matrices on the device, with poison in all its padding.
class PaddedMatrices {
 public:
  PaddedMatrices(DType type, const Shape& shape, Padding padding)
      : leading(shape[2] + padding.after_row),
        stride(shape[1] * leading + padding.after_matrix),
        type_(type),
        shape_(shape),
        before_(padding.before),
        host_((before_ + shape[0] * stride + 64) * size_of(type), kPoison),
        device_(host_) {}

  std::byte* data() const { return device_.data() + before_ * size_of(type_); }

  void upload(const Tensor& dense) {
    for_each_row([&](std::byte* row, std::size_t offset, std::size_t bytes) {
      std::memcpy(row, dense.bytes().data() + offset, bytes);
    });
    device_.upload(host_);
  }

  Tensor download() {
    device_.download(host_);
    Tensor dense(type_, shape_);
    for_each_row([&](std::byte* row, std::size_t offset, std::size_t bytes) {
      std::memcpy(dense.bytes().data() + offset, row, bytes);
      std::memset(row, static_cast<int>(kPoison), bytes);
    });
    return dense;
  }

  /// After `download`.
  bool padding_is_intact() const {
    return host_[0] == kPoison && std::memcmp(host_.data(), host_.data() + 1, host_.size() - 1) == 0;
  }

  const std::int64_t leading;
  const std::int64_t stride;

 private:
  void for_each_row(auto body) {
    const std::size_t bytes = shape_[2] * size_of(type_);
    for (std::int64_t row = 0; bytes > 0 && row < shape_[0] * shape_[1]; ++row) {
      const std::int64_t start = before_ + row / shape_[1] * stride + row % shape_[1] * leading;
      body(host_.data() + start * size_of(type_), row * bytes, bytes);
    }
  }

  DType type_;
  Shape shape_;
  int before_;
  std::vector<std::byte> host_;
  DeviceBytes device_;
};

Arch gpu_arch() { return arch_of_capability(kernels::compute_capability()).value(); }

kernels::Gemm descriptor_of(const Product& p) {
  kernels::Gemm problem = launch::bind_gemm(*p.variant, {.batch = p.batch, .m = p.m, .n = p.n, .k = p.k}, p.draw.type,
                                            p.result_type, p.layout, p.path);
  problem.split_k = p.split_k;
  return problem;
}

std::string describe(const Product& p) {
  std::ostringstream text;
  text << p.variant->name << ' ' << to_string({p.batch, p.m, p.n, p.k}) << ' ' << name_of(p.draw.type) << " to "
       << name_of(p.result_type) << ' ' << name_of(p.layout) << ' ' << name_of(p.draw.distribution)
       << (p.has_scales   ? " with scales, "
           : p.has_weight ? " with a weight, "
                          : ", ")
       << kernels::describe(kernels::plan_gemm(descriptor_of(p), kernels::current_arch())) << ", padding";
  for (const Padding& pad : {p.a, p.b, p.c})
    text << ' ' << pad.before << '/' << pad.after_row << '/' << pad.after_matrix;
  return text.str();
}

/// Every row, or an odd stride of them that meets every tile and every position in a fragment.
std::vector<std::int64_t> rows_to_compare(const Product& p) {
  const std::int64_t rows = p.batch * p.m;
  const std::int64_t step = std::min<std::int64_t>(rows * p.n * (p.k + 256) >> 26, 60) | 1;
  std::vector<std::int64_t> chosen;
  for (std::int64_t row = 0; row < rows - 1; row += step) chosen.push_back(row);
  chosen.push_back(rows - 1);
  return chosen;
}

bool is_finite(const Tensor& tensor) {
  for (std::int64_t i = 0; i < tensor.size(); ++i) {
    if (!std::isfinite(tensor.at(i))) return false;
  }
  return true;
}

/// Positive, with random significands, over some 20 binades. The operand has K last.
Tensor random_scales(const Product& p, Operand which, const Tensor& operand) {
  Tensor scales(DType::fp32, scale_shape(p.variant->gemm().of(which).scaling, which, operand.shape(), Layout::nt));
  std::mt19937_64 random(p.draw.seed + (which == Operand::a ? 0 : 1));
  for (float& scale : scales.as<float>())
    scale = std::bit_cast<float>(static_cast<std::uint32_t>(0x37000000 + random() % (20 << 23)));
  return scales;
}

}  // namespace

Tensor multiply_on_gpu(const Product& product, const void* a, const void* b, bool shares_b) {
  Tensor result(product.result_type, {product.batch, product.m, product.n});
  const DeviceBytes device_c(result.bytes().size(), static_cast<int>(kPoison));
  kernels::Gemm problem = descriptor_of(product);
  std::tie(problem.a, problem.b, problem.c) = std::tuple(a, b, device_c.data());
  if (shares_b) problem.batch_stride_b = kernels::kSameMatrix;
  const DeviceBytes workspace(kernels::workspace_bytes(problem), static_cast<int>(kPoison));
  kernels::gemm(problem, workspace.workspace(), nullptr);
  device_c.download(result.bytes());
  return result;
}

std::vector<Product> every_kernel() {
  std::vector<Product> products;
  for (const Variant& variant : variants(Operation::gemm)) {
    for (const Path path : {Path::wgmma, Path::mma}) {
      if (variant.peer || (path == Path::wgmma && !launch::has_paths(variant))) continue;
      const Product product{.variant = &variant, .path = path};
      if (!kernels::why_unsupported(descriptor_of(product), kernels::current_arch())) products.push_back(product);
    }
  }
  return products;
}

::testing::AssertionResult equals_replay(const Product& product, const Tensor& a, const Tensor& b) {
  const Tensor stored_a = product.layout == Layout::tn ? a.transposed() : a;
  const Tensor stored_b = product.layout == Layout::nt ? b : b.transposed();
  PaddedMatrices device_a(a.dtype(), stored_a.shape(), product.a);
  PaddedMatrices device_b(b.dtype(), stored_b.shape(), product.b);
  PaddedMatrices device_c(product.result_type, {product.batch, product.m, product.n}, product.c);
  device_a.upload(stored_a);
  device_b.upload(stored_b);

  kernels::Gemm problem = descriptor_of(product);
  std::tie(problem.a, problem.lda, problem.batch_stride_a) =
      std::tuple(device_a.data(), device_a.leading, device_a.stride);
  std::tie(problem.b, problem.ldb, problem.batch_stride_b) =
      std::tuple(device_b.data(), device_b.leading, device_b.stride);
  std::tie(problem.c, problem.ldc, problem.batch_stride_c) =
      std::tuple(device_c.data(), device_c.leading, device_c.stride);
  std::vector<Tensor> scales;
  std::vector<DeviceBytes> device_scales;
  if (product.has_scales) {
    scales = {random_scales(product, Operand::a, a), random_scales(product, Operand::b, b)};
    for (const Tensor& each : scales) device_scales.emplace_back(each.transposed().bytes());
    problem.scales_a = reinterpret_cast<const float*>(device_scales[0].data());
    problem.scales_b = reinterpret_cast<const float*>(device_scales[1].data());
  }
  if (product.has_weight && is_finite(b)) {
    const std::string_view name = product.variant->name;
    const StoredWeight weight = quantise_weight(name.substr(0, name.find('-')), b);
    const auto tensor_scale = static_cast<float>(weight.tensor_scale.value_or(1));
    problem.b_is_quantised = true;
    problem.ldb = problem.batch_stride_b = 0;
    problem.b = device_scales.emplace_back(weight.data.values.bytes()).data();
    problem.weight_scales = {
        device_scales.emplace_back(weight.scales.values.bytes()).data(),
        launch::kernel_type(weight.scales.values.dtype()),
        reinterpret_cast<const float*>(device_scales.emplace_back(std::as_bytes(std::span(&tensor_scale, 1))).data())};
  }
  const DeviceBytes workspace(kernels::workspace_bytes(problem), static_cast<int>(kPoison));
  kernels::gemm(problem, workspace.workspace(), nullptr);
  kernels::check(cudaDeviceSynchronize(), describe(product).c_str());
  const Tensor found = device_c.download();
  if (!device_c.padding_is_intact()) return ::testing::AssertionFailure() << describe(product) << ": wrote outside C";

  const std::vector<std::int64_t> rows = rows_to_compare(product);
  const Tensor expected = replay_gemm(product.variant->gemm(), a, b,
                                      {.order = launch::replay_order(problem, gpu_arch()),
                                       .layout = Layout::nt,
                                       .result_type = product.result_type,
                                       .selection = {.rows = rows},
                                       .scale_a = scales.empty() ? nullptr : &scales.front(),
                                       .scale_b = scales.empty() ? nullptr : &scales.back()});
  std::int64_t wrong = 0;
  std::ostringstream first;
  for (std::int64_t i = 0; i < expected.size(); ++i) {
    const std::int64_t row = rows[i / product.n];
    const double x = found.at(row * product.n + i % product.n);
    const double y = expected.at(i);
    if (std::bit_cast<std::uint64_t>(x) == std::bit_cast<std::uint64_t>(y) || (std::isnan(x) && std::isnan(y)))
      continue;
    if (wrong++ < 2) first << std::hexfloat << "; (" << row << ", " << i % product.n << ") is " << x << ", not " << y;
  }
  if (wrong == 0) return ::testing::AssertionSuccess();
  return ::testing::AssertionFailure() << describe(product) << ": " << wrong << " of " << expected.size() << " differ"
                                       << first.str();
}

::testing::AssertionResult equals_replay(const Product& p) {
  const auto draw = [&](Operand which, std::int64_t lines) {
    if (p.draw.type != DType::int8) return generate(product_input(p.draw, which, p.k), {p.batch, lines, p.k});
    Tensor codes(DType::int8, {p.batch, lines, p.k});
    std::mt19937_64 random(p.draw.seed + (which == Operand::a ? 2 : 3));
    // The positive mean takes the sums beyond 2^24, where fp32 must round them.
    for (std::int8_t& code : codes.as<std::int8_t>())
      code = static_cast<std::int8_t>(random() % 4 == 0 ? random() : 127);
    return codes;
  };
  return equals_replay(p, draw(Operand::a, p.m), draw(Operand::b, p.n));
}

}  // namespace ulpbench::testing
