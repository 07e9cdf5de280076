"""CuPy. A device is its number."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

import cupy

from .._types import Array, numpy_dtype
from .base import Framework, span_of

_NO_SYNCHRONISATION = -1  # DLPack's value for `stream`


def _as_integers(array: Array) -> Array:
    return array.view(f"i{array.itemsize}")


class CuPy(Framework):
    name = "cupy"
    array_classes = (cupy.ndarray,)

    def device_of(self, array: Array) -> int:
        return int(array.device.id)

    def default_device(self) -> int:
        return int(cupy.cuda.Device().id)

    def gpu_of(self, device: Any) -> int:
        return int(device)

    def export(self, array: Array) -> object:
        return _as_integers(array).__dlpack__(stream=_NO_SYNCHRONISATION)

    def to_host(self, array: Array) -> Array:
        return _as_integers(array).get().view(array.dtype)

    def from_bits(self, bits: Array, dtype: str, device: Any) -> Array:
        with cupy.cuda.Device(device):
            return cupy.asarray(bits).view(numpy_dtype(dtype))

    def empty(self, shape: tuple[int, ...], dtype: str, device: Any) -> Array:
        with cupy.cuda.Device(device):
            return cupy.empty(shape, numpy_dtype(dtype))

    def copy(self, array: Array) -> Array:
        with array.device:
            if array.flags.forc:
                return array.copy(order="K")
            offset, size = span_of(array)
            copy = cupy.ndarray(array.shape, array.dtype, cupy.zeros(size, "u1").data + offset, array.strides)
            copy[...] = array
            return copy

    def cast(self, array: Array, dtype: str) -> Array:
        with array.device:
            return array.astype(numpy_dtype(dtype))

    def dense(self, array: Array) -> Array:
        with array.device:
            return super().dense(array)

    def on_device(self, device: Any) -> AbstractContextManager[object]:
        guard: AbstractContextManager[object] = cupy.cuda.Device(device)
        return guard

    def stream(self, device: Any) -> int:
        with cupy.cuda.Device(device):
            return int(cupy.cuda.get_current_stream().ptr)

    def capture(self, device: Any, warm_up: Callable[[], None], queue: Callable[[], None]) -> Callable[[], object]:
        """The graph gets a pool of its own, so that nothing else is given the memory of its temporaries."""
        pool = cupy.cuda.MemoryPool()
        with cupy.cuda.Device(device) as current, cupy.cuda.using_allocator(pool.malloc):
            current.synchronize()
            with cupy.cuda.Stream(non_blocking=True) as stream:
                warm_up()
                stream.synchronize()
                stream.begin_capture()
                try:
                    queue()
                finally:
                    graph = stream.end_capture()
        return lambda keep=pool: graph.launch()  # type: ignore[misc]

    def wait_for(self, array: Array) -> None:
        with array.device:
            cupy.cuda.get_current_stream().synchronize()


FRAMEWORK = CuPy()
