"""Our kernels on the arrays of any framework: on their GPU, or through the replay on the host."""

from collections.abc import Callable, Sequence
from functools import lru_cache

from . import _core
from ._arrays import Place, common_place, type_of
from ._frameworks import Framework
from ._types import Array

KEPT_PLANS = 4096
plan_matmul = lru_cache(KEPT_PLANS)(_core.plan_matmul)
plan_weight_matmul = lru_cache(KEPT_PLANS)(_core.plan_weight_matmul)
plan_sum = lru_cache(KEPT_PLANS)(_core.plan_sum)

Geometry = tuple[str, tuple[int, ...], tuple[int, ...], int]
"""All that a plan needs to know of an operand: type, shape, strides, and address modulo ALIGNMENT."""
ALIGNMENT = 16
SCALE_ALIGNMENT = 8


def matmul(a: Array, b: Array, variant: str, result_dtype: str, path: str, split_k: str) -> Array:
    return _multiply(common_place(a=a, b=b), a, b, (), variant, result_dtype, path, split_k)


def scaled_matmul(a: Array, b: Array, scale_a: Array, scale_b: Array, *choices: str) -> Array:
    place = common_place(a=a, b=b, scale_a=scale_a, scale_b=scale_b)
    check_scale_types(scale_a, scale_b)
    return _multiply(place, a, b, (scale_a, scale_b), *choices)


def check_scale_types(scale_a: Array, scale_b: Array) -> None:
    for name, scale in (("scale_a", scale_a), ("scale_b", scale_b)):
        if (dtype := type_of(scale, name)) != "fp32":
            raise TypeError(f"{name}: it holds {dtype}, and the kernels take scales in fp32")


def launcher_scales(framework: Framework, plan: _core.Plan, scales: Sequence[Array]) -> list[Array]:
    """Dense transposes. Scales that are column-major, as `torch._scaled_mm` wants them, need no copy."""
    return [
        framework.dense(scale.reshape(shape).swapaxes(1, 2))
        for scale, shape in zip(scales, plan.scale_shapes, strict=False)
    ]


def _multiply(
    place: Place, a: Array, b: Array, scales: Sequence[Array], variant: str, result_dtype: str, path: str, split_k: str
) -> Array:
    scale_shapes = tuple(tuple(scale.shape) for scale in scales)

    def plan(operands: list[Geometry]) -> _core.Plan:
        return plan_matmul(operands[0], operands[1], variant, result_dtype, path, split_k, place.gpu, scale_shapes)

    if place.gpu is not None:
        with place.framework.on_device(place.device):
            return launch(place, {"a": a, "b": b}, plan, scales)
    checked = plan([geometry(_core.BorrowedArray(a, "a")), geometry(_core.BorrowedArray(b, "b"))])
    scale_a, scale_b = scales or (None, None)
    result, _ = _core.replay_gemm(
        a,
        b,
        None,
        checked.variant,
        dtype="",
        result_dtype=result_dtype,
        arch="hopper",  # Asking for this machine's would start CUDA, which then fails in any child of a fork.
        path=path,
        split_k=split_k,
        scale_a=scale_a,
        scale_b=scale_b,
    )
    return place.put(result)


def sum(x: Array, variant: str, axis: int | None, result_dtype: str, invariant: bool = False) -> Array:
    place = Place.of(x, "x")
    if place.gpu is None:
        return place.put(_core.sum_on_host(x, variant, axis, result_dtype, invariant))
    with place.framework.on_device(place.device):
        choices = variant, axis, result_dtype, place.gpu, invariant
        return launch(place, {"x": x}, lambda operands: plan_sum(operands[0], *choices))


def geometry(array: _core.BorrowedArray) -> Geometry:
    return array.dtype, tuple(array.shape), tuple(array.strides), array.address % ALIGNMENT


def _aligned(framework: Framework, scale: Array) -> _core.BorrowedArray:
    borrowed = _core.BorrowedArray(scale, "scale")
    return _core.BorrowedArray(framework.copy(scale), "scale") if borrowed.address % SCALE_ALIGNMENT else borrowed


def launch(
    place: Place,
    arrays: dict[str, Array],
    plan_for: Callable[[list[Geometry]], _core.Plan],
    scales: Sequence[Array] = (),
    weight: Sequence[Array] = (),
) -> Array:
    """`scales` are those of both operands, and `weight` the tensor's and the blocks' scales of a quantised B."""
    framework = place.framework
    operands = [_core.BorrowedArray(array, name) for name, array in arrays.items()]
    plan = plan_for([geometry(operand) for operand in operands])
    if plan.to_copy:
        dense = {
            name: framework.dense(array) if index in plan.to_copy else array
            for index, (name, array) in enumerate(arrays.items())
        }
        return launch(place, dense, plan_for, scales, weight)

    result = place.empty(plan.result_shape, plan.result_dtype)
    # The framework's allocator keeps freed memory for later work on the same stream, so this may go at once.
    workspace = place.empty([plan.workspace_bytes], "int8")
    if plan.needs_zeroed_workspace and framework.shows_stream:  # JAX's arrays start as zeros.
        workspace[...] = 0
    written = [_core.BorrowedArray(array, "result") for array in (result, workspace)]
    stream = place.stream()
    addresses = operands[0].address, operands[-1].address, written[0].address, written[1].address
    if scales and plan.scale_shapes:
        scales_a, scales_b = (_aligned(framework, scale) for scale in launcher_scales(framework, plan, scales))
        plan.launch_with_scales(*addresses, stream, scales_a.address, scales_b.address)
    elif weight:
        of_tensor, of_blocks = (_core.BorrowedArray(scale, "scales") for scale in weight)
        plan.launch_with_scales(*addresses, stream, of_tensor.address, of_blocks.address)
    else:
        plan.launch(*addresses, stream)
    if not framework.shows_stream:
        plan.wait(stream)
    return result


def lost_gradient_message(name: str, dtype: str) -> str:
    """Why an operand that is stored in fp8 gets no gradient."""
    return (
        f"{name}: its gradient would be stored in {dtype} too, and be lost outside that range; "
        f'give the operands in bf16 or fp32, with variant="{dtype}"'
    )
