"""A quantised weight as the kernels read it, in any framework: made, multiplied and decoded."""

import math
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from . import _core, _launch
from ._arrays import Place, common_place, type_of
from ._types import Array, framework_name

BYTE_TYPES = ("uint8", "float4_e2m1fn_x2")
"""Types whose bytes the library takes as they are. They may hold two codes."""


class Packed(NamedTuple):
    """Dense arrays in one place, laid out as in kernels/include/ulpbench/weight.hpp. Bytes are held as int8."""

    codes: Array
    scales: Array
    tensor_scale: Array
    """One fp32, which is 1 unless the format is nvfp4."""
    format: str
    k: int

    @property
    def shape(self) -> tuple[int, ...]:
        return (*self.codes.shape[:-1], self.k)


def pack(format: str, data: Array, scales: Array, weight: _core.UnpackedWeight) -> Packed:
    """Shares the memory of each part that already is as the kernels want it."""
    place = Place.of(data, "data")
    framework = place.framework
    k = weight.codes.shape[-1]
    holds_pairs = framework_name(data.dtype) in BYTE_TYPES and data.shape[-1] == (k + 1) // 2
    if holds_pairs or format in ("int8", "mxfp8"):
        codes = framework.dense(framework.as_int8(data))
    else:
        codes = place.put(_core.pack_codes(format, weight.codes))
    if scales.dtype.itemsize == 1:
        scales = framework.dense(framework.as_int8(scales))
    elif format == "int4" and scales.dtype.itemsize <= 4:
        scales = framework.dense(framework.detach(scales))
    else:
        scales = place.put(weight.scales)
    return Packed(codes, scales, _put_number(place, weight.tensor_scale), format, k)


def unpack(packed: Packed) -> _core.UnpackedWeight:
    scale_type = "uint8" if packed.scales.dtype.itemsize == 1 else framework_name(packed.scales.dtype)
    parts = (_core.Tensor(packed.codes, "data"), "uint8"), (_core.Tensor(packed.scales, "scales"), scale_type)
    return _core.read_quantized(packed.format, *parts, tensor_scale_of(packed), packed.k)


def tensor_scale_of(packed: Packed) -> float | None:
    return number(packed.tensor_scale, "tensor_scale") if packed.format == "nvfp4" else None


def number(value: Array, argument: str) -> float:
    values = _core.Tensor(value, argument).cast("fp64")
    if any(extent != 1 for extent in values.shape):
        raise ValueError(f"{argument}: expected one number, but its shape is {tuple(values.shape)}")
    return float(values.bits().view("f8").item())


def quantize_on_host(place: Place, w: Array, format: str) -> Packed:
    weight = _core.Tensor(w, "w")
    (codes, _), (scales, _), tensor_scale = _core.quantize(format, weight)
    return Packed(place.put(codes), place.put(scales), _put_number(place, tensor_scale or 1), format, weight.shape[-1])


def quantize_on_gpu(place: Place, gpu: int, w: Array, format: str) -> Packed | None:
    """Gives nothing for a weight that the kernels do not take. The host then quantises it, or says what is wrong."""
    if len(w.shape) < 2 or 0 in w.shape or (dtype := type_of(w, "w")) not in ("fp32", "fp16", "bf16", "e4m3", "e5m2"):
        return None
    *rows, k = w.shape
    job = _core.GpuQuantisation(format, dtype, math.prod(rows), k, gpu)
    with place.framework.on_device(place.device):
        values = place.framework.dense(place.framework.detach(w))
        codes, scales = (
            place.empty([*rows, job.row_bytes], "int8"),
            place.empty([*rows, job.row_scales], job.scale_dtype),
        )
        tensor_scale, nonfinite = _put_number(place, 1), place.empty([1], "int32")
        workspace = place.empty([job.workspace_bytes], "int8")
        addresses = tuple(map(_address, (values, codes, scales, tensor_scale, nonfinite, workspace)))
        job.launch(addresses, place.stream())
        return None if number(nonfinite, "w") else Packed(codes, scales, tensor_scale, format, k)


def dequantize(packed: Packed, dtype: str, read: Callable[[], _core.UnpackedWeight] | None = None) -> Array:
    """N×K. On the host, `read` saves unpacking the weight again."""
    place = Place.of(packed.codes, "data")
    if (gpu := place.gpu) is None:
        return place.put(_core.dequantize(packed.format, read() if read else unpack(packed)).cast(dtype))
    with place.framework.on_device(place.device):
        values = place.empty(packed.shape, dtype)
        _core.dequantize_on_gpu(
            packed.format,
            math.prod(packed.shape[:-1]),
            packed.k,
            type_of(packed.scales, "scales"),
            dtype,
            gpu,
            tuple(map(_address, (packed.codes, packed.scales, packed.tensor_scale, values))),
            place.stream(),
            not place.framework.shows_stream,
        )
    return values


def matmul(
    a: Array, packed: Packed, choices: tuple[str, ...], read: Callable[[], _core.UnpackedWeight] | None = None
) -> Array:
    """`a` times the weight's transpose. On the host, `read` saves unpacking the weight again."""
    place = common_place(a=a, b=packed.codes)
    scale_type = type_of(packed.scales, "scales")

    def plan(operands: list[_launch.Geometry]) -> _core.Plan:
        alignment = operands[-1][-1]
        return _launch.plan_weight_matmul(
            operands[0], packed.format, packed.shape, alignment, scale_type, *choices, place.gpu
        )

    if place.gpu is not None:
        with place.framework.on_device(place.device):
            return _launch.launch(place, {"a": a, "b": packed.codes}, plan, weight=(packed.tensor_scale, packed.scales))
    variant = plan([_launch.geometry(_core.BorrowedArray(a, "a"))]).variant
    _, result_dtype, path, split_k = choices
    b, scales = replay_arguments(read() if read else unpack(packed))
    result, _ = _core.replay_gemm(a, b, None, variant, "", result_dtype, "hopper", path, split_k, None, *scales)
    return place.put(result)


@cache
def plan_gradient(a_dtype: str, gradient_dtype: str) -> tuple[str, str]:
    """The variant that gives A's gradient, and the type in which it takes the weight and the upstream gradient."""
    decoded = "fp16" if a_dtype == "fp16" else "bf16"
    return _core.plan_gradient(decoded, decoded, gradient_dtype)


def replay_arguments(weight: _core.UnpackedWeight) -> tuple[_core.Tensor, tuple[_core.Tensor, float]]:
    """B, and the last two arguments of `_core.replay_gemm`."""
    return weight.codes.transposed(), (weight.scales.transposed(), weight.tensor_scale)


def _put_number(place: Place, value: float) -> Array:
    return place.put(_core.Tensor(np.array([value], np.float32), "tensor_scale"))


def _address(array: Array) -> int:
    return _core.BorrowedArray(array, "w").address
