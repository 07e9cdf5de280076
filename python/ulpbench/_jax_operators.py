"""`matmul` and `sum` under `jax.jit`, `grad` and `vmap`."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax.custom_batching import custom_vmap

from . import _core, _launch, _weights
from ._arrays import common_place, type_of
from ._frameworks import framework_of
from ._frameworks.jax_arrays import FRAMEWORK
from ._jax_kernels import custom_call, dequantize, geometry, varying_like
from ._launch import plan_matmul, plan_sum, plan_weight_matmul
from ._types import Array, numpy_dtype


def takes(result_dtype: str, **arrays: Array) -> bool:
    """Whether these arrays go through XLA: under a transformation, and otherwise where that saves waiting for a GPU.

    An eager call needs no jax_enable_x64 for 64 bits, and raises at once if integers overflow. XLA gives neither.
    """
    if not any(isinstance(array, jax.core.Tracer) for array in arrays.values()):
        place, first = common_place(**arrays), next(iter(arrays.values()))
        is_narrow_float = jnp.issubdtype(first.dtype, jnp.floating) and first.dtype.itemsize < 8
        return place.gpu is not None and is_narrow_float and result_dtype != "fp64"
    for name, array in arrays.items():
        if (framework := framework_of(array, name)) is not FRAMEWORK:
            raise TypeError(f"{name}: it is an array of {framework.name}, but JAX is tracing the call")
    return True


class _Product(NamedTuple):
    choices: tuple[str, str, str, str]
    """The variant, result_dtype, path and split_k."""
    transposes: tuple[bool, bool] = False, False
    """Whether A and B are given as their transposes, which the kernels read where they lie."""


@partial(jax.jit, static_argnums=2)
def matmul(a: Array, b: Array, choices: tuple[str, str, str, str]) -> Array:
    shape = plan_matmul(geometry(a, "a"), geometry(b, "b"), *choices, None).result_shape
    if b.ndim == 1:
        b = b[:, None]
    if a.ndim == 1 or b.ndim == 2:  # In a linear layer, the batch then joins the summed axis of B's gradient.
        a = jax.lax.collapse(a, 0, a.ndim - 1)
    return _matmul(varying_like(a, b), varying_like(b, a), _Product(choices)).reshape(shape)


@partial(jax.custom_vjp, nondiff_argnums=(2,))
def _matmul(a: Array, b: Array, product: _Product) -> Array:
    return _batched_matmul(a, b, product)


def _batched_matmul(a: Array, b: Array, product: _Product) -> Array:
    def multiply(a: Array, b: Array) -> Array:
        layouts = geometry(a, "a", product.transposes[0]), geometry(b, "b", product.transposes[1])

        def on_host(*operands: Array) -> Array:
            left, right = (x.swapaxes(-2, -1) if t else x for x, t in zip(operands, product.transposes, strict=True))
            return _launch.matmul(left, right, *product.choices)

        return custom_call(partial(plan_matmul, *layouts, *product.choices), on_host, (a, b))

    def as_one_batch(is_mapped: list[bool], *operands: Array) -> Array:
        rank = 1 + max(x.ndim - mapped for x, mapped in zip(operands, is_mapped, strict=True))
        left, right = (
            jnp.expand_dims(x, range(1, 1 + rank - x.ndim)) if mapped else x
            for x, mapped in zip(operands, is_mapped, strict=True)
        )
        return _batched_matmul(left, right, product)

    return _with_vmap(multiply, as_one_batch, product.choices[0])(a, b)


def _with_vmap(multiply: Callable[..., Array], as_one_batch: Callable[..., Array], variant: str) -> Any:
    """Where a variant gives a whole operand one scale, each mapped entry needs its own, and so a call of its own."""
    has_one_scale = _core.has_tensor_scales(variant) if variant else ()

    def rule(size: int, is_mapped: list[bool], *operands: Array) -> tuple[Array, bool]:
        if any(map(all, zip(has_one_scale, is_mapped, strict=False))):
            return jax.vmap(multiply, [0 if mapped else None for mapped in is_mapped])(*operands), True
        return as_one_batch(is_mapped, *operands), True

    mapped = custom_vmap(multiply)
    mapped.def_vmap(rule)
    return mapped


def _matmul_backward(product: _Product, operands: tuple[Array, Array], grad: Array) -> tuple[Array, Array]:
    """With the variants of PyTorch's backward pass. What was broadcast is summed in fp32 or fp64, and rounded once."""
    variant, _, path, split_k = product.choices
    stored = _gradient_type(operands[0])
    variant, working = _core.plan_gradient(variant, stored, type_of(grad, "result"))
    a, b, grad = (x.astype(numpy_dtype(working)) for x in (*operands, grad))
    of_a, of_b = product.transposes

    def gradient(first: Array, second: Array, transposes: tuple[bool, bool], operand: Array) -> Array:
        shape = (1,) * (grad.ndim - operand.ndim) + operand.shape
        summed = tuple(axis for axis in range(grad.ndim - 2) if shape[axis] != grad.shape[axis])
        result = _matmul(first, second, _Product((variant, "" if summed else stored, path, split_k), transposes))
        return (result.sum(summed) if summed else result).reshape(operand.shape).astype(operand.dtype)

    return (
        gradient(*((b, grad, (of_b, True)) if of_a else (grad, b, (False, not of_b))), operands[0]),
        gradient(*((grad, a, (True, of_a)) if of_b else (a, grad, (not of_a, False))), operands[1]),
    )


