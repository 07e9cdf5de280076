"""The causes that `check` finds by experiment, on faults that are known by construction."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pytest

import ulpbench
from ulpbench._types import Array

Function = Callable[..., Any]


def normal(*shape: int, seed: int = 0) -> Array:
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


def first_cause(function: Function, reference: Function, *args: Any) -> tuple[str, str]:
    """Its tag, and the whole report on one line."""
    report = ulpbench.check(function, reference, args)
    assert report.verdict == "fault"
    return report.to_dict()["outputs"][0]["causes"][0]["tag"], " ".join(str(report).split())


def as_if_dense(x: Array) -> Array:
    return np.lib.stride_tricks.as_strided(x, strides=(x.shape[1] * x.itemsize, x.itemsize))


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_an_ignored_stride_is_named_with_its_argument(dtype: Any) -> None:
    x, y = normal(32, 96).astype(dtype)[:, :64], normal(32, 96, seed=1).astype(dtype)[:, :64]
    tag, text = first_cause(lambda x, y: x * as_if_dense(y), np.multiply, x, y)
    assert tag == "operand-stride"
    assert "right on a dense copy of args[1]." in text
    assert text.count("to do") == 1


def test_a_wrong_formula_on_a_view_is_not_blamed_on_strides_or_precision() -> None:
    tag, text = first_cause(np.cos, np.sin, normal(64, 32).T)
    assert tag == "large-error"
    assert "stride" not in text
    assert "expect" not in text


def test_adding_to_a_result_that_was_not_zeroed_is_found() -> None:
    junk = [1.0]

    def column_sums(x: Array) -> Array:
        sums = np.empty(x.shape[1], x.dtype)
        if junk:  # The first call's memory is not left to chance.
            sums[:] = junk.pop()
        for row in x:
            sums += row
        return sums

    tag, text = first_cause(column_sums, lambda x: x.sum(0), normal(8, 100))
    assert tag == "unwritten-region"
    assert "on zeroed memory the result is right" in text


def test_a_fault_that_does_not_come_again_is_reported_as_such() -> None:
    offsets = [1.0]
    tag, _ = first_cause(lambda x: np.sin(x) + (offsets.pop() if offsets else 0), np.sin, normal(8, 64))
    assert tag == "stale-state"


def test_a_run_in_fp32_tells_an_overflow_from_a_division_of_zeros() -> None:
    x = (300 * np.abs(normal(8, 64))).astype(np.float16)
    with np.errstate(all="ignore"):
        assert "in fp32 these are finite" in first_cause(lambda x: np.sqrt(x * x), np.abs, x)[1]
        x[0] = 0
        assert "It happens in fp32 too" in first_cause(lambda x: x / x * x, np.abs, x)[1]


def routed(x: Array, weights: Array) -> Array:
    return x * weights[:, :1] / weights.sum(-1, keepdims=True)


@pytest.mark.parametrize(
    ("function", "reference", "finding"),
    [
        (lambda x, w: x * w[:, :1], routed, "in proportion to the row's sum of args[1]"),
        (lambda x, w: x / w.sum(-1, keepdims=True), routed, "in inverse proportion to column 0 of args[1]"),
        (lambda x, w: x * np.roll(w, 1, 0)[:, 1:], lambda x, w: x * w[:, 1:], "another row's value of column 1"),
        (lambda x, w: routed(x, w) * (1 + np.abs(normal(64, 1, seed=3))), routed, "a factor of its own, from 1"),
    ],
    ids=["not normalised", "left out", "of another row", "unrelated"],
)
def test_row_factors_are_held_against_routing_weights(function: Function, reference: Function, finding: str) -> None:
    tag, text = first_cause(function, reference, normal(64, 128), np.exp(normal(64, 2, seed=1)))
    assert tag == "row-factors"
    assert finding in text
    assert "epsilon" not in text


def test_a_wrong_epsilon_is_measured() -> None:
    def norm(epsilon: float) -> Function:
        return lambda x: x / np.sqrt((x * x).mean(-1, keepdims=True) + epsilon)

    _, text = first_cause(norm(1e-5), norm(1e-6), normal(64, 128) * np.exp(normal(64, 1, seed=1)) / 50)
    assert "as if 9e-06 were added to the row's mean square of args[0]" in text
    assert "Check the epsilon" in text
