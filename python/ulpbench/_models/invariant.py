"""Batch invariance: the bits of a batch entry depend on nothing but that entry.

A mode sees each operator. It lets those pass whose kernels treat every entry alike, computes others with our
invariant sum, and names all the rest. use_products.py makes the products invariant.
"""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves
from torch.utils.weak import WeakIdKeyDictionary

from .. import _core
from .._torch_kernels import Tensor, run_sum
from . import invariant_kernels as replacements
from .invariant_attention import attention_is_invariant, invariant_attention
from .switches import uncompiled
from .use_products import PRODUCTS
from .use_record import UseRecord

# These move, pick or compare values, and round nothing that depends on an order.
_EXACT = frozenset(
    """_local_scalar_dense _to_copy _unsafe_index _unsafe_view amax amin aminmax argmax argmin cat clone constant_pad_nd
    copy cummax cummin embedding empty_like fill flip full_like gather im2col index index_copy index_fill index_select
    kthvalue lift_fresh_copy masked_fill masked_scatter masked_select max max_pool2d_with_indices median min new_empty
    new_empty_strided new_full new_ones new_zeros ones_like pixel_shuffle reflection_pad1d reflection_pad2d repeat
    resize roll select_backward select_scatter set slice_backward slice_scatter sort split_with_sizes_copy stack topk
    tril triu unsafe_split upsample_nearest1d upsample_nearest2d where zero zeros_like""".split()
)
# These are exact unless they are asked to accumulate.
_SCATTERS = frozenset(("index_put", "_index_put_impl", "scatter"))
# These give each row, or each element, to threads of its own, whatever the number of rows.
_BY_ROW = frozenset(
    "_fused_rms_norm native_layer_norm floor_divide gelu glu hardswish leaky_relu polar _prelu_kernel".split()
)
_ATOMIC_SUMS = ("atomic", "shuffle-atomic")
_MATRIX_PRODUCTS = frozenset(getattr(torch.ops.aten, name).default for name, ranks in PRODUCTS.items() if ranks[1] > 1)


@contextmanager
def invariant_operators(variant: str, record: UseRecord) -> Iterator[None]:
    """`variant` is that of aten's products."""
    with uncompiled(), invariant_attention(), _Invariant(variant, record):
        yield