def _gradient_type(a: Array) -> str:
    stored = type_of(a, "a")
    if a.dtype.itemsize == 1:
        raise ValueError(_launch.lost_gradient_message("a", stored))
    return stored


_matmul.defvjp(lambda a, b, product: (_matmul(a, b, product), (a, b)), _matmul_backward)


@partial(jax.jit, static_argnums=4)
def scaled_matmul(a: Array, b: Array, scale_a: Array, scale_b: Array, choices: tuple[str, str, str, str]) -> Array:
    _launch.check_scale_types(scale_a, scale_b)
    a, b, scale_a, scale_b = _without_gradient((a, b, scale_a, scale_b))
    layouts, shapes = (geometry(a, "a"), geometry(b, "b")), (scale_a.shape, scale_b.shape)

    def plan_for(gpu: int | None) -> _core.Plan:
        return plan_matmul(*layouts, *choices, gpu, shapes)

    def on_host(a: Array, b: Array, *scales: Array) -> Array:
        if not scales:  # K is zero.
            return 0
        given = (scale.swapaxes(1, 2).reshape(shape) for scale, shape in zip(scales, shapes, strict=True))
        return _launch.scaled_matmul(a, b, *given, *choices)

    return custom_call(
        plan_for, on_host, (a, b), _launch.launcher_scales(FRAMEWORK, plan_for(None), (scale_a, scale_b))
    )


@jax.custom_jvp  # type: ignore[untyped-decorator]
def _without_gradient(operands: Any) -> Any:
    return operands


@_without_gradient.defjvp  # type: ignore[untyped-decorator]
def _refuse_gradient(*_: Any) -> Any:
    raise ValueError("a: in JAX, a product with scales has no gradient")


_Parts = tuple[Array, Array, Array]
"""A quantised weight's codes, its tensor's scale and its blocks' scales."""


@partial(jax.jit, static_argnums=(2, 3, 4))
def weight_matmul(a: Array, parts: _Parts, format: str, k: int, choices: tuple[str, ...]) -> Array:
    return _weight_matmul(a, parts, format, k, choices)


@partial(jax.custom_vjp, nondiff_argnums=(2, 3, 4))
def _weight_matmul(a: Array, parts: _Parts, format: str, k: int, choices: tuple[str, ...]) -> Array:
    def on_host(a: Array, codes: Array, tensor_scale: Array, scales: Array) -> Array:
        return _weights.matmul(a, _weights.Packed(codes, scales, tensor_scale, format, k), choices)

    def multiply(a: Array, codes: Array, *scales: Array) -> Array:
        weight = format, (*codes.shape[:-1], k), 0, type_of(scales[1], "scales")
        return custom_call(
            partial(plan_weight_matmul, geometry(a, "a"), *weight, *choices), on_host, (a, codes), scales
        )

    mapped = _with_vmap(multiply, lambda _, a, *parts: weight_matmul(a, parts, format, k, choices), choices[0])
    return (mapped if parts[0].ndim == 2 else multiply)(a, *parts)


def _weight_matmul_backward(
    format: str, k: int, choices: tuple[str, ...], operands: tuple[Array, _Parts], grad: Array
) -> tuple[Array, None]:
    """As in PyTorch, the weight is decoded again, so that no decoded copy waits for the backward pass."""
    a, parts = operands
    stored = _gradient_type(a)
    variant, working = _weights.plan_gradient(stored, type_of(grad, "result"))
    weight = dequantize(*parts, format, k, working)
    return matmul(grad.astype(weight.dtype), weight, (variant, stored, *choices[2:])).reshape(a.shape), None


_weight_matmul.defvjp(lambda a, parts, *rest: (_weight_matmul(a, parts, *rest), (a, parts)), _weight_matmul_backward)


@partial(jax.jit, static_argnums=(1, 2, 3))
def sum(x: Array, variant: str, axis: int | None, result_dtype: str) -> Array:
    """Without jax_enable_x64, integers are summed into int32, as JAX sums them."""
    usual = plan_sum(geometry(x, "x"), variant, axis, result_dtype, None).result_dtype
    result_dtype = result_dtype or ("int32" if usual == "int64" and not jax.config.jax_enable_x64 else usual)
    x, axis = (x.ravel(), 0) if axis is None else (x, axis % x.ndim)

    @jax.custom_vjp  # type: ignore[untyped-decorator]
    def total(terms: Array) -> Array:
        return _batched_sum(terms, variant, axis, result_dtype)

    shape, dtype = x.shape, x.dtype

    def backward(_: None, grad: Array) -> tuple[Array]:
        return (jnp.broadcast_to(jnp.expand_dims(grad.astype(dtype), axis), shape),)

    total.defvjp(lambda terms: (total(terms), None), backward)
    return total(x)


def _batched_sum(x: Array, variant: str, axis: int, result_dtype: str) -> Array:
    @custom_vmap  # type: ignore[untyped-decorator]
    def add(x: Array) -> Array:
        choices = variant, axis, result_dtype
        return custom_call(partial(plan_sum, geometry(x, "x"), *choices), lambda x: _launch.sum(x, *choices), (x,))

    add.def_vmap(lambda size, is_mapped, x: (_batched_sum(x, variant, axis + 1, result_dtype), True))
    return add(x)
