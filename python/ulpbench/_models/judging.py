"""Has `check` judge one operator or module, forward and backward."""

import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from typing import Any

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils._python_dispatch import _disable_current_modes

from .. import _core
from .._calls import message_of
from .._check import Baseline, check
from .._frameworks.torch_arrays import FRAMEWORK
from .._nested import leaves, map_arrays
from .._torch_kernels import Tensor
from .._types import Function
from .findings import NOT_JUDGED, Finding, not_judged
from .product_causes import OUR_PRODUCTS, PRODUCT_OF, judge_our_product, with_cause
from .running import random_state, same_random_numbers, tensors_in
from .watching import Operator, result_or_arguments

_RANDOM = "it draws random numbers"
_NEARBY = 2**-6  # Two to four steps of bf16: enough to change every rounding, but not which values are large.
_NO_DIGIT_LEFT = 0.5  # A gradient with such a relative error is of no use, whatever the cause.


def judge_operator(operator: Operator, expect: str | None, gradients: bool) -> Finding:
    """Against the same function in fp64."""
    args, kwargs = operator.args, operator.kwargs
    if operator.name in OUR_PRODUCTS:
        return judge_our_product(operator)
    if any(isinstance(leaf, torch.Generator) for _, leaf in leaves((args, kwargs), "")):
        return not_judged(_RANDOM)

    def function(*args: Any, **kwargs: Any) -> Any:
        return result_or_arguments(operator.function, args, kwargs)

    def reference(*args: Any, **kwargs: Any) -> Any:
        types = _float_types(args, kwargs)
        # `check` allows what the reference loses in fp32, so a product in too narrow a format would excuse itself.
        if operator.name in PRODUCT_OF and not kwargs and types - {torch.float64}:
            raise TypeError("it takes only fp64")
        result = function(*args, **kwargs)
        types_taken.update(types)
        return result

    types_taken: set[Any] = set()
    finding = judge(function, reference, args, kwargs, operator.result, expect, gradients)
    if finding.verdict == "fault" and operator.name in PRODUCT_OF:
        with suppress(TypeError):  # With a keyword such as alpha, it is no plain product.
            return with_cause(finding, PRODUCT_OF[operator.name](*args, **kwargs), operator.result)
    if finding.passed and operator.is_custom:
        return not_judged("it is a custom operator, which could only be held against itself in fp64")
    if finding.passed and types_taken == _float_types(args, kwargs) == {torch.float32}:
        return not_judged("it does not run in fp64, so there is no true answer")
    return finding


def _float_types(*values: Any) -> set[Any]:
    return {tensor.dtype for tensor in tensors_in(values).values() if tensor.is_floating_point()}


def judge(
    function: Function,
    reference: Function,
    args: Sequence[Any],
    kwargs: dict[str, Any],
    result: Any,
    expect: str | None,
    gradients: bool,
) -> Finding:
    """`result` is what the model got, or None to call the function for it. A fault need not recur on copies."""
    inputs = tensors_in((args, kwargs)).values()
    with same_random_numbers():
        with torch.no_grad():
            detached = {id(tensor): tensor.detach() for tensor in inputs}
            plain_args, plain_kwargs = map_arrays(lambda tensor: detached.get(id(tensor), tensor), (args, kwargs))
            finding = _checked(function, reference, plain_args, plain_kwargs, result, expect, gradients=False)
        if finding.passed and gradients and any(tensor.requires_grad for tensor in inputs):
            with torch.enable_grad(), torch.autograd.graph.saved_tensors_hooks(torch.Tensor.detach, lambda x: x):
                backward = _checked(function, reference, args, kwargs, None, expect, gradients=True)
                if _only_loses_digits(backward, function, reference, (args, kwargs), expect):
                    backward = replace(backward, verdict="unstable", diagnosis=_unstable(backward))
                elif backward.verdict == NOT_JUDGED and (error := _backward_error(function, (args, kwargs))):
                    verdict = "inconclusive" if _backward_error(_plain(reference), (args, kwargs)) else "fault"
                    backward = Finding(verdict, error, error)
            if backward.gravity > finding.gravity:
                return replace(backward, in_backward=True)
    return finding


def _backward_error(function: Function, arguments: Any) -> str | None:
    """What its backward pass raises. A forward pass that cannot be repeated, or a lack of memory, does not count."""
    given = tensors_in(arguments).values()
    inputs = {id(tensor): tensor.detach().requires_grad_(tensor.requires_grad) for tensor in given}
    try:
        copies = {key: tensor.clone() for key, tensor in inputs.items()}
        args, kwargs = map_arrays(lambda tensor: copies.get(id(tensor), tensor), arguments)
        result = _Subject(function, None)(*args, **kwargs)
        outputs = [output for output in tensors_in(result).values() if output.requires_grad]
        upstream = list(map(torch.ones_like, outputs))
    except Exception:
        return None
    try:
        if outputs:
            tracked = [tensor for tensor in inputs.values() if tensor.requires_grad]
            torch.autograd.grad(outputs, tracked, upstream, allow_unused=True)
    except Exception as error:
        return None if isinstance(error, torch.OutOfMemoryError) else message_of(error)
    return None


