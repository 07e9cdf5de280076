"""`check`: calls a function and its plain reference. The judging is in judge/check."""

import math
import re
import sys
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from . import _core, _keywords
from ._arrays import Place, cast
from ._batch import Batch, BatchAxis, RefusalError
from ._frameworks import framework_named, framework_of
from ._gradients import both_passes, differentiated, draw_upstream, float_arrays
from ._memory import before_each_pass, fill_free_memory, likely_sizes
from ._nested import arrays_in, leaves, map_arrays
from ._outputs import Outputs, as_outputs, holds
from ._report import Report
from ._types import FLOAT_TYPES, Array, known_type

Function = Callable[..., Any]
Result = TypeVar("Result")

_BLOCKS_OF_EACH_SIZE = 3  # A function's temporaries may take the first blocks of free memory.
_LARGE_ARRAY = 1 << 22
_LARGEST_REUSED_BLOCK = 1 << 25  # On the host, malloc takes fresh pages for more bytes than this.


class CheckReport(Report):
    """The verdict on a function: "exact", "arithmetic", "inconclusive" or "fault". The first two have `passed`."""

    def __init__(self, judgement: _core.Judgement) -> None:
        super().__init__(judgement.to_text(), judgement.to_json())
        self.verdict = judgement.verdict
        self.passed = judgement.passed


def check(
    function: Function,
    reference: Function,
    args: Sequence[Any],
    kwargs: Mapping[str, Any] | None = None,
    *,
    expect: str | None = None,
    gradients: bool = False,
    batch_axis: BatchAxis = None,
) -> CheckReport:
    """Says whether `function(*args, **kwargs)` is right, with no tolerance, and if not, where it is wrong.

    `reference` is a plain version that computes in whichever types its arguments have. It runs in fp64 for the true
    answer, and on slightly moved arguments to show what honest rounding costs. Both may return an array, a number, or
    tuples, lists and dictionaries of them. If they return None, their arguments are compared afterwards.

    `expect` is the narrowest format that the function means to use inside, if that is narrower than its arguments:
    "fp32", "tf32", "fp16", "bf16", "e4m3", "e5m2" or "int8".

    `gradients` judges the backward pass too, for a random upstream gradient, in PyTorch and JAX. It covers the
    arguments that require a gradient, or all arrays of floats if none does.

    `batch_axis` is an axis of every array along which the entries are independent, or a tuple with such an axis or None
    for each of `args`. The reference then runs in pieces, which bounds its memory.

    The function may be called several times: on nearby values, in fp32, and on dense copies. Only arrays of floats are
    changed, and every call gets its own copies of the arrays.
    """
    require_callable(function, "function")
    baseline = Baseline(reference, args, kwargs, expect, gradients=gradients, batch_axis=batch_axis)
    return CheckReport(baseline.judge(function))


