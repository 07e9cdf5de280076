"""The backward pass of a function, as further outputs of it."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from . import _core, _on_device
from ._arrays import Place
from ._frameworks import find_framework, framework_of
from ._nested import arrays_in, arrays_of, leaves, map_arrays
from ._types import FLOAT_TYPES, Array, Function, known_type


def float_arrays(value: object, name: str) -> dict[str, Array]:
    return {path: array for path, array in arrays_in(value, name).items() if known_type(array) in FLOAT_TYPES}


def differentiated(args: Sequence[Any], kwargs: Mapping[str, Any]) -> list[str]:
    """The names of the arguments that require a gradient, or of all arrays of floats if none does."""
    floats = float_arrays(args, "args") | float_arrays(kwargs, "kwargs")
    names: dict[int, str] = {}  # An array that is given twice has one gradient.
    for name, array in floats.items():
        framework = framework_of(array, name)
        if not framework.has_gradients:
            raise TypeError(f"gradients: {name} is an array of {framework.name}, and only PyTorch and JAX have them")
        names.setdefault(id(array), name)
    if not names:
        raise ValueError("gradients: there is no array of floats among the arguments")
    return [name for name in names.values() if getattr(floats[name], "requires_grad", False)] or list(names.values())


def draw_upstream(outputs: Mapping[str, tuple[Place, Sequence[int]]], dtype: str, seed: int) -> dict[str, Array]:
    """Normal values for outputs of these places and shapes. Ones would hide a backward pass that ignores them."""
    if not outputs:
        raise ValueError("gradients: the reference returns no array of floats")
    upstream = {}
    for number, (name, (place, shape)) in enumerate(outputs.items()):
        random = np.random.default_rng([seed, number])
        if _on_device.stays(place.empty((0,), dtype), shape):
            upstream[name] = _on_device.normal(place, shape, dtype, int(random.integers(1 << 62)))
        else:
            upstream[name] = place.put(_core.Tensor(random.standard_normal(shape, np.float32), name).cast(dtype))
    return upstream


def both_passes(
    function: Function,
    names: Sequence[str],
    args: Sequence[Any],
    kwargs: Mapping[str, Any],
    upstream: Mapping[str, Array],
) -> dict[str, Any]:
    """The outputs of `function(*args, **kwargs)`, and the gradients of the arguments in `names`, all by name."""
    arrays = arrays_of(args, kwargs)
    inputs = [arrays[name] for name in names]
    outputs: dict[str, Any] = {}

    def forward(*tracked: Array) -> tuple[dict[str, Array], dict[str, Array]]:
        stand_ins = dict(zip(map(id, inputs), tracked, strict=True))
        new_args, new_kwargs = map_arrays(lambda array: stand_ins.get(id(array), array), (args, kwargs))
        result = function(*new_args, **new_kwargs)
        outputs.update(leaves(result, "result"))
        # An output of another shape than the reference's is a fault of the forward pass, and has no upstream gradient.
        seeded = {
            name: output
            for name, output in float_arrays(result, "result").items()
            if name in upstream and find_framework(output) is framework and output.shape == upstream[name].shape
        }
        return seeded, {name: output for name, output in outputs.items() if find_framework(output) is framework}

    framework = framework_of(inputs[0], names[0])
    values, gradients = framework.backward(forward, inputs, upstream)
    return outputs | values | {_core.GRADIENT_OF + name: value for name, value in zip(names, gradients, strict=True)}
