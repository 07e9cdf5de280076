"""A user's function as the benchmark calls it. The other half is bindings/python_call.cpp."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from . import _core
from ._arrays import Place, on_host, type_of
from ._frameworks import framework_of
from ._nested import arrays_in, map_arrays
from ._types import FLOAT_TYPES, Array, Function

_LONGEST_MESSAGE = 600  # A compiler's error may hold pages of source. Its end says what is wrong.


class Call:
    """One function on one set of arguments."""

    def __init__(self, function: Function, args: Sequence[Any], kwargs: Mapping[str, Any], place: Place) -> None:
        self._function = function
        self._args = args
        self._kwargs = kwargs
        self._place = place
        self._result: Any = None
        self._replay: Callable[[], object] | None = None
        self._copies: list[Any] = []
        self.stream = place.stream()
        self.waits = place.gpu is None or not place.framework.shows_stream

    def launch(self) -> None:
        self._result = self._function(*self._args, **self._kwargs)
        if self.waits:
            for array in arrays_in(self._result, "result").values():
                framework_of(array, "result").wait_for(array)

    def capture(self, copies: int, launches: int) -> None:
        """The graph keeps the addresses of the copies and of its last result, so they are kept too."""
        framework = self._place.framework
        arguments = self._args, self._kwargs
        self._copies = [arguments] + [map_arrays(framework.copy, arguments) for _ in range(copies - 1)]

        def queue(count: int) -> None:
            for launch in range(count):
                args, kwargs = self._copies[launch % copies]
                self._result = self._function(*args, **kwargs)

        try:
            self._replay = framework.capture(self._place.device, lambda: queue(1), lambda: queue(launches))
        except Exception as error:
            raise NotImplementedError(f"it cannot be captured in a CUDA graph, so time it cold: {error}") from error

    def replay(self) -> None:
        assert self._replay is not None
        self._replay()

    def release_result(self) -> None:
        if self._replay is None:
            self._result = None


class KernelCall(Call):
    """A kernel of `run`, whose operands and result the benchmark checks. It reads them on the GPU if it has one."""

    def __init__(self, function: Function, operands: list[Array], transposed: list[bool], place: Place, on_gpu: bool):
        arguments = [
            array.swapaxes(-1, -2) if turn else array for array, turn in zip(operands, transposed, strict=True)
        ]
        super().__init__(function, arguments, {}, place)
        self._operands = operands
        self._on_gpu = on_gpu
        self._spent: tuple[Place, tuple[int, ...], str] | None = None

    def operands(self) -> list[Array]:
        return self._operands if self._on_gpu else [on_host(array, "its operand") for array in self._operands]

    def result(self) -> Array:
        place = Place.of(self._result, "its result")
        self._spent = (place, tuple(self._result.shape), type_of(self._result, "its result"))
        return place.framework.dense(self._result) if self._on_gpu else on_host(self._result, "its result")

    def release_result(self) -> None:
        """The framework hands the same memory to the next call, where it would hide an element that is not written."""
        super().release_result()
        if self._spent and self._spent[0].framework.shows_stream:
            place, shape, dtype = self._spent
            memory = place.empty(shape, dtype) if self._result is None else place.framework.detach(self._result)
            memory[...] = float("nan") if dtype in FLOAT_TYPES else -1


@dataclass(frozen=True)
class Entrant:
    """A kernel of `run`: a function, or a shared library. A library may go without a name, since it has its own."""

    name: str
    intended: str
    function: Function | None = None
    place: Place | None = None
    library: str | os.PathLike[str] | None = None

    def prepare(self, stored: list[_core.Tensor], transposed: list[bool], on_gpu: bool) -> KernelCall:
        assert self.function is not None and self.place is not None
        return KernelCall(self.function, [self.place.put(tensor) for tensor in stored], transposed, self.place, on_gpu)


def named(values: object, argument: str) -> list[tuple[str, Any]]:
    """From a dictionary, or from one or several values that then go by their own names."""
    if not isinstance(values, Mapping):
        listed = values if isinstance(values, list | tuple) else [values]
        return [(name_of(value) if callable(value) else "", value) for value in listed]
    for name in values:
        if not (isinstance(name, str) and name):
            raise TypeError(f"{argument}: expected a name for each, but got {name!r}")
    return list(values.items())


def name_of(function: Function) -> str:
    return str(getattr(function, "__name__", type(function).__name__)).strip("<>")


def message_of(error: BaseException) -> str:
    """For a row, on one line."""
    text = " ".join(str(error).split()).encode(errors="replace").decode()
    if len(text) > _LONGEST_MESSAGE:
        text = f"{text[: _LONGEST_MESSAGE // 2]} ... {text[-_LONGEST_MESSAGE // 2 :]}"
    return f"it raised {type(error).__name__}{': ' if text else ''}{text}"
