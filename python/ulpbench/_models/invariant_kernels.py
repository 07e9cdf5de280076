"""Batch-invariant forms of PyTorch's operators. Each returns NotImplemented for arguments that it does not serve."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch._decomp import decomposition_table
from torch.utils._pytree import tree_map

from .._torch_kernels import OUR_NAMES, Tensor
from .use_products import STORED_TYPES

aten = torch.ops.aten

# A vector instruction rounds these as a scalar one does.
_CORRECTLY_ROUNDED = frozenset("abs clone div masked_fill mul neg relu where".split())


def pointwise(operator: Any, arguments: Any, keywords: Any) -> Any:
    """On a CPU, functions such as `silu` round differently in the vector loop and in the scalar one for the remainder.

    Which elements remain depends on the batch. Operands with gaps take the scalar loop throughout.
    """
    if operator._opname.removesuffix("_") in _CORRECTLY_ROUNDED:
        return operator(*arguments, **keywords)
    spaced = [_with_gaps(value) if _is_float_on_host(value) else value for value in arguments]
    result = operator(*spaced, **keywords)
    return arguments[0].copy_(result) if result is spaced[0] and result is not arguments[0] else result


def _is_float_on_host(value: Any) -> bool:
    return is_plain_float(value) and value.is_cpu and value.dim() > 0


def is_plain_float(value: Any) -> bool:
    if type(value) not in (torch.Tensor, torch.nn.Parameter) or value.layout is not torch.strided:
        return False
    return OUR_NAMES.get(value.dtype) in STORED_TYPES and (value.is_cpu or value.is_cuda)


def _with_gaps(x: Tensor) -> Tensor:
    return x.new_empty_strided(x.shape, [2 * stride for stride in torch.empty_like(x).stride()]).copy_(x)


def _reduce(x: Tensor, dims: Sequence[int] | None, keepdim: bool, dtype: Any, *, is_mean: bool) -> Any:
    dtype = dtype or x.dtype
    if not is_plain_float(x) or OUR_NAMES.get(dtype) not in STORED_TYPES or x.dim() == 0:
        return NotImplemented
    summed = sorted(range(x.dim())[dim] for dim in dims or range(x.dim()))
    kept = [dim for dim in range(x.dim()) if dim not in summed]
    length = math.prod(x.shape[dim] for dim in summed)
    terms = x if dtype == torch.float32 and x.itemsize == 2 else x.to(dtype)
    rows = terms.permute(*kept, *summed).reshape(*(x.shape[dim] for dim in kept), length)
    total = torch.ops.ulpbench.sum.default(rows, "shuffle", -1, "" if is_mean else OUR_NAMES[dtype])
    if is_mean:
        total = total.div_(length).to(dtype)
    return total.view([1 if dim in summed else extent for dim, extent in enumerate(x.shape)]) if keepdim else total


def _sum(x: Tensor, dim: Sequence[int] | None = None, keepdim: bool = False, *, dtype: Any = None) -> Any:
    return _reduce(x, dim, keepdim, dtype, is_mean=False)


def _mean(x: Tensor, dim: Sequence[int] | None = None, keepdim: bool = False, *, dtype: Any = None) -> Any:
    return _reduce(x, dim, keepdim, dtype, is_mean=True)


def _var_mean(x: Tensor, dim: Sequence[int] | None = None, *, correction: Any = None, keepdim: bool = False) -> Any:
    if not is_plain_float(x) or x.numel() == 0:
        return NotImplemented
    wide = x.to(torch.promote_types(x.dtype, torch.float32))
    mean = wide.mean(dim, True)
    squares = (wide - mean).square().sum(dim, keepdim)
    variance = squares / max(x.numel() // mean.numel() - (1 if correction is None else correction), 0)
    return variance, mean.view(variance.shape)


def _from_moments(pick: Callable[..., Any]) -> Callable[..., Any]:
    def replacement(x: Tensor, *arguments: Any, **keywords: Any) -> Any:
        moments = _var_mean(x, *arguments, **keywords)
        return moments if moments is NotImplemented else tree_map(lambda each: each.to(x.dtype), pick(*moments))

    return replacement


def softmax_is_invariant(x: Tensor, dim: int) -> bool:
    """On a GPU, a row of over 1024 is added up in an order that follows its alignment, and so its place."""
    return x.dim() == 0 or (dim in (-1, x.dim() - 1) and (x.is_cpu or x.shape[dim] <= 1024 or x.shape[dim] % 8 == 0))


def _decomposed(operator: Any, is_invariant: Callable[..., bool] = lambda *_: False) -> Callable[..., Any]:
    """PyTorch's own statement of the operator in sums and pointwise functions, which then come to the mode."""

    def replacement(*arguments: Any, **keywords: Any) -> Any:
        if not is_plain_float(arguments[0]) or is_invariant(*arguments[:2]):
            return NotImplemented
        return decomposition_table[operator](*arguments, **keywords)

    return replacement


REPLACEMENTS: dict[Any, Callable[..., Any]] = {
    aten.sum.default: _sum,
    aten.sum.dim_IntList: _sum,
    aten.mean.default: _mean,
    aten.mean.dim: _mean,
    aten.var.correction: _from_moments(lambda variance, mean: variance),
    aten.std.correction: _from_moments(lambda variance, mean: variance.sqrt()),
    aten.var_mean.correction: _from_moments(lambda variance, mean: (variance, mean)),
    aten.logsumexp.default: _decomposed(aten.logsumexp.default),
    aten.linalg_vector_norm.default: _decomposed(aten.linalg_vector_norm.default),
    aten._softmax.default: _decomposed(aten._softmax.default, softmax_is_invariant),
    aten._log_softmax.default: _decomposed(aten._log_softmax.default, softmax_is_invariant),
    aten._safe_softmax.default: _decomposed(aten._safe_softmax.default, softmax_is_invariant),
}
