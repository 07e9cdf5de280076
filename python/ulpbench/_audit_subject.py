"""Calls the kernel under audit in its own framework, on the very views that the engine asks for."""

import sys
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from . import _core
from ._arrays import Place, on_host
from ._frameworks import find_framework
from ._types import Array

Operand = tuple[_core.Tensor, int, list[int], list[int]]
"""A flat buffer, and the offset, shape and strides of the view into it, in elements."""


@dataclass
class Reply:
    status: str
    message: str = ""
    result: _core.Tensor | None = None
    changed_operands: list[int] = field(default_factory=list)


def place_for(array: str, device: Any) -> Place:
    """The framework's current GPU if it has one, unless `device` names another place."""
    place = Place.named(array)
    if device is None:
        return place
    try:
        if array == "torch":
            device = sys.modules["torch"].empty(0, device=device).device
        elif array == "jax":
            device = sys.modules["jax"].devices(device)[0] if isinstance(device, str) else device
        elif array == "cupy":
            device = int(sys.modules["cupy"].cuda.Device(device).id)
        elif device != "cpu":
            raise ValueError("NumPy has only the host")
        place = Place(place.framework, device)
        on_host(place.empty((1,), "int8"), "device")
    except Exception as error:
        raise ValueError(f"device: {array} cannot use {device!r}: {error}") from error
    return place


class Subject:
    def __init__(self, kernel: Callable[..., Array], place: Place, *, views: bool, batched: bool) -> None:
        self.name = str(getattr(kernel, "__name__", "kernel"))
        self.framework = place.framework.name
        self.device = str(place.device) if self.framework == "torch" and place.gpu is not None else ""
        self._mutable = self.framework != "jax"  # JAX has neither strides nor writes.
        self.views = views and self._mutable
        self.batched = batched
        self._kernel = kernel
        self._place = place
        self._result_itemsize = 4

    def call(self, operands: Sequence[Operand]) -> Reply:
        originals = [self._place.put(operand[0]) for operand in operands] if self._mutable else []
        memories = [self._place.framework.copy(original) for original in originals]
        arrays = list(map(self._view, memories, operands) if self._mutable else map(self._dense, operands))
        if self._mutable:
            self._spoil_free_memory(operands)
        wide = operands[0][0].dtype in ("fp64", "int64")
        try:
            with (
                np.errstate(all="ignore"),
                self._place.framework.on_device(self._place.device),
                self._place.framework.wide_types() if wide else nullcontext(),
            ):
                result = self._kernel(*arrays)
            if framework := find_framework(result):
                framework.wait_for(result)
        except Exception as error:
            return Reply("declined" if self._device_works() else "crashed", f"{type(error).__name__}: {error}")

        try:
            tensor = _core.Tensor(result, "kernel's result")
            changed = [i for i, pair in enumerate(zip(memories, originals, strict=True)) if self._differ(*pair)]
        except Exception as error:
            if self._device_works():
                raise
            return Reply("crashed", f"{type(error).__name__}: {error}")
        self._result_itemsize = tensor.bits().itemsize
        return Reply("done", result=tensor, changed_operands=changed)

    def _view(self, memory: Array, operand: Operand) -> Array:
        _, offset, shape, strides = operand
        if self.framework == "torch":
            return memory.as_strided(shape, strides, offset)
        in_bytes = tuple(stride * memory.itemsize for stride in strides)
        if self.framework == "cupy":
            return type(memory)(tuple(shape), memory.dtype, memory[offset:].data, in_bytes)
        return np.ndarray(shape, memory.dtype, memory.view(np.uint8), offset * memory.itemsize, in_bytes)

    def _dense(self, operand: Operand) -> Array:
        buffer, offset, shape, _ = operand
        bits = buffer.bits()[offset : offset + int(np.prod(shape))].reshape(shape)
        return self._place.framework.from_bits(bits, buffer.dtype, self._place.device)

    def _differ(self, memory: Array, original: Array) -> bool:
        """By bits, since the guards are NaN."""
        word = getattr(sys.modules[self.framework], f"int{8 * memory.itemsize}")
        return bool((memory.view(word) != original.view(word)).any())

    def _spoil_free_memory(self, operands: Sequence[Operand]) -> None:
        """An allocator hands a kernel the block that was freed last. With NaN in it, unwritten elements show."""
        shapes = [operand[2] for operand in operands]
        elements = int(np.prod(shapes[0][:-1])) * (shapes[1][-1] if len(shapes) > 1 else 1)
        self._place.empty((elements * self._result_itemsize,), "int8")[...] = -1

    def _device_works(self) -> bool:
        """After an illegal access, every later use of the GPU fails too."""
        if self._place.gpu is None:
            return True
        try:
            on_host(self._place.empty((1,), "int8"), "device")
        except Exception:
            return False
        return True
