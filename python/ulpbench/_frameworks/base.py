"""What ulpbench asks of an array framework. A type is always one of our names, such as "bf16"."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from .._types import Array

Forward = Callable[..., tuple[dict[str, Array], dict[str, Array]]]
"""From the inputs to the outputs that have an upstream gradient, and to all outputs."""


class Framework(ABC):
    name: str
    array_classes: tuple[type, ...]
    shows_stream = True
    """Whether `stream` is where it queues its work, and its arrays may be written to."""
    has_gradients = False

    @abstractmethod
    def device_of(self, array: Array) -> Any:
        """The framework's own name for the array's device."""

    @abstractmethod
    def default_device(self) -> Any:
        """The current GPU, or else the host."""

    @abstractmethod
    def gpu_of(self, device: Any) -> int | None:
        """The CUDA device's number, or None for the host."""

    @abstractmethod
    def export(self, array: Array) -> object:
        """Its memory, as a DLPack capsule or a buffer. The elements need only have the right width."""

    @abstractmethod
    def to_host(self, array: Array) -> Array:
        """An array of any framework, on the host, once the values are there."""

    @abstractmethod
    def from_bits(self, bits: Array, dtype: str, device: Any) -> Array:
        """From a dense NumPy array of integers as wide as the type."""

    @abstractmethod
    def empty(self, shape: tuple[int, ...], dtype: str, device: Any) -> Array: ...

    @abstractmethod
    def copy(self, array: Array) -> Array:
        """Of any type. The copy has memory of its own, and the same strides."""

    @abstractmethod
    def cast(self, array: Array, dtype: str) -> Array:
        """A new array, even if the type stays the same."""

    def host_bytes(self, array: Array) -> Array:
        """The bits of an array of any one-byte type, as int8 on the host."""
        return self.to_host(array).view("int8")

    def as_int8(self, array: Array) -> Array:
        """The bits of an array of any one-byte type, where it lies."""
        return array.view("int8")

    def as_bytes(self, array: Array) -> Array:
        """The bits of an int8 array, as uint8."""
        return array.view("uint8")

    def like(self, array: Array, values: Array) -> Array:
        """`values`, made ready to stand in for `array` as an argument."""
        return values

    def dense(self, array: Array) -> Array:
        """Row-major without gaps. It may be the array itself."""
        return array.copy(order="C") if not array.flags.c_contiguous else array

    def on_device(self, device: Any) -> AbstractContextManager[object]:
        """Within it, operations on this device's arrays run there, and on its current stream."""
        return nullcontext()

    def stream(self, device: Any) -> int:
        """The current cudaStream_t."""
        return 0

    def capture(self, device: Any, warm_up: Callable[[], None], queue: Callable[[], None]) -> Callable[[], object]:
        """Captures what `queue` launches in a CUDA graph, and returns what replays it on the current stream."""
        raise NotImplementedError(f"{self.name} has no such capture")

    def backward(
        self, forward: Forward, inputs: Sequence[Array], upstream: Mapping[str, Array]
    ) -> tuple[dict[str, Array], list[Array]]:
        """All outputs, and the gradient of each input: zeros where none arrives."""
        raise NotImplementedError(f"{self.name} has no gradients")

    def detach(self, array: Array) -> Array:
        """The same memory, which may be written whatever gradients it has."""
        return array

    def wait_for(self, array: Array) -> None:  # noqa: B027
        """Returns once the array's values are in its memory."""

    def wide_types(self) -> AbstractContextManager[object]:
        """Within it, the framework computes in 64-bit types if it is given them."""
        return nullcontext()

    def full_precision(self) -> AbstractContextManager[object]:
        """Within it, the framework computes in the types that it is given: no tf32, and no autocast."""
        return nullcontext()


def span_of(array: Array) -> tuple[int, int]:
    """The bytes from the lowest element of a NumPy or CuPy array to its first, and to the end of its highest."""
    reaches = [(extent - 1) * stride for extent, stride in zip(array.shape, array.strides, strict=True)]
    return -sum(min(reach, 0) for reach in reaches), sum(map(abs, reaches)) + array.itemsize
