"""`matmul` and `sum` as PyTorch's custom operators, ulpbench::matmul, ::scaled_matmul, ::weight_matmul and ::sum."""

import math
from collections.abc import Callable
from functools import cache, reduce
from operator import or_
from typing import Any

import torch
from torch.autograd import forward_ad

from . import _core, _launch, _weights
from . import _torch_kernels as kernels
from ._frameworks.torch_arrays import TORCH_TYPES
from ._quantized import Quantized
from ._torch_kernels import OUR_NAMES, Tensor

_plan_gradient = cache(_core.plan_gradient)


def matmul(a: Tensor, b: Tensor, variant: str, result_dtype: str, path: str, split_k: str) -> Tensor:
    device = "cuda" if a.is_cuda else "cpu"
    if torch.is_autocast_enabled(device) and _autocast_takes(a) and _autocast_takes(b):
        common_type = a.dtype if a.dtype == b.dtype else torch.float32
        if not variant:
            variant = OUR_NAMES[torch.get_autocast_dtype(device)]
            result_dtype = result_dtype or variant
            # The kernel rounds to fp16 itself. A cast here would take an fp32 operand's gradient through fp16 too.
            common_type = torch.bfloat16 if variant == "bf16" else common_type
        a, b = a.to(common_type), b.to(common_type)
    return _matmul(a, b, variant, result_dtype, path, split_k)


def _autocast_takes(tensor: Tensor) -> bool:
    return bool(tensor.is_floating_point() and tensor.dtype != torch.float64)


def scaled_matmul(a: Tensor, b: Tensor, scale_a: Tensor, scale_b: Tensor, *choices: str) -> Tensor:
    tensors = a, b, scale_a, scale_b
    if not _is_eager(*tensors) or _needs_gradient(*tensors):
        return torch.ops.ulpbench.scaled_matmul.default(*tensors, *choices)
    return kernels.run_scaled_matmul(*tensors, *choices)


def weight_matmul(a: Tensor, weight: Quantized, variant: str, result_dtype: str, path: str, split_k: str) -> Tensor:
    device = "cuda" if a.is_cuda else "cpu"
    if not variant and torch.is_autocast_enabled(device) and _autocast_takes(a):
        a = a.to(torch.get_autocast_dtype(device))
        result_dtype = result_dtype or OUR_NAMES[a.dtype]
    codes, scales, tensor_scale, format, k = packed = weight._packed
    choices = variant, result_dtype, path, split_k
    if not _is_eager(a):
        return torch.ops.ulpbench.weight_matmul.default(a, codes, scales, tensor_scale, format, k, *choices)
    run = kernels.run_weight_matmul if a.is_cuda else lambda a, *_: _weights.matmul(a, packed, choices, weight._read)
    if _needs_gradient(a):
        return _eager_weight_matmul(run, a, codes, scales, tensor_scale, (format, k, *choices))
    return run(a, *packed, *choices)


def sum(x: Tensor, *choices: Any) -> Tensor:
    if not _is_eager(x):
        return torch.ops.ulpbench.sum.default(x, *choices)
    return _eager_sum(kernels.run_sum, x, choices) if _needs_gradient(x) else kernels.run_sum(x, *choices)


def _needs_gradient(*tensors: Tensor) -> bool:
    return torch.is_grad_enabled() and any(tensor.requires_grad for tensor in tensors)


# An operator written in Python costs some 40 µs in the dispatcher. An ordinary eager call therefore goes around it.
# Tracers, transforms and special tensors all work through dispatch keys, so any key but these takes the long way.
_PLAIN_KEYS = "CPU CUDA AutogradCPU AutogradCUDA AutocastCPU AutocastCUDA ADInplaceOrView BackendSelect"
_OTHER_KEYS = ~reduce(
    or_, (torch._C.DispatchKeySet(getattr(torch._C.DispatchKey, key)).raw_repr() for key in _PLAIN_KEYS.split())
)
_PLAIN_CLASSES = (torch.Tensor, torch.nn.Parameter)


def _is_eager(*tensors: Tensor) -> bool:
    if torch.compiler.is_compiling() or forward_ad._current_level >= 0:
        return False
    keys = torch._C._dispatch_tls_local_include_set().raw_repr()
    for tensor in tensors:
        if type(tensor) not in _PLAIN_CLASSES:
            return False
        keys |= torch._C._dispatch_keys(tensor).raw_repr()
    return not keys & _OTHER_KEYS


