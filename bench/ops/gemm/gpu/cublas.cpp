#include "bench/ops/gemm/gpu/cublas.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <vector>

#include "bench/ops/gemm/gpu/cublas_library.hpp"
#include "bench/ops/gemm/gpu/emulation.hpp"
#include "bench/ops/gemm/gpu/staging.hpp"
#include "bench/ops/gemm/operation.hpp"
#include "reference/numbers/format.hpp"

namespace ulpbench::bench {
namespace {

constexpr int kMaxCandidates = 16;

/// The part of the workspace that cuBLASLt may use for itself. The arrays of the casts lie after it.
std::size_t library_workspace_bytes(const Problem& problem, const Variant& peer) {
  return peer.emulated ? Emulation::workspace_bytes(gemm_extents(problem)) : 64 << 20;
}

cudaDataType cuda_type(DType type) {
  switch (type) {
    case DType::fp64: return CUDA_R_64F;
    case DType::fp16: return CUDA_R_16F;
    case DType::bf16: return CUDA_R_16BF;
    case DType::e4m3: return CUDA_R_8F_E4M3;
    case DType::int8: return CUDA_R_8I;
    case DType::int32: return CUDA_R_32I;
    default: return CUDA_R_32F;
  }
}

/// cuBLAS is column-major, and sees each of our matrices as its transpose. So it computes Cᵀ = Bᵀ·Aᵀ.
class Matmul {
 public:
  Matmul(cublasLtHandle_t handle, const Problem& problem, const Variant& peer, const Staging& staging)
      : handle_(handle),
        form_(problem, peer.gemm()),
        extents_(gemm_extents(problem)),
        workspace_bytes_(library_workspace_bytes(problem, peer)),
        operation_(create(cublas().cublasLtMatmulDescCreate, cublas().cublasLtMatmulDescDestroy, compute_type(peer),
                          cuda_type(form_.accumulator))),
        a_(describe_operand(Operand::a, extents_.m)),
        b_(describe_operand(Operand::b, extents_.n)),
        c_(describe_matrix(form_.result, extents_.m, extents_.n)) {
    const GemmArithmetic& arithmetic = peer.gemm();
    choose(CUBLASLT_MATMUL_DESC_TRANSA, has_k_last(Operand::b, form_.layout) ? CUBLAS_OP_T : CUBLAS_OP_N);
    choose(CUBLASLT_MATMUL_DESC_TRANSB, has_k_last(Operand::a, form_.layout) ? CUBLAS_OP_N : CUBLAS_OP_T);
    if (is_fp8(arithmetic.a.format) && arithmetic.chain_length == 0)
      choose(CUBLASLT_MATMUL_DESC_FAST_ACCUM, std::int8_t{1});
    if (arithmetic.scales_chains()) scale_blocks(staging);
    if (peer.emulated) emulation_.emplace(operation_.get());
  }

  const std::optional<Emulation>& emulation() const { return emulation_; }

  /// In the order of cuBLASLt's own estimate. None keeps partial sums in a type narrower than the accumulator.
  std::vector<cublasLtMatmulAlgo_t> candidates() const {
    const auto preference = create(cublas().cublasLtMatmulPreferenceCreate, cublas().cublasLtMatmulPreferenceDestroy);
    const std::uint32_t reductions =
        form_.result == form_.accumulator ? CUBLASLT_REDUCTION_SCHEME_MASK : CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE;
    set(cublas().cublasLtMatmulPreferenceSetAttribute, preference.get(), CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK,
        reductions);
    set(cublas().cublasLtMatmulPreferenceSetAttribute, preference.get(), CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES,
        std::uint64_t{workspace_bytes_});
    std::vector<cublasLtMatmulHeuristicResult_t> found(kMaxCandidates);
    int count = 0;
    const cublasStatus_t status =
        cublas().cublasLtMatmulAlgoGetHeuristic(handle_, operation_.get(), b_.get(), a_.get(), c_.get(), c_.get(),
                                                preference.get(), kMaxCandidates, found.data(), &count);
    if (status == CUBLAS_STATUS_NOT_SUPPORTED) return {};
    // For row lengths that its 8-bit types cannot take, cuBLASLt may report an invalid value instead.
    if (status == CUBLAS_STATUS_INVALID_VALUE && size_of(form_.operands) == 1) return {};
    check_blas(status, "looking for an algorithm");
    std::vector<cublasLtMatmulAlgo_t> algorithms;
    for (int i = 0; i < count; ++i) {
      if (found[i].state == CUBLAS_STATUS_SUCCESS) algorithms.push_back(found[i].algo);
    }
    return algorithms;
  }

