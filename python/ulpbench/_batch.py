"""Running a reference in pieces along a batch axis, and joining its outputs."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from . import _core, _on_device
from ._arrays import Place
from ._nested import arrays_in, arrays_of
from ._outputs import as_output
from ._types import Array

BatchAxis = int | Sequence[int | None] | None
Index = tuple[slice, ...]

# The batched arguments of a piece have about so many elements. A plain reference's temporaries then stay in the cache.
_ELEMENTS_IN_PIECE = 1 << 19
# On a GPU, smaller pieces would spend their time on launches.
_ELEMENTS_IN_PIECE_ON_GPU = 1 << 23


class RefusalError(ValueError):
    """The reference ran, but its outputs do not fit `batch_axis` or the memory."""


class Batch:
    """Which axis of each argument and output is the batch, by name. Those without one are shared by all pieces."""

    def __init__(self, batch_axis: BatchAxis, args: Sequence[Any], kwargs: Mapping[str, Any]) -> None:
        self._axes: dict[str, int] = {}
        arrays = arrays_of(args, kwargs)
        for name, axis in _axes_by_name(batch_axis, args, arrays).items():
            if not -arrays[name].ndim <= axis < arrays[name].ndim:
                raise ValueError(f"batch_axis: {name} has no axis {axis}; give one for each argument, or None")
            self._axes[name] = axis
        if not self._axes:
            raise ValueError("batch_axis: it names no axis of any array")
        first_names: dict[int, str] = {}
        for name, array in arrays.items():
            if self._axes.get(name) != self._axes.get(other := first_names.setdefault(id(array), name)):
                raise ValueError(f"batch_axis: {other} and {name} are one array, but have different axes; pass a copy")
        first, self._axis_of_results = next(iter(self._axes.items()))
        self.extent = arrays[first].shape[self._axis_of_results]
        for name, axis in self._axes.items():
            if arrays[name].shape[axis] != self.extent:
                raise ValueError(
                    f"batch_axis: {name} has {arrays[name].shape[axis]} entries along it, and {first} has "
                    f"{self.extent}; give an axis for each argument, with None for one that all entries share"
                )
        elements = sum(math.prod(arrays[name].shape) for name in self._axes)
        in_piece = _ELEMENTS_IN_PIECE if Place.of(arrays[first], first).gpu is None else _ELEMENTS_IN_PIECE_ON_GPU
        self._step = max(in_piece * self.extent // max(elements, 1), 1)

    def pieces(self) -> Iterator[slice]:
        for first in range(0, max(self.extent, 1), self._step):
            yield slice(first, min(first + self._step, self.extent))

    def axis_of(self, name: str) -> int | None:
        """A result has the axis of the first batched argument, and a gradient that of its argument."""
        if name.startswith("result"):
            return self._axis_of_results
        return self._axes.get(name.removeprefix(_core.GRADIENT_OF))

    def index(self, name: str, rank: int, piece: slice) -> Index:
        axis = self.axis_of(name)
        return () if axis is None else (slice(None),) * (axis % rank) + (piece,)

    def whole_shape(self, name: str, of_piece: Sequence[int], piece: slice) -> tuple[int, ...]:
        shape, axis = list(of_piece), self.axis_of(name)
        if axis is not None:
            if not -len(shape) <= axis < len(shape) or shape[axis] != piece.stop - piece.start:
                raise RefusalError(
                    f"batch_axis: the reference's {name} does not have the batch along axis {axis}; "
                    "let both functions return a value for each entry, and not a sum or a mean of them"
                )
            shape[axis] = self.extent
        return tuple(shape)

    def join(self, run: Callable[[slice], Mapping[str, Any]]) -> dict[str, Any]:
        """The outputs of `run(piece)` for all pieces. The gradient of a shared argument is the sum of theirs.

        Those of PyTorch on a GPU are joined there, and the others as `as_output` gives them.
        """
        joined: dict[str, Any] = {}
        shared: dict[str, Array] = {}
        for piece in self.pieces():
            outputs = run(piece)
            for name, output in outputs.items():
                if self.axis_of(name) is None:
                    adds_up = name in shared and name.startswith(_core.GRADIENT_OF)
                    shared[name] = shared[name] + output if adds_up else output
                    continue
                if _on_device.can_stay(output):
                    shape = self.whole_shape(name, output.shape, piece)
                    if name not in joined:
                        joined[name] = output.new_empty(shape)
                    joined[name][self.index(name, len(shape), piece)] = output.detach()
                    continue
                part, is_uint64 = as_output(output, f"reference's {name}")
                shape = self.whole_shape(name, part.shape, piece)
                if name not in joined:
                    joined[name] = _core.Tensor.zeros(part.dtype, shape), is_uint64
                joined[name][0].bits()[self.index(name, len(shape), piece)] = part.bits()
        joined |= shared
        return {name: joined[name] for name in outputs}


def _axes_by_name(batch_axis: BatchAxis, args: Sequence[Any], arrays: Mapping[str, Array]) -> dict[str, int]:
    if isinstance(batch_axis, int) and not isinstance(batch_axis, bool):
        return dict.fromkeys(arrays, batch_axis)
    if not isinstance(batch_axis, tuple | list) or not all(type(axis) in (int, type(None)) for axis in batch_axis):
        raise TypeError(f"batch_axis: expected an axis, or an axis or None for each argument, but got {batch_axis!r}")
    if len(batch_axis) != len(args):
        raise ValueError(f"batch_axis: it has {len(batch_axis)} entries, and args has {len(args)}")
    return {
        name: axis
        for number, axis in enumerate(batch_axis)
        if axis is not None
        for name in arrays_in(args[number], f"args[{number}]")
    }