# Gradients. `run` is the kernel itself in an eager call, and otherwise the rest of the dispatcher's work.


class _Matmul(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(ctx: Any, run: Callable[..., Tensor], a: Tensor, b: Tensor, choices: tuple[str, ...]) -> Tensor:
        ctx.choices = choices
        ctx.save_for_backward(a, b)
        return run(a, b, *choices)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        """What was broadcast is summed in fp32 or fp64, and rounded once."""
        a, b = ctx.saved_tensors
        variant, _, path, split_k, *_ = ctx.choices
        variant, working_name = _plan_gradient(variant, OUR_NAMES[a.dtype], OUR_NAMES[grad.dtype])
        working_type = TORCH_TYPES[working_name]
        left = a if a.dim() > 1 else a.unsqueeze(0)
        right = b if b.dim() > 1 else b.unsqueeze(1)
        grad = (grad if b.dim() > 1 else grad.unsqueeze(-1)).to(working_type)
        grad = grad if a.dim() > 1 else grad.unsqueeze(-2)
        if right.dim() == 2 and left.dim() > 2:  # A linear layer: the batch joins the summed axis of B's gradient.
            left, grad = _as_rows(left), _as_rows(grad)

        def gradient(first: Tensor, second: Tensor, as_matrices: Tensor, operand: Tensor, name: str) -> Tensor:
            is_summed = first.shape[:-2] != as_matrices.shape[:-2] or second.shape[:-2] != as_matrices.shape[:-2]
            choices = variant, "" if is_summed or operand.itemsize == 1 else OUR_NAMES[operand.dtype], path, split_k
            # The gradient of `w.T` should lie as `w` does, or autograd transposes it in a pass of its own.
            if as_matrices.stride(-2) == 1 and as_matrices.stride(-1) > 1:
                product = _transposed(_matmul(_transposed(second), _transposed(first), *choices))
            else:
                product = _matmul(first, second, *choices)
            return _stored_as(product.sum_to_size(as_matrices.shape).reshape(operand.shape), operand.dtype, name)

        _, needs_a, needs_b, _ = ctx.needs_input_grad
        of_a = gradient(grad, _transposed(right.to(working_type)), left, a, "a") if needs_a else None
        of_b = gradient(_transposed(left.to(working_type)), grad, right, b, "b") if needs_b else None
        return None, of_a, of_b, None


class _WeightMatmul(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(
        ctx: Any, run: Any, a: Tensor, codes: Tensor, scales: Tensor, tensor_scale: Tensor, choices: tuple[Any, ...]
    ) -> Tensor:
        ctx.choices, ctx.shape, ctx.dtype = choices, a.shape, a.dtype
        ctx.save_for_backward(codes, scales, tensor_scale)
        return run(a, codes, scales, tensor_scale, *choices)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        """The weight is decoded again, so that no decoded copy waits for the backward pass."""
        format, k, _, _, path, split_k = ctx.choices
        variant, working = _weights.plan_gradient(OUR_NAMES[ctx.dtype], OUR_NAMES[grad.dtype])
        weight = torch.ops.ulpbench.dequantize.default(*ctx.saved_tensors, format, k, working)
        result_dtype = "" if ctx.dtype.itemsize == 1 else OUR_NAMES[ctx.dtype]
        of_a = _matmul(grad.to(weight.dtype), weight, variant, result_dtype, path, split_k)
        return None, _stored_as(of_a.reshape(ctx.shape), ctx.dtype, "a"), None, None, None, None


# The batched gradients of `jacobian(vectorize=True)` have neither `flatten` nor `mT`.


def _as_rows(tensor: Tensor) -> Tensor:
    return tensor.reshape(math.prod(tensor.shape[:-1]), tensor.shape[-1])


def _transposed(tensor: Tensor) -> Tensor:
    return tensor.transpose(-2, -1)


def _stored_as(gradient: Tensor, dtype: Any, name: str) -> Tensor:
    """Autograd wants a gradient in its operand's type. Those of ordinary size lie below the whole range of fp8."""
    stored = gradient.to(dtype)
    if dtype.itemsize > 1:
        return stored
    if _is_eager(gradient):  # A trace has no values to look at.
        wide = gradient.double()
        if (stored.double() - wide).norm() <= torch.finfo(dtype).eps * wide.norm():
            return stored
    raise ValueError(_launch.lost_gradient_message(name, OUR_NAMES[dtype]))


class _Sum(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(ctx: Any, run: Callable[..., Tensor], x: Tensor, choices: tuple[Any, ...]) -> Tensor:
        ctx.axis, ctx.shape, ctx.dtype = choices[1], x.shape, x.dtype
        return run(x, *choices)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        grad = grad.to(ctx.dtype)
        return None, (grad if ctx.axis is None else grad.unsqueeze(ctx.axis)).expand(ctx.shape), None


# Function.apply first looks for functorch's transforms, which _is_eager has ruled out.
_eager_matmul = super(torch.autograd.Function, _Matmul).apply
_eager_weight_matmul = super(torch.autograd.Function, _WeightMatmul).apply
_eager_sum = super(torch.autograd.Function, _Sum).apply


def _register(
    name: str, tensor_names: str, options: str, run: Any, fake: Any, function: Any = None, tags: tuple[Any, ...] = ()
) -> None:
    names = tensor_names.split()
    schema = f"({', '.join(f'Tensor {tensor}' for tensor in names)}, {options}) -> Tensor"
    torch.library.define(f"ulpbench::{name}", schema, tags=[torch.Tag.pt2_compliant_tag, *tags])
    operator = getattr(torch.ops.ulpbench, name).default

    def below_autograd(*arguments: Any) -> Tensor:
        with torch._C._AutoDispatchBelowAutograd():
            return operator(*arguments)

    def autograd(*arguments: Any) -> Tensor:
        """`register_autograd` would drop a tangent, and so give zero. Nested transforms each come through here."""
        tensors = arguments[: len(names)]
        for argument, tensor in zip(names, tensors, strict=True):
            if tensor.layout is not torch.strided:
                raise TypeError(f"{argument}: expected a dense tensor, but its layout is {tensor.layout}")
            if forward_ad.unpack_dual(tensor).tangent is not None:
                raise NotImplementedError(
                    f"{argument}: it has a tangent, and our kernels have no forward-mode derivative"
                )
        if not _needs_gradient(*tensors):
            return below_autograd(*arguments)
        if function is None:
            raise ValueError(
                "scale_a: a product with scales has no gradient; detach its inputs, or use torch.no_grad()"
            )
        return function.apply(below_autograd, *tensors, arguments[len(names) :])

    torch.library.impl(f"ulpbench::{name}", ("cpu", "cuda"), run)
    torch.library.impl(f"ulpbench::{name}", "Autograd", autograd)
    torch.library.register_fake(f"ulpbench::{name}", fake)


_PRODUCT_OPTIONS = "str variant, str result_dtype, str path, str split_k"


def define_product(
    name: str, run: Callable[..., Tensor], more_options: str = "", tags: tuple[Any, ...] = ()
) -> Callable[..., Tensor]:
    """Defines an operator with the shapes and gradients of ulpbench::matmul, and returns the way to call it."""

    def fake(a: Tensor, b: Tensor, *choices: Any) -> Tensor:
        return kernels.fake_matmul(a, b, *choices[:4])

    _register(name, "a b", _PRODUCT_OPTIONS + more_options, run, fake, _Matmul, tags)
    operator = getattr(torch.ops.ulpbench, name).default

    def multiply(a: Tensor, b: Tensor, *choices: Any) -> Tensor:
        if not _is_eager(a, b):
            return operator(a, b, *choices)
        if (a.requires_grad or b.requires_grad) and torch.is_grad_enabled():
            return _eager_matmul(run, a, b, choices)
        return run(a, b, *choices)

    return multiply


_matmul = define_product("matmul", kernels.run_matmul)
_register(
    "scaled_matmul", "a b scale_a scale_b", _PRODUCT_OPTIONS, kernels.run_scaled_matmul, kernels.fake_scaled_matmul
)
_WEIGHT = "codes scales tensor_scale"
_register(
    "weight_matmul",
    f"a {_WEIGHT}",
    f"str format, int k, {_PRODUCT_OPTIONS}",
    kernels.run_weight_matmul,
    kernels.fake_weight_matmul,
    _WeightMatmul,
)
_register("dequantize", _WEIGHT, "str format, int k, str dtype", kernels.run_dequantize, kernels.fake_dequantize)
_register("sum", "x", "str variant, int? axis, str result_dtype", kernels.run_sum, kernels.fake_sum, _Sum)
