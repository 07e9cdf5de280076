"""Arrays for the tests, in any framework."""

import numpy as np
import pytest

from ulpbench import _core
from ulpbench._arrays import Place
from ulpbench._types import Array


def put(place: Place, values: Array, dtype: str) -> Array:
    """These values, rounded to the type."""
    if place.framework.name == "cupy" and dtype in ("bf16", "e4m3", "e5m2"):
        pytest.skip(f"CuPy does not compute in {dtype}")
    return place.put(_core.Tensor(values, "values").cast(dtype))


def values_of(array: Array) -> Array:
    """As a NumPy array of fp64."""
    return _core.Tensor(array, "array").cast("fp64").bits().view(np.float64)


def normal(*shape: int, seed: int = 0) -> Array:
    return np.random.default_rng([seed, *shape]).standard_normal(shape)


def relative_error(got, true):
    return np.linalg.norm(values_of(got) - true) / np.linalg.norm(true)
