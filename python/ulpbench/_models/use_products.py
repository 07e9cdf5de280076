"""Our kernels in place of PyTorch's own for aten's products.

The dispatcher reaches them below autograd and autocast, and the code that torch.compile generates calls them too.
Unlike a mode, they cost the other operators nothing.
"""

import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple

import torch

from .. import _core
from .._frameworks.torch_arrays import TORCH_TYPES
from .._launch import plan_matmul
from .._torch_kernels import OUR_NAMES, Tensor, run_matmul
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
    "_cudnn_rnn",
    "_grouped_mm",
    "_int_mm",
    "_scaled_dot_product_cudnn_attention",
    "_scaled_dot_product_efficient_attention",
    "_scaled_dot_product_flash_attention",
    "_scaled_dot_product_flash_attention_for_cpu",
    "_scaled_mm",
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


@contextmanager
def overridden(variant: str, split_k: str, record: UseRecord) -> Iterator[None]:
    """Without a variant, each type is multiplied as it is stored."""
    variants = _variants_by_type(variant, split_k)
    with ExitStack() as restore:
        library = torch.library.Library("aten", "IMPL")
        restore.callback(library._destroy)
        for key in ("CPU", "CUDA") if torch.backends.cuda.is_built() else ("CPU",):
            for name in PRODUCTS:
                for overload in (name, f"{name}.out", f"{name}_"):
                    if original := _kernel(overload, key):
                        _override(library, overload, key, _product(overload, original, variants, split_k, record))
            for name in _FUSED:
                if original := _kernel(name, key):
                    _override(library, name, key, _recorded(name, original, record))
        yield


def _variants_by_type(variant: str, split_k: str) -> dict[Any, tuple[str, str]]:
    """The variant of the forward and of the backward pass, for each type of operands that is taken."""
    variants = {}
    for dtype in STORED_TYPES:
        try:
            forward = check_variant(variant, None, dtype)
        except TypeError:
            if split_k != "invariant":
                continue
            forward = check_variant("", None, dtype)
        variants[TORCH_TYPES[dtype]] = forward, _core.plan_gradient(forward, dtype, dtype)[0]
    return variants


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


def _recorded(name: str, original: Callable[..., Any], record: UseRecord) -> Callable[..., Any]:
    def kernel(keys: Any, *arguments: Any, **keywords: Any) -> Any:
        record.left_alone[f"aten::{name}"] = "it multiplies inside a kernel of its own"
        return original(keys, *arguments, **keywords)

    return kernel


class _Route(NamedTuple):
    """Where an operator's operands of one type go."""

    name: str
    variant: str
    result_dtype: str


def _product(
    overload: str, original: Callable[..., Any], variants: dict[Any, tuple[str, str]], split_k: str, record: UseRecord
) -> Callable[..., Tensor]:
    name = overload.removesuffix(".out").removesuffix("_")
    rank_a, rank_b = PRODUCTS[name]
    has_bias, in_place = "add" in name, overload.endswith("_")
    routes = {}
    for dtype, (forward, backward) in variants.items():
        label = f"aten::{name} in {OUR_NAMES[dtype]}"
        # The bias is added before the one rounding to 16 bits.
        result_dtype = "fp32" if has_bias and dtype.itemsize == 2 else OUR_NAMES[dtype]
        own_backward = _Route(f"{label}, backward", backward, result_dtype) if backward != forward else None
        routes[dtype] = _Route(label, forward, result_dtype), own_backward

    def kernel(keys: Any, *operands: Tensor, **keywords: Any) -> Tensor:
        if is_suspended():
            return original(keys, *operands, **keywords)
        a, b, dtype = operands[-2], operands[-1], operands[0].dtype
        out = operands[0] if in_place else keywords.get("out")
        if dtype not in routes:
            stored = OUR_NAMES.get(dtype) or str(dtype).removeprefix("torch.")
            record.left_alone[f"aten::{name} in {stored}"] = "the variant does not take this type"
            return original(keys, *operands, **keywords)
        if (
            (a.dtype, b.dtype, a.dim(), b.dim()) != (dtype, dtype, rank_a, rank_b)
            or (rank_a == 3 and len(a) != len(b))
            or (out is not None and out.dtype != dtype)
        ):
            return original(keys, *operands, **keywords)  # It raises PyTorch's own error.

        route, own_backward = routes[dtype]
        if own_backward and _is_backward():
            route = own_backward
        result = run_matmul(a, b, route.variant, route.result_dtype, "", split_k, None if has_bias else out)
        record.count(route.name, route.variant)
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
