"""What a variant in one linear layer does to a model's output: predicted for every pair, and measured for a mix.

A layer's own error says little about that. So random vectors are sent back from the output, and give a gradient g at
each layer's result. With e the change of that result under a variant, the mean of (g·e)² over the vectors is the square
of the output's change, to first order. If the vectors' covariance is the Fisher information of the logits, half of it
is their KL divergence. The sum is taken for each token apart, which drops only terms of mean zero. One set of gradients
thus scores every variant of every layer, and the layers' scores add up.
"""

import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Any

import torch

from .._frameworks.torch_arrays import FRAMEWORK
from .._torch_kernels import Tensor
from .running import intercepted, snapshot, tensors_in, trial_run
from .switches import uncompiled, without_fast_path, without_reentrant_checkpoints
from .use import use

_DRAWS = 8


@dataclass
class LayerCall:
    """The gradients have one entry for each draw, and wait on the host. There are none if none reaches the call."""

    input: Tensor
    result: Tensor
    kl_gradients: list[Tensor] = field(default_factory=list)
    error_gradients: list[Tensor] = field(default_factory=list)


class Subject:
    """A model with its arguments, and the output that it gives as it is."""

    def __init__(self, model: Any, arguments: Any, output: Callable[[Any], Any] | None) -> None:
        self.model, self._arguments, self._select = model, arguments, output
        self.has_logits = False
        with torch.no_grad():
            self._output = self._run()
        if self._output.numel() == 0 or self._output.isnan().any():
            raise ValueError("model: on these arguments its output is empty, or holds NaN")
        self.output_shape = list(self._output.shape)

    def _run(self) -> Tensor:
        args, kwargs = snapshot(self._arguments)
        with trial_run(self.model), without_fast_path(), uncompiled(), without_reentrant_checkpoints():
            result = self.model(*args, **kwargs)
        if self._select:
            result = self._select(result)
        elif (logits := result.get("logits") if isinstance(result, Mapping) else None) is not None:
            result, self.has_logits = logits, logits.dim() > 0 and logits.shape[-1] > 1
        for tensor in tensors_in(result).values():
            if tensor.is_floating_point():
                return torch.atleast_1d(tensor)
        raise ValueError(f"{'output' if self._select else 'model'}: it returns no tensor of floats; see `output`")

    def measure(self, choices: Mapping[str, str]) -> tuple[float, float]:
        """The mean KL divergence of a row, in nats, and the relative error."""
        with torch.no_grad(), use(choices, model=self.model):
            changed = self._run().double()
        own = self._output.double()
        log_p, log_q = own.log_softmax(-1), changed.log_softmax(-1)
        kl = torch.where(own == -math.inf, 0, log_p.exp() * (log_p - log_q)).sum(-1).mean().clamp(min=0)
        return _figure(kl), _figure(torch.where(changed == own, 0, changed - own).norm() / _norm(own))

    def measure_each(self, names: list[str], variant: str) -> dict[str, dict[str, float]]:
        """The effect of each of these layers alone. One run shows if none has any, as with a head that is not used."""
        matters = bool(names) and any(self.measure(dict.fromkeys(names, variant)))
        figures = {name: self.measure({name: variant}) if matters else (0.0, 0.0) for name in names}
        return {name: {"kl": kl, "output_error": error} for name, (kl, error) in figures.items()}

    def layer_calls(self, layers: Mapping[str, Any], seed: int) -> dict[str, list[LayerCall]]:
        """Of the layers that run."""
        names = {layer: name for name, layer in layers.items()}
        calls: dict[str, list[LayerCall]] = {}
        probes: list[tuple[LayerCall, Tensor]] = []

        def probed(layer: Any, run: Callable[..., Any], args: Any, kwargs: Any) -> Any:
            """A zero that is added to the result gets its gradient, even if the model's weights are frozen."""
            inputs = [*args, *kwargs.values()]
            given = FRAMEWORK.copy(inputs[0].detach())
            result = run(*args, **kwargs)
            if len(inputs) > 1 or not torch.is_tensor(result) or result.numel() == 0:
                return result
            zero = torch.zeros_like(result, requires_grad=True)
            if not is_recomputing:
                calls.setdefault(names[layer], []).append(LayerCall(given, result.detach()))
                probes.append((calls[names[layer]][-1], zero))
            return result + zero

        with torch.inference_mode(False), torch.enable_grad(), ExitStack() as stack:
            for layer in names:
                stack.enter_context(intercepted(layer, probed))
            is_recomputing = False
            output = self._run()
            if not probes:
                raise ValueError("model: it calls none of its linear layers on these arguments")
            if not output.requires_grad:
                raise ValueError("model: no gradient leads from its output to a linear layer; it must not use no_grad")
            is_recomputing = True  # A checkpoint calls its layers again, and must find the same graph.
            with trial_run(self.model), without_fast_path(), uncompiled():
                self._send_back(output, probes, seed)
        return {name: calls[name] for name in layers if name in calls}

    def _send_back(self, output: Tensor, probes: list[tuple[LayerCall, Tensor]], seed: int) -> None:
        def gradients(vector: Tensor, scale: float) -> Iterator[tuple[LayerCall, Tensor]]:
            zeros = [zero for _, zero in probes]
            found = torch.autograd.grad(output, zeros, vector.to(output), retain_graph=True, allow_unused=True)
            for (call, _), gradient in zip(probes, found, strict=True):
                if gradient is not None:
                    yield call, (gradient.float() * scale).bfloat16().cpu()

        p = output.detach().float().softmax(-1)
        rows = output.numel() // output.shape[-1]
        random = torch.Generator(output.device).manual_seed(seed)
        for _ in range(_DRAWS):
            signs = torch.empty_like(p).bernoulli_(generator=random) * 2 - 1
            # Its covariance is diag(p) - ppᵀ, like that of the gradient for a label drawn from p, but it varies less.
            fisher = p.sqrt() * signs - p * (p.sqrt() * signs).sum(-1, keepdim=True)
            for call, gradient in gradients(fisher, (2 * rows * _DRAWS) ** -0.5):
                call.kl_gradients.append(gradient)
            for call, gradient in gradients(signs, _DRAWS**-0.5 / (float(_norm(output.detach())) or 1)):
                call.error_gradients.append(gradient)


