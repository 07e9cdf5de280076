"""`survey`: each variant in each linear layer of a model."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from .. import _core, _keywords
from .._check import require_callable
from .._progress import Progress
from .survey_table import Row, Survey


def survey(
    model: Any,
    args: Sequence[Any],
    kwargs: Mapping[str, Any] | None = None,
    *,
    variants: str | Sequence[str] | None = None,
    output: Callable[[Any], Any] | None = None,
    seed: int = 0,
    progress: bool | None = None,
) -> Survey:
    """For each linear layer of a PyTorch model and each variant: the error on the layer's real activations in
    `model(*args, **kwargs)`, what that does to the model's output, and the time on the model's GPU.

        table = survey(model, (ids,), variants=["bf16", "e4m3-block"])
        with use(table.choose(max_kl=1e-2), model=model):
            model(ids)

    variants  of `ulpbench list`; by default all of ours on the tensor cores that the model's device and type can run
    output    takes the model's result, and returns the tensor that counts; by default its logits or its first floats
    seed      of the random vectors behind the prediction

    A model on the host gets an H100's errors from the replay, and no times.
    """
    import torch

    from . import effects, linear_layers, running
    from .layer_times import LayerTimes

    layers = {name: layer for name, (layer, _) in linear_layers.choose(model, {}).items()}
    arguments = running.call_arguments(args, kwargs)
    if output is not None:
        require_callable(output, "output")
    seed = _keywords.count(seed, "seed")
    names = _usable_variants(model, variants)

    subject = effects.Subject(model, arguments, output)
    calls = subject.layer_calls(layers, seed)
    left_out = [name for name in layers if name not in calls] + linear_layers.other_weights(model)
    # No gradient shows what a layer does behind `no_grad`, `detach` or an `argmax`, so that is measured.
    unreached = [name for name, own_calls in calls.items() if not all(call.kl_gradients for call in own_calls)]
    measured = {variant: subject.measure_each(unreached, variant) for variant in names}
    gpus = {layers[name].weight.device for name in calls}
    times = LayerTimes() if all(device.type == "cuda" for device in gpus) else None
    rows: list[Row] = []
    line = Progress("survey", progress)
    try:
        with torch.no_grad():
            for name, own_calls in calls.items():
                layer = layers[name]
                truths = effects.true_results(layer, own_calls)
                weights, k = layer.weight.numel(), own_calls[0].input.shape[-1]
                for variant in (None, *names):
                    line.update(len(rows) / (len(calls) * (len(names) + 1)), name)
                    bits = _core.weight_bits(variant, weights / k, k) if variant else 8 * layer.weight.nbytes
                    rows.append(
                        {"layer": name, "variant": variant}
                        | effects.predict(layer, variant, own_calls, truths)
                        | (measured[variant].get(name, {}) if variant else {})
                        | {"time_us": times and sum(times.time_us(layer, variant, call.input) for call in own_calls)}
                        | {"bits_per_weight": bits / weights, "weights": weights}
                    )
    finally:
        line.close()
    device = ", ".join(sorted({torch.cuda.get_device_name(gpu) for gpu in gpus})) if times else None
    context = {"model": type(model).__name__, "device": device, "has_logits": subject.has_logits, "left_out": left_out}
    context |= {"output_shape": subject.output_shape, "emulated": list(filter(_core.is_emulated, names))}
    return Survey(rows, context, subject.measure)


def _usable_variants(model: Any, variants: str | Sequence[str] | None) -> list[str]:
    from .linear_layers import choose

    names = list(dict.fromkeys(_keywords.texts(variants, "variants")))
    for name in names:
        try:
            choose(model, name or "''")
        except (TypeError, ValueError) as error:
            raise type(error)(str(error).replace("variant:", "variants:", 1)) from None
    for name in _core.tensor_core_variants() if variants is None else ():
        with suppress(TypeError, ValueError):
            choose(model, name)
            names.append(name)
    if not names:
        raise ValueError(f"variants: there is none{' that takes the weights of this model' * (variants is None)}")
    return names
