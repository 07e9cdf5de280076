"""Shows each operator that a call runs, with its arguments, its results and the module that it ran in.

An operator is a function of PyTorch as the model calls it, such as `linear`. Those are the same on every device, and
each has a plain meaning in fp64. The aten kernels below it tell what it wrote to. Where no function is above them, as
in a backward pass or in TorchScript, each kernel is an operator itself.
"""

import bisect
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

import torch
from torch._ops import HigherOrderOperator
from torch.multiprocessing.reductions import StorageWeakRef
from torch.nn.modules.module import register_module_forward_hook, register_module_forward_pre_hook
from torch.utils._python_dispatch import TorchDispatchMode

from .._frameworks.torch_arrays import FRAMEWORK
from .._nested import map_arrays
from .._torch_kernels import Tensor
from .running import plain_name, tensors_in
from .switches import uncompiled

_BACKWARD_PASSES = (torch.Tensor.backward, torch.autograd.backward, torch.autograd.grad)


def memory_of(tensor: Tensor) -> object:
    """A key that views share, and that no later tensor gets."""
    with suppress(RuntimeError):  # A sparse tensor has no storage.
        return "storage", StorageWeakRef(tensor.untyped_storage())
    return "tensor", id(tensor)


@dataclass
class Operator:
    """One call. `args` and `kwargs` hold the values from before it."""

    function: Callable[..., Any]
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    module: str
    kernels: list[Any] = field(default_factory=list)
    read: list[object] = field(default_factory=list)
    written: list[object] = field(default_factory=list)
    result: Any = None

    @property
    def name(self) -> str:
        name = str(getattr(self.function, "__name__", self.function)).removesuffix(".default")
        return str(self.function).removesuffix(".default") if self.is_custom else name

    @property
    def is_custom(self) -> bool:
        """Whether it is a library's own operator, and not PyTorch's."""
        return any(kernel.namespace not in ("aten", "prims", "prim", "higher_order") for kernel in self.kernels)

    @property
    def is_pointwise(self) -> bool:
        return all(torch.Tag.pointwise in getattr(kernel, "tags", ()) for kernel in self.kernels)

    @property
    def only_allocates(self) -> bool:
        return "empty" in self.name

    def inputs(self) -> list[Tensor]:
        return list(tensors_in((self.args, self.kwargs)).values())

    def outputs(self) -> list[Tensor]:
        return list(tensors_in(self.result).values())

    def note(self, kernel: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        """Called before each kernel runs."""
        if isinstance(kernel, HigherOrderOperator):  # Such as flex_attention. It is one step, and has no schema.
            self.kernels.append(kernel)
            return
        if not kernel.is_view:
            self.kernels.append(kernel)
        declared = kernel._schema.arguments
        given = dict(zip((argument.name for argument in declared), args, strict=False)) | kwargs
        targets = [given.get(one.name) for one in declared if one.alias_info and one.alias_info.is_write]
        if written := [memory for memory in map(memory_of, tensors_in(targets).values()) if memory in self.read]:
            if not self.written:
                self.args, self.kwargs = map_arrays(FRAMEWORK.copy, (self.args, self.kwargs))
            self.written += written


def result_or_arguments(function: Callable[..., Any], args: Any, kwargs: Any) -> Any:
    """An operator that returns nothing, as `x[i] = y` does, leaves its result in its arguments."""
    result = function(*args, **kwargs)
    return list(tensors_in((args, kwargs)).values()) if result is None else result


class Watcher:
    """A subclass overrides the `on_` methods. What they run is not watched."""

    def __init__(self) -> None:
        self._names: dict[Any, str] = {}  # Within the outermost modules that have run.
        self._paths_within: dict[Any, dict[Any, str]] = {}
        self._open_modules: list[tuple[str, Any]] = []
        self._operator: Operator | None = None
        self._paused = False
        # Autograd numbers its nodes in order. These say which module made those from each number on.
        self._first_nodes: list[int] = [0]
        self._makers: list[str] = [""]

    def on_operator(self, operator: Operator) -> None:
        """After each one that gives new values. Views and shapes are left out."""

    def on_module(self, name: str, module: Any, values: Any, is_result: bool) -> None:
        """With a module's positional arguments before it runs, and with its result afterwards."""

    def run(self, call: Callable[[], Any]) -> Any:
        with ExitStack() as stack:
            stack.enter_context(warnings.catch_warnings())
            warnings.filterwarnings("ignore", r"Using `torch.compile\(module\)` when there are global hooks")
            stack.enter_context(uncompiled())
            stack.enter_context(register_module_forward_pre_hook(self._enter))
            stack.enter_context(register_module_forward_hook(self._leave, always_call=True))
            stack.enter_context(_Kernels(self))
            stack.enter_context(_Functions(self))
            return call()

    @contextmanager
    def _pause(self) -> Iterator[None]:
        self._paused = True
        try:
            yield
        finally:
            self._paused = False

    def _enter(self, module: Any, args: Any) -> None:
        if self._paused:
            return
        if (name := self._name_of(module)) is None:
            self._open_modules.append((self._open_modules[-1][0], None))
        else:
            self._open_modules.append((name, module))
            self._at_boundary(name, module, args, is_result=False)

    def _leave(self, module: Any, args: Any, result: Any) -> None:
        if not self._paused:
            name, named_module = self._open_modules.pop()
            if named_module is not None:
                self._at_boundary(name, module, result, is_result=True)

    def _name_of(self, module: Any) -> str | None:
        """Its path through the innermost running module that holds it, since several may share it.

        If none holds it, as with a loss that is made on the spot, it counts as its caller's code. One with parts of its
        own goes by its class.
        """
        for name, outer in reversed(self._open_modules):
            if outer is not None and (path := self._paths(outer).get(module)) is not None:
                return plain_name(f"{name}.{path}").strip(".")
        if module in self._names:
            return self._names[module]
        if not self._open_modules:
            self._names = self._paths(module) | self._names
            return ""
        return f"{self._open_modules[-1][0]}.{type(module).__name__}".lstrip(".") if module._modules else None

    def _paths(self, outer: Any) -> dict[Any, str]:
        if outer not in self._paths_within:
            self._paths_within[outer] = {module: plain_name(path) for path, module in outer.named_modules()}
        return self._paths_within[outer]

    def _at_boundary(self, name: str, module: Any, values: Any, is_result: bool) -> None:
        if torch._C._current_autograd_node() is None:
            self._first_nodes.append(torch.autograd._get_sequence_nr())
            self._makers.append(self._open_modules[-1][0] if self._open_modules else "")
        with self._pause():
            self.on_module(name, module, values, is_result)

    def _current_module(self) -> str:
        if self._open_modules:
            return self._open_modules[-1][0]
        node = torch._C._current_autograd_node()
        return self._makers[bisect.bisect(self._first_nodes, node._sequence_nr()) - 1] if node else ""

    def call(self, function: Any, args: tuple[Any, ...], kwargs: dict[str, Any], is_kernel: bool) -> Any:
        if self._paused or function in _BACKWARD_PASSES:
            return function(*args, **kwargs)
        if self._operator:
            if is_kernel:
                self._operator.note(function, args, kwargs)
            return function(*args, **kwargs)

        operator = Operator(function, args, kwargs, self._current_module())
        with self._pause():
            operator.read = [memory_of(tensor) for tensor in operator.inputs()]
            if is_kernel:
                operator.note(function, args, kwargs)
        self._operator = operator
        try:
            result = function(*args, **kwargs)
        finally:
            self._operator = None
        if operator.kernels:
            with self._pause():
                operator.result = result_or_arguments(lambda *_, **__: result, args, kwargs)
                if operator.written or any(memory_of(tensor) not in operator.read for tensor in operator.outputs()):
                    self.on_operator(operator)
        return result


class _Functions(torch.overrides.TorchFunctionMode):  # type: ignore[misc]
    def __init__(self, watcher: Watcher) -> None:
        super().__init__()
        self.watcher = watcher

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        return self.watcher.call(function, tuple(args), kwargs or {}, is_kernel=False)


class _Kernels(TorchDispatchMode):  # type: ignore[misc]
    supports_higher_order_operators = True

    def __init__(self, watcher: Watcher) -> None:
        super().__init__()
        self.watcher = watcher

    def __torch_dispatch__(self, kernel: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        return self.watcher.call(kernel, tuple(args), kwargs or {}, is_kernel=True)
