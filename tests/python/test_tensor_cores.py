"""The replay against recordings of an H100 and an H200, and against the published model of each other architecture."""

from pathlib import Path

import numpy as np
import pytest

import ulpbench
from ulpbench._types import Array

# Eight rows and columns of each recorded d = a·b + c, with K = 64, under the names CARD_PATH_FORMAT_VALUES.a to .d.
EXCERPTS = dict(np.load(Path(__file__).parent.parent / "reference/recordings/excerpts.npz"))
VARIANTS = {"tf32": "tf32-trunc", "fp16acc16": "fp16-acc16", "e4m3": "e4m3-fast", "e5m2": "e5m2-fast"}


def bits(values: Array) -> list[list[int]]:
    """With all NaNs made equal."""
    return np.where(np.isnan(values), np.nan, values).astype(np.float32).view(np.uint32).tolist()


@pytest.mark.parametrize("recording", sorted({name[:-2] for name in EXCERPTS}))
def test_the_replay_gives_the_recorded_bits(recording: str) -> None:
    _, path, format, _ = recording.split("_")
    a, b, c, d = (EXCERPTS[f"{recording}.{name}"] for name in "abcd")
    dtype = {"tf32": "fp32", "fp16acc16": "fp16"}.get(format, format)
    replayed = ulpbench.replay("gemm", a, b, add=c, variant=VARIANTS.get(format, format), dtype=dtype, path=path)
    assert bits(replayed) == bits(d)


def dot(a: list[float], b: list[float], variant: str, arch: str) -> float:
    row, column = np.array([a], np.float32), np.array([b], np.float32).T
    return float(ulpbench.replay("gemm", row, column, variant=variant, arch=arch)[0, 0])


# The figures below are those of Khattak and Mikaitis, "Accurate Models of NVIDIA Tensor Cores" (doi 10.1145/3830409).
@pytest.mark.parametrize(
    ("arch", "lengths"),
    [
        ("volta", {"fp16": 4}),
        ("ampere", {"fp16": 8, "bf16": 8, "tf32-trunc": 4}),
        ("ada", {"fp16": 8, "bf16": 8, "tf32-trunc": 4, "e5m2-fast": 16}),
        ("blackwell", {"fp16": 16, "bf16": 16, "tf32-trunc": 8}),
    ],
)
def test_a_small_product_is_lost_only_in_the_block_of_two_large_ones(arch: str, lengths: dict[str, int]) -> None:
    for variant, length in lengths.items():
        for position, expected in ((length - 1, 0), (length, 2**-20)):
            rest = [0] * (position - 2) + [2**-10]
            assert dot([256, -256, *rest], [256, 256, *rest], variant, arch) == expected, variant


@pytest.mark.parametrize(("arch", "last_bit"), [("volta", -42), ("ampere", -44), ("ada", -44), ("blackwell", -46)])
def test_the_exponent_floor_sets_the_last_bit_that_can_break_a_tie_in_fp16(arch: str, last_bit: int) -> None:
    """2^-25 lies halfway between 0 and the least fp16 value. The last bit is 2^floor over 2^(the aligned bits)."""
    for exponent, expected in ((last_bit, 2**-24), (last_bit - 1, 0)):
        assert dot([2**-12, 2**-24], [2**-13, 2 ** (exponent + 24)], "fp16-acc16", arch) == expected
