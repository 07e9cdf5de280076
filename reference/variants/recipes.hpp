// How to get each variant's arithmetic from other libraries. This is the only copy of that advice: `list` and `pick`
// print it, and `explain` quotes the recipe of the variant that cures what it found.
//
// Whatever stands between backticks is code, and the tests run it as it is written, in order:
// tests/python/test_recipes_gpu.py for PyTorch, Triton and JAX, and tests/recipes/cub_test.cu for CUB. The last piece
// gives the result. A product's operands are a and b, a sum's terms are x, and a Triton product is one step of the loop
// over K, which adds to acc. A library has no entry where it cannot be relied on to give the variant's error.
#pragma once

#include "ulpbench/variants.hpp"

namespace ulpbench::recipes {

// Products.

inline constexpr Equivalents kFp64{
    .cublas = "cublasDgemm",
    .pytorch = "`a.double() @ b.double()`",
    .jax = R"(`jax.config.update("jax_enable_x64", True)`, then `a.astype(jnp.float64) @ b.astype(jnp.float64)`)"};

inline constexpr Equivalents kFp64Emulated{.cublas =
                                               "CUDA_R_64F operands with CUBLAS_COMPUTE_64F_EMULATED_FIXEDPOINT and "
                                               "CUBLAS_EMULATION_STRATEGY_EAGER (from cuBLAS 13.1)"};

// Not allow_tf32: mixing that switch with this one makes torch.compile raise.
inline constexpr Equivalents kFp32{
    .cublas = "CUDA_R_32F operands with CUBLAS_COMPUTE_32F",
    .pytorch = R"(`torch.set_float32_matmul_precision("highest")`, then `a @ b` outside autocast)",
    .triton = R"(`acc = tl.dot(a, b, acc, input_precision="ieee")`)",
    .jax = R"(`jnp.matmul(a, b, precision="highest")`)"};

inline constexpr Equivalents kTf32Truncated{
    .triton = R"(`acc = tl.dot(a, b, acc, input_precision="tf32")`, which is its default for fp32)"};

// The two roundings to nearest differ only in ties, and have the same error.
inline constexpr Equivalents kTf32{
    .cublas = "CUDA_R_32F operands with CUBLAS_COMPUTE_32F_FAST_TF32",
    .pytorch = R"(`torch.set_float32_matmul_precision("high")`, then `a @ b`)",
    .triton = R"(round first, with `a = tl.inline_asm_elementwise("cvt.rna.tf32.f32 $0, $1;", "=r,r", [a], )"
              R"(tl.float32, True, 1)` and `b = tl.inline_asm_elementwise("cvt.rna.tf32.f32 $0, $1;", "=r,r", [b], )"
              R"(tl.float32, True, 1)`, then `acc = tl.dot(a, b, acc)`)",
    .jax = R"(`jnp.matmul(a, b, precision="high")`, which is its default on a GPU)"};

inline constexpr Equivalents kFp16{
    .cublas =
        "CUDA_R_16F operands, CUBLAS_COMPUTE_32F and a CUDA_R_32F result (for a 16-bit result, keep partial sums in "
        "fp32 with CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION; cuBLASLt ignores that mode, and needs "
        "CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK set to CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE)",
    .pytorch =
        "`torch.mm(a.half(), b.half(), out_dtype=torch.float32)`, or bmm (@ and linear take no out_dtype and round "
        "the result to fp16; to keep their sums in fp32, set allow_fp16_accumulation and "
        "allow_fp16_reduced_precision_reduction to False in torch.backends.cuda.matmul)",
    .triton = "`acc = tl.dot(a.to(tl.float16), b.to(tl.float16), acc)`, with acc in tl.float32 and stored uncast",
    .jax = "`jnp.matmul(a.astype(jnp.float16), b.astype(jnp.float16), preferred_element_type=jnp.float32)`"};

inline constexpr Equivalents kBf16{
    .cublas =
        "CUDA_R_16BF operands, CUBLAS_COMPUTE_32F and a CUDA_R_32F result (for a 16-bit result, keep partial sums in "
        "fp32 with CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION; cuBLASLt ignores that mode, and needs "
        "CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK set to CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE)",
    .pytorch =
        "`torch.mm(a.bfloat16(), b.bfloat16(), out_dtype=torch.float32)`, or bmm (@ and linear take no out_dtype and "
        "round the result to bf16; to keep their sums in fp32, set allow_bf16_reduced_precision_reduction to False in "
        "torch.backends.cuda.matmul)",
    .triton = "`acc = tl.dot(a.to(tl.bfloat16), b.to(tl.bfloat16), acc)`, with acc in tl.float32 and stored uncast",
    .jax = "`jnp.matmul(a.astype(jnp.bfloat16), b.astype(jnp.bfloat16), preferred_element_type=jnp.float32)`"};

inline constexpr Equivalents kFp16Accumulator{
    .cublas = "CUDA_R_16F operands and result with CUBLAS_COMPUTE_16F",
    .pytorch = "`torch.backends.cuda.matmul.allow_fp16_accumulation = True`, then `a.half() @ b.half()`",
    .triton = "`acc = tl.dot(a.to(tl.float16), b.to(tl.float16), acc, out_dtype=tl.float16)`, with acc in tl.float16"};

inline constexpr Equivalents kE4m3{
    .cublas = "cublasLtMatmul on CUDA_R_8F_E4M3 operands, without CUBLASLT_MATMUL_DESC_FAST_ACCUM",
    .pytorch =
        "`one = torch.ones((), device=a.device)`, then `torch._scaled_mm(a.to(torch.float8_e4m3fn), "
        "b.to(torch.float8_e4m3fn), one, one, out_dtype=torch.float32, use_fast_accum=False)`, with b column-major",
    .triton =
        "`acc = tl.dot(a.to(tl.float8e4nv), b.to(tl.float8e4nv), acc, max_num_imprecise_acc=128)`, with BLOCK_K of "
        "128 (that limit may not exceed BLOCK_K, and only Hopper heeds it)",
    .jax = R"(`jnp.matmul(a.astype(jnp.float8_e4m3fn), b.astype(jnp.float8_e4m3fn), precision="ANY_F8_ANY_F8_F32", )"
           R"(preferred_element_type=jnp.float32)`)"};

inline constexpr Equivalents kE5m2{
    .triton =
        "`acc = tl.dot(a.to(tl.float8e5), b.to(tl.float8e5), acc, max_num_imprecise_acc=128)`, with BLOCK_K of 128 "
        "(that limit may not exceed BLOCK_K, and only Hopper heeds it)"};

inline constexpr Equivalents kE4m3Fast{
    .cublas = "cublasLtMatmul on CUDA_R_8F_E4M3 operands, with CUBLASLT_MATMUL_DESC_FAST_ACCUM",
    .pytorch =
        "`one = torch.ones((), device=a.device)`, then `torch._scaled_mm(a.to(torch.float8_e4m3fn), "
        "b.to(torch.float8_e4m3fn), one, one, out_dtype=torch.float32, use_fast_accum=True)`, with b column-major",
    .triton = "`acc = tl.dot(a.to(tl.float8e4nv), b.to(tl.float8e4nv), acc)` on Hopper"};

inline constexpr Equivalents kE5m2Fast{.triton = "`acc = tl.dot(a.to(tl.float8e5), b.to(tl.float8e5), acc)` on Hopper"};

inline constexpr Equivalents kE4m3Scaled{
    .cublas = "cublasLtMatmul on CUDA_R_8F_E4M3 operands, with CUBLASLT_MATMUL_MATRIX_SCALE_OUTER_VEC_32F",
    .pytorch =
        "`sa = a.abs().amax(1, keepdim=True).clamp(min=1e-30) / 448` and `sb = b.abs().amax(0, keepdim=True)"
        ".clamp(min=1e-30) / 448`, then `torch._scaled_mm((a / sa).to(torch.float8_e4m3fn), (b / sb)"
        ".to(torch.float8_e4m3fn), sa, sb, out_dtype=torch.float32)`, with b column-major (other GPUs than Hopper "
        "need a 16-bit out_dtype)"};

inline constexpr Equivalents kE4m3Block{
    .cublas =
        "cublasLtMatmul on CUDA_R_8F_E4M3 operands, with CUBLASLT_MATMUL_MATRIX_SCALE_VEC128_32F for A and "
        "CUBLASLT_MATMUL_MATRIX_SCALE_BLK128x128_32F for B (Hopper, from CUDA 12.9)",
    .pytorch =
        "`x = a.unflatten(1, (-1, 128))` and `w = b.T.unflatten(1, (-1, 128)).unflatten(0, (-1, 128))`, "
        "`sa = x.abs().amax(2, keepdim=True).clamp(min=1e-4) / 448` and "
        "`sb = w.abs().amax((1, 3), keepdim=True).clamp(min=1e-4) / 448`, then "
        "`torch._scaled_mm((x / sa).to(torch.float8_e4m3fn).flatten(1), (w / sb).to(torch.float8_e4m3fn)"
        ".reshape(b.T.shape).T, sa[:, :, 0].T.contiguous().T, sb[:, 0, :, 0].T, out_dtype=torch.float32)`, with b "
        "column-major, N a multiple of 128 and K of 512 (Hopper, from CUDA 12.9)"};

inline constexpr Equivalents kInt8{
    .cublas = "cublasLtMatmul on CUDA_R_8I operands with CUBLAS_COMPUTE_32I, and the scales in a pass of your own",
    .pytorch =
        "`sa = a.abs().amax(1, keepdim=True).clamp(min=1e-30) / 127` and `sb = b.abs().amax(0, keepdim=True)"
        ".clamp(min=1e-30) / 127`, then `torch._int_mm((a / sa).round().char(), (b / sb).round().char()) * sa * sb`, "
        "with b column-major"};

// Triton's chains are as long as BLOCK_K.
inline constexpr Equivalents kBf16x3{.triton =
                                         R"(`acc = tl.dot(a, b, acc, input_precision="bf16x3")`, with BLOCK_K of 64)"};
inline constexpr Equivalents kTf32x3{.triton =
                                         R"(`acc = tl.dot(a, b, acc, input_precision="tf32x3")`, with BLOCK_K of 32)"};

// Sums.

inline constexpr Equivalents kSequentialSum{.cublas = "a loop in one thread"};

inline constexpr Equivalents kAtomicSum{
    .cublas = "atomicAdd for each element",
    .pytorch = "`x.new_zeros(1, dtype=torch.float32).index_add_(0, torch.zeros_like(x, dtype=torch.long), x.float())`",
    .triton = "`tl.atomic_add(y + tl.zeros(x.shape, tl.int32), x.to(tl.float32))`",
    .jax = "`jnp.zeros(1, jnp.float32).at[jnp.zeros(x.shape, int)].add(x.astype(jnp.float32))`"};

inline constexpr Equivalents kBlockAtomicSum{.cublas = "cub::BlockReduce<float, THREADS>, then atomicAdd",
                                             .triton = "`tl.atomic_add(y, tl.sum(x.to(tl.float32)))`"};

inline constexpr Equivalents kWideSum{
    .cublas =
        "`cub::DeviceReduce::Reduce(scratch, bytes, x, y, n, cuda::std::plus<float>{}, 0.0F)` (Sum does not compile "
        "from 16-bit terms to a float)",
    .pytorch = "`torch.sum(x, dtype=torch.float32)`",
    .triton = "`tl.sum(x.to(tl.float32))`",
    .jax = "`jnp.sum(x, dtype=jnp.float32)`"};

inline constexpr Equivalents kNarrowSum{
    .cublas = "`cub::DeviceReduce::Sum(scratch, bytes, x, y, n)`, with y of the terms' type", .triton = "`tl.sum(x)`"};

inline constexpr Equivalents kFp64Sum{
    .cublas = "`cub::DeviceReduce::Reduce(scratch, bytes, x, y, n, cuda::std::plus<double>{}, 0.0)`",
    .pytorch = "`torch.sum(x, dtype=torch.float64)`",
    .triton = "`tl.sum(x.to(tl.float64))`",
    .jax = R"(`jax.config.update("jax_enable_x64", True)`, then `jnp.sum(x, dtype=jnp.float64)`)"};

// One element of the affine map, from a row r0, r1, r2, t and a vector b0, b1, b2.

inline constexpr Equivalents kFusedAffine{.cublas = "__fmaf_rn, or nvcc --fmad=true (the default)",
                                          .triton = "`tl.fma(r2, b2, tl.fma(r1, b1, r0 * b0)) + t`"};

inline constexpr Equivalents kSeparateAffine{
    .cublas = "__fmul_rn and __fadd_rn, or nvcc --fmad=false",
    .pytorch = "`r0 * b0 + r1 * b1 + r2 * b2 + t` outside torch.compile",
    .triton = "`r0 * b0 + r1 * b1 + r2 * b2 + t`, launched with enable_fp_fusion=False",
    .jax = "`r0 * b0 + r1 * b1 + r2 * b2 + t` outside jax.jit"};

inline constexpr Equivalents kReorderedAffine{.cublas = "__fmaf_rn, starting from t",
                                              .triton = "`tl.fma(r2, b2, tl.fma(r1, b1, tl.fma(r0, b0, t)))`"};

inline constexpr Equivalents kFp64Affine{
    .cublas = "operands cast to double",
    .pytorch = "`r0.double() * b0 + r1.double() * b1 + r2.double() * b2 + t`",
    .triton = "`r0.to(tl.float64) * b0 + r1.to(tl.float64) * b1 + r2.to(tl.float64) * b2 + t`",
    .jax = R"(`jax.config.update("jax_enable_x64", True)`, then )"
           R"(`r0.astype(jnp.float64) * b0 + r1.astype(jnp.float64) * b1 + r2.astype(jnp.float64) * b2 + t`)"};

}  // namespace ulpbench::recipes
