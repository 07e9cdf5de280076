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


def scaled_float(x, scale, dtype):
    top = float(ml_dtypes.finfo(dtype).max)
    return through(np.clip(x.astype(F32) / scale, -top, top), dtype) * scale


def mx(x, dtype, up=False, block=32):
    top, m = float(ml_dtypes.finfo(dtype).max), absmax(x, block).astype(float)
    exponent = np.ceil(np.log2(m / top)) if up else np.floor(np.log2(m)) - np.floor(np.log2(top))
    return scaled_float(x, np.exp2(exponent).astype(F32), dtype)


def nvfp4(x):
    t = abs(x).astype(F32).max() / F32(2688)
    s = through(np.clip(absmax(x, 16) / F32(6) / t, 2**-6, 448), E4M3)
    return through(np.clip(x.astype(F32) * (1 / t / s), -6, 6), E2M1) * (s * t)
