"""`replay`: the very bits that a variant gives on a GPU, computed on the CPU."""

import warnings

from . import _core, _keywords, _weights
from ._arrays import common_place, type_name
from ._audit import Arithmetic
from ._quantized import weight_of
from ._types import Array, DType

_OPERANDS = {"gemm": ("a", "b"), "sum": ("x",)}


def replay(
    operation: str,
    *operands: Array,
    variant: str | None = None,
    arithmetic: Arithmetic | None = None,
    result_dtype: DType = None,
    add: Array = None,
    dtype: DType = None,
    arch: str | None = None,
    path: str | None = None,
    split_k: str | int | None = None,
    scale_a: Array = None,
    scale_b: Array = None,
    axis: int | None = None,
) -> Array:
    """Computes on the CPU the very bits that a variant gives on a GPU, and returns them where the operands live.

        replay("gemm", a, b, variant="tf32-trunc", arch="ampere")
        replay("sum", x, variant="kahan", axis=0)

    variant       one of `ulpbench list`; with a `Quantized` b, by default as for `matmul`
    arithmetic    in place of a variant and all its options: what `audit` read from a kernel
    result_dtype  of a product: as for `matmul`
    add           the first value of a product's accumulator; K is then never split
    dtype         the operands already hold values of this type
    arch          "volta", "ampere", "ada", "hopper" (the default), "blackwell" or "sm120"
    path          "wgmma" or "mma"; by default wgmma on Hopper
    split_k       "auto" (the default), "invariant" or a number of parts
    scale_a       with scale_b, the factors of operands that are already in e4m3 or int8, as `matmul` takes them
    axis          the axis of a sum; by default all of x is summed
    """
    _keywords.one_of(operation, list(_OPERANDS), "operation")
    names = _OPERANDS[operation]
    if len(operands) != len(names):
        raise TypeError(f"operands: {operation} takes {' and '.join(names)}, but got {len(operands)}")
    weight = weight_of(operands[0], operands[1], scale_a, scale_b) if operation == "gemm" else None
    place = common_place(**dict(zip(names, operands if weight is None else (operands[0], weight.data), strict=True)))
    scales = {"scale_a": scale_a, "scale_b": scale_b}
    if arithmetic is not None:
        if not isinstance(arithmetic, Arithmetic):
            raise TypeError(f"arithmetic: expected one that `audit` read, but got {type(arithmetic).__name__}")
        if arithmetic.operation != operation:
            raise ValueError(f"arithmetic: it is that of a {arithmetic.operation}, not of a {operation}")
        if weight is not None:
            raise TypeError("b: an audit's arithmetic takes no Quantized weight; give it b.dequantize()")
        options = dict(result_dtype=result_dtype, add=add, dtype=dtype, arch=arch, path=path, split_k=split_k)
        _keywords.refuse_unused("the replay of an audit's arithmetic", variant=variant, axis=axis, **options, **scales)
        return place.put(arithmetic._core.replay(dict(zip(names, operands, strict=True))))
    if weight is not None:
        variant = _core.variant_for_weight(weight.format, _keywords.text(variant, "variant"))
    if variant is None:
        raise TypeError("variant: give one, or an `arithmetic`; an audit's is None where no replay gave the bits")
    variant = _keywords.text(variant, "variant")
    result_type = "" if result_dtype is None else type_name(result_dtype, "result_dtype")

    if operation == "sum":
        _keywords.refuse_unused(operation, add=add, dtype=dtype, arch=arch, path=path, split_k=split_k, **scales)
        axes = _keywords.axes(axis)
        if len(axes) > 1:
            raise ValueError(f"axis: a replay sums over one axis or over all, but got {axis!r}")
        return place.put(_core.replay_sum(operands[0], variant, axes[0] if axes else None, result_type))

    _keywords.refuse_unused(operation, axis=axis)
    b, tensor_scale = operands[1], None
    if weight is not None:
        b, (scales["scale_b"], tensor_scale) = _weights.replay_arguments(weight._read())
    result, notes = _core.replay_gemm(
        operands[0],
        b,
        add=add,
        variant=variant,
        dtype="" if dtype is None else type_name(dtype, "dtype"),
        result_dtype=result_type,
        arch=_keywords.text(arch, "arch"),
        path=_keywords.text(path, "path"),
        split_k="" if split_k is None else str(split_k),
        weight_tensor_scale=tensor_scale,
        **scales,
    )
    for note in notes:
        warnings.warn(note, stacklevel=2)
    return place.put(result)
