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
from ._memory import device_works, fill_free_memory, view_into, words_of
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
        arrays = list(map(_view, memories, operands) if self._mutable else map(self._dense, operands))
        if self._mutable:
            fill_free_memory(self._place, [self._result_bytes(operands)])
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
            return Reply("declined" if device_works(self._place) else "crashed", f"{type(error).__name__}: {error}")

        try:
            tensor = _core.Tensor(result, "kernel's result")
            changed = [i for i, pair in enumerate(zip(memories, originals, strict=True)) if _differ(*pair)]
        except Exception as error:
            if device_works(self._place):
                raise
            return Reply("crashed", f"{type(error).__name__}: {error}")
        self._result_itemsize = tensor.bits().itemsize
        return Reply("done", result=tensor, changed_operands=changed)

    def _dense(self, operand: Operand) -> Array:
        buffer, offset, shape, _ = operand
        bits = buffer.bits()[offset : offset + int(np.prod(shape))].reshape(shape)
        return self._place.framework.from_bits(bits, buffer.dtype, self._place.device)

    def _result_bytes(self, operands: Sequence[Operand]) -> int:
        shapes = [operand[2] for operand in operands]
        return int(np.prod(shapes[0][:-1])) * (shapes[1][-1] if len(shapes) > 1 else 1) * self._result_itemsize


def _view(memory: Array, operand: Operand) -> Array:
    return view_into(memory, *operand[1:])


def _differ(memory: Array, original: Array) -> bool:
    return bool((words_of(memory) != words_of(original)).any())
