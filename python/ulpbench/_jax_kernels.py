"""Our kernels as custom calls of XLA.

JAX's `buffer_callback` is an FFI handler that hands Python the device's buffers and XLA's stream. So nothing is
copied or waited for, and the extension needs no header or library of JAX.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from . import _core, _weights
from ._arrays import type_of
from ._frameworks.jax_arrays import FRAMEWORK
from ._launch import Geometry
from ._types import Array, numpy_dtype

_DLPACK_HOST = 1
_WORKSPACE_ALIGNMENT = 256


def geometry(array: Array, argument: str, is_transposed: bool = False) -> Geometry:
    """XLA gives a custom call dense and aligned buffers. `is_transposed` reads the last two axes exchanged."""
    shape = list(array.shape)
    strides = [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
    if is_transposed:
        shape[-2:], strides[-2:] = shape[:-3:-1], strides[:-3:-1]
    return type_of(array, argument), tuple(shape), tuple(strides), 0


def varying_like(array: Array, *others: Array) -> Array:
    """Within `shard_map`, an array's type says along which axes of the mesh it varies. A custom call loses that."""
    if not (axes := tuple(set().union(*map(_varying_axes, others)) - _varying_axes(array))):
        return array
    return jax.lax.pcast(array, axes, to="varying") if hasattr(jax.lax, "pcast") else jax.lax.pvary(array, axes)


def _varying_axes(array: Array) -> set[Any]:
    """JAX 0.10 keeps them in another place than earlier releases."""
    aval = jax.typeof(array)
    return set(aval.mat.varying if hasattr(aval, "mat") else getattr(aval, "vma", ()))


def custom_call(
    plan_for: Callable[[int | None], _core.Plan],
    on_host: Callable[..., Array],
    operands: Sequence[Array],
    scales: Sequence[Array] = (),
) -> Array:
    """Runs the plan for the GPU that the program runs on, or else `on_host(*operands, *scales)` on NumPy's arrays."""
    from jax.experimental.buffer_callback import buffer_callback

    # A trace does not know its device, so the workspace is made to suit the default one.
    plan = plan_for(FRAMEWORK.gpu_of(jax.local_devices()[0]))
    result = jax.ShapeDtypeStruct(plan.result_shape, numpy_dtype(plan.result_dtype))
    if jax.dtypes.canonicalize_dtype(result.dtype) != result.dtype:
        raise ValueError(f"result_dtype: under a transformation, JAX has {plan.result_dtype} only with jax_enable_x64")
    if result.size == 0:
        return varying_like(jnp.zeros(result.shape, result.dtype), *operands)
    workspace = jax.ShapeDtypeStruct((plan.workspace_bytes + _WORKSPACE_ALIGNMENT,), np.int8)
    operand_count, input_count = len(operands), len(operands) + len(scales)

    def run(context: Any, outputs: tuple[Any, Any], *buffers: Any) -> None:
        device_type, gpu = outputs[0].__dlpack_device__()
        if device_type == _DLPACK_HOST:
            np.asarray(outputs[0])[...] = on_host(*map(np.asarray, buffers[:input_count]))
            return
        launched = plan_for(gpu)
        if launched.workspace_bytes > plan.workspace_bytes:
            raise ValueError(f"GPU {gpu} needs a larger workspace than JAX's first GPU; use cards of one kind")
        out, scratch, *inputs = (_core.address_of(each.__dlpack__()) for each in (*outputs, *buffers[:input_count]))
        addresses = inputs[0], inputs[operand_count - 1], out, scratch + -scratch % _WORKSPACE_ALIGNMENT
        launched.launch_with_scales(*addresses, context.stream, *(inputs[operand_count:] or (0, 0)))

    zeros = [jnp.zeros(workspace.shape, np.int8)] if plan.needs_zeroed_workspace else []
    aliases = {input_count: 1} if zeros else None
    call = buffer_callback(run, (result, workspace), vmap_method="sequential", input_output_aliases=aliases)
    return varying_like(call(*operands, *scales, *zeros)[0], *operands, *scales)


def dequantize(codes: Array, tensor_scale: Array, scales: Array, format: str, k: int, dtype: str) -> Array:
    """A quantised weight's values, N×K."""
    from jax.experimental.buffer_callback import buffer_callback

    result = jax.ShapeDtypeStruct((*codes.shape[:-1], k), numpy_dtype(dtype))
    if result.size == 0:
        return jnp.zeros(result.shape, result.dtype)
    job = format, math.prod(result.shape[:-1]), k, type_of(scales, "scales"), dtype

    def run(context: Any, values: Any, *parts: Any) -> None:
        device_type, gpu = values.__dlpack_device__()
        if device_type == _DLPACK_HOST:
            codes, scales, tensor_scale = map(np.asarray, parts)
            packed = _weights.Packed(codes, scales, tensor_scale, format, k)
            np.asarray(values)[...] = _weights.dequantize(packed, dtype)
            return
        addresses = tuple(_core.address_of(each.__dlpack__()) for each in (*parts, values))
        _core.dequantize_on_gpu(*job, gpu, addresses, context.stream, False)

    return buffer_callback(run, result, vmap_method="sequential")(codes, scales, tensor_scale)
