"""What PyTorch's dispatcher calls in the end: our kernels on plain tensors, and their shapes on fake ones."""

import math
from functools import lru_cache
from typing import Any, TypeAlias

import torch

from . import _core, _launch, _weights
from ._arrays import common_place, type_of
from ._frameworks.torch_arrays import FRAMEWORK, TORCH_TYPES
from ._launch import ALIGNMENT, KEPT_PLANS, SCALE_ALIGNMENT, Geometry, plan_matmul, plan_sum, plan_weight_matmul
from ._weights import Packed

Tensor: TypeAlias = Any
OUR_NAMES = {theirs: ours for ours, theirs in TORCH_TYPES.items()}


def _geometry(tensor: Tensor, argument: str) -> Geometry:
    dtype = OUR_NAMES.get(tensor.dtype) or type_of(tensor, argument)
    return dtype, tensor.shape, tensor.stride(), tensor.data_ptr() % ALIGNMENT


@lru_cache(KEPT_PLANS)
def _result_of(plan: _core.Plan) -> tuple[tuple[int, ...], tuple[int, ...], Any]:
    """Its shape, strides and type."""
    shape = tuple(plan.result_shape)
    strides = tuple(math.prod(max(extent, 1) for extent in shape[axis + 1 :]) for axis in range(len(shape)))
    return shape, strides, TORCH_TYPES[plan.result_dtype]


def _empty(device: int, shape: tuple[int, ...], strides: tuple[int, ...], dtype: Any) -> Tensor:
    if device == torch._C._cuda_getDevice():  # As torch.compile's code allocates, without the dispatcher.
        return torch._C._dynamo.guards._empty_strided_cuda(shape, strides, dtype)
    return torch.empty_strided(shape, strides, dtype=dtype, device=torch.device("cuda", device))


def _queue(plan: _core.Plan, first: Tensor, second: Tensor, device: int, *scales: Tensor, out: Tensor = None) -> Tensor:
    layout = _result_of(plan)
    fits = out is not None and (out.shape, out.stride(), out.dtype) == layout and out.get_device() == device
    result = out if fits else _empty(device, *layout)
    address = 0
    if size := plan.workspace_bytes:
        # The allocator keeps freed memory for later work on the same stream, or for the graph being captured.
        workspace = _empty(device, (size,), (1,), torch.int8)
        if plan.needs_zeroed_workspace:
            workspace.zero_()
        address = workspace.data_ptr()
    stream = torch._C._cuda_getCurrentRawStream(device)
    if scales:
        addresses = first.data_ptr(), second.data_ptr(), result.data_ptr(), address
        plan.launch_with_scales(*addresses, stream, scales[0].data_ptr(), scales[1].data_ptr())
    else:
        plan.launch(first.data_ptr(), second.data_ptr(), result.data_ptr(), address, stream)
    return result


def run_matmul(
    a: Tensor, b: Tensor, variant: str, result_dtype: str, path: str, split_k: str, out: Tensor = None
) -> Tensor:
    """The result is `out` if the kernel could write it there."""
    device = a.get_device()
    if device < 0 or b.get_device() != device:
        return _launch.matmul(a, b, variant, result_dtype, path, split_k)
    plan = plan_matmul(_geometry(a, "a"), _geometry(b, "b"), variant, result_dtype, path, split_k, device)
    if to_copy := plan.to_copy:
        a, b = (operand.contiguous() if index in to_copy else operand for index, operand in enumerate((a, b)))
        return run_matmul(a, b, variant, result_dtype, path, split_k, out)
    return _queue(plan, a, b, device, out=out)


