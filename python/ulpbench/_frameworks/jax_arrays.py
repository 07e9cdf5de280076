"""JAX. It shows no stream: an exported array is ready, and work on it must be finished before JAX reads it."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any

import jax
import jax.experimental
import numpy as np

from .._types import Array, numpy_dtype
from .base import Forward, Framework

_enable_x64 = jax.enable_x64 if hasattr(jax, "enable_x64") else jax.experimental.enable_x64  # It moved in JAX 0.8.


class Jax(Framework):
    name = "jax"
    array_classes = (jax.Array,)
    shows_stream = False
    has_gradients = True

    def device_of(self, array: Array) -> Any:
        return min(array.devices(), key=lambda device: device.id)

    def default_device(self) -> Any:
        return self.device_of(jax.numpy.zeros(()))

    def gpu_of(self, device: Any) -> int | None:
        return int(device.local_hardware_id) if device.platform == "gpu" else None

    def export(self, array: Array) -> object:
        return array.block_until_ready().__dlpack__()

    def to_host(self, array: Array) -> Array:
        return np.asarray(array)

    def from_bits(self, bits: Array, dtype: str, device: Any) -> Array:
        with self.wide_types():
            return jax.device_put(bits.view(numpy_dtype(dtype)), device)

    def empty(self, shape: tuple[int, ...], dtype: str, device: Any) -> Array:
        with self.wide_types():
            return jax.numpy.zeros(shape, numpy_dtype(dtype), device=device)

    def copy(self, array: Array) -> Array:
        return array.copy()

    def cast(self, array: Array, dtype: str) -> Array:
        with self.wide_types():
            return jax.numpy.astype(array, numpy_dtype(dtype), copy=True)

    def like(self, array: Array, values: Array) -> Array:
        with self.wide_types():
            return jax.device_put(values, array.sharding)

    def dense(self, array: Array) -> Array:
        return array

    def backward(
        self, forward: Forward, inputs: Sequence[Array], upstream: Mapping[str, Array]
    ) -> tuple[dict[str, Array], list[Array]]:
        seeded, pull_back, outputs = jax.vjp(forward, *inputs, has_aux=True)
        return outputs, list(pull_back({name: upstream[name].astype(output.dtype) for name, output in seeded.items()}))

    def wait_for(self, array: Array) -> None:
        array.block_until_ready()

    def wide_types(self) -> AbstractContextManager[object]:
        context: AbstractContextManager[object] = _enable_x64(True)
        return context

    def full_precision(self) -> AbstractContextManager[object]:
        context: AbstractContextManager[object] = jax.default_matmul_precision("highest")
        return context


FRAMEWORK = Jax()