  cublasStatus_t launch(const cublasLtMatmulAlgo_t& algorithm, const void* a, const void* b, void* c, void* workspace,
                        cudaStream_t stream) const {
    static constexpr float kFloats[] = {1, 0};
    static constexpr double kDoubles[] = {1, 0};
    static constexpr std::uint16_t kHalves[] = {encode(1, Format::fp16), 0};
    static constexpr std::int32_t kIntegers[] = {1, 0};
    const auto scalar = [&](int i) -> const void* {
      if (form_.accumulator == DType::fp16) return &kHalves[i];
      if (form_.accumulator == DType::fp64) return &kDoubles[i];
      if (form_.accumulator == DType::int32) return &kIntegers[i];
      return &kFloats[i];
    };
    return cublas().cublasLtMatmul(handle_, operation_.get(), scalar(0), b, b_.get(), a, a_.get(), scalar(1), c,
                                   c_.get(), c, c_.get(), &algorithm, workspace, workspace_bytes_, stream);
  }

 private:
  void choose(cublasLtMatmulDescAttributes_t attribute, auto value) {
    set(cublas().cublasLtMatmulDescSetAttribute, operation_.get(), attribute, value);
  }

  /// cuBLASLt's A is our B. The library that is loaded may be older than the header.
  void scale_blocks([[maybe_unused]] const Staging& staging) {
#if CUBLAS_VERSION >= 120900
    if (cublas().cublasLtGetVersion() >= 120900) {
      choose(CUBLASLT_MATMUL_DESC_A_SCALE_MODE, std::int32_t{CUBLASLT_MATMUL_MATRIX_SCALE_BLK128x128_32F});
      choose(CUBLASLT_MATMUL_DESC_B_SCALE_MODE, std::int32_t{CUBLASLT_MATMUL_MATRIX_SCALE_VEC128_32F});
      choose(CUBLASLT_MATMUL_DESC_A_SCALE_POINTER, staging.scales_b());
      choose(CUBLASLT_MATMUL_DESC_B_SCALE_POINTER, staging.scales_a());
      return;
    }
#endif
    throw Unsupported("block scaling needs cuBLASLt 12.9 or later, both to build with and to run");
  }

  cublasComputeType_t compute_type(const Variant& peer) const {
    if (peer.emulated) return Emulation::compute_type();
    if (form_.accumulator == DType::fp16) return CUBLAS_COMPUTE_16F;
    if (form_.accumulator == DType::fp64) return CUBLAS_COMPUTE_64F;
    if (form_.accumulator == DType::int32) return CUBLAS_COMPUTE_32I;
    return peer.gemm().a.format == Format::tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F;
  }

  Owned<cublasLtMatrixLayoutOpaque_t> describe_operand(Operand which, std::int64_t lines) const {
    if (has_k_last(which, form_.layout)) return describe_matrix(form_.operands, lines, extents_.k);
    return describe_matrix(form_.operands, extents_.k, lines);
  }

  /// Of a dense row-major matrix.
  Owned<cublasLtMatrixLayoutOpaque_t> describe_matrix(DType type, std::int64_t rows, std::int64_t columns) const {
    auto layout = create(cublas().cublasLtMatrixLayoutCreate, cublas().cublasLtMatrixLayoutDestroy, cuda_type(type),
                         columns, rows, columns);
    if (extents_.batch > 1) {
      set(cublas().cublasLtMatrixLayoutSetAttribute, layout.get(), CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT,
          static_cast<std::int32_t>(extents_.batch));
      set(cublas().cublasLtMatrixLayoutSetAttribute, layout.get(), CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET,
          rows * columns);
    }
    return layout;
  }

