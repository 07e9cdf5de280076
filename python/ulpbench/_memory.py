"""The memory in which a judge puts arguments, and that which results will get. JAX gives access to neither."""

import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from ._arrays import Place, on_host
from ._frameworks import framework_of
from ._nested import arrays_in
from ._types import Array

_BLOCKS_OF_EACH_SIZE = 3  # A function's temporaries may take the first blocks of free memory.


def view_into(memory: Array, offset: int, shape: Sequence[int], strides: Sequence[int]) -> Array:
    """Of a flat array. The offset and the strides count elements."""
    framework = framework_of(memory, "memory").name
    if framework == "torch":
        return memory.as_strided(shape, strides, offset)
    in_bytes = tuple(stride * memory.itemsize for stride in strides)
    if framework == "cupy":
        return type(memory)(tuple(shape), memory.dtype, memory[offset:].data, in_bytes)
    return np.ndarray(shape, memory.dtype, memory.view(np.uint8), offset * memory.itemsize, in_bytes)


def words_of(memory: Array) -> Array:
    """The same memory as integers, which can be compared where it holds NaN. All bits set is NaN in every format."""
    framework = framework_of(memory, "memory")
    return framework.detach(memory).view(getattr(sys.modules[framework.name], f"int{8 * memory.itemsize}"))


def likely_sizes(element_counts: Iterable[int], arguments: Iterable[Array]) -> list[int]:
    """The bytes that so many elements take in 32 bits, or in the type of an argument."""
    widths = {4, *(array.dtype.itemsize for array in arguments)}
    return sorted({count * width for count in element_counts for width in widths})


def fill_free_memory(place: Place, sizes_in_bytes: Iterable[int], byte: int = -1) -> None:
    """An allocator hands a kernel the block that was freed last. With NaN in it, unwritten elements show."""
    blocks = []
    for size in [*sizes_in_bytes] * _BLOCKS_OF_EACH_SIZE:
        with suppress(MemoryError, RuntimeError):  # What does not fit now is no block that a result will get.
            blocks.append(place.empty((size,), "int8"))
    for block in blocks:
        block[...] = byte


def before_each_pass(prepare: Callable[[], None], call: Callable[[], Any]) -> Any:
    """Returns `call()`. It runs `prepare` before that, and has PyTorch run it before the backward pass."""
    prepare()
    result = call()
    for output in arrays_in(result, "result").values():
        if getattr(output, "grad_fn", None) is not None:
            output.register_hook(lambda _: prepare())
    return result


def device_works(place: Place) -> bool:
    """After an illegal access, every later use of the GPU fails too."""
    if place.gpu is None:
        return True
    try:
        on_host(place.empty((1,), "int8"), "device")
    except Exception:
        return False
    return True
