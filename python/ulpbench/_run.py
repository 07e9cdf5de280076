"""`run`: the benchmark, with the user's own kernels beside ours and the vendor's."""

import numbers
import os
import sys
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

from . import _core, _keywords
from ._arrays import Place, common_place, type_name
from ._calls import Entrant, named
from ._results import Results
from ._types import Array

Path = str | os.PathLike[str]
Names = str | Sequence[str] | None


def run(
    operation: str | None = None,
    *,
    kernels: Any = None,
    variant: Names = None,
    shape: Any = None,
    layer: Any = None,
    tokens: int | str | Sequence[int | str] | None = None,
    pass_: Names = None,
    dtype: Any = None,
    result_dtype: Any = None,
    dist: Names = None,
    seed: int | None = None,
    layout: Names = None,
    path: Names = None,
    split_k: int | str | Sequence[int | str] | None = None,
    moduli: int | Sequence[int] | None = None,
    timing: Names = None,
    axis: int | Sequence[int] | None = None,
    inputs: Sequence[Array] | None = None,
    intended: str | Mapping[str, str] | None = None,
    array: str | None = None,
    backend: str | None = None,
    arch: str | None = None,
    device: int | None = None,
    cublas: str | None = None,
    out: Path | Sequence[Path] | None = None,
    resume: bool = False,
    shard: str | None = None,
    benchmark_filter: str | None = None,
    benchmark_repetitions: int | None = None,
    progress: bool | None = None,
) -> Results:
    """Measures speed and error, as `ulpbench run` does. The keywords are its flags, and may be lists.

        run("gemm", kernels={"mine": triton_mm}, shape="4096x4096x4096", dtype="bf16")

    kernels   functions or shared libraries, by name. A product is f(a, b), with A of M×K and B of K×N; a sum is f(x).
              Each returns its result. Unless `result_dtype` says otherwise, its rivals then return the same type.
    intended  the variant whose arithmetic the kernels mean to have, or a dictionary with one for each name
    array     "torch", "jax", "cupy" or "numpy": what the functions take. By default what `inputs` are, or else the
              first of these that has been imported.
    inputs    your own operands, in place of `shape`, `dist` and `seed`
    layer     "INxOUT" or (in, out): with `tokens`, a linear layer's three products, in place of `shape` and `layout`
    pass_     only these of them: "forward", "input-gradient" or "weight-gradient". `pass` is a word of Python's own.

    Without a GPU, and for functions that take arrays on the host, the rows have errors and checks but no times.
    """
    operands = _operands(inputs)
    if operands and not (shape is None and dist is None and seed is None):
        raise TypeError("inputs: they take the place of shape, dist and seed")
    if resume and not out:
        raise TypeError("resume: it needs out")
    if device is not None:
        _keywords.integer(device, "device", 0, 1023)
    entrants = _entrants(kernels, intended, array, operands)
    if place := next((entrant.place for entrant in entrants if entrant.place), None):
        backend, device = _backend_for(place, backend, device)

    keywords = {
        "operation": _keywords.text(operation, "operation"),
        "variant": _keywords.texts(variant, "variant"),
        "shape": _shapes(shape),
        "layer": _shapes(layer),
        "tokens": [str(one) for one in _keywords.listed(tokens)],
        "pass_": _keywords.texts(pass_, "pass_"),
        "dtype": [type_name(one, "dtype") for one in _keywords.listed(dtype)],
        "result_dtype": [type_name(one, "result_dtype") for one in _keywords.listed(result_dtype)],
        "dist": _keywords.texts(dist, "dist"),
        "seed": _keywords.integer(seed or 0, "seed", 0, 2**64 - 1),
        "layout": _keywords.texts(layout, "layout"),
        "path": _keywords.texts(path, "path"),
        "split_k": [str(one) for one in _keywords.listed(split_k)],
        "moduli": [str(one) for one in _keywords.listed(moduli)],
        "timing": _keywords.texts(timing, "timing"),
        "axis": _keywords.axes(axis),
        "backend": _keywords.text(backend, "backend"),
        "arch": _keywords.text(arch, "arch"),
        "device": device,
        "cublas": _keywords.text(cublas, "cublas"),
        "out": [_file(one) for one in (out if isinstance(out, list | tuple) else [out] if out else [])],
        "resume": bool(resume),
        "shard": _keywords.text(shard, "shard"),
        "benchmark_filter": _keywords.text(benchmark_filter, "benchmark_filter"),
        "benchmark_repetitions": _keywords.repetitions(benchmark_repetitions),
    }
    shown = {"kernels": [entrant.name for entrant in entrants], **keywords}
    command = f"ulpbench.run({', '.join(f'{name}={value!r}' for name, value in shown.items() if value)})"
    measured, notes = _core.run(entrants, operands, progress, command=command, **keywords)
    for note in notes:
        warnings.warn(note, stacklevel=2)
    return Results(measured)


def _operands(inputs: Sequence[Array] | None) -> dict[str, Array]:
    arrays = inputs if isinstance(inputs, list | tuple) else [] if inputs is None else [inputs]
    return {f"inputs[{index}]": array for index, array in enumerate(arrays)}


def _entrants(kernels: Any, intended: Any, array: str | None, operands: dict[str, Array]) -> list[Entrant]:
    pairs = [] if kernels is None else named(kernels, "kernels")
    if intended is not None and not pairs:
        raise TypeError("intended: it applies only to kernels")
    intents = intended if isinstance(intended, Mapping) else dict.fromkeys((name for name, _ in pairs), intended)
    if unknown := intents.keys() - {name for name, _ in pairs}:
        raise ValueError(f"intended: there is no kernel named {unknown.pop()!r}")

    entrants = []
    for name, kernel in pairs:
        intent = _keywords.text(intents.get(name), "intended")
        if callable(kernel):
            entrants.append(Entrant(name, intent, function=kernel, place=_place_for(array, operands)))
        elif isinstance(kernel, str | os.PathLike):
            entrants.append(Entrant(name, intent, library=kernel))
        else:
            raise TypeError(f"kernels: expected functions or shared libraries, but got {type(kernel).__name__}")
    return entrants


def _place_for(array: str | None, operands: dict[str, Array]) -> Place:
    if array is None and operands:
        return common_place(**operands)
    return Place.named(array or next((name for name in ("torch", "jax", "cupy") if sys.modules.get(name)), "numpy"))


def _backend_for(place: Place, backend: str | None, device: int | None) -> tuple[str | None, int | None]:
    """A function is timed on the GPU that its arrays are on."""
    if backend == "model":
        return backend, device
    if place.gpu is None:
        if backend == "gpu" or device is not None:
            raise ValueError(f"array: the kernels would get arrays of {place}, which the GPU cannot time")
        return backend or "model", None
    if device not in (None, place.gpu):
        raise ValueError(f"device: the kernels get arrays of {place}; make GPU {device} the framework's current one")
    return backend, place.gpu


def _shapes(shape: Any) -> list[str]:
    """From text, a number, a tuple of extents, or a list of these. A list of numbers is one shape."""
    shapes = _keywords.listed(shape)
    if shapes and all(isinstance(extent, numbers.Integral) for extent in shapes):
        shapes = [shapes]
    return ["x".join(map(str, one)) if _keywords.is_several(one) else str(one) for one in shapes]


def _file(file: Any) -> str:
    if not isinstance(file, str | os.PathLike):
        raise TypeError(f"out: expected the name of a file, but got {type(file).__name__}")
    return str(os.fspath(file))
