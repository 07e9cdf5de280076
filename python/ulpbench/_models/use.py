"""`use`: an unedited model's products on our kernels, for the length of a `with` block."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

from .. import _keywords
from .use_record import UseRecord


@dataclass(eq=False)
class _Settings:
    variant: str
    invariant: bool


class _ThisThread(threading.local):
    is_suspended = False


# Those of each open block. They are process-wide, as the overrides in PyTorch's dispatcher are.
_open_blocks: list[_Settings] = []
_this_thread = _ThisThread()


def use(
    variant: str | Mapping[str, str] | None = None, *, model: Any = None, invariant: bool = False
) -> AbstractContextManager[UseRecord]:
    """Within the `with` block, PyTorch's matrix products run on our kernels, forward and backward, in every thread.

        with use("fp16x3") as used:
            model(batch).loss.backward()
        print(used)

    variant    one of `ulpbench list`; or {a module's name: variant}, for the linear layers in each of those modules
    model      the model that those names belong to. With one variant, only its linear layers are taken
    invariant  in this thread, make each batch entry's bits independent of the others, and warn of each operator
               that cannot be made so. Compiled functions then run uncompiled

    Leaving the block restores PyTorch and the model, also after an exception.
    """
    if not isinstance(invariant, bool):
        raise TypeError(f"invariant: expected True or False, but got {invariant!r}")
    if variant is None and not invariant:
        raise TypeError("variant: give one, or a variant for each module, or invariant=True")
    import torch

    if not hasattr(torch.library, "get_kernel"):
        raise RuntimeError(f"use: it needs PyTorch 2.9 or newer, but this is {torch.__version__}")
    from . import linear_layers, use_products

    if model is not None:
        layers = linear_layers.choose(model, {} if variant is None else variant)
        return _block("", invariant, layers, linear_layers.other_weights(model))
    if isinstance(variant, Mapping):
        raise TypeError("model: give the model whose modules the choices name")
    variant = _keywords.text(variant, "variant")
    if not variant and not invariant:
        raise ValueError("variant: its name is empty")
    if variant:
        # Starting CUDA here would break any child of a fork. Until it has started, the first product checks the card.
        use_products.check_variant(variant, torch.cuda.current_device() if torch.cuda.is_initialized() else None)
    return _block(variant, invariant, {}, ())


def is_suspended() -> bool:
    return _this_thread.is_suspended


@contextmanager
def suspended() -> Iterator[None]:
    """This thread gets PyTorch's own products. A reference that ran on the variant would excuse the variant's error."""
    with ExitStack() as restore:
        if _open_blocks:
            import torch

            restore.enter_context(torch.autograd.set_multithreading_enabled(False))  # So a backward pass runs here.
            restore.callback(setattr, _this_thread, "is_suspended", is_suspended())
            _this_thread.is_suspended = True
        yield


@contextmanager
def _block(
    variant: str, invariant: bool, layers: Mapping[str, tuple[Any, str]], other_weights: Sequence[str]
) -> Iterator[UseRecord]:
    """A block inside another keeps the outer one's variant unless it has its own, and stays invariant."""
    from . import use_layers, use_products
    from .invariant import invariant_operators
    from .switches import without_fast_path

    outer = _open_blocks[-1] if _open_blocks else _Settings("", False)
    settings = _Settings(variant or outer.variant, invariant or outer.invariant)
    split_k = "invariant" if settings.invariant else "auto"
    record = UseRecord(left_alone=dict.fromkeys(other_weights, "it holds weights, but is no linear layer"))
    with ExitStack() as restore:
        _open_blocks.append(settings)
        restore.callback(_open_blocks.remove, settings)
        restore.enter_context(without_fast_path())
        if variant or invariant:
            restore.enter_context(use_products.overridden(settings.variant, split_k, record))
        restore.enter_context(use_layers.replaced(layers, split_k, record))
        if invariant:
            restore.enter_context(invariant_operators(settings.variant, record))
        yield record
