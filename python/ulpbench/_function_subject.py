"""Makes the calls that `audit_function` asks for. These are the classes of judge/function_audit/subject.hpp."""

import inspect
import random
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from . import _core
from ._arrays import Place
from ._calls import message_of
from ._frameworks import framework_of
from ._function_case import FunctionCase, PlacedFunction, Placement
from ._memory import device_works
from ._nested import arrays_of, map_arrays
from ._types import Array, Function, known_type


class Stop(BaseException):
    """Ends a trial, with a reason and a message. It is no Exception, so that `check` does not take it for a refusal."""


@dataclass
class Subject:
    function: Function
    reference: Function
    maker: Function
    size_names: list[str]
    marks: dict[str, list[str | int]]
    """The arguments that `keep` and `read_only` name."""
    options: dict[str, Any]
    """Those of `check`."""
    turn: int
    calls: int = 0
    most_calls: int | None = None
    places: set[Place] = field(default_factory=set)
    has_crashed: bool = False

    def __post_init__(self) -> None:
        self.parameters = _positional_names(self.reference) or _positional_names(self.function)

    def make(self, extents: Sequence[int], seed: int) -> "Sample":
        sizes = dict(zip(self.size_names, extents, strict=True))
        try:
            with _seeded(seed):
                made = self.maker(**sizes)
        except Exception as error:
            raise self.without_answer(f"arguments: {message_of(error)}") from error
        if not isinstance(made, tuple | list | Mapping):
            raise TypeError(
                f"arguments: it must return a tuple such as (x,), or a dictionary, but returned {type(made).__name__}"
            )
        args, kwargs = ((), dict(made)) if isinstance(made, Mapping) else (tuple(made), {})
        return Sample(self, sizes, args, kwargs, seed)

    def without_answer(self, message: str) -> BaseException:
        """Skipping the trial would skip all later ones too if the GPU has failed."""
        if all(map(device_works, self.places)):
            return Stop("no answer", message)
        return RuntimeError(f"{message}. The GPU cannot be used after that")

    def stop_if_crashed(self, error: Exception) -> None:
        if not all(map(device_works, self.places)):
            self.has_crashed = True
            # A kernel's failure shows late, so the error may be that of a later, harmless check.
            raise Stop("crashed", f"the GPU failed and cannot be used any more; {message_of(error)}") from error

    def call(self, /, *args: Any, **kwargs: Any) -> Any:
        if self.calls == self.most_calls:
            raise Stop("spent", "")
        self.calls += 1
        return self.function(*args, **kwargs)


class Sample:
    def __init__(
        self, subject: Subject, sizes: dict[str, int], args: tuple[Any, ...], kwargs: dict[str, Any], seed: int
    ) -> None:
        self._subject = subject
        self._sizes = sizes
        self._seed = seed
        copies: dict[int, Array] = {}  # The maker may fill the same arrays again.
        self._given = map_arrays(
            lambda array: copies.setdefault(id(array), framework_of(array, "arguments").copy(array)), (args, kwargs)
        )
        self._parameters = {f"args[{i}]": name for i, name in enumerate(subject.parameters[: len(args)])}
        self._parameters |= {f"kwargs[{name!r}]": name for name in kwargs}
        self._arrays: dict[str, Array] = {}
        for path, array in arrays_of(*self._given).items():
            if _is_plain(array) and all(array is not other for other in self._arrays.values()):
                self._arrays[path] = array
        subject.places |= {Place.of(array, path) for path, array in self._arrays.items()}
        self._on_host = {path: _core.Tensor(array, path) for path, array in self._arrays.items()}

    def name_of(self, path: str) -> str:
        """Such as "experts[2]" for "args[1][2]"."""
        return re.sub(r"^\w+\[.*?\]", lambda found: self._parameters.get(found[0], found[0]), path)

    def describe(self) -> list[tuple[str, _core.Tensor, list[int], bool, bool, bool]]:
        kept, read_only = self._marked("keep"), self._marked("read_only")
        return [
            (
                self.name_of(path),
                self._on_host[path],
                _strides(array),
                id(array) in kept,
                id(array) in read_only,
                Place.of(array, path).gpu is not None,
            )
            for path, array in self._arrays.items()
        ]

    def _marked(self, keyword: str) -> set[int]:
        arrays = arrays_of(*self._given)
        marked = set()
        for mark in self._subject.marks[keyword]:
            start = f"{mark}[" if isinstance(mark, str) else f"args[{mark}]["
            found = [
                array
                for path, array in arrays.items()
                if f"{path}[".startswith(start) or f"{self.name_of(path)}[".startswith(start)
            ]
            if not found:
                names = ", ".join(map(self.name_of, arrays))
                raise ValueError(f"{keyword}: {mark!r} names no array among the arguments; choose from {names}")
            marked |= set(map(id, found))
        return marked

    def case(
        self,
        values: Sequence[_core.Tensor | None],
        placements: Sequence[Placement | None],
        nan_around: bool,
        nan_in_free_memory: bool,
    ) -> FunctionCase:
        changed = {}
        for (path, array), tensor in zip(self._arrays.items(), values, strict=True):
            place = Place.of(array, path)
            if self._subject.has_crashed:  # The GPU neither gives nor takes values any more.
                place = Place(place.framework, "cpu") if place.framework.name == "torch" else Place.named("numpy")
                tensor = tensor or self._on_host[path]
            if tensor is not None:
                changed[id(array)] = place.framework.like(array, place.put(tensor))
        return FunctionCase(
            self._sizes,
            map_arrays(lambda array: changed.get(id(array), array), self._given),
            {path: where for path, where in zip(self._arrays, placements, strict=True) if where},
            nan_around,
            nan_in_free_memory,
            self._subject.options | {"seed": self._seed},
            self._subject.turn,
        )

    def prepare(self, case: FunctionCase) -> "Call":
        return Call(self._subject, self, case)


