"""`race`: speed beside error, for several implementations of any one function."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from . import _core, _keywords
from ._arrays import Place
from ._batch import BatchAxis
from ._calls import Call, name_of, named
from ._check import Baseline, require_callable
from ._nested import arrays_of
from ._results import Results
from ._types import Function, known_type


@dataclass(frozen=True)
class RaceEntrant:
    name: str
    function: Function
    baseline: Baseline
    place: Place

    def judge(self) -> _core.Judgement:
        return self.baseline.judge(self.function)

    def prepare(self) -> Call:
        return Call(*self.baseline.invocation(self.function), self.place)


def race(
    functions: Mapping[str, Function] | Sequence[Function],
    reference: Function,
    args: Sequence[Any],
    kwargs: Mapping[str, Any] | None = None,
    *,
    expect: str | None = None,
    gradients: bool = False,
    batch_axis: BatchAxis = None,
    name: str | None = None,
    timing: str = "cold",
    benchmark_repetitions: int | None = None,
    progress: bool | None = None,
) -> Results:
    """Judges each function as `check` does, and times them in turns as `run` does. Speeds are held against the first.

        race({"mine": my_flash, "cudnn": sdpa}, plain_attention, (q, k, v))

    A function that raises, or whose result does not pass, is a failed row with the reason. `name` is what the rows call
    the problem; by default the reference's name. `expect` and `batch_axis` are `check`'s. `timing` is
    "cold", or "sustained" for functions of PyTorch or CuPy that can be captured in a CUDA graph. With
    `gradients`, both passes are judged, and timed together.
    """
    pairs = named(functions, "functions")
    if not pairs:
        raise ValueError("functions: there is none")
    for label, function in pairs:
        require_callable(function, "functions")
        if sum(label == other for other, _ in pairs) > 1:
            raise ValueError(f"functions: two have the name {label}; give a dictionary")
    repetitions = _keywords.repetitions(benchmark_repetitions)
    name = _keywords.text(name, "name") or name_of(reference)

    baseline = Baseline(reference, args, kwargs, expect, gradients=gradients, batch_axis=batch_axis)
    found = arrays_of(args, kwargs or {})
    arrays = {label: array for label, array in found.items() if known_type(array)}
    if not arrays:
        raise ValueError("args: there is no array among them")
    places = [Place.of(array, label) for label, array in arrays.items()]
    place = next((place for place in places if place.gpu is not None), places[0])
    entrants = [RaceEntrant(label, function, baseline, place) for label, function in pairs]
    command = f"ulpbench.race({[label for label, _ in pairs]}, {name})"
    timing = _keywords.text(timing, "timing")
    return Results(_core.race(entrants, name, arrays, place.gpu, timing, repetitions, command, progress))
