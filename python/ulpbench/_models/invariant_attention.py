"""Keeps `scaled_dot_product_attention` to kernels that treat each batch entry alike.

Flash and cuDNN attention may split the keys when the batch is too small to fill the GPU. The memory-efficient kernel
never does, and the plain one consists of our products.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

from .._torch_kernels import Tensor
from .switches import shared

_NEVER_SPLIT = [SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
_ARGUMENTS = ("query", "key", "value", "attn_mask", "dropout_p", "is_causal")
# Flash attention does not split if it has this many tiles of queries for each SM. PyTorch's own limit is 1.6.
_FLASH_TILES_FOR_EACH_SM = 1.75
_FLASH_TILE_QUERIES = 64
_choosing_kernel = threading.RLock()  # One thread's leave to use flash attention would hold for the others too.


@contextmanager
def invariant_attention() -> Iterator[None]:
    with _kernels_that_never_split(), _Attention():
        yield


@shared
def _kernels_that_never_split() -> Iterator[None]:
    with sdpa_kernel(_NEVER_SPLIT):
        yield


def attention_is_invariant(operator: str, arguments: dict[str, Any]) -> bool:
    if operator == "_scaled_dot_product_flash_attention":
        return _one_entry_fills_the_gpu(arguments["query"])
    return operator == "_scaled_dot_product_efficient_attention"


def _one_entry_fills_the_gpu(query: Tensor) -> bool:
    if not query.is_cuda or query.dim() != 4:
        return False
    tiles = query.shape[1] * (query.shape[2] // _FLASH_TILE_QUERIES)
    return bool(
        tiles >= _FLASH_TILES_FOR_EACH_SM * torch.cuda.get_device_properties(query.device).multi_processor_count
    )


class _Attention(torch.overrides.TorchFunctionMode):  # type: ignore[misc]
    def __torch_function__(self, function: Any, types: Any, arguments: Any = (), keywords: Any = None) -> Any:
        if function is not torch.nn.functional.scaled_dot_product_attention:
            return function(*arguments, **(keywords or {}))
        given = dict(zip(_ARGUMENTS, arguments, strict=False)) | (keywords or {})
        query = given["query"]
        if query.itemsize == 2 and given.get("attn_mask") is None and _one_entry_fills_the_gpu(query):
            with _choosing_kernel, sdpa_kernel([SDPBackend.FLASH_ATTENTION, *_NEVER_SPLIT]):
                return function(**given)
        # The memory-efficient kernel needs a key for each head. PyTorch would fall back to the far slower plain one.
        if given.pop("enable_gqa", False):
            for name in ("key", "value"):
                given[name] = given[name].repeat_interleave(query.shape[-3] // given[name].shape[-3], -3)
        with _choosing_kernel:
            return function(**given)
