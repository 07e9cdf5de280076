"""`check`: calls a function and its plain reference. The judging is in judge/check."""

import math
import re
import sys
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from . import _core, _keywords, _on_device
from ._arrays import Place
from ._batch import Batch, BatchAxis, RefusalError
from ._call_arguments import CallArguments, Moved, Replacements, float_type
from ._frameworks import find_framework, framework_named, framework_of
from ._gradients import both_passes, differentiated, draw_upstream, float_arrays
from ._memory import before_each_pass, device_works, fill_free_memory, likely_sizes
from ._models.use import suspended
from ._nested import arrays_of, leaves, map_arrays
from ._outputs import Outputs, as_output, as_outputs, holds
from ._report import Report
from ._types import Function

Result = TypeVar("Result")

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

    With `gradients`, every call runs both passes, and `seed` draws the upstream gradients. Without `on_device`, even
    large arrays on a GPU go to the host whole.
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
        on_device: bool = True,
    ) -> None:
        require_callable(reference, "reference")
        if not isinstance(args, tuple | list):
            raise TypeError(f"args: expected a tuple of arguments, such as (x,), but got {type(args).__name__}")
        if not isinstance(kwargs, Mapping | None):
            raise TypeError(f"kwargs: expected a dictionary, but got {type(kwargs).__name__}")
        if not isinstance(gradients, bool):
            raise TypeError(f"gradients: expected True or False, but got {type(gradients).__name__}")
        self._expect = _keywords.text(expect, "expect") or "fp64"
        kwargs = kwargs or {}
        self._reference = reference
        self._notes: list[str] = []
        self.true_type = "fp64"
        self._differentiated = differentiated(args, kwargs) if gradients else []
        self._batch = None if batch_axis is None else Batch(batch_axis, args, kwargs)
        self.arguments = CallArguments(args, kwargs, self._batch)
        floats = self.arguments.floats
        self._frameworks = {framework_of(array, "args") for array in floats.values()}
        self._types = {name for array in floats.values() if (name := float_type(array))}
        self._on_device = on_device
        self._free_on_device: float | None = None
        self._require_memory({}, {})
        if gradients:
            narrowest = next((name for name in ("bf16", "fp16", "fp32", "fp64") if name in self._types), "bf16")
            self.arguments.add_upstream(draw_upstream(self._in_widest_type(self._float_outputs), narrowest, seed))

        self._truth = self._in_widest_type(lambda dtype: self._run_reference(dtype, is_first=True))
        if not self._truth:
            raise ValueError("reference: it gives no array or number to compare")
        self._in_fp32 = _unless_it_raises(lambda: self._run_reference("fp32")) if floats else {}
        self._large = [name for name, output in self._truth.items() if self._on_device and _on_device.stays(output)]
        self._excerpts: dict[str, _on_device.Excerpt] = {}
        if not self._large:
            self._judge = self._new_judge()

    def _new_judge(self) -> _core.Baseline:
        """For the present excerpts. Without any, it is the only one, and takes over the runs of the reference."""
        truth = self._as_outputs(self._truth, "reference", copy=bool(self._large))
        in_fp32 = _unless_it_raises(lambda: self._as_outputs(self._in_fp32, "reference", copy=bool(self._large)))
        arrays, notes = self.arguments.arrays, list(self._notes)
        self.output_elements = [
            math.prod((self._truth[name] if name in self._large else output[0]).shape) for name, output in truth.items()
        ]
        gradients = [truth[_core.GRADIENT_OF + name][0] for name in self._differentiated]
        if gradients and not any(gradient.bits().any() for gradient in gradients):
            notes.append("All of the reference's gradients are zero, so they show little of the backward pass.")
        does_nothing = truth.keys() == arrays.keys() and all(
            holds(truth[name], self._excerpt_of(name, array)) for name, array in arrays.items()
        )
        if not self._large:
            self._truth, self._in_fp32 = {}, {}
        arguments, shapes = self.arguments.for_judge(self._on_device)
        return _core.Baseline(
            truth=truth,
            in_fp32=in_fp32,
            excerpts={name: (of.whole, of.rows.tolist(), of.weights.tolist()) for name, of in self._excerpts.items()},
            arguments=arguments,
            shapes=shapes,
            upstream_gradients=len(self.arguments.upstream),
            expect=self._expect,
            does_nothing=does_nothing,
            notes=notes,
        )

    def invocation(
        self,
        function: Function,
        dtype: str | None = None,
        moved: Moved | None = None,
        piece: slice | None = None,
        dense: Collection[str] = (),
    ) -> tuple[Function, tuple[Any, ...], dict[str, Any]]:
        """What to call, and with which fresh arguments. With gradients, it runs both passes of the function."""
        args, kwargs, upstream = self.arguments.fresh(dtype, moved, piece, dense)
        if not upstream:
            return function, args, kwargs
        return both_passes, (function, self._differentiated, args, kwargs, upstream), {}

    def judge(self, function: Function) -> _core.Judgement:
        """Calls the function, and lets the exceptions of its first call through."""
        results = self._run(*self.invocation(function))
        for name in self._large:
            self._excerpts[name] = _on_device.Excerpt(self._truth[name], self._in_fp32.get(name), results.get(name))
        if self._large:
            self._judge = self._new_judge()
        outputs = self._as_outputs(results, "function")
        del results
        judgement = self._judge.judge(outputs, FurtherCalls(self, function))
        if not all(map(device_works, self.places())):
            raise RuntimeError("function: the GPU failed in a further call, such as one in fp32 or on nearby values")
        return judgement

    def places(self) -> set[Place]:
        return {Place.of(array, name) for name, array in self.arguments.arrays.items()}

    def call(
        self, function: Function, dtype: str | None = None, moved: Moved | None = None, dense: Collection[str] = ()
    ) -> Outputs:
        return self._as_outputs(self._run(*self.invocation(function, dtype, moved, dense=dense)), "function")

    def call_reference(self, dtype: str | None, moved: Moved | None = None) -> Outputs:
        return self._as_outputs(self._run_reference(dtype, moved), "reference")

    def _run_reference(self, dtype: str | None, moved: Moved | None = None, is_first: bool = False) -> dict[str, Any]:
        """By name: an array that may stay on its device, or else what the judge takes."""

        def run(piece: slice | None = None) -> dict[str, Any]:
            outputs = self._run(*self.invocation(self._reference, dtype, moved, piece))
            if is_first and (piece is None or piece.start == 0):
                self._whole_shapes(outputs, piece)
            return outputs

        with self._full_precision(dtype):
            outputs = self._batch.join(run) if self._batch else run()
            return {
                name: output if _on_device.stays(output) else as_output(output, f"reference's {name}")
                for name, output in outputs.items()
            }

    def _excerpt_of(self, name: str, output: Any) -> Any:
        return self._excerpts[name].of(output) if name in self._excerpts else output

    def _as_outputs(self, outputs: Mapping[str, Any], role: str, copy: bool = False) -> Outputs:
        """The judge empties the tensors that it is given."""
        found = as_outputs({name: self._excerpt_of(name, output) for name, output in outputs.items()}, role)
        return {name: (_core.Tensor(one[0], name), one[1]) for name, one in found.items()} if copy else found

    def _run(self, invoke: Function, args: Sequence[Any], kwargs: Mapping[str, Any]) -> dict[str, Any]:
        """The outputs by name."""
        result = invoke(*args, **kwargs)
        if result is None:
            return arrays_of(args, kwargs)
        return dict(result if self.arguments.upstream else leaves(result, "result"))

    def _float_outputs(self, dtype: str) -> dict[str, tuple[Place, Sequence[int]]]:
        """The place and the shape of each, from the reference's forward pass on one piece."""
        piece = next(self._batch.pieces()) if self._batch else None
        with self._full_precision(dtype):
            arguments = self.arguments.fresh(dtype, piece=piece)[:2]
            args, kwargs = map_arrays(lambda array: framework_of(array, "args").detach(array), arguments)
            outputs = float_arrays(self._reference(*args, **kwargs), "result")
        shapes = self._whole_shapes(outputs, piece)
        return {name: (Place.of(outputs[name], name), shape) for name, shape in shapes.items()}

    def _whole_shapes(self, outputs: Mapping[str, Any], piece: slice | None) -> dict[str, tuple[int, ...]]:
        """Raises if these outputs cannot be judged in the memory that there is."""
        shapes = {name: tuple(getattr(output, "shape", ())) for name, output in outputs.items()}
        if self._batch and piece:
            shapes = {name: self._batch.whole_shape(name, shape, piece) for name, shape in shapes.items()}
        # To judge an integer result, the judge breaks ties in whole arguments.
        results = (output for name, output in outputs.items() if name.startswith("result"))
        self._on_device &= all(float_type(one) if find_framework(one) else isinstance(one, float) for one in results)
        try:
            self._require_memory(outputs, shapes)
        except ValueError as error:
            raise RefusalError(*error.args) from None
        return shapes

    def _require_memory(self, outputs: Mapping[str, Any], shapes: Mapping[str, Sequence[int]]) -> None:
        on_host, on_device = [0, 0], [0, 0]  # The elements of arguments, and of outputs.
        arrays = [(0, array, array.shape) for array in self.arguments.floats.values()]
        for role, array, shape in arrays + [(1, outputs[name], shape) for name, shape in shapes.items()]:
            stays = self._on_device and _on_device.stays(array, shape)
            (on_device if stays else on_host)[role] += math.prod(shape)
            if stays and self._free_on_device is None:
                self._free_on_device = _on_device.free_bytes(array)
        _core.require_memory_for_check(on_host[0], on_host[1])
        _on_device.require_memory(on_device[0], on_device[1], self._free_on_device or 0)

    @contextmanager
    def _full_precision(self, dtype: str | None) -> Iterator[None]:
        with ExitStack() as stack:
            stack.enter_context(np.errstate(all="ignore"))
            stack.enter_context(suspended())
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
            if self._batch:
                message += ". It ran on a piece of the batch, so check that batch_axis fits each array"
            elif re.search("allocate|out of memory", str(error), re.IGNORECASE):
                message += ". With batch_axis it runs in pieces"
            raise ValueError(message) from error