def true_results(layer: Any, calls: list[LayerCall]) -> list[Tensor]:
    state = dict(layer.named_parameters()) | dict(layer.named_buffers())
    wide = {name: value.double() for name, value in state.items() if value.is_floating_point()}
    with FRAMEWORK.full_precision():
        return [torch.func.functional_call(layer, wide, (call.input.double(),)) for call in calls]


def predict(layer: Any, variant: str | None, calls: list[LayerCall], truths: list[Tensor]) -> dict[str, float]:
    """The layer's relative error under the variant, or as it is, and what the change does to the output."""
    results = [call.result for call in calls]
    if variant:
        with use(variant, model=layer):
            results = [layer(call.input) for call in calls]
    error = size = kl = output_error = 0
    for call, result, truth in zip(calls, results, truths, strict=True):
        error, size = error + (result - truth).square().sum(), size + truth.square().sum()
        change = result.double() - call.result
        kl += _squared_effect(call.kl_gradients, change)
        output_error += _squared_effect(call.error_gradients, change)
    return {
        "rel_error": _figure(error / size) ** 0.5 if error else 0.0,
        "kl": _figure(kl),
        "output_error": _figure(output_error) ** 0.5,
    }


def _squared_effect(gradients: list[Tensor], change: Tensor) -> Tensor:
    return sum((gradient.to(change.device) * change).sum(-1).square().sum() for gradient in gradients)


def _norm(values: Tensor) -> Tensor:
    """Logits may be masked with infinities."""
    return values.double().nan_to_num(0, 0, 0).norm()


def _figure(value: Any) -> float:
    """An overflow on the way counts as an infinite error."""
    return math.inf if math.isnan(value) else float(value)
