"""A variant for each linear layer of a model. Its weight is converted once, and again only when it changes."""

import copy
import difflib
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any
from weakref import WeakKeyDictionary

import torch
from torch.optim.optimizer import register_optimizer_step_post_hook

from .. import _core
from .._frameworks.torch_arrays import TORCH_TYPES
from .._quantized import Quantized, quantize
from .._torch_kernels import OUR_NAMES, Tensor, run_matmul
from .._torch_operators import define_product, weight_matmul
from .running import plain_name, require_module
from .use_products import STORED_TYPES, check_variant
from .use_record import UseRecord

# torch.compile can hand an operator a layer's key, but not the layer.
_layers_by_key: dict[str, "_Layer"] = {}
# A CUDA graph may be replayed after the block, so the converted weights that it reads live as long as their module.
_read_by_graphs: WeakKeyDictionary[Any, dict[int, Any]] = WeakKeyDictionary()


def is_linear(module: Any) -> bool:
    return isinstance(module, torch.nn.Linear) or _is_conv1d(module)


def _is_conv1d(module: Any) -> bool:
    """The linear layer of GPT-2 in transformers. Its weight is K×N."""
    return hasattr(module, "nf") and any(base.__name__ == "Conv1D" for base in type(module).__mro__)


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


@contextmanager
def replaced(layers: Mapping[str, tuple[Any, str]], split_k: str, record: UseRecord) -> Iterator[None]:
    """The module's own `forward` gives way to that of a _Layer. Its hooks, parameters and state stay as they are."""
    with ExitStack() as restore:
        if layers:
            restore.enter_context(register_optimizer_step_post_hook(_forget_weights))
        for name, (module, variant) in layers.items():
            record.left_alone[name] = "it has not called its product" if variant else "no variant was chosen"
            if not variant:
                continue
            layer = _Layer(name, module, variant, split_k, record)
            _layers_by_key[layer.key] = layer
            restore.callback(_layers_by_key.pop, layer.key)
            forward = layer.forward if _has_stock_forward(module) else _with_redirect(layer, module.forward)
            restore.enter_context(_forward_replaced(module, forward))
        yield