class Baseline:
    """The true answer and the sensitivity of one reference on one set of arguments, for judging many functions.

    With `gradients`, every call runs both passes, and `seed` draws the upstream gradients.
    """

    def __init__(
        self,
        reference: Function,
        args: Sequence[Any],
        kwargs: Mapping[str, Any] | None = None,
        expect: str | None = None,
        *,
        gradients: bool = False,
        batch_axis: BatchAxis = None,
        seed: int = 0,
    ) -> None:
        require_callable(reference, "reference")
        if not isinstance(args, tuple | list):
            raise TypeError(f"args: expected a tuple of arguments, such as (x,), but got {type(args).__name__}")
        if not isinstance(kwargs, Mapping | None):
            raise TypeError(f"kwargs: expected a dictionary, but got {type(kwargs).__name__}")
        if not isinstance(gradients, bool):
            raise TypeError(f"gradients: expected True or False, but got {type(gradients).__name__}")
        expect = _keywords.text(expect, "expect") or "fp64"
        self._arguments = (tuple(args), dict(kwargs or {}))
        self._reference = reference
        self._notes: list[str] = []
        self.true_type = "fp64"

        arrays = arrays_in(args, "args") | arrays_in(kwargs, "kwargs")
        floats = {id(array): array for array in arrays.values() if _float_type(array)}
        self._frameworks = {framework_of(array, "args") for array in floats.values()}
        self._types = {name for array in floats.values() if (name := _float_type(array))}
        self._differentiated = differentiated(*self._arguments) if gradients else []
        self._batch = None if batch_axis is None else Batch(batch_axis, *self._arguments)
        self._argument_elements = sum(math.prod(array.shape) for array in floats.values())
        _core.require_memory_for_check(self._argument_elements, 0)
        self._movable: list[int] = []
        self._upstream: dict[str, Array] = {}
        # An array that is given twice goes by its first name.
        self._names = {id(array): name for name, array in reversed(arrays.items())}
        if gradients:
            narrowest = next((name for name in ("bf16", "fp16", "fp32", "fp64") if name in self._types), "bf16")
            self._upstream = draw_upstream(self._in_widest_type(self._float_outputs), narrowest, seed)
        self._names |= {id(array): name for name, array in self._upstream.items()}
        floats |= {id(array): array for array in self._upstream.values()}
        on_host = {key: tensor for key, array in floats.items() if (tensor := _dense_values(array))}
        self._movable = list(on_host)
        truth = self._in_widest_type(lambda dtype: self.call_reference(dtype, is_first=True))
        if not truth:
            raise ValueError("reference: it gives no array or number to compare")
        if gradients and not any(truth[_core.GRADIENT_OF + name][0].bits().any() for name in self._differentiated):
            self._notes.append("All of the reference's gradients are zero, so they show little of the backward pass.")
        self.output_elements = [math.prod(output[0].shape) for output in truth.values()]
        self._judge = _core.Baseline(
            does_nothing=truth.keys() == arrays.keys() and all(holds(truth[name], arrays[name]) for name in arrays),
            truth=truth,
            in_fp32=_unless_it_raises(lambda: self.call_reference("fp32")) if floats else {},
            arguments={self._described(key): tensor for key, tensor in on_host.items()},
            upstream_gradients=len(self._upstream),
            expect=expect,
            notes=self._notes,
        )

    def arguments(
        self, dtype: str | None = None, moved: Sequence[_core.Tensor] = ()
    ) -> tuple[tuple[Any, ...], dict[str, Any]]:
        """Fresh copies of `args` and `kwargs`. The floats get the values in `moved`, and are cast to `dtype`."""
        args, kwargs = self._fresh(self._arguments, dtype, moved)
        return args, kwargs

    def invocation(
        self,
        function: Function,
        dtype: str | None = None,
        moved: Sequence[_core.Tensor] = (),
        piece: slice | None = None,
        dense: Collection[str] = (),
    ) -> tuple[Function, tuple[Any, ...], dict[str, Any]]:
        """What to call, and with which fresh arguments. With gradients, it runs both passes of the function."""
        (args, kwargs), upstream = self._fresh((self._arguments, self._upstream), dtype, moved, piece, dense)
        if not upstream:
            return function, args, kwargs
        return both_passes, (function, self._differentiated, args, kwargs, upstream), {}

    def _fresh(
        self,
        arrays: Any,
        dtype: str | None,
        moved: Sequence[_core.Tensor],
        piece: slice | None = None,
        dense: Collection[str] = (),
    ) -> Any:
        """`moved` is handed over, not copied, unless only a `piece` of the batch is taken."""
        values = dict(zip(self._movable, moved, strict=False))
        copies: dict[int, Array] = {}  # An array that is given twice, as in f(x, out=x), stays one array.

        def copy_of(array: Array) -> Array:
            framework, name, source = framework_of(array, "args"), self._names[id(array)], array
            index = self._batch.index(name, array.ndim, piece) if self._batch and piece else ()
            if tensor := values.get(id(array)):
                bits = tensor.bits() if piece is None else np.array(tensor.bits()[index], order="C")
                source = framework.like(array, framework.from_bits(bits, tensor.dtype, framework.device_of(array)))
                if dtype in (None, tensor.dtype):
                    return source
            elif index or name in dense:
                source = framework.like(array, framework.dense(framework.detach(array)[index]))
            return _widened(source, dtype) if dtype and _float_type(array) else framework.copy(source)

        def fresh(array: Array) -> Array:
            if id(array) not in copies:
                copies[id(array)] = copy_of(array)
            return copies[id(array)]

        return map_arrays(fresh, arrays)

    def judge(self, function: Function) -> _core.Judgement:
        """Calls the function, and lets the exceptions of its first call through."""
        return self._judge.judge(self.call(function, "function"), FurtherCalls(self, function))

    def call(
        self,
        function: Function,
        role: str,
        dtype: str | None = None,
        moved: Sequence[_core.Tensor] = (),
        dense: Collection[str] = (),
    ) -> Outputs:
        return as_outputs(self._run(*self.invocation(function, dtype, moved, dense=dense)), role)

    def call_reference(self, dtype: str | None, moved: Sequence[_core.Tensor] = (), is_first: bool = False) -> Outputs:
        def run(piece: slice | None = None) -> dict[str, Any]:
            outputs = self._run(*self.invocation(self._reference, dtype, moved, piece))
            if is_first and (piece is None or piece.start == 0):
                self._whole_shapes(outputs, piece)
            return outputs

        with self._full_precision(dtype):
            return self._batch.join(run) if self._batch else as_outputs(run(), "reference")

    def _run(self, invoke: Function, args: Sequence[Any], kwargs: Mapping[str, Any]) -> dict[str, Any]:
        """The outputs by name."""
        result = invoke(*args, **kwargs)
        if result is None:
            return arrays_in(args, "args") | arrays_in(kwargs, "kwargs")
        return dict(result if self._upstream else leaves(result, "result"))

    def _float_outputs(self, dtype: str) -> dict[str, tuple[Place, Sequence[int]]]:
        """The place and the shape of each, from the reference's forward pass on one piece."""
        piece = next(self._batch.pieces()) if self._batch else None
        with self._full_precision(dtype):
            arguments = self._fresh(self._arguments, dtype, (), piece)
            args, kwargs = map_arrays(lambda array: framework_of(array, "args").detach(array), arguments)
            outputs = float_arrays(self._reference(*args, **kwargs), "result")
        shapes = self._whole_shapes(outputs, piece)
        return {name: (Place.of(outputs[name], name), shape) for name, shape in shapes.items()}

    def _whole_shapes(self, outputs: Mapping[str, Any], piece: slice | None) -> dict[str, tuple[int, ...]]:
        """Raises if outputs of these shapes cannot be judged in the host's memory."""
        shapes = {name: tuple(getattr(output, "shape", ())) for name, output in outputs.items()}
        if self._batch and piece:
            shapes = {name: self._batch.whole_shape(name, shape, piece) for name, shape in shapes.items()}
        try:
            _core.require_memory_for_check(self._argument_elements, sum(map(math.prod, shapes.values())))
        except ValueError as error:
            raise RefusalError(*error.args) from None
        return shapes

    def _described(self, key: int) -> str:
        name = self._names[key]
        return f"the upstream gradient of {name}" if name in self._upstream else name

    def arrays(self) -> dict[str, Array]:
        """The caller's own, each by its first name."""
        arrays = arrays_in(self._arguments, "").values()
        return {self._names[id(array)]: array for array in arrays}

    @contextmanager
    def _full_precision(self, dtype: str | None) -> Iterator[None]:
        with ExitStack() as stack:
            stack.enter_context(np.errstate(all="ignore"))
            # The reference may use another framework than its arguments do.
            for name in filter(sys.modules.get, ("torch", "jax")):
                stack.enter_context(framework_named(name).full_precision())
            for framework in self._frameworks if dtype == "fp64" else ():
                stack.enter_context(framework.wide_types())
            yield

    def _in_widest_type(self, run: Callable[[str], Result]) -> Result:
        """Runs the reference in fp64, or else in fp32, as one needs that multiplies x.float() by another argument."""
        try:
            return run(self.true_type)
        except RefusalError as refusal:
            raise ValueError(*refusal.args) from None
        except Exception as error:
            if self.true_type == "fp64" and self._types and "fp64" not in self._types:
                with suppress(Exception):
                    result = run("fp32")
                    self.true_type = "fp32"
                    self._notes.append(f"The true answer is from fp32, since in fp64 the reference {_raised(error)}.")
                    return result
            message = f"reference: it must run on arguments in fp64 or fp32, but {_raised(error)}"
            if not self._batch and re.search("allocate|out of memory", str(error), re.IGNORECASE):
                message += ". With batch_axis it runs in pieces"
            raise ValueError(message) from error


