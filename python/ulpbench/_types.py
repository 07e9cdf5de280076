"""The stored types, by our names and by the frameworks'."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

Array: TypeAlias = Any
"""An array of NumPy, PyTorch, JAX or CuPy."""
DType: TypeAlias = Any
"""A name such as "bf16", or a framework's own type."""
Function: TypeAlias = Callable[..., Any]

# All four frameworks spell these alike.
FRAMEWORK_NAMES = {
    "fp64": "float64",
    "fp32": "float32",
    "fp16": "float16",
    "bf16": "bfloat16",
    "e4m3": "float8_e4m3fn",
    "e5m2": "float8_e5m2",
    "int8": "int8",
    "int16": "int16",
    "int32": "int32",
    "int64": "int64",
    "bool": "bool",
}
OUR_NAMES = {theirs: ours for ours, theirs in FRAMEWORK_NAMES.items()}
FLOAT_TYPES = ("fp64", "fp32", "fp16", "bf16", "e4m3", "e5m2")


def framework_name(dtype: DType) -> str:
    """Such as "bfloat16", for any framework's type, whether or not we know it."""
    if type(dtype).__module__ == "torch":
        return str(dtype).removeprefix("torch.")
    return str(np.dtype(dtype).name)


def known_type(array: Array) -> str | None:
    """Our name of an array's type, or None if we have no such type."""
    try:
        return OUR_NAMES.get(framework_name(array.dtype))
    except TypeError:  # JAX's random keys have a type that NumPy does not know.
        return None


def type_name(dtype: DType, argument: str = "dtype") -> str:
    """Our name of a type, such as "bf16"."""
    if dtype is None:  # NumPy would take it for float64.
        raise TypeError(f'{argument}: expected a type, such as "bf16", but got None')
    try:
        name = dtype if isinstance(dtype, str) else framework_name(dtype)
    except (TypeError, ValueError):
        raise TypeError(f'{argument}: expected a type, such as "bf16", but got {dtype!r}') from None
    name = OUR_NAMES.get(name, name)
    if name not in FRAMEWORK_NAMES:
        error = ValueError if isinstance(dtype, str) else TypeError
        raise error(f"{argument}: the type {name} is not one of {', '.join(FRAMEWORK_NAMES)}")
    return name


def numpy_dtype(name: str) -> Any:
    """NumPy's type for one of our names. JAX and CuPy use the same."""
    if name in ("bf16", "e4m3", "e5m2"):
        import ml_dtypes

        return np.dtype(getattr(ml_dtypes, FRAMEWORK_NAMES[name]))
    return np.dtype(FRAMEWORK_NAMES[name])
