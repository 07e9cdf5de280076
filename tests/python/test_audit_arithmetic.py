"""What `audit` reports of the arithmetic of NumPy kernels, each sound and with traits known by construction."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pytest

import ulpbench
from ulpbench._types import Array

f16, f32, f64 = np.float16, np.float32, np.float64
RANDOM = np.random.default_rng(0)


def narrowed(x: Array, fraction_bits: int, rounding: str) -> Array:
    """Rounds the bits of fp32 values, as a GPU's conversions do."""
    bits, dropped = x.astype(f32).view(np.uint32), 23 - fraction_bits
    half = 1 << dropped - 1
    carry = {"toward-zero": 0, "nearest-away": half, "nearest-even": half - 1 + (bits >> dropped & 1)}[rounding]
    return np.where(np.isfinite(x), (bits + carry >> dropped << dropped).view(f32), x)


def tiled(a: Array, b: Array, accumulator: type = f32) -> Array:
    c = np.zeros((len(a), b.shape[1]), accumulator)
    for k in range(0, len(b), 32):
        c = (c + a[:, k : k + 32].astype(f64) @ b[k : k + 32].astype(f64)).astype(accumulator)
    return c


def parts_of_k(a: Array, b: Array, count: int) -> list[Array]:
    return [tiled(*part) for part in zip(np.array_split(a, count, 1), np.array_split(b, count), strict=True)]


def with_atomics(a: Array, b: Array) -> Array:
    return sum(RANDOM.permutation(parts_of_k(a, b, 6)).astype(f16))


def splits_few_rows(a: Array, b: Array) -> Array:
    return sum(parts_of_k(a, b, 3 if len(a) <= 8 else 1))


def flushes(a: Array, b: Array) -> Array:
    return tiled(*(x * (abs(x) >= 2**-126) for x in (a, b)))


def read(operation: str, kernel: Callable[..., Array], dtype: str) -> dict[str, Any]:
    limit = (48, 48, 1024) if operation == "gemm" else (48, 1024)
    with np.errstate(all="ignore"):
        report = ulpbench.audit(operation, kernel, dtype=dtype, array="numpy", max_shape=limit, calls=600)
    assert report.verdict == "sound", report
    return report.to_dict()["arithmetic"]


def conversion(found: dict[str, Any]) -> tuple[int, str]:
    return found["fraction_bits"], found["rounding"]


@pytest.mark.parametrize("rounding", ["toward-zero", "nearest-away", "nearest-even"])
def test_the_three_ways_to_make_tf32_are_told_apart(rounding: str) -> None:
    found = read("gemm", lambda a, b: tiled(narrowed(a, 10, rounding), narrowed(b, 10, rounding)), "fp32")
    assert conversion(found["a"]) == conversion(found["b"]) == (10, rounding)
    assert (found["deterministic"], found["batch_invariant"], found["flushes_subnormals"]) == (True, True, False)


def test_each_operand_has_its_own_conversion() -> None:
    found = read("gemm", lambda a, b: tiled(a, narrowed(b, 7, "nearest-even")), "fp32")
    assert (found["a"]["fraction_bits"], conversion(found["b"])) == (23, (7, "nearest-even"))


def test_a_truncated_result_is_not_taken_for_a_narrow_accumulator() -> None:
    found = read("gemm", lambda a, b: narrowed(tiled(a, b), 10, "toward-zero").astype(f16), "fp16")
    assert (conversion(found["result"]), found["accumulator"]["fraction_bits"]) == ((10, "toward-zero"), 23)


def test_an_fp16_accumulator_is_found_in_a_product_and_in_a_sum() -> None:
    assert read("gemm", lambda a, b: tiled(a, b, f16), "fp16")["accumulator"]["fraction_bits"] == 10
    assert read("sum", lambda x: np.cumsum(x, -1)[..., -1], "fp16")["accumulator"]["fraction_bits"] == 10


@pytest.mark.parametrize(
    ("kernel", "dtype", "traits"),
    [
        (with_atomics, "fp16", {"deterministic": False}),
        (splits_few_rows, "fp32", {"deterministic": True, "batch_invariant": False}),
        (flushes, "fp32", {"flushes_subnormals": True}),
    ],
)
def test_a_harmless_trait_is_reported(kernel: Callable[..., Array], dtype: str, traits: dict[str, bool]) -> None:
    found = read("gemm", kernel, dtype)
    assert {name: found[name] for name in traits} == traits