def _only_loses_digits(
    finding: Finding, function: Function, reference: Function, arguments: Any, expect: str | None
) -> bool:
    """Whether a backward pass is right in fp32 and on normal values, and its error is that of roundings.

    Flash attention's is so on keys with a large mean. A clamp, another epsilon, an overflow or an underflow in 16 bits
    may also need the model's values, but its error stays the same on nearby ones.
    """
    faulty = [one for one in (finding.details or {}).get("outputs", []) if one["verdict"] == "fault"]
    if {cause["tag"] for output in faulty for cause in output["causes"]} != {"narrow-type-fails"}:
        return False
    if any(output["rel_error"] >= _NO_DIGIT_LEFT for output in faulty):
        return False
    args, kwargs = _with_activations(arguments, lambda _, normal: normal)
    if not _checked(function, reference, args, kwargs, None, expect, gradients=True).passed:
        return False

    def answers(arguments: Any) -> list[tuple[_core.Tensor, _core.Tensor]]:
        baseline = Baseline(_plain(reference), *arguments, gradients=True, on_device=False)
        results, truth = baseline.call(_Subject(function, None)), baseline.call_reference(baseline.true_type)
        return [(results[one["name"]][0], truth[one["name"]][0]) for one in faulty]

    nearby = _with_activations(arguments, lambda values, normal: values * (1 + _NEARBY * normal.tanh()))
    return not any(map(_core.is_systematic, answers(arguments), answers(nearby)))


def _unstable(finding: Finding) -> str:
    error = (finding.details or {})["rel_error"]
    return f"its backward pass loses digits (relative error {error:.2g}), but not on normal values or in fp32"


def _with_activations(arguments: Any, change: Callable[[Tensor, Tensor], Tensor]) -> Any:
    """Each activation becomes `change(its values, normal values)`."""
    random = torch.Generator().manual_seed(0)
    changed: dict[int, Tensor] = {}
    for tensor in tensors_in(arguments).values():
        if tensor.requires_grad and not isinstance(tensor, torch.nn.Parameter):
            normal = torch.randn(tensor.shape, generator=random, device="cpu").to(tensor.device)
            changed[id(tensor)] = torch.empty_like(tensor).copy_(change(tensor.detach(), normal)).requires_grad_()
    return map_arrays(lambda tensor: changed.get(id(tensor), tensor), arguments)


def _checked(
    function: Function,
    reference: Function,
    args: Sequence[Any],
    kwargs: dict[str, Any],
    result: Any,
    expect: str | None,
    gradients: bool,
) -> Finding:
    state, reference_draws = random_state(), False

    def plain_reference(*args: Any, **kwargs: Any) -> Any:
        nonlocal reference_draws
        before = random_state()
        result = _plain(reference)(*args, **kwargs)
        reference_draws |= random_state() != before
        return result

    def passes_in_full_precision() -> bool:
        with FRAMEWORK.full_precision():  # The backward pass reads the switches too.
            return bool(run(function, None, None).passed)

    def run(judged: Function, result: Any, expect: str | None) -> Any:
        return check(_Subject(judged, result), plain_reference, args, kwargs, expect=expect, gradients=gradients)

    try:
        report = run(function, result, expect)
        # Where PyTorch's switches ask for tf32, as they do for convolutions by default, that is no fault.
        if not report.passed and expect is None and _may_use_tf32(args, kwargs):
            report = run(function, result, "tf32") if passes_in_full_precision() else report
    except Exception as error:
        return not_judged(message_of(error))
    # Only where the reference draws too, as it does not beside a dropout that was left on, is there no true answer.
    if reference_draws or (report.passed and random_state() != state):
        return not_judged(_RANDOM)
    details = report.to_dict()
    if report.verdict == "inconclusive":
        return not_judged(details["diagnosis"])
    # A module has many outputs, and the page has a paragraph for each.
    faulty = [paragraph for paragraph in str(report).split("\n\n") if ": fault." in paragraph]
    return Finding(report.verdict, details["diagnosis"], "\n\n".join(faulty) or str(report), details)


def _may_use_tf32(*values: Any) -> bool:
    return any(tensor.is_cuda and tensor.dtype == torch.float32 for tensor in tensors_in(values).values())


def _give_gradient_its_layout(output: Tensor) -> None:
    """As a model usually does. cuDNN's attention goes wrong if one shape gets gradients in two layouts."""
    if output.grad_fn is not None and output.layout == torch.strided and not output.is_contiguous():
        strides = torch.empty_like(output, device="meta").stride()
        output.register_hook(lambda dy: None if dy is None else dy.new_empty_strided(dy.shape, strides).copy_(dy))


class _Subject:
    """The function for `check`. Its further calls, in other types, must not fill the cache of torch.compile, and
    autocast must not narrow the one that is to show whether it is right in fp32.
    """

    def __init__(self, function: Function, first_result: Any) -> None:
        self._function, self._first_result = function, first_result
        self._own_types: set[Any] | None = None

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        is_first, types = self._own_types is None, _float_types(args, kwargs)
        if is_first:
            self._own_types = types
            if self._first_result is not None:
                return self._first_result
        with ExitStack() as stack:
            if not is_first and "torch._dynamo" in sys.modules:
                stack.enter_context(torch.compiler.set_stance("eager_on_recompile"))
            if types != self._own_types and types == {torch.float32}:
                for device in filter(torch.is_autocast_enabled, ("cpu", "cuda")):
                    stack.enter_context(torch.autocast(device, enabled=False))
            result = self._function(*args, **kwargs)
        for output in tensors_in(result).values():
            _give_gradient_its_layout(output)
        return result


def _plain(reference: Function) -> Function:
    """Without the caller's modes, which may be what is at fault, and with attention from elementary operations."""

    def plain(*args: Any, **kwargs: Any) -> Any:
        with torch._C.DisableTorchFunction(), _disable_current_modes(), sdpa_kernel(SDPBackend.MATH):
            return reference(*args, **kwargs)

    return plain
