"""A function's outputs as the judge of `check` takes them."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from . import _core
from ._frameworks import find_framework
from ._types import Array, framework_name

Outputs = dict[str, tuple[_core.Tensor, bool]]
"""By name: the values, and whether they are the bits of uint64."""


def as_outputs(values: Mapping[str, Any], role: str) -> Outputs:
    return {name: as_output(value, f"{role}'s {name}") for name, value in values.items()}


def as_output(value: Any, name: str) -> tuple[_core.Tensor, bool]:
    if isinstance(value, tuple):  # It is one already.
        return value
    if isinstance(value, int):
        value = np.asarray(value)
    framework = find_framework(value)
    if framework and framework_name(value.dtype) == "uint64":
        return _core.Tensor(np.asanyarray(framework.to_host(value)).astype(np.int64), name), True
    return _core.Tensor(value, name), False


def holds(output: tuple[_core.Tensor, bool], array: Array) -> bool:
    """Whether an argument came back from the reference as it was given."""
    after, before = output[0], as_output(array, "args")[0]
    widened = before if before.dtype == after.dtype else before.cast(after.dtype)
    return bool(np.array_equal(after.bits(), widened.bits()))