@dataclass(frozen=True)
class FurtherCalls:
    """The Calls of judge/check/check.hpp."""

    baseline: Baseline
    judged: Function

    def function(self, new: Replacements) -> Outputs:
        return _unless_it_raises(lambda: self.baseline.call(self.judged, moved=self.baseline.arguments.moved(new)))

    def function_in_fp32(self) -> Outputs:
        return _unless_it_raises(lambda: self.baseline.call(self.judged, "fp32"))

    def reference(self, new: Replacements) -> Outputs:
        baseline = self.baseline
        return _unless_it_raises(lambda: baseline.call_reference(baseline.true_type, baseline.arguments.moved(new)))

    def reference_in_own_types(self) -> Outputs:
        return _unless_it_raises(lambda: self.baseline.call_reference(None))

    def strided_arguments(self) -> list[str]:
        names = []
        for name, array in self.baseline.arguments.distinct().items():
            with suppress(Exception):  # A sparse array has no strides.
                names += [name] if framework_of(array, name).dense(array) is not array else []
        return names

    def function_on_dense(self, names: list[str]) -> Outputs:
        return _unless_it_raises(lambda: self.baseline.call(self.judged, dense=names))

    def function_after_filling(self, byte: int) -> Outputs:
        """An allocator hands out the block that was freed last. Results are taken to have 32 bits, or an argument's."""
        arrays = self.baseline.arguments.distinct().values()
        sizes = likely_sizes(self.baseline.output_elements, arrays)

        def fill() -> None:
            for place in (place for place in self.baseline.places() if place.framework.shows_stream):
                reused = [size for size in sizes if place.gpu is not None or size <= _LARGEST_REUSED_BLOCK]
                fill_free_memory(place, reused, byte)

        def function(*args: Any, **kwargs: Any) -> Any:
            return before_each_pass(fill, lambda: self.judged(*args, **kwargs))

        return _unless_it_raises(lambda: self.baseline.call(function))


def _unless_it_raises(call: Callable[[], dict[str, Result]]) -> dict[str, Result]:
    try:
        with np.errstate(all="ignore"):
            return call()
    except Exception:  # Most kernels take only the types that they were written for.
        return {}


def require_callable(value: object, argument: str) -> None:
    if not callable(value):
        raise TypeError(f"{argument}: expected a function, but got {type(value).__name__}")


def _raised(error: Exception) -> str:
    first_line = str(error).partition("\n")[0].rstrip(".")
    return f"raised {type(error).__name__}: {first_line}"
