"""`check` on the fused fp16 kernels of a transformer, each as it should be and with the usual mistakes."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pytest

import ulpbench
from samples import normal
from ulpbench._types import Array

f16, f32 = np.float16, np.float32


def attention(q: Array, k: Array, v: Array) -> Array:
    scores = q @ k.T / q.shape[1] ** 0.5
    scores[np.triu_indices(len(q), 1)] = -np.inf
    weights = np.exp(scores - scores.max(1, keepdims=True))
    return weights / weights.sum(1, keepdims=True) @ v


def flash_attention(q: Array, k: Array, v: Array, mistake: str = "") -> Array:
    """An online softmax over tiles of 32 keys. The weights go into the second product as fp16."""
    scores = q.astype(f32) @ k.T.astype(f32) / q.shape[1] ** 0.5
    scores[np.triu_indices(len(q), 2 if mistake == "sees the next token" else 1)] = -np.inf
    largest, denominator, numerator = scores[:, :1], f32(0), f32(0)
    for start in range(0, len(k) - 31 * (mistake == "drops the partial tile"), 32):
        tile = scores[:, start : start + 32]
        before, largest = largest, np.maximum(largest, tile.max(1, keepdims=True))
        weights, correction = np.exp(tile - largest), np.exp(before - largest)
        denominator = denominator * correction + weights.sum(1, keepdims=True)
        numerator = numerator * (1 if mistake == "does not rescale" else correction)
        numerator = numerator + weights.astype(f16).astype(f32) @ v[start : start + 32].astype(f32)
    return (numerator / denominator).astype(f16)


def rms_norm(x: Array, weight: Array) -> Array:
    return weight * x / np.sqrt(np.mean(x * x, 1, keepdims=True) + 1e-6)


def fused_rms_norm(x: Array, weight: Array, mistake: str = "") -> Array:
    """It rounds to fp16 both before and after the weight."""
    squares = np.square(x[:, :-32] if mistake == "skips the last warp" else x, dtype=f32)
    return weight * (x / np.sqrt(squares.sum(1, keepdims=True) / x.shape[1] + 1e-6)).astype(f16)


def linear_gelu(x: Array, weight: Array, bias: Array) -> Array:
    y = x @ weight + bias
    return y / 2 * (1 + np.tanh((2 / np.pi) ** 0.5 * (y + 0.044715 * y**3)))


def fused_linear_gelu(x: Array, weight: Array, bias: Array, mistake: str = "") -> Array:
    times = 2 if mistake == "adds the bias twice" else 1
    return linear_gelu(x.astype(f32), weight.astype(f32), times * bias.astype(f32)).astype(f16)


ATTENTION = flash_attention, attention, list(normal(3, 132, 32))
NORM = fused_rms_norm, rms_norm, [normal(32, 2080), 1 + normal(2080) / 8]
LINEAR = fused_linear_gelu, linear_gelu, [normal(32, 256), normal(256, 48) / 16, normal(48) / 50]


def verdict(function: Callable[..., Any], reference: Callable[..., Any], args: list[Array]) -> str:
    return ulpbench.check(function, reference, tuple(x.astype(f16) for x in args)).verdict


@pytest.mark.parametrize("case", [ATTENTION, NORM, LINEAR], ids=lambda case: case[1].__name__)
def test_the_fused_kernel_passes_and_so_does_the_reference_in_fp16(case: Any) -> None:
    kernel, reference, args = case
    assert verdict(kernel, reference, args) == "arithmetic"
    assert verdict(reference, reference, args) == "arithmetic"


@pytest.mark.parametrize(
    ("case", "mistake"),
    [
        (ATTENTION, "does not rescale"),
        (ATTENTION, "drops the partial tile"),
        (ATTENTION, "sees the next token"),
        (NORM, "skips the last warp"),
        (LINEAR, "adds the bias twice"),
    ],
)
def test_a_mistake_is_a_fault(case: Any, mistake: str) -> None:
    kernel, reference, args = case
    assert verdict(partial(kernel, mistake=mistake), reference, args) == "fault"
