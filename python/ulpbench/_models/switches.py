"""Settings of PyTorch that hold for the whole process. Threads may enter and leave their blocks in any order."""

import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import Any

import torch
from torch.utils.checkpoint import CheckpointFunction

Block = Callable[[], AbstractContextManager[None]]


def shared(generator: Callable[[], Iterator[None]]) -> Block:
    """As `contextmanager`, but the first block to open makes the change, and the last one to close undoes it."""
    lock, restore, open_blocks = threading.Lock(), ExitStack(), 0

    @contextmanager
    def block() -> Iterator[None]:
        nonlocal open_blocks
        with lock:
            if not open_blocks:
                restore.enter_context(contextmanager(generator)())
            open_blocks += 1
        try:
            yield
        finally:
            with lock:
                open_blocks -= 1
                if not open_blocks:
                    restore.close()

    return block


@shared
def without_fast_path() -> Iterator[None]:
    """That of nn.MultiheadAttention and nn.TransformerEncoder hides their layers and products in one operator."""
    was_enabled = torch.backends.mha.get_fastpath_enabled()
    torch.backends.mha.set_fastpath_enabled(False)
    yield
    torch.backends.mha.set_fastpath_enabled(was_enabled)


@shared
def uncompiled() -> Iterator[None]:
    """Compiled code calls no module, and no mode sees the kernels that it generates."""
    with torch.compiler.set_stance("force_eager"):
        yield


@shared
def without_reentrant_checkpoints() -> Iterator[None]:
    """They become plain calls. They would run without gradients, and their backward pass refuses `autograd.grad`."""

    def call(function: Callable[..., Any], preserves_random_state: bool, *args: Any) -> Any:
        return function(*args)

    CheckpointFunction.apply = staticmethod(call)
    yield
    del CheckpointFunction.apply
