"""Quantisers as libraries spell them, in NumPy. Each takes lines along the last axis and returns the decoded values."""

import ml_dtypes
import numpy as np

BF16, E4M3, E2M1 = ml_dtypes.bfloat16, ml_dtypes.float8_e4m3fn, ml_dtypes.float4_e2m1fn
F32 = np.float32


def through(x, dtype):
    return np.asarray(x).astype(dtype).astype(F32)


def of_blocks(x, block, reduce):
    """`reduce` of each block, repeated for each of its values."""
    x = x.astype(F32)
    found = reduce.reduceat(x, np.arange(0, x.shape[-1], block), axis=-1)
    return found.repeat(block, -1)[..., : x.shape[-1]]


def absmax(x, block):
    return of_blocks(abs(x), block, np.maximum)


def symmetric(x, block, bits, top=None, scale_type=F32, quotient_type=F32):
    half = 2 ** (bits - 1)
    scale = through(absmax(x, block) / F32(top or half - 1), scale_type)
    return np.clip(np.rint(through(x.astype(F32) / scale, quotient_type)), -half, half - 1) * scale


def asymmetric(x, block, bits, scale_type=F32):
    low, high = np.minimum(of_blocks(x, block, np.minimum), 0), np.maximum(of_blocks(x, block, np.maximum), 0)
    scale = through((high - low) / F32(2**bits - 1), scale_type)
    zero = np.rint(-low / scale)
    return (np.clip(np.rint(x.astype(F32) / scale) + zero, 0, 2**bits - 1) - zero) * scale


def in_bf16(x, block, bits, zero_point, reciprocal):
    """Every step is in bf16. With the reciprocal as in torchao, and without as in compressed-tensors."""
    half = 2 ** (bits - 1)
    low, high = (of_blocks(x, block, reduce).astype(BF16) for reduce in (np.minimum, np.maximum))
    scale = (high - low) / BF16(2 * half - 1) if zero_point else np.maximum(high, -low) / BF16(half - 0.5)
    if reciprocal:
        zero = (-half - np.rint(low / scale).astype(F32)) * zero_point
        codes = np.rint(x * (BF16(1) / scale)).astype(F32) + zero
    else:
        zero = np.rint(BF16(-half) - low / scale) * BF16(zero_point)
        codes = np.rint(x / scale + zero).astype(F32)
    return through((np.clip(codes, -half, half - 1) - zero.astype(F32)) * scale.astype(F32), BF16)


def signed(x, block):
    """GGUF's Q4_0. The first value of the largest magnitude becomes -8."""
    blocks = x.astype(F32).reshape(-1, block)
    scale = np.take_along_axis(blocks, abs(blocks).argmax(1, keepdims=True), 1) / F32(-8)
    return ((np.minimum(np.floor(blocks * (1 / scale) + F32(8.5)), 15) - 8) * through(scale, "f2")).reshape(x.shape)


def with_offset(x, block):
    """GGUF's Q4_1."""
    low = of_blocks(x, block, np.minimum)
    scale = (of_blocks(x, block, np.maximum) - low) / F32(15)
    return np.floor((x.astype(F32) - low) * (1 / scale) + F32(0.5)) * through(scale, "f2") + through(low, "f2")


def with_middle_offset(x, block, product_type):
    """torchao's default int4, in bf16. PyTorch's kernel decodes it in one rounding, and `dequantize` in two."""
    low, high = (of_blocks(x, block, reduce).astype(BF16) for reduce in (np.minimum, np.maximum))
    scale = (high - low) / BF16(15)
    middle = low + scale * BF16(8)
    codes = np.clip(np.rint((x - (middle - scale * BF16(8))) / scale).astype(F32), 0, 15) - 8
    return through(through(codes * scale.astype(F32), product_type) + middle.astype(F32), BF16)


def scaled_float(x, scale, dtype):
    top = float(ml_dtypes.finfo(dtype).max)
    return through(np.clip(x.astype(F32) / scale, -top, top), dtype) * scale


def mx(x, dtype, up=False, block=32):
    top, m = float(ml_dtypes.finfo(dtype).max), absmax(x, block).astype(float)
    exponent = np.ceil(np.log2(m / top)) if up else np.floor(np.log2(m)) - np.floor(np.log2(top))
    return scaled_float(x, np.exp2(exponent).astype(F32), dtype)


def mxfp4_of_rounded_absmax(x):
    fraction, exponent = np.frexp(absmax(x, 32))
    return scaled_float(x, np.exp2(exponent - 3 + (fraction >= 7 / 8)).astype(F32), E2M1)


def nvfp4_with_global_scale(x, dtype):
    """As in compressed-tensors, which computes in the weight's type."""
    g = through(through(1 / abs(x).astype(F32).max(), dtype) * F32(2688), dtype)
    s = through(np.minimum(g * through(absmax(x, 16) / F32(6), dtype), 448), E4M3)
    return scaled_float(x, np.where(s == 0, 1, s) / g, E2M1)


def nvfp4(x):
    t = abs(x).astype(F32).max() / F32(2688)
    s = through(np.clip(absmax(x, 16) / F32(6) / t, 2**-6, 448), E4M3)
    return through(np.clip(x.astype(F32) * (1 / t / s), -6, 6), E2M1) * (s * t)
