"""Our kernels in place of PyTorch's own for aten's products.

The dispatcher reaches them below autograd and autocast, and the code that torch.compile generates calls them too.
Unlike a mode, they cost the other operators nothing.
"""

import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import torch

from .. import _core
from .._frameworks.torch_arrays import TORCH_TYPES
from .._launch import plan_matmul
from .._torch_kernels import OUR_NAMES, Tensor, run_matmul
from .switches import shared
from .use import is_suspended
from .use_record import UseRecord

STORED_TYPES = ("fp64", "fp32", "fp16", "bf16")
# The ranks of the two operands. The operators whose names hold "add" take a bias before them.
PRODUCTS = {
    "mm": (2, 2),
    "bmm": (3, 3),
    "mv": (2, 1),
    "dot": (1, 1),
    "addmm": (2, 2),
    "baddbmm": (3, 3),
    "addmv": (2, 1),
}
# Operators that multiply matrices inside kernels of their own. They are only recorded.
_FUSED = (
    "_addmm_activation",
    "_cdist_forward",
    "_cudnn_rnn",
    "_grouped_mm",
    "_int_mm",
    "_scaled_dot_product_cudnn_attention",
    "_scaled_dot_product_efficient_attention",
    "_scaled_dot_product_flash_attention",
    "_scaled_dot_product_flash_attention_for_cpu",
    "_scaled_grouped_mm",
    "_scaled_grouped_mm_v2",
    "_scaled_mm",
    "_scaled_mm_v2",
    "_weight_int4pack_mm",
    "_weight_int4pack_mm_for_cpu",
    "_weight_int8pack_mm",
    "addbmm",
    "addmm.dtype",
    "baddbmm.dtype",
    "bmm.dtype",
    "convolution",
    "mkldnn_rnn_layer",
    "mm.dtype",
)


def check_variant(variant: str, gpu: int | None, dtype: str = "fp32") -> str:
    """Raises unless this GPU, or the host, can run the variant on operands of this type. Returns its name."""
    operand = dtype, (128, 128), (128, 1), 0
    return plan_matmul(operand, operand, variant, dtype, "", "auto", gpu).variant


class _Route(NamedTuple):
    """Where an operator's operands of one type go."""

    name: str
    variant: str
    result_dtype: str


@dataclass(eq=False)
class _Block:
    routes: dict[tuple[str, Any], tuple[_Route, _Route | None]]
    split_k: str
    record: UseRecord


_open_blocks: list[_Block] = []  # The latest one gets the products.


@contextmanager
def overridden(variant: str, split_k: str, record: UseRecord) -> Iterator[None]:
    """Without a variant, each type is multiplied as it is stored."""
    block = _Block(_routes(variant, split_k == "invariant"), split_k, record)
    with _our_kernels():
        _open_blocks.append(block)
        try:
            yield
        finally:
            _open_blocks.remove(block)


@cache
def _routes(variant: str, invariant: bool) -> dict[tuple[str, Any], tuple[_Route, _Route | None]]:
    """For each operator and each type that is taken: the usual route, and the backward pass's if that is another."""
    routes = {}
    for stored in STORED_TYPES:
        try:
            forward = check_variant(variant, None, stored)
        except TypeError:
            if not invariant:
                continue
            forward = check_variant("", None, stored)
        backward, dtype = _core.plan_gradient(forward, stored, stored)[0], TORCH_TYPES[stored]
        for name in PRODUCTS:
            label = f"aten::{name} in {stored}"
            # A bias is added before the one rounding to 16 bits. But `linear` adds it afterwards if its input has gaps,
            # as `x[:, -1:]` has at any batch size but 1. So for invariance it always is added afterwards.
            result_dtype = "fp32" if "add" in name and dtype.itemsize == 2 and not invariant else stored
            own_backward = _Route(f"{label}, backward", backward, result_dtype) if backward != forward else None
            routes[name, dtype] = _Route(label, forward, result_dtype), own_backward
    return routes