  cublasLtHandle_t handle_;
  CublasForm form_;
  GemmExtents extents_;
  std::size_t workspace_bytes_;
  std::optional<Emulation> emulation_;
  Owned<cublasLtMatmulDescOpaque_t> operation_;
  Owned<cublasLtMatrixLayoutOpaque_t> a_;
  Owned<cublasLtMatrixLayoutOpaque_t> b_;
  Owned<cublasLtMatrixLayoutOpaque_t> c_;
};

std::string describe_algorithm(const cublasLtMatmulAlgo_t& algorithm) {
  const auto setting = [&](cublasLtMatmulAlgoConfigAttributes_t attribute) {
    std::int32_t value = 0;
    std::size_t written = 0;
    cublas().cublasLtMatmulAlgoConfigGetAttribute(&algorithm, attribute, &value, sizeof value, &written);
    return value;
  };
  std::string text = fmt::format("cuBLASLt algorithm {}, tile {}, stages {}, option {}",
                                 setting(CUBLASLT_ALGO_CONFIG_ID), setting(CUBLASLT_ALGO_CONFIG_TILE_ID),
                                 setting(CUBLASLT_ALGO_CONFIG_STAGES_ID), setting(CUBLASLT_ALGO_CONFIG_CUSTOM_OPTION));
  if (setting(CUBLASLT_ALGO_CONFIG_SPLITK_NUM) <= 1) return text;
  const std::int32_t scheme = setting(CUBLASLT_ALGO_CONFIG_REDUCTION_SCHEME);
  return fmt::format("{}, K in {} parts reduced in {}", text, setting(CUBLASLT_ALGO_CONFIG_SPLITK_NUM),
                     scheme == CUBLASLT_REDUCTION_SCHEME_INPLACE       ? "place"
                     : scheme == CUBLASLT_REDUCTION_SCHEME_OUTPUT_TYPE ? "the output type"
                                                                       : "the compute type");
}

}  // namespace

Cublas::Cublas() {
  cublasLtHandle_t handle = nullptr;
  check_blas(cublas().cublasLtCreate(&handle), "starting");
  handle_.reset(handle, cublas().cublasLtDestroy);
}

std::string Cublas::version() try {
  const std::size_t version = cublas().cublasLtGetVersion();
  return fmt::format("{}.{}.{}", version / 10000, version / 100 % 100, version % 100);
} catch (const Unsupported&) {
  return {};
}

double Cublas::workspace_bytes(const Problem& problem, const Variant& peer) {
  return static_cast<double>(library_workspace_bytes(problem, peer)) + CublasForm(problem, peer.gemm()).bytes(problem);
}

Launcher Cublas::launcher(const DeviceProblem& device, const Variant& peer, DeviceBuffer& workspace,
                          const Autotuner& autotuner) const {
  const Problem& problem = device.problem;
  const GemmArithmetic& arithmetic = peer.gemm();
  const auto [batch, m, n, k] = gemm_extents(problem);
  const std::string refusal =
      arithmetic.scales_chains()
          ? "cuBLASLt has no algorithm: its block scaling needs Hopper, and rows of a multiple of 16 bytes"
      : is_fp8(arithmetic.a.format)
          ? "cuBLASLt has no algorithm: its fp8 needs Ada or later, and rows of a multiple of 16 bytes"
          : "cuBLASLt has no algorithm for this problem";
  if (std::max({batch, m, n, k}) > INT32_MAX) throw Unsupported(refusal);
  const auto staging = std::make_shared<const Staging>(device, arithmetic, library_workspace_bytes(problem, peer));
  const auto matmul = std::make_shared<const Matmul>(handle_.get(), problem, peer, *staging);
  std::vector<cublasLtMatmulAlgo_t> candidates = matmul->candidates();
  if (candidates.empty()) throw Unsupported(refusal);

  workspace.grow_to(staging->end());
  const auto launch_of = [&](const cublasLtMatmulAlgo_t& algorithm) -> Launch {
    return [=, &workspace](const DeviceProblem& arrays, kernels::Stream stream) {
      const auto [a, b, c] = staging->prepare(arrays, workspace, stream);
      check_blas(matmul->launch(algorithm, a.data, b.data, c.data, workspace.data(), stream), "multiplying");
      staging->finish(c, arrays, stream);
    };
  };
  // Only a launch tells whether an algorithm emulates. One that does not is dropped, since the row claims emulation.
  const auto emulated_bits = [&](const cublasLtMatmulAlgo_t& algorithm) {
    return matmul->emulation()->bits_of([&] { launch_of(algorithm)(device, nullptr); });
  };
  if (peer.emulated) {
    std::erase_if(candidates, [&](const auto& algorithm) { return emulated_bits(algorithm) == 0; });
    if (candidates.empty()) throw Unsupported("cuBLASLt does not emulate on these operands");
  }

  std::vector<Launch> launches(candidates.size());
  std::ranges::transform(candidates, launches.begin(), launch_of);
  const std::size_t chosen = autotuner ? autotuner(launches) : 0;
  std::string algorithm = describe_algorithm(candidates[chosen]);
  if (peer.emulated) algorithm += fmt::format(", emulated with {} bits", emulated_bits(candidates[chosen]));
  return {.launch = launches[chosen],
          .algorithm = algorithm.append(staging->describe()),
          .workspace_bytes = staging->end()};
}

}  // namespace ulpbench::bench
