// The product's launchers, and the check of all its elements where they lie.
#include "bench/gpu/operation.hpp"

#include <array>
#include <cstdlib>

#include "bench/ops/gemm/check.hpp"
#include "bench/ops/gemm/gpu/cublas.hpp"
#include "bench/ops/gemm/gpu/packed_weight.hpp"
#include "bench/ops/gemm/gpu/screen.hpp"
#include "bench/ops/gemm/operation.hpp"
#include "bench/problem/user_kernel.hpp"

namespace ulpbench::bench {
namespace {

/// The factors of quantised operands, as our launcher and the replay take them. Both are null if there are none.
class DeviceScales {
 public:
  explicit DeviceScales(const DeviceProblem& device) {
    for (std::size_t i = 0; i < device.scales.size(); ++i) {
      buffers_.at(i) = DeviceBuffer(device.scales[i].transposed().bytes());
    }
  }
  const float* a() const { return buffers_[0].data<float>(); }
  const float* b() const { return buffers_[1].data<float>(); }

 private:
  std::array<DeviceBuffer, 2> buffers_;
};

class DeviceInspector final : public ProductInspector {
 public:
  explicit DeviceInspector(const DeviceProblem& device)
      : device_(device),
        stored_{.extents = gemm_extents(device.problem),
                .a = device.operands[0].data,
                .b = device.operands[1].data,
                .result = device.result.data,
                .operand_type = device.problem.stored,
                .result_type = device.problem.result,
                .layout = device.problem.layout},
        screened_(stored_) {}

  CheckResult compare_with_replay(const Contender& contender) override {
    const DeviceArray& result = device_.result;
    const DeviceBuffer replay(result.size * size_of(result.type));
    DeviceProduct replayed = stored_;
    replayed.result = replay.data();
    const DeviceScales scales(device_);
    replayed.scales_a = scales.a();
    replayed.scales_b = scales.b();
    replay_on_device(contender.variant->gemm(), gemm_options(device_.problem, contender, device_.arch, {}).order,
                     replayed);
    const Mismatches mismatches = inspector_.compare(result, replay.data());
    if (mismatches.count == 0) return {.matches_replay = true};
    return replay_differs(mismatches, result_shape(device_.problem), download_element(result, mismatches.first),
                          download_element({replay.data(), result.type}, mismatches.first));
  }

  void use_operands(std::span<const Tensor> converted) override {
    for (const Tensor& operand : converted) converted_.emplace_back(operand.bytes());
    screened_.a = converted_[0].data();
    screened_.b = converted_[1].data();
    screened_.operand_type = DType::fp64;
  }

  Mismatches screen(const Screen& screen) override { return screen_on_device(screened_, screen, inspector_); }

  std::string describe(const Mismatches& mismatches, std::string_view fault) override {
    return describe_mismatches(mismatches, device_.result.size, result_shape(device_.problem),
                               download_element(device_.result, mismatches.first), fault);
  }

 private:
  const DeviceProblem& device_;
  DeviceProduct stored_;
  DeviceProduct screened_;
  std::vector<DeviceBuffer> converted_;
  Inspector inspector_;
};

class GpuGemm final : public GpuOperation {
 public:
  void describe(Context& context) override {
    context.cublas_version = Cublas::version();
    if (const char* value = std::getenv("NVIDIA_TF32_OVERRIDE")) context.nvidia_tf32_override = value;
    for (const char* name : {"CUBLAS_EMULATE_DOUBLE_PRECISION", "CUBLAS_EMULATE_SINGLE_PRECISION",
                             "CUBLAS_EMULATION_STRATEGY", "CUBLAS_FIXEDPOINT_EMULATION_MANTISSA_BIT_COUNT"}) {
      const char* value = std::getenv(name);
      if (value == nullptr) continue;
      context.cublas_emulation.append(context.cublas_emulation.empty() ? "" : " ")
          .append(name)
          .append("=")
          .append(value);
    }
  }

  double workspace_bytes(const Problem& problem, const Contender& contender) const override {
    const GemmArithmetic& arithmetic = contender.variant->gemm();
    if (contender.variant->peer) return Cublas::workspace_bytes(problem, *contender.variant);
    const double replayed_result = result_elements(problem) * size_of(problem.result);
    // A packed weight, and the copy that packing may make, take less than twice the stored operands.
    const double packing = arithmetic.quantises_only_b() ? 2 * operand_elements(problem) * size_of(problem.stored) : 0;
    return replayed_result + packing + kernels::workspace_bytes(bind_gemm(problem, contender)) +
           replay_scratch_bytes(arithmetic, gemm_extents(problem));
  }

  CheckResult check(const DeviceProblem& device, const Operands& host, const Contender& contender,
                    const Truth&) const override {
    DeviceInspector inspector(device);
    return check_product(inspector, device.problem, host, contender);
  }

 private:
  Launcher our_launcher(const DeviceProblem& device, const Contender& ours, DeviceBuffer& workspace) override {
    const kernels::Gemm unbound = bind_gemm(device.problem, ours);
    const auto weight = unbound.b_is_quantised ? std::make_shared<const PackedWeight>(unbound) : nullptr;
    const auto bind = [unbound, weight, scales = std::make_shared<DeviceScales>(device)](const DeviceProblem& arrays) {
      kernels::Gemm gemm = unbound;
      gemm.a = arrays.operands[0].data;
      gemm.b = arrays.operands[1].data;
      gemm.c = arrays.result.data;
      gemm.scales_a = scales->a();
      gemm.scales_b = scales->b();
      if (weight) weight->attach_scales(gemm);
      return gemm;
    };
    if (!weight) return call_ours(device, bind, kernels::gemm, workspace);
    Launcher launcher = call_ours(weight->pack(device, nullptr), bind, kernels::gemm, workspace);
    launcher.pack = [weight](const DeviceProblem& arrays, kernels::Stream stream) {
      return weight->pack(arrays, stream);
    };
    return launcher;
  }

  Launcher vendor_launcher(const DeviceProblem& device, const Variant& peer, DeviceBuffer& workspace,
                           const Autotuner& autotuner) override {
    if (!cublas_) cublas_.emplace();
    return cublas_->launcher(device, peer, workspace, autotuner);
  }

  Launcher library_launcher(const DeviceProblem& device, const ulpbench_kernel& library,
                            DeviceBuffer& workspace) override {
    if (device.problem.layout == Layout::tn) throw Unsupported("user_kernel.h has no layout tn: its A is always MxK");
    const auto bind = [](const DeviceProblem& arrays) {
      const Problem& problem = arrays.problem;
      const auto [batch, m, n, k] = gemm_extents(problem);
      return ulpbench_gemm{.batch = batch,
                           .m = m,
                           .n = n,
                           .k = k,
                           .b_is_n_by_k = problem.layout == Layout::nt,
                           .operand_type = library_type(problem.stored),
                           .result_type = library_type(problem.result),
                           .a = arrays.operands[0].data,
                           .b = arrays.operands[1].data,
                           .c = arrays.result.data};
    };
    return call_library(device, bind, library.gemm, library.gemm_workspace_bytes, workspace);
  }

  std::optional<Cublas> cublas_;
};

}  // namespace

std::unique_ptr<GpuOperation> make_gpu_gemm() { return std::make_unique<GpuGemm>(); }

}  // namespace ulpbench::bench
