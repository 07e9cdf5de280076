"""A variant for each linear layer of a model. Its weight is converted once, and again only when it changes."""

import copy
import itertools
import threading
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
from .linear_layers import is_conv1d
from .switches import shared
from .use import is_suspended
from .use_record import UseRecord

# torch.compile can hand an operator a layer's key, but not the layer.
_layers_by_key: dict[str, "_Layer"] = {}
# A CUDA graph may be replayed after the block, so the converted weights that it reads live as long as their module.
_read_by_graphs: WeakKeyDictionary[Any, dict[int, Any]] = WeakKeyDictionary()
_replacements: dict[Any, "_Replacement"] = {}
_lock = threading.Lock()


@contextmanager
def replaced(layers: Mapping[str, tuple[Any, str]], split_k: str, record: UseRecord) -> Iterator[None]:
    """The module's own `forward` gives way to that of a _Layer. Its hooks, parameters and state stay as they are."""
    with ExitStack() as restore:
        if layers:
            restore.enter_context(_following_optimisers())
        for name, (module, variant) in layers.items():
            record.left_alone[name] = "it has not called its product" if variant else "no variant was chosen"
            if variant:
                restore.enter_context(_taken(_Layer(name, module, variant, split_k, record)))
        yield


@contextmanager
def _taken(layer: "_Layer") -> Iterator[None]:
    with _lock:
        # A later block gets the same key, so that torch.compile need not compile again.
        keys = (f"{number}:{layer.name}" for number in itertools.count())
        layer.key = next(key for key in keys if key not in _layers_by_key)
        _layers_by_key[layer.key] = layer
        replacement = _replacements[layer.module] = _replacements.get(layer.module) or _Replacement(layer.module)
        replacement.layers.append(layer)
        replacement.update()
    try:
        yield
    finally:
        with _lock:
            replacement.layers.remove(layer)
            replacement.update()
            del _layers_by_key[layer.key]
            if not replacement.layers:
                del _replacements[layer.module]


class _Replacement:
    """Gives a module the `forward` of the latest open block that chose a variant for it.

    A copy or a pickle that is made meanwhile is of the module as it was, or it would keep the variant for good.
    """

    _OURS = "forward", "__getstate__", "__deepcopy__"

    def __init__(self, module: Any) -> None:
        self.layers: list[_Layer] = []
        self._module, self._own_state = module, module.__getstate__
        self._own_forward = None if _has_stock_forward(module) else module.forward
        self._before = {name: vars(module)[name] for name in self._OURS if name in vars(module)}

    def update(self) -> None:
        attributes = vars(self._module)
        if not self.layers:
            for name in self._OURS:
                attributes.pop(name, None)
            attributes.update(self._before)
            return
        attributes.setdefault("__getstate__", lambda: self._as_it_was(self._own_state()))
        if torch.nn.utils.parametrize.is_parametrized(self._module):  # Its class copies `vars` directly.
            attributes.setdefault("__deepcopy__", self._deep_copy)
        layer = self.layers[-1]
        attributes["forward"] = _with_redirect(layer, self._own_forward) if self._own_forward else layer.forward

    def _as_it_was(self, state: dict[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in state.items() if name not in self._OURS} | self._before

    def _deep_copy(self, memo: dict[int, Any]) -> Any:
        replica = memo[id(self._module)] = object.__new__(type(self._module))
        vars(replica).update(copy.deepcopy(self._as_it_was(vars(self._module)), memo))
        return replica


def _has_stock_forward(module: Any) -> bool:
    if "forward" in vars(module):
        return False
    return type(module).forward is torch.nn.Linear.forward or type(module).__name__ == "Conv1D"


class _Layer:
    def __init__(self, name: str, module: Any, variant: str, split_k: str, record: UseRecord) -> None:
        self.name, self.module, self.variant, self.split_k, self.record = name, module, variant, split_k, record
        self.key = ""
        self.is_transposed = not is_conv1d(module)
        self.kept_state: tuple[Any, ...] | None = None
        self._kept: Any = None
        self._source: Tensor = None  # While it lives, no other weight gets its address and passes for it.

    def forward(self, input: Tensor) -> Tensor:
        weight = self.module.weight
        return self.product(input, weight.t() if self.is_transposed else weight, self.module.bias)

    def product(self, x: Tensor, b: Tensor, bias: Tensor | None) -> Tensor:
        if not torch.compiler.is_compiling() and is_suspended():
            return torch.nn.functional.linear(x, b.t(), bias)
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
            self._source = b.detach()
            self._kept = _convert(self._source.to(dtype), self.variant)
            self.kept_state = state
        return self._kept


@shared
def _following_optimisers() -> Iterator[None]:
    """PyTorch does not count the changes that a fused optimiser makes."""

    def forget_weights(*_: Any) -> None:
        for layer in list(_layers_by_key.values()):
            layer.kept_state = None

    with register_optimizer_step_post_hook(forget_weights):
        yield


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
