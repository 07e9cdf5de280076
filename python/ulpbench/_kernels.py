"""`matmul` and `sum`: our kernels on the caller's arrays, in the caller's framework."""

import sys
from typing import Any

from . import _keywords, _launch, _weights
from ._arrays import type_name
from ._quantized import Quantized, weight_of
from ._types import FRAMEWORK_NAMES, Array, DType


def matmul(
    a: Array,
    b: Array,
    variant: str | None = None,
    *,
    result_dtype: DType = None,
    split_k: str | int = "auto",
    path: str | None = None,
    scale_a: Array = None,
    scale_b: Array = None,
) -> Array:
    """A·B by one of our variants, with the shapes and broadcasting of `torch.matmul`.

        matmul(x, w.T, variant="fp16x3")
        matmul(x, quantize(w, "nvfp4").T)

    variant       one of `ulpbench list`; by default the one that multiplies the operands as they are stored. With a
                  `Quantized` b that is, say, nvfp4-weights, and nvfp4 quantises `a` too
    result_dtype  fp32, fp16 or bf16, or for exact and fp64-* also fp64; by default fp32, or fp64 for fp64 operands,
                  and int32 for int8 operands without scales
    split_k       "auto", a number of parts, or "invariant", where a row's bits depend on nothing but that row and B
    path          "wgmma" or "mma"; by default wgmma on Hopper
    scale_a       fp32 factors of an `a` that is already in e4m3 or int8: M, or (M, ⌈K/128⌉) for e4m3-block
    scale_b       the same for `b`: N, or (⌈K/128⌉, ⌈N/128⌉). Each has its operand's batch axes in front

    On a GPU it queues its work on the framework's current stream. Arrays on the host get Hopper's bits, slowly.
    In PyTorch it is differentiable unless it has scales, and works under torch.compile and in a CUDA graph. Under
    autocast, and without a `variant`, it takes autocast's type for its arithmetic and its result.
    In JAX it works under jit, grad and vmap.
    """
    choices = (_keywords.text(variant, "variant"), _result(result_dtype), _keywords.text(path, "path"), str(split_k))
    if (weight := weight_of(a, b, scale_a, scale_b)) is not None:
        return _weight_matmul(a, weight, choices)
    if scale_a is not None or scale_b is not None:
        return _scaled_matmul(a, b, scale_a, scale_b, choices)
    if _is_torch(a) and _is_torch(b):
        from . import _torch_operators

        return _torch_operators.matmul(a, b, *choices)
    if xla := _through_xla(choices[1], a=a, b=b):
        return xla.matmul(a, b, choices)
    return _launch.matmul(a, b, *choices)


def sum(x: Array, axis: int | None = None, variant: str = "shuffle", *, result_dtype: DType = None) -> Array:
    """The sum of all of `x`, or over one axis, by one of our variants.

        sum(x, variant="exact")

    result_dtype  by default fp64 for fp64, fp32 for the other floats, and int64 for integers and bool

    It runs as `matmul` does. An array without gaps is summed in the order of its memory, transposed or not.
    Integers wrap, except in `exact`, which gives the true sum or raises ValueError.
    """
    if axis is not None:
        axis = _keywords.integer(axis, "axis", -64, 64)
    choices = (_keywords.text(variant, "variant"), axis, _result(result_dtype))
    if _is_torch(x):
        from . import _torch_operators

        return _torch_operators.sum(x, *choices)
    if xla := _through_xla(choices[2], x=x):
        return xla.sum(x, *choices)
    return _launch.sum(x, *choices)


def _weight_matmul(a: Array, weight: Quantized, choices: tuple[str, str, str, str]) -> Array:
    if _is_torch(a) and _is_torch(weight.data):
        from . import _torch_operators

        return _torch_operators.weight_matmul(a, weight, *choices)
    if xla := _through_xla(choices[1], a=a, b=weight.data):
        codes, scales, tensor_scale, format, k = weight._packed
        return xla.weight_matmul(a, (codes, tensor_scale, scales), format, k, choices)
    return _weights.matmul(a, weight._packed, choices, weight._read)


def _scaled_matmul(a: Array, b: Array, scale_a: Array, scale_b: Array, choices: tuple[str, str, str, str]) -> Array:
    if scale_a is None or scale_b is None:
        raise TypeError(
            f"{'scale_a' if scale_a is None else 'scale_b'}: give the scales of both a and b, or of neither"
        )
    if _is_torch(a) and _is_torch(b) and _is_torch(scale_a) and _is_torch(scale_b):
        from . import _torch_operators

        return _torch_operators.scaled_matmul(a, b, scale_a, scale_b, *choices)
    if xla := _through_xla(choices[1], a=a, b=b, scale_a=scale_a, scale_b=scale_b):
        return xla.scaled_matmul(a, b, scale_a, scale_b, choices)
    return _launch.scaled_matmul(a, b, scale_a, scale_b, *choices)


def _is_torch(value: object) -> bool:
    torch: Any = sys.modules.get("torch")
    return torch is not None and isinstance(value, torch.Tensor)


def _through_xla(result_dtype: str, **arrays: Array) -> Any:
    """The module of JAX's operators if the call is one for them, or else None."""
    jax: Any = sys.modules.get("jax")
    if jax is None or not any(isinstance(array, jax.Array) for array in arrays.values()):
        return None
    from . import _jax_operators

    return _jax_operators if _jax_operators.takes(result_dtype, **arrays) else None


def _result(dtype: DType) -> str:
    """Our own names take the short way, which torch.compile can follow."""
    if dtype is None:
        return ""
    return dtype if isinstance(dtype, str) and dtype in FRAMEWORK_NAMES else type_name(dtype, "result_dtype")
