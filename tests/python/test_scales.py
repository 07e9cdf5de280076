"""`matmul` and `replay` on operands that are already in e4m3, with the caller's scales."""

from typing import Any

import numpy as np
import pytest

import ulpbench
from samples import normal, put, values_of
from ulpbench._arrays import Place
from ulpbench._types import Array

Shape = tuple[int, ...]
SHAPES = [
    ((70, 304), (304, 136)),
    ((3, 20, 272), (272, 130)),
    ((2, 3, 9, 200), (2, 3, 200, 140)),
    ((1, 3000), (3000, 16)),
    ((4, 0), (0, 5)),
]


def blocks(extent: int) -> int:
    return -(-extent // 128)


def quantised(place: Place, variant: str, a_shape: Shape, b_shape: Shape) -> tuple[Array, Array, dict[str, Array]]:
    """Both operands, and their scales as keywords."""
    (*a_batch, m, k), (*b_batch, _, n) = a_shape, b_shape
    by_block = variant == "e4m3-block"
    shapes = {
        "scale_a": (*a_batch, m, blocks(k) if by_block else 1),
        "scale_b": (*b_batch, blocks(k), blocks(n)) if by_block else (*b_batch, 1, n),
    }
    scales = {name: put(place, np.exp(normal(*shape, seed=2)), "fp32") for name, shape in shapes.items()}
    return put(place, normal(*a_shape), "e4m3"), put(place, normal(*b_shape, seed=1), "e4m3"), scales


@pytest.mark.parametrize(("a_shape", "b_shape"), SHAPES)
@pytest.mark.parametrize("variant", ["e4m3-scaled", "e4m3-block"])
def test_a_product_is_that_of_the_dequantised_operands_and_has_the_replays_bits(
    place: Place, variant: str, a_shape: Shape, b_shape: Shape
) -> None:
    a, b, scales = quantised(place, variant, a_shape, b_shape)
    of_a, of_b = (values_of(scale) for scale in scales.values())
    if variant == "e4m3-block":
        k, n = b_shape[-2:]
        of_a, of_b = of_a.repeat(128, -1)[..., :k], of_b.repeat(128, -1).repeat(128, -2)[..., :k, :n]
    true = (values_of(a) * of_a) @ (values_of(b) * of_b)
    replayed = values_of(ulpbench.replay("gemm", a, b, variant=variant, **scales))
    # A chain cuts its sum to 13 bits four times. A scale from the wrong place would err by about 1.
    assert np.linalg.norm(replayed - true) <= 4 * 2**-13 * np.linalg.norm(true)
    np.testing.assert_array_equal(values_of(ulpbench.matmul(a, b, variant, **scales)), replayed)


@pytest.mark.parametrize("variant", ["e4m3-scaled", "e4m3-block"])
def test_slices_of_operands_and_scales_give_the_same_bits(place: Place, variant: str) -> None:
    a, b, scales = quantised(place, variant, (3, 21, 272), (272, 130))
    for rows in (np.s_[:, 1:], np.s_[0, 1:], np.s_[::2]):
        sliced = {**scales, "scale_a": scales["scale_a"][rows]}
        np.testing.assert_array_equal(
            values_of(ulpbench.matmul(a[rows], b, variant, **sliced)),
            values_of(ulpbench.replay("gemm", a[rows], b, variant=variant, **sliced)),
        )


def test_scales_that_do_not_fit_are_refused_with_the_cause(place: Place) -> None:
    a, b, scales = quantised(place, "e4m3-block", (8, 400), (400, 130))
    wide = [put(place, values_of(operand), "fp32") for operand in (a, b)]
    cases: list[tuple[Any, str | None, dict[str, Array], type[Exception], str]] = [
        ((a, b), "e4m3-block", {"scale_b": None}, TypeError, "scale_b: give the scales of both"),
        ((a, b), None, {}, ValueError, "scale_a: only the variants e4m3-scaled, e4m3-block and int8"),
        ((a, b), "e4m3-block", {"scale_b": scales["scale_b"].T}, ValueError, "scale_b: it is 2x4, .* needs 4x2"),
        ((a, b), "e4m3-block", {"scale_a": put(place, np.ones((8, 4)), "fp16")}, TypeError, "scale_a: it holds fp16"),
        (wide, "e4m3-block", {}, ValueError, "must hold e4m3, but a holds fp32"),
    ]
    for (left, right), variant, changes, error, message in cases:
        with pytest.raises(error, match=message):
            ulpbench.matmul(left, right, variant, **{**scales, **changes})


def test_torch_compiles_a_product_with_scales_and_refuses_its_gradient(torch_place: Place) -> None:
    import torch

    a, b, scales = quantised(torch_place, "e4m3-block", (8, 400), (400, 130))

    def layer(a: Array, b: Array, scale_a: Array, scale_b: Array) -> Array:
        return ulpbench.matmul(a, b, "e4m3-block", result_dtype="bf16", scale_a=scale_a, scale_b=scale_b)

    eager = layer(a, b, **scales)
    assert torch.equal(torch.compile(layer, backend="aot_eager", fullgraph=True)(a, b, **scales), eager)
    with pytest.raises(ValueError, match="has no gradient"):
        layer(a, b, scales["scale_a"].requires_grad_(), scales["scale_b"])
