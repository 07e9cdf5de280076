"""Arrays of any framework: where they live, and how they reach the C++ library and come back.

`argument` is the name that the user knows a value by. Every TypeError and ValueError begins with it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from . import _core
from ._frameworks import Framework, find_framework, framework_named, framework_of
from ._types import Array, DType, framework_name, type_name

__all__ = ["Place", "cast", "common_place", "export", "on_host", "packed_bytes", "type_name", "type_of"]

# The library has no unsigned types.
_SIGNED_HOLDER = {"uint8": "int16", "uint16": "int32", "uint32": "int64", "uint64": "int64"}
# Nor has it these, which it decodes.
_PACKED = ("float4_e2m1fn", "float4_e2m1fn_x2", "float8_e8m0fnu", "int4")


@dataclass(frozen=True)
class Place:
    """A framework, and one of its devices."""

    framework: Framework
    device: Any

    @staticmethod
    def of(array: Array, argument: str) -> "Place":
        framework = framework_of(array, argument)
        return Place(framework, framework.device_of(array))

    @staticmethod
    def named(name: str, argument: str = "array") -> "Place":
        """Imports "numpy", "torch", "jax" or "cupy", and takes its current GPU if it has one."""
        framework = framework_named(name, argument)
        return Place(framework, framework.default_device())

    @property
    def gpu(self) -> int | None:
        """The CUDA device's number, or None on the host."""
        return self.framework.gpu_of(self.device)

    def put(self, tensor: _core.Tensor) -> Array:
        """On the host, the array may share the tensor's memory."""
        return self.framework.from_bits(tensor.bits(), tensor.dtype, self.device)

    def empty(self, shape: Sequence[int], dtype: DType) -> Array:
        """Dense and row-major, with any values."""
        return self.framework.empty(tuple(shape), type_name(dtype), self.device)

    def stream(self) -> int:
        """The cudaStream_t that the framework now queues its work on. Zero on the host, and for JAX."""
        return self.framework.stream(self.device)

    def __str__(self) -> str:
        return f"{self.framework.name} on {'the host' if self.gpu is None else f'GPU {self.gpu}'}"


def common_place(**arrays: Array) -> Place:
    """Where all these arrays live. The keywords are their names."""
    (first, place), *others = ((name, Place.of(array, name)) for name, array in arrays.items())
    for name, other in others:
        if other != place:
            error = ValueError if other.framework is place.framework else TypeError
            raise error(f"{name}: it is an array of {other}, but {first} is one of {place}")
    return place


_known_type_name = cache(type_name)


def type_of(array: Array, argument: str) -> str:
    """Our name of an array's type."""
    return _known_type_name(array.dtype, argument)


def cast(array: Array, dtype: DType, argument: str = "array") -> Array:
    """A new array in the same place, even if the type stays the same."""
    framework = framework_of(array, argument)
    if _core.has_default_float_mode() or (place := Place.of(array, argument)).gpu is not None:
        return framework.cast(array, type_name(dtype))
    # The framework's own cast would follow the user's mode, and flush subnormals or round another way.
    result = place.put(_core.Tensor(array, argument).cast(dtype))
    needs_gradient = getattr(array, "requires_grad", False) and result.is_floating_point()
    return result.requires_grad_() if needs_gradient else result


def export(array: Array, argument: str) -> tuple[object, str]:
    """The array's memory through DLPack, and its type's name. See `borrow` in bindings/arrays.hpp."""
    framework = framework_of(array, argument)
    name = type_of(array, argument)
    try:
        return framework.export(array), name
    except (AttributeError, BufferError, RuntimeError, TypeError, ValueError) as error:
        raise ValueError(f"{argument}: {framework.name} cannot share this array's memory: {error}") from error


def packed_bytes(array: Array) -> tuple[Array, str] | None:
    """The bytes on the host and the type's name, for an array of fp4, e8m0 or int4. See `to_tensor` too."""
    framework = find_framework(array)
    if framework is None or (name := str(array.dtype).removeprefix("torch.")) not in _PACKED:
        return None
    return framework.host_bytes(array), name


def on_host(array: object, argument: str) -> Array:
    """An array on the host with the same values. See `to_tensor` in bindings/arrays.hpp."""
    if find_framework(array) is None and isinstance(array, int | float | list | tuple):
        try:
            array = np.asarray(array)
        except (RuntimeError, TypeError, ValueError) as error:
            raise ValueError(f"{argument}: the lists do not form an array: {error}") from error
    framework = framework_of(array, argument)
    try:
        host = framework.to_host(array)
    except (RuntimeError, TypeError, ValueError) as error:
        raise ValueError(f"{argument}: {framework.name} cannot copy this array to the host: {error}") from error
    holder = _SIGNED_HOLDER.get(framework_name(host.dtype))
    if not holder:
        return host
    unsigned = np.asanyarray(host)
    if (largest := int(np.asarray(unsigned).max(initial=0))) >= 2**63:
        raise ValueError(f"{argument}: it holds {largest}, which does not fit int64")
    return unsigned.astype(holder)