@dataclass(frozen=True)
class FurtherCalls:
    """The Calls of judge/check/check.hpp."""

    baseline: Baseline
    judged: Function

    def function(self, moved: list[_core.Tensor]) -> Outputs:
        return _unless_it_raises(lambda: self.baseline.call(self.judged, "function", moved=moved))

    def function_in_fp32(self) -> Outputs:
        return _unless_it_raises(lambda: self.baseline.call(self.judged, "function", "fp32"))

    def reference(self, moved: list[_core.Tensor]) -> Outputs:
        return _unless_it_raises(lambda: self.baseline.call_reference(self.baseline.true_type, moved))

    def reference_in_own_types(self) -> Outputs:
        return _unless_it_raises(lambda: self.baseline.call_reference(None))

    def strided_arguments(self) -> list[str]:
        names = []
        for name, array in self.baseline.arrays().items():
            with suppress(Exception):  # A sparse array has no strides.
                names += [name] if framework_of(array, name).dense(array) is not array else []
        return names

    def function_on_dense(self, names: list[str]) -> Outputs:
        return _unless_it_raises(lambda: self.baseline.call(self.judged, "function", dense=names))

    def function_after_filling(self, byte: int) -> Outputs:
        """An allocator hands out the block that was freed last. Results are taken to have 32 bits, or an argument's."""
        arrays = self.baseline.arrays().values()
        sizes = likely_sizes(self.baseline.output_elements, arrays)
        places = {Place.of(array, "args") for array in arrays}

        def fill() -> None:
            for place in (place for place in places if place.framework.shows_stream):
                reused = [size for size in sizes if place.gpu is not None or size <= _LARGEST_REUSED_BLOCK]
                fill_free_memory(place, reused * _BLOCKS_OF_EACH_SIZE, byte)

        def function(*args: Any, **kwargs: Any) -> Any:
            return before_each_pass(fill, lambda: self.judged(*args, **kwargs))

        return _unless_it_raises(lambda: self.baseline.call(function, "function"))


def _unless_it_raises(call: Callable[[], Outputs]) -> Outputs:
    try:
        with np.errstate(all="ignore"):
            return call()
    except Exception:  # Most kernels take only the types that they were written for.
        return {}


def require_callable(value: object, argument: str) -> None:
    if not callable(value):
        raise TypeError(f"{argument}: expected a function, but got {type(value).__name__}")


def _float_type(array: Array) -> str | None:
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


def _raised(error: Exception) -> str:
    first_line = str(error).partition("\n")[0].rstrip(".")
    return f"raised {type(error).__name__}: {first_line}"