class Call:
    def __init__(self, subject: Subject, sample: Sample, case: FunctionCase) -> None:
        self._subject = subject
        self._sample = sample
        self._case = case
        try:
            self._baseline = case.baseline(subject.reference)
        except ValueError as error:
            if not str(error).startswith("reference:"):
                raise
            raise subject.without_answer(str(error)) from error

    def judge(self) -> tuple[_core.Judgement, list[str], list[str]]:
        function = PlacedFunction(self._subject.call, self._case, self._baseline)
        try:
            with np.errstate(all="ignore"):
                judgement = self._baseline.judge(function)
        except Exception as error:
            self._subject.stop_if_crashed(error)
            raise Stop("declined", message_of(error)) from error
        writes = {self._sample.name_of(path): one.writes() for path, one in (function.first_buffers or {}).items()}
        return judgement, [name for name in writes if writes[name][0]], [name for name in writes if writes[name][1]]

    def outputs(self, run: str) -> dict[str, _core.Tensor]:
        baseline = self._baseline
        try:
            if run == "function":
                with np.errstate(all="ignore"):
                    found = baseline.call(PlacedFunction(self._subject.call, self._case, baseline))
            else:
                found = baseline.call_reference(baseline.true_type if run == "true_answer" else None)
        except Exception as error:
            self._subject.stop_if_crashed(error)
            return {}
        return {name: output[0] for name, output in found.items()}


def _positional_names(function: Function) -> list[str]:
    try:
        parameters = inspect.signature(getattr(function, "forward", function)).parameters.values()
    except (TypeError, ValueError):  # Most built-in functions have no signature.
        return []
    return [one.name for one in parameters if one.kind in (one.POSITIONAL_ONLY, one.POSITIONAL_OR_KEYWORD)]


def _is_plain(array: Array) -> bool:
    """Whether it has values of a known type, and is not sparse."""
    return bool(known_type(array)) and not (framework_of(array, "").name == "torch" and "sparse" in str(array.layout))


def _strides(array: Array) -> list[int]:
    """In elements. Empty for an array that stays in its own memory: one of JAX, or whose elements overlap."""
    framework = framework_of(array, "arguments")
    if not framework.shows_stream or 0 in array.shape:
        return []
    strides = list(array.stride()) if framework.name == "torch" else [step // array.itemsize for step in array.strides]
    reach = 0
    for stride, extent in sorted(zip(strides, array.shape, strict=True)):
        if stride < 0 or (extent > 1 and stride <= reach):
            return []
        reach += (extent - 1) * stride
    return strides


@contextmanager
def _seeded(seed: int) -> Iterator[None]:
    """Seeds the global generators of Python, NumPy and PyTorch, and restores them."""
    with ExitStack() as stack:
        stack.callback(random.setstate, random.getstate())
        stack.callback(np.random.set_state, np.random.get_state())
        random.seed(seed)
        np.random.seed(seed)
        if torch := sys.modules.get("torch"):
            stack.enter_context(torch.random.fork_rng(range(torch.cuda.device_count())))
            for generator in torch.default_generator, *torch.cuda.default_generators:
                generator.manual_seed(seed)
        yield
