"""Finds a model's linear layers, and the variant that the user's choices give each."""

import difflib
from collections.abc import Mapping
from typing import Any

import torch

from .._torch_kernels import OUR_NAMES, Tensor
from .running import plain_name, require_module
from .use_products import STORED_TYPES, check_variant


def is_linear(module: Any) -> bool:
    return isinstance(module, torch.nn.Linear) or is_conv1d(module)


def is_conv1d(module: Any) -> bool:
    """The linear layer of GPT-2 in transformers. Its weight is K×N."""
    return hasattr(module, "nf") and any(base.__name__ == "Conv1D" for base in type(module).__mro__)


def other_weights(model: Any) -> list[str]:
    """The modules that hold matrices and are neither linear layers nor embeddings: convolutions, or fused experts."""
    known = (one for one in model.modules() if is_linear(one) or isinstance(one, torch.nn.Embedding))
    covered = {id(weight) for module in known for weight in module.parameters()}

    def is_other_matrix(weight: Tensor) -> bool:
        has_shape = not torch.nn.parameter.is_lazy(weight)
        return has_shape and id(weight) not in covered and sum(extent > 1 for extent in weight.shape) > 1

    modules = model.named_modules()
    return [plain_name(name) for name, one in modules if any(map(is_other_matrix, one.parameters(recurse=False)))]


def choose(model: Any, choices: str | Mapping[str, str]) -> dict[str, tuple[Any, str]]:
    """Each linear layer by name, with the variant of the innermost chosen module that holds it, or else with ""."""
    require_module(model, "model")
    if isinstance(choices, str):
        choices = {"": choices}
    if not isinstance(choices, Mapping) or not all(isinstance(text, str) for item in choices.items() for text in item):
        raise TypeError(f"variant: expected a variant's name, or {{a module's name: variant}}, but got {choices!r}")
    modules = {plain_name(name): module for name, module in model.named_modules(remove_duplicate=False)}
    if not any(map(is_linear, modules.values())):
        raise ValueError(f"model: this {type(model).__name__} has no linear layer")

    variants = {}
    for name in sorted(choices, key=lambda name: len(plain_name(name))):
        if (chosen := modules.get(plain_name(name))) is None:
            near = "".join(f"; did you mean {other!r}?" for other in difflib.get_close_matches(name, modules, 1))
            raise ValueError(f"variant: the model has no module named {name!r}{near}")
        if not (layers := [module for module in chosen.modules() if is_linear(module)]):
            raise ValueError(f"variant: the module {name!r} is a {type(chosen).__name__}, and holds no linear layer")
        for layer in layers:
            _check(name, layer.weight, choices[name])
            variants[layer] = choices[name]
    return {
        plain_name(name): (module, variants.get(module, ""))
        for name, module in model.named_modules()
        if is_linear(module)
    }


def _check(name: str, weight: Tensor, variant: str) -> None:
    owner = f"the module {name!r}" if name else "the model"
    if not variant:
        raise ValueError(f"variant: its name is empty for {owner}")
    if (dtype := OUR_NAMES.get(weight.dtype)) not in STORED_TYPES:
        raise TypeError(f"model: {owner} has weights in {weight.dtype}, and not in {', '.join(STORED_TYPES)}")
    try:
        check_variant(variant, weight.get_device() if weight.is_cuda else None, dtype)
    except TypeError:
        raise TypeError(f"variant: {owner} has weights in {dtype}, which {variant} does not take") from None
    except ValueError as error:
        raise ValueError(f"{error} (chosen for {owner})") from None