class _Invariant(TorchDispatchMode):  # type: ignore[misc]
    supports_higher_order_operators = True

    def __init__(self, variant: str, record: UseRecord) -> None:
        super().__init__()
        self._variant, self._record = variant, record
        self._cast_weights = WeakIdKeyDictionary()  # Such as autocast's.

    # The base class also saves and restores flags of the whole process. Threads that overlap would leave those set,
    # and torch.compile would then stay off for good.

    def __enter__(self) -> None:
        torch._C._push_on_torch_dispatch_stack(self)

    def __exit__(self, *_: object) -> None:
        torch._C._pop_torch_dispatch_stack(None)

    def __torch_dispatch__(self, operator: Any, types: Any, arguments: Any = (), keywords: Any = None) -> Any:
        keywords = keywords or {}
        if isinstance(operator, torch._ops.HigherOrderOperator):
            self._name(operator.name(), "the operators inside it cannot be seen")
            return operator(*arguments, **keywords)
        if operator.namespace == "ulpbench":
            return self._ours(operator, *arguments)
        name = operator._opname.removesuffix("_") if operator.namespace == "aten" else operator.name()
        # In inference mode, composite operators such as `linear` arrive whole.
        if name not in _BY_ROW and _is_composite(operator):
            with self:
                return operator._op_dk(torch._C.DispatchKey.CompositeImplicitAutograd, *arguments, **keywords)
        if torch.Tag.pointwise in operator.tags or name == "gelu":
            return replacements.pointwise(operator, arguments, keywords)
        if replace := replacements.REPLACEMENTS.get(operator):
            with self:
                if (result := replace(*arguments, **keywords)) is not NotImplemented:
                    return result
        if operator in _MATRIX_PRODUCTS and self._has_weight_first(*arguments[-2:]):
            # Only a product's rows are invariant: its columns choose the split of K, and may share scales.
            *bias, a, b = arguments
            exchanged = *(each.expand(*a.shape[:-1], b.shape[-1]).mT for each in bias), b.mT, a.mT
            self._check_scales(operator, self._variant, a)
            return operator(*exchanged, **keywords).mT.contiguous()
        result = operator(*arguments, **keywords)
        if name in ("_to_copy", "clone") and self._is_weight(arguments[0]):
            self._cast_weights[result] = True
        if reason := _why_not_invariant(operator, name, arguments, keywords, result):
            self._name(operator._schema.name, reason)
        elif name in PRODUCTS and _has_floats(result):
            self._check_scales(operator, self._variant, arguments[-1])
        return result

    def _ours(self, operator: Any, *arguments: Any) -> Tensor:
        if operator is torch.ops.ulpbench.sum.default:
            x, variant, axis, result_dtype = arguments
            if variant in _ATOMIC_SUMS and x.is_floating_point():
                self._name("ulpbench::sum", f"the variant {variant} adds in any order")
            if axis is not None and -x.dim() <= axis < x.dim():
                return run_sum(x.movedim(axis, -1).contiguous(), variant, -1, result_dtype, invariant=True)
            return operator(*arguments)
        names = [argument.name for argument in operator._schema.arguments]
        given = dict(zip(names, arguments, strict=True))
        if given.get("split_k") == "auto":
            given["split_k"] = "invariant"
        self._check_scales(operator, given.get("variant", ""), given.get("b"))
        return operator(*given.values())

    def _is_weight(self, x: Tensor) -> bool:
        whole = x if x._base is None else x._base
        return isinstance(whole, torch.nn.Parameter) or whole in self._cast_weights

    def _has_weight_first(self, a: Tensor, b: Tensor) -> bool:
        is_plain = replacements.is_plain_float(a) and replacements.is_plain_float(b) and a.dim() == b.dim() > 1
        return is_plain and self._is_weight(a) and not self._is_weight(b)

    def _check_scales(self, operator: Any, variant: str, b: Tensor | None) -> None:
        of_a, of_b = _core.has_tensor_scales(variant) if variant else (False, False)
        if of_a or (of_b and b is not None and b.dim() > 2):
            self._name(operator._schema.name, f"the variant {variant} gives the whole batch one scale")

    def _name(self, operator: str, reason: str) -> None:
        if operator not in self._record.not_invariant:
            self._record.not_invariant[operator] = reason
            warnings.warn(f"use: {operator} is not batch-invariant: {reason}", stacklevel=2)


def _is_composite(operator: Any) -> bool:
    name = operator.name()
    has_kernel = torch._C._dispatch_has_kernel_for_dispatch_key
    return bool(torch._C._dispatch_has_kernel(name) and has_kernel(name, "CompositeImplicitAutograd"))


def _why_not_invariant(operator: Any, name: str, arguments: Any, keywords: Any, result: Any) -> str | None:
    if operator.is_view or torch.Tag.inplace_view in operator.tags or name in _EXACT or name in _BY_ROW:
        return None
    given = {argument.name: value for argument, value in zip(operator._schema.arguments, arguments, strict=False)}
    given |= keywords
    if torch.Tag.nondeterministic_seeded in operator.tags and given.get("train", True) and _draws(name, given):
        return "it draws random numbers"
    if attention_is_invariant(name, given):
        return None
    if not _has_floats(given) or not _has_floats(result) or name == "native_dropout":
        return None
    if name in _SCATTERS and not given.get("accumulate") and not given.get("reduce"):
        return None
    if name in PRODUCTS and "out_dtype" not in given and all(map(replacements.is_plain_float, arguments)):
        return None
    if name in ("_softmax", "_log_softmax", "_safe_softmax") and replacements.softmax_is_invariant(*arguments[:2]):
        return None
    return "the order of its additions may follow the batch"


def _draws(name: str, given: dict[str, Any]) -> bool:
    return "attention" not in name or bool(given.get("dropout_p"))


def _has_floats(values: Any) -> bool:
    return any(
        isinstance(value, torch.Tensor) and (value.is_floating_point() or value.is_complex())
        for value in tree_leaves(values)
    )