def run_scaled_matmul(a: Tensor, b: Tensor, scale_a: Tensor, scale_b: Tensor, *choices: str) -> Tensor:
    device = a.get_device()
    if device < 0 or any(tensor.get_device() != device for tensor in (b, scale_a, scale_b)):
        return _launch.scaled_matmul(a, b, scale_a, scale_b, *choices)
    _launch.check_scale_types(scale_a, scale_b)
    plan = plan_matmul(_geometry(a, "a"), _geometry(b, "b"), *choices, device, (scale_a.shape, scale_b.shape))
    if to_copy := plan.to_copy:
        a, b = (operand.contiguous() if index in to_copy else operand for index, operand in enumerate((a, b)))
        return run_scaled_matmul(a, b, scale_a, scale_b, *choices)
    scales = _launch.launcher_scales(FRAMEWORK, plan, (scale_a, scale_b))
    return _queue(
        plan, a, b, device, *(scale.clone() if scale.data_ptr() % SCALE_ALIGNMENT else scale for scale in scales)
    )


def run_weight_matmul(
    a: Tensor, codes: Tensor, scales: Tensor, tensor_scale: Tensor, format: str, k: int, *choices: str
) -> Tensor:
    device = a.get_device()
    if device < 0 or codes.get_device() != device:
        return _weights.matmul(a, Packed(codes, scales, tensor_scale, format, k), choices)
    weight = format, (*codes.shape[:-1], k), codes.data_ptr() % ALIGNMENT, OUR_NAMES[scales.dtype]
    plan = plan_weight_matmul(_geometry(a, "a"), *weight, *choices, device)
    if plan.to_copy:
        return run_weight_matmul(a.contiguous(), codes, scales, tensor_scale, format, k, *choices)
    return _queue(plan, a, codes, device, tensor_scale, scales)


def run_dequantize(codes: Tensor, scales: Tensor, tensor_scale: Tensor, format: str, k: int, dtype: str) -> Tensor:
    return _weights.dequantize(Packed(codes, scales, tensor_scale, format, k), dtype)


def run_sum(x: Tensor, variant: str, axis: int | None, result_dtype: str, invariant: bool = False) -> Tensor:
    device = x.get_device()
    if device < 0:
        return _launch.sum(x, variant, axis, result_dtype, invariant)
    plan = plan_sum(_geometry(x, "x"), variant, axis, result_dtype, device, invariant)
    if plan.to_copy:
        return run_sum(x.contiguous(), variant, axis, result_dtype, invariant)
    return _queue(plan, x, x, device)


# Shapes alone, for torch.compile. The extents may be symbols, so PyTorch's own rules give them.


def fake_matmul(a: Tensor, b: Tensor, variant: str, result_dtype: str, path: str, split_k: str) -> Tensor:
    common_place(a=a, b=b)
    shape = torch.matmul(torch.empty(a.shape, device="meta"), torch.empty(b.shape, device="meta")).shape
    usual = "fp64" if a.dtype == torch.float64 else "int32" if a.dtype == torch.int8 else "fp32"
    return a.new_empty(shape, dtype=TORCH_TYPES[result_dtype or usual])


def fake_scaled_matmul(a: Tensor, b: Tensor, scale_a: Tensor, scale_b: Tensor, *choices: str) -> Tensor:
    variant, result_dtype, path, split_k = choices
    return fake_matmul(a, b, variant, result_dtype or "fp32", path, split_k)


def fake_weight_matmul(
    a: Tensor, codes: Tensor, scales: Tensor, tensor_scale: Tensor, format: str, k: int, *choices: str
) -> Tensor:
    return fake_matmul(a, fake_dequantize(codes, scales, tensor_scale, format, k, "bf16").transpose(-2, -1), *choices)


def fake_dequantize(codes: Tensor, scales: Tensor, tensor_scale: Tensor, format: str, k: int, dtype: str) -> Tensor:
    return codes.new_empty((*codes.shape[:-1], k), dtype=TORCH_TYPES[dtype])


def fake_sum(x: Tensor, variant: str, axis: int | None, result_dtype: str) -> Tensor:
    shape = () if axis is None else torch.empty(x.shape, device="meta").sum(axis).shape
    usual = "fp64" if x.dtype == torch.float64 else "fp32" if x.is_floating_point() else "int64"
    return x.new_empty(shape, dtype=TORCH_TYPES[result_dtype or usual])
