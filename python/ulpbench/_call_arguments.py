"""The arguments of `check`, and the fresh copies of them that each call gets."""

import math
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from . import _core, _on_device
from ._arrays import Place, cast
from ._batch import Batch
from ._frameworks import framework_of
from ._nested import arrays_of, map_arrays
from ._types import FLOAT_TYPES, Array, known_type

Replacements = Sequence[_core.Tensor | _core.Mover]
"""What the judge gives for each array that it was told of."""
Moved = Mapping[int, Any]
"""By the id of an argument, its new values: a Tensor, or an array on its device."""

_LARGE_ARRAY = 1 << 22


class CallArguments:
    def __init__(self, args: Sequence[Any], kwargs: Mapping[str, Any], batch: Batch | None) -> None:
        self._given = (tuple(args), dict(kwargs))
        self._batch = batch
        self.arrays = arrays_of(args, kwargs)
        self.upstream: dict[str, Array] = {}
        self.floats = {id(array): array for array in self.arrays.values() if float_type(array)}
        # An array that is given twice goes by its first name.
        self._names = {id(array): name for name, array in reversed(self.arrays.items())}
        self._movable: list[int] = []

    def add_upstream(self, upstream: dict[str, Array]) -> None:
        self.upstream = upstream
        self._names |= {id(array): name for name, array in upstream.items()}
        self.floats |= {id(array): array for array in upstream.values()}

    def distinct(self) -> dict[str, Array]:
        """The caller's own arrays, each by its first name."""
        return {self._names[id(array)]: array for array in self.arrays.values()}

    def for_judge(self, on_device: bool) -> tuple[dict[str, _core.Tensor], list[Sequence[int]]]:
        """The arrays of floats by name, and their shapes. With `on_device`, a large one on a GPU gives a sample."""
        tensors, self._movable = {}, []
        for key, array in self.floats.items():
            name = self._names[key]
            if tensor := _on_device.sample_of(array) if on_device and _on_device.stays(array) else _dense_values(array):
                tensors[f"the upstream gradient of {name}" if name in self.upstream else name] = tensor
                self._movable.append(key)
        return tensors, [tuple(self.floats[key].shape) for key in self._movable]

    def moved(self, replacements: Replacements) -> Moved:
        return {
            key: _on_device.moved(self.floats[key], new) if isinstance(new, _core.Mover) else new
            for key, new in zip(self._movable, replacements, strict=True)
        }

    def fresh(
        self,
        dtype: str | None = None,
        moved: Moved | None = None,
        piece: slice | None = None,
        dense: Collection[str] = (),
    ) -> tuple[tuple[Any, ...], dict[str, Any], dict[str, Array]]:
        """Copies of `args`, `kwargs` and the upstream gradients, with the floats cast to `dtype`.

        `moved` is handed over, not copied, unless only a `piece` of the batch is taken.
        """
        copies: dict[int, Array] = {}  # An array that is given twice, as in f(x, out=x), stays one array.

        def copy_of(array: Array) -> Array:
            framework, name, source = framework_of(array, "args"), self._names[id(array)], array
            index = self._batch.index(name, array.ndim, piece) if self._batch and piece else ()
            if (values := (moved or {}).get(id(array))) is not None:
                if isinstance(values, _core.Tensor):
                    bits = values.bits() if piece is None else np.array(values.bits()[index], order="C")
                    values = framework.from_bits(bits, values.dtype, framework.device_of(array))
                elif piece is not None:
                    values = framework.copy(framework.dense(values[index]))
                source = framework.like(array, values)
                if dtype in (None, known_type(source)):
                    return source
            elif index or name in dense:
                source = framework.like(array, framework.dense(framework.detach(array)[index]))
            return _widened(source, dtype) if dtype and float_type(array) else framework.copy(source)

        def once(array: Array) -> Array:
            if id(array) not in copies:
                copies[id(array)] = copy_of(array)
            return copies[id(array)]

        (args, kwargs), upstream = map_arrays(once, (self._given, self.upstream))
        return args, kwargs, upstream


def float_type(array: Array) -> str | None:
    """None for integers and for whatever else is left as it is."""
    name = known_type(array)
    return name if name in FLOAT_TYPES else None


def _widened(array: Array, dtype: str) -> Array:
    """The library casts a large dense array on the host, since it asks for huge pages and PyTorch does not."""
    place = Place.of(array, "args")
    if place.gpu is None and math.prod(array.shape) >= _LARGE_ARRAY:
        with suppress(RuntimeError, ValueError):  # A sparse array has no plain values.
            if place.framework.dense(array) is array:
                tensor = _core.Tensor(array, "args")
                return place.framework.like(array, place.put(tensor if tensor.dtype == dtype else tensor.cast(dtype)))
    return cast(array, dtype)


def _dense_values(array: Array) -> _core.Tensor | None:
    """None for an array that has no plain values to move, such as a sparse one."""
    try:
        return _core.Tensor(array, "args")
    except ValueError:
        return None