@contextmanager
def _forward_replaced(module: Any, forward: Any) -> Iterator[None]:
    """A copy or a pickle that is made meanwhile is of the module as it was, or it would keep the variant for good."""
    ours, get_state = ("forward", "__getstate__", "__deepcopy__"), module.__getstate__
    before = {name: vars(module)[name] for name in ours if name in vars(module)}

    def as_it_was(state: dict[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in state.items() if name not in ours} | before

    def deep_copy(memo: dict[int, Any]) -> Any:
        replica = memo[id(module)] = object.__new__(type(module))
        vars(replica).update(copy.deepcopy(as_it_was(vars(module)), memo))
        return replica

    # In a nested block, those of the outermost one stay.
    vars(module).setdefault("__getstate__", lambda: as_it_was(get_state()))
    if torch.nn.utils.parametrize.is_parametrized(module):  # Its class copies `vars` directly.
        vars(module).setdefault("__deepcopy__", deep_copy)
    vars(module)["forward"] = forward
    try:
        yield
    finally:
        for name in ours:
            vars(module).pop(name, None)
        vars(module).update(before)


def _has_stock_forward(module: Any) -> bool:
    if "forward" in vars(module):
        return False
    return type(module).forward is torch.nn.Linear.forward or type(module).__name__ == "Conv1D"


class _Layer:
    def __init__(self, name: str, module: Any, variant: str, split_k: str, record: UseRecord) -> None:
        self.name, self.module, self.variant, self.split_k, self.record = name, module, variant, split_k, record
        self.key = f"{len(_layers_by_key)}:{name}"
        self.is_transposed = not _is_conv1d(module)
        self.kept_state: tuple[Any, ...] | None = None
        self._kept: Any = None

    def forward(self, input: Tensor) -> Tensor:
        weight = self.module.weight
        return self.product(input, weight.t() if self.is_transposed else weight, self.module.bias)

    def product(self, x: Tensor, b: Tensor, bias: Tensor | None) -> Tensor:
        device = "cuda" if x.is_cuda else "cpu"
        if torch.is_autocast_enabled(device) and x.dtype != torch.float64:
            x = x.to(torch.get_autocast_dtype(device))
        elif x.dtype != b.dtype:
            raise TypeError(f"{self.name}: its input holds {x.dtype}, but its weight holds {b.dtype}")
        # The bias is added before the one rounding to 16 bits.
        result_dtype = "fp32" if bias is not None and x.dtype.itemsize == 2 else OUR_NAMES[x.dtype]
        trains = b.requires_grad and torch.is_grad_enabled()
        y = _multiply(x, b, self.variant, result_dtype, "", self.split_k, self.key, trains)
        return y if bias is None else (y + bias.to(x.dtype)).to(x.dtype)

    def kept_weight(self, b: Tensor, dtype: Any, trains: bool) -> Any:
        """`b` converted, if it is the module's parameter, whose changes PyTorch counts. Otherwise None."""
        weight = self.module._parameters.get("weight")
        if weight is None or weight.data_ptr() != b.data_ptr():
            return None
        state = b.data_ptr(), b.shape, b.stride(), b.dtype, dtype, None if weight.is_inference() else weight._version
        if b.is_cuda and torch.cuda.is_current_stream_capturing():
            if trains or state != self.kept_state:
                return None
            _read_by_graphs.setdefault(self.module, {})[id(self._kept)] = self._kept
        elif state != self.kept_state:
            self._kept = _convert(b.detach().to(dtype), self.variant)
            self.kept_state = state
        return self._kept


def _forget_weights(*_: Any) -> None:
    """PyTorch does not count the changes that a fused optimiser makes."""
    for layer in _layers_by_key.values():
        layer.kept_state = None


def _convert(b: Tensor, variant: str) -> Any:
    """The kernels of the other variants convert B together with A, so those get it as it is."""
    if format := _core.weight_format_of(variant):
        return quantize(b.t(), format)
    return b.to(TORCH_TYPES[variant]) if variant in ("bf16", "fp16") else b


def _run(
    x: Tensor, b: Tensor, variant: str, result_dtype: str, path: str, split_k: str, key: str, trains: bool
) -> Tensor:
    weight = None
    if (layer := _layers_by_key.get(key)) and layer.variant == variant:  # A traced program may outlive the block.
        weight = layer.kept_weight(b, x.dtype, trains)
        layer.record.count(layer.name, variant)
        layer.record.left_alone.pop(layer.name, None)
    if isinstance(weight, Quantized):
        return weight_matmul(x, weight, variant, result_dtype, path, split_k)
    weight = b.to(x.dtype) if weight is None else weight
    return run_matmul(x.to(weight.dtype), weight, variant, result_dtype, path, split_k)


# The CUDA graphs of torch.compile allow no tensor, such as a converted weight, to outlive its operator.
_multiply = define_product("layer", _run, ", str key, bool trains", (torch.Tag.cudagraph_unsafe,))


def _with_redirect(layer: _Layer, forward: Any) -> Any:
    """For a layer whose `forward` is its own, or is wrapped. That runs as it is, and we take the products in it."""

    def redirected(*arguments: Any, **keywords: Any) -> Any:
        with _Redirect(layer):
            return forward(*arguments, **keywords)

    return redirected


class _Redirect(torch.overrides.TorchFunctionMode):  # type: ignore[misc]
    def __init__(self, layer: _Layer) -> None:
        super().__init__()
        self.layer = layer

    def __torch_function__(self, function: Any, types: Any, arguments: Any = (), keywords: Any = None) -> Any:
        keywords = keywords or {}
        if function is torch.nn.functional.linear and len(arguments) >= 2 and arguments[1].dim() == 2:
            bias = arguments[2] if len(arguments) > 2 else keywords.get("bias")
            return self.layer.product(arguments[0], arguments[1].t(), bias)
        if function is torch.addmm and not keywords:
            return self.layer.product(arguments[1], arguments[2], arguments[0])
        if function in (torch.matmul, torch.Tensor.matmul) and not keywords and arguments[1].dim() == 2:
            return self.layer.product(arguments[0], arguments[1], None)
        return function(*arguments, **keywords)
