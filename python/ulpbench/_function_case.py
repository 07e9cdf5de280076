"""One call of `audit_function`: its values, and how each array lies in memory."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ._arrays import Place, type_of
from ._autotuning import Turn
from ._check import Baseline, CheckReport, require_callable
from ._frameworks import framework_of
from ._memory import before_each_pass, fill_free_memory, likely_sizes, view_into, words_of
from ._nested import arrays_in, arrays_of, map_arrays
from ._types import FLOAT_TYPES, Array, Function

Placement = tuple[int, list[int], int]
"""An offset and strides into a flat buffer, and the buffer's size. All count elements."""


class Buffer:
    """An array's values, put into memory of their own."""

    def __init__(self, array: Array, placement: Placement, nan_around: bool) -> None:
        offset, strides, size = placement
        self._geometry = offset, tuple(array.shape), strides
        self._place = Place.of(array, "arguments")
        dtype = type_of(array, "arguments")
        memory = self._place.empty((size,), dtype)
        self._words = words_of(memory)
        # Integers may be indices, and a stray large one would end the process.
        self._words[...] = -1 if nan_around and dtype in FLOAT_TYPES else 0
        self.view = view_into(memory, *self._geometry)
        self.view[...] = array
        if getattr(array, "requires_grad", False) and array.is_leaf:
            self.view = self.view.detach().requires_grad_()
        self._before = self._place.framework.copy(self._words)

    def writes(self) -> tuple[bool, bool]:
        """Whether the array has changed, and whether the memory around it has."""
        differs = self._words != self._before
        inside = int(view_into(differs, *self._geometry).sum()) if differs.any() else 0
        return inside > 0, int(differs.sum()) > inside


@dataclass(frozen=True, repr=False)
class FunctionCase:
    """A call that `audit_function` made. It can be pickled."""

    sizes: dict[str, int]
    _values: tuple[tuple[Any, ...], dict[str, Any]]
    _placements: dict[str, Placement]
    _nan_around: bool
    _nan_in_free_memory: bool
    _options: dict[str, Any] = field(default_factory=dict)
    _turn: int = 0

    @property
    def args(self) -> tuple[Any, ...]:
        """New arrays, with the call's values, strides and alignment, and with NaN around them."""
        return self.place(*self._values)[0]

    @property
    def kwargs(self) -> dict[str, Any]:
        return self.place(*self._values)[1]

    def check(self, function: Function, reference: Function) -> CheckReport:
        """Makes the call again, with its memory, upstream gradients and Triton configuration, and judges it."""
        require_callable(function, "function")
        baseline = self.baseline(reference)
        with Turn(self._turn).pinned():
            return CheckReport(baseline.judge(PlacedFunction(function, self, baseline)))

    def baseline(self, reference: Function) -> Baseline:
        """The audit compares whole outputs of different calls, so nothing stays on a GPU."""
        return Baseline(reference, *self._values, **self._options, on_device=False)

    def place(
        self, args: Sequence[Any], kwargs: Mapping[str, Any]
    ) -> tuple[tuple[Any, ...], dict[str, Any], dict[str, Buffer]]:
        """Puts these stand-ins for the call's arguments into its memory. An array that is given twice stays one."""
        arrays = arrays_of(args, kwargs)
        buffers = {path: Buffer(arrays[path], where, self._nan_around) for path, where in self._placements.items()}
        views = {id(arrays[path]): buffer.view for path, buffer in buffers.items()}
        new_args, new_kwargs = map_arrays(lambda array: views.get(id(array), array), (tuple(args), dict(kwargs)))
        return new_args, new_kwargs, buffers

    def fill_free_memory(self, arrays: Sequence[Array], result_elements: Sequence[int]) -> None:
        """Results and temporaries are taken to be as large as an argument or an output, in 32 bits or its own type."""
        counts = {*result_elements, *(math.prod(array.shape) for array in arrays)}
        sizes = likely_sizes(counts, arrays)
        for place in {Place.of(array, "arguments") for array in arrays}:
            fill_free_memory(place, sizes, -1 if self._nan_in_free_memory else 0)

    def has_other_strides(self) -> bool:
        """Whether it lays out an array of PyTorch otherwise than `arguments` did."""
        arrays = arrays_of(*self._values)
        return any(
            hasattr(arrays[path], "stride") and extent > 1 and stride != own
            for path, (_, strides, _) in self._placements.items()
            for extent, stride, own in zip(arrays[path].shape, strides, arrays[path].stride(), strict=True)
        )

    def __repr__(self) -> str:
        return f"FunctionCase({', '.join(f'{name}={size}' for name, size in self.sizes.items())})"


class PlacedFunction:
    """The function, with whatever arguments it gets put into a case's memory."""

    def __init__(self, function: Function, case: FunctionCase, baseline: Baseline) -> None:
        self._function = function
        self._case = case
        self._result_elements = baseline.output_elements
        self.first_buffers: dict[str, Buffer] | None = None

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        new_args, new_kwargs, buffers = self._case.place(args, kwargs)
        if self.first_buffers is None:
            self.first_buffers = buffers
        views = [buffer.view for buffer in buffers.values()]
        result = before_each_pass(
            lambda: self._case.fill_free_memory(views, self._result_elements),
            lambda: self._call(new_args, new_kwargs),
        )
        if result is None:  # The arguments are then the outputs.
            for path, array in arrays_of(args, kwargs).items():
                if path in buffers:
                    framework = framework_of(array, path)
                    framework.detach(array)[...] = framework.detach(buffers[path].view)
        return result

    def _call(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        """Autograd may hand a backward pass any strides. So where arguments are views, upstream gradients are too."""
        result = self._function(*args, **kwargs)
        for output in arrays_in(result, "result").values():
            if getattr(output, "grad_fn", None) is not None and self._case.has_other_strides():
                output.register_hook(_with_gaps)
        return result


def _with_gaps(gradient: Array) -> Array:
    if gradient is None or not gradient.ndim or "sparse" in str(gradient.layout):
        return gradient
    return gradient.new_full((*gradient.shape, 2), math.nan)[..., 0].copy_(gradient)
