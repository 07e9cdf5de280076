"""`check` on large arrays: a reference that runs in pieces, and what does not fit in memory."""

import operator
from typing import Any

import numpy as np
import pytest

import ulpbench
from ulpbench._types import Array


def normal(*shape: int) -> Array:
    return np.random.default_rng(0).standard_normal(shape, np.float32)


def rms_norm(x: Array, w: Array) -> Array:
    return x * ((x * x).mean(-1)[..., None] + 1e-6) ** -0.5 * w


@pytest.mark.parametrize("axis", [0, 1, -2])
def test_pieces_give_the_report_of_the_whole(axis: int) -> None:
    args, lengths = (normal(50, 50, 300), normal(300)), set()

    def reference(x: Array, w: Array) -> Any:
        lengths.add(x.shape[axis])
        return rms_norm(x, w)

    whole = ulpbench.check(rms_norm, rms_norm, args)
    assert whole.passed
    assert str(ulpbench.check(rms_norm, reference, args, batch_axis=(axis, None))) == str(whole)
    assert max(lengths) < 50


@pytest.mark.parametrize("framework", ["torch", "jax.numpy"])
def test_the_gradient_of_a_shared_argument_adds_up_over_pieces(framework: str) -> None:
    module = pytest.importorskip(framework)
    args = module.asarray(normal(2048, 512)), module.asarray(normal(512))
    report = ulpbench.check(operator.mul, operator.mul, args, gradients=True, batch_axis=(0, None))
    assert [output["verdict"] for output in report.to_dict()["outputs"]] == ["arithmetic"] * 3


def test_a_reference_that_writes_its_argument_runs_in_pieces() -> None:
    def halve(x: Array) -> None:
        x /= 2

    assert ulpbench.check(halve, halve, (normal(1100, 512),), batch_axis=0).verdict == "exact"


def test_a_large_result_that_passes_needs_one_moved_run_and_a_wrong_element_still_shows() -> None:
    x, runs = normal(1 << 22), []

    def reference(x: Array) -> Array:
        runs.append(x.dtype)
        return 3 * x

    assert ulpbench.check(lambda x: 3 * x, reference, (x,)).passed
    assert len(runs) == 3  # the true answer, fp32, and moved arguments
    report = ulpbench.check(lambda x: 3 * x + (np.arange(x.size) == 3_000_001).astype(x.dtype) / 100, reference, (x,))
    assert report.to_dict()["outputs"][0]["where"] == "element [3000001]"


@pytest.mark.parametrize(
    ("batch_axis", "message"),
    [
        (0, r"args\[1\] has 8 entries along it, and args\[0\] has 4"),
        (1, r"args\[1\] has no axis 1"),
        ((0,), "it has 1 entries, and args has 2"),
        ((None, None), "it names no axis"),
        ("rows", "expected an axis"),
        ((0, None), "the reference's result does not have the batch along axis 0"),
    ],
)
def test_a_batch_axis_that_does_not_fit_is_refused(batch_axis: Any, message: str) -> None:
    def loss(x: Array, w: Array) -> Array:
        return (x * w).mean()

    with pytest.raises((TypeError, ValueError), match=f"^batch_axis: {message}"):
        ulpbench.check(loss, loss, (normal(4, 8), normal(8)), batch_axis=batch_axis)


def test_what_cannot_fit_is_refused_with_its_size() -> None:
    def never(x: Array) -> Array:
        raise AssertionError

    with pytest.raises(ValueError, match=r"^args: the check is too large: it needs 1.64e\+04 GiB"):
        ulpbench.check(never, never, (np.broadcast_to(np.float32(1), (1 << 20, 1 << 20)),))
    with pytest.raises(ValueError, match=r"^args: the check is too large: it needs 3.28e\+04 GiB"):
        ulpbench.check(never, lambda x: np.broadcast_to(x, (1 << 30, 1 << 10)), (normal(1 << 10),))


def test_one_array_cannot_be_both_batched_and_shared() -> None:
    x = normal(1100, 512)
    with pytest.raises(ValueError, match=r"^batch_axis: args\[0\] and args\[1\] are one array"):
        ulpbench.check(np.inner, np.inner, (x, x), batch_axis=(0, None))


def test_a_reference_that_fails_on_a_piece_points_to_the_batch_axis() -> None:
    with pytest.raises(ValueError, match=r"^reference: .* check that batch_axis fits"):
        ulpbench.check(np.multiply, np.multiply, (normal(1024, 1024), normal(1024)), batch_axis=0)
