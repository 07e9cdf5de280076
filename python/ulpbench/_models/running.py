"""What the functions on whole models share: a call's arguments, the modules' names, and runs that leave no trace."""

import copy
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

import torch
from torch.utils._pytree import tree_map

from .._check import check
from .._nested import leaves
from .._torch_kernels import Tensor
from .switches import without_fast_path, without_reentrant_checkpoints


def require_module(value: object, argument: str) -> None:
    if not isinstance(value, torch.nn.Module):
        raise TypeError(f"{argument}: expected a torch.nn.Module, but got {type(value).__name__}")


def require_format(expect: str | None) -> None:
    """Lets `check` refuse an unknown format now. Later, its errors only mark a step as not judged."""
    if expect is not None:
        check(torch.neg, torch.neg, (torch.ones(1),), expect=expect)


def call_arguments(args: Sequence[Any], kwargs: Mapping[str, Any] | None) -> tuple[tuple[Any, ...], dict[str, Any]]:
    if not isinstance(args, tuple | list):
        raise TypeError(f"args: expected a tuple of arguments, such as (ids,), but got {type(args).__name__}")
    if not isinstance(kwargs, Mapping | None):
        raise TypeError(f"kwargs: expected a dictionary, but got {type(kwargs).__name__}")
    return tuple(args), dict(kwargs or {})


def plain_name(name: str) -> str:
    """Without the wrappers that torch.compile adds."""
    return ".".join(part for part in name.split(".") if part != "_orig_mod")


def shown_name(name: str) -> str:
    """The outermost module's name is empty."""
    return name or "the top level"


def is_compiled(module: Any) -> bool:
    return module._compiled_call_impl is not None or hasattr(module.forward, "_torchdynamo_orig_callable")


@contextmanager
def intercepted(module: Any, handler: Callable[[Any, Callable[..., Any], Any, Any], Any]) -> Iterator[None]:
    """Calls go to `handler(module, run, args, kwargs)`. That is outside the module's hooks and compilation."""
    previous = module._compiled_call_impl
    run = previous or module._call_impl
    module._compiled_call_impl = lambda *args, **kwargs: handler(module, run, args, kwargs)
    try:
        yield
    finally:
        if previous is None:
            del module._compiled_call_impl
        else:
            module._compiled_call_impl = previous


def tensors_in(value: object, name: str = "") -> dict[str, Tensor]:
    return {path: leaf for path, leaf in leaves(value, name) if isinstance(leaf, torch.Tensor)}


def holds_floats(tensor: Tensor) -> bool:
    return bool(tensor.is_floating_point() or tensor.is_complex())


def snapshot(value: Any) -> Any:
    """A copy that a call may change freely, also of objects such as a cache of keys and values."""
    copies: dict[int, Any] = {}
    with _TensorsCopied():
        return tree_map(lambda leaf: copy.deepcopy(leaf, copies), value)


class _TensorsCopied(torch.overrides.TorchFunctionMode):  # type: ignore[misc]
    """deepcopy refuses a tensor that has a history, and copies all of the memory behind a view."""

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if function is torch.Tensor.__deepcopy__:
            return args[0].detach().clone().requires_grad_(args[0].requires_grad)
        return function(*args, **(kwargs or {}))


def _gpus_in_use() -> list[int]:
    gpus = range(torch.cuda.device_count() if torch.cuda.is_initialized() else 0)
    return [gpu for gpu in gpus if torch.cuda.memory_reserved(gpu)]


def random_state() -> list[bytes]:
    states = torch.get_rng_state(), *map(torch.cuda.get_rng_state, _gpus_in_use())
    return [state.numpy().tobytes() for state in states]


def same_random_numbers() -> AbstractContextManager[None]:
    """What follows the block draws the same numbers as the block did."""
    context: AbstractContextManager[None] = torch.random.fork_rng(_gpus_in_use())
    return context


@contextmanager
def trial_run(model: Any) -> Iterator[None]:
    """Within it, a run uses up no random numbers, and modules in training mode update copies of their statistics."""
    tables = [module._buffers for module in model.modules() if module.training]
    held = [(table, name, buffer) for table in tables for name, buffer in table.items() if _has_values(buffer)]
    copies = {id(buffer): buffer.clone() for _, _, buffer in held}
    try:
        for table, name, buffer in held:
            table[name] = copies[id(buffer)]
        with same_random_numbers():
            yield
    finally:
        for table, name, buffer in held:
            if table[name] is copies[id(buffer)]:  # One that was replaced, such as a table that grew, is the module's.
                table[name] = buffer


def _has_values(buffer: Tensor | None) -> bool:
    return buffer is not None and not torch.nn.parameter.is_lazy(buffer)


@contextmanager
def history_without_values(gradients: bool) -> Iterator[None]:
    """With `gradients`, tensors know whether they require one, but nothing is saved for a backward pass."""
    with torch.set_grad_enabled(gradients), torch.autograd.graph.saved_tensors_hooks(lambda _: None, lambda _: None):
        # The fast path has no gradients, so only the judge's further calls would take it. It gives zeros for padding.
        with without_fast_path() if gradients else nullcontext(), without_reentrant_checkpoints():
            yield