@shared
def _our_kernels() -> Iterator[None]:
    with ExitStack() as restore:
        library = torch.library.Library("aten", "IMPL")
        restore.callback(library._destroy)
        for key in ("CPU", "CUDA") if torch.backends.cuda.is_built() else ("CPU",):
            for name in PRODUCTS:
                for overload in (name, f"{name}.out", f"{name}_"):
                    if original := _kernel(overload, key):
                        _override(library, overload, key, _product(overload, original))
            for name in _FUSED:
                if original := _kernel(name, key):
                    _override(library, name, key, _recorded(name, original))
        yield


def _kernel(name: str, key: str) -> Callable[..., Any] | None:
    """The kernel that the dispatcher now has, if this release has the operator on this device."""
    operator = f"aten::{name}"
    if not torch._C._dispatch_has_kernel(operator):
        return None
    if not torch._C._dispatch_has_computed_kernel_for_dispatch_key(operator, key):
        return None
    call: Callable[..., Any] = torch.library.get_kernel(operator, key).call_boxed
    return call


def _override(library: Any, name: str, key: str, kernel: Callable[..., Any]) -> None:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "(?s).*Overriding a previously registered kernel")
        # After a graph break, torch.compile would otherwise try to compile the kernel's own Python.
        library.impl(name, torch.compiler.disable(kernel), key, with_keyset=True, allow_override=True)


def _recorded(name: str, original: Callable[..., Any]) -> Callable[..., Any]:
    def kernel(keys: Any, *arguments: Any, **keywords: Any) -> Any:
        if _open_blocks and not is_suspended():
            _open_blocks[-1].record.left_alone[f"aten::{name}"] = "it multiplies inside a kernel of its own"
        return original(keys, *arguments, **keywords)

    return kernel


def _product(overload: str, original: Callable[..., Any]) -> Callable[..., Tensor]:
    name = overload.removesuffix(".out").removesuffix("_")
    rank_a, rank_b = PRODUCTS[name]
    has_bias, in_place = "add" in name, overload.endswith("_")

    def kernel(keys: Any, *operands: Tensor, **keywords: Any) -> Tensor:
        block = _open_blocks[-1] if _open_blocks else None
        if block is None or is_suspended():
            return original(keys, *operands, **keywords)
        a, b, dtype = operands[-2], operands[-1], operands[0].dtype
        out = operands[0] if in_place else keywords.get("out")
        if (routes := block.routes.get((name, dtype))) is None:
            stored = OUR_NAMES.get(dtype) or str(dtype).removeprefix("torch.")
            block.record.left_alone[f"aten::{name} in {stored}"] = "the variant does not take this type"
            return original(keys, *operands, **keywords)
        if (
            (a.dtype, b.dtype, a.dim(), b.dim()) != (dtype, dtype, rank_a, rank_b)
            or (rank_a == 3 and a.shape[0] != b.shape[0])
            or (out is not None and out.dtype != dtype)
        ):
            return original(keys, *operands, **keywords)  # It raises PyTorch's own error.

        route, own_backward = routes
        if own_backward and _is_backward():
            route = own_backward
        result = run_matmul(a, b, route.variant, route.result_dtype, "", block.split_k, None if has_bias else out)
        block.record.count(route.name, route.variant)
        if has_bias:
            result = _add_bias(result, operands[0], keywords.get("beta", 1), keywords.get("alpha", 1))
        if out is None or result is out:
            return result
        return (out if in_place or out.shape == result.shape else out.resize_(result.shape)).copy_(result)

    return kernel


def _is_backward() -> bool:
    """A checkpoint's second forward pass also runs within `backward`, but records gradients, and must keep its bits.

    The only backward pass that records gradients is that of `create_graph`, which also keeps its graph.
    """
    if torch._C._current_graph_task_id() < 0:
        return False
    return bool(not torch.is_grad_enabled() or torch._C._autograd._get_current_graph_task_keep_graph())


def _add_bias(product: Tensor, bias: Tensor, beta: float, alpha: float) -> Tensor:
    if alpha != 1:
        product.mul_(alpha)
    if beta == 0:  # PyTorch then ignores even a NaN in the bias.
        return product.to(bias.dtype)
    out = product if product.dtype == bias.dtype else torch.empty_like(product, dtype=bias.dtype)
    return torch.add(product, bias.expand_as(product), alpha=beta, out=out)
