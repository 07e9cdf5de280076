"""`gradients=True` in `check` and `race`, on backward passes that are right or wrong by construction."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pytest

import ulpbench
from ulpbench._types import Array
from ulpbench.testing import assert_function

Function = Callable[..., Any]


@pytest.fixture
def torch() -> Any:
    module = pytest.importorskip("torch")
    module.manual_seed(0)
    return module


def verdicts(function: Function, reference: Function, *args: Any, **kwargs: Any) -> dict[str, bool]:
    report = ulpbench.check(function, reference, args, kwargs, gradients=True).to_dict()
    return {output["name"]: output["verdict"] in ("exact", "arithmetic") for output in report["outputs"]}


def plain_attention(q: Array, k: Array, v: Array) -> Array:
    return (q @ k.mT / q.shape[-1] ** 0.5).softmax(-1) @ v


def sine_with(torch: Any, backward: Function) -> Function:
    class Sine(torch.autograd.Function):  # type: ignore[misc]
        @staticmethod
        def forward(context: Any, x: Array) -> Array:
            context.save_for_backward(x)
            return x.sin()

        @staticmethod
        def backward(context: Any, upstream: Array) -> Any:
            return backward(*context.saved_tensors, upstream)

    apply: Function = Sine.apply
    return apply


@pytest.mark.parametrize("tokens", [1, 48])
@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_pytorchs_attention_passes(torch: Any, dtype: str, tokens: int) -> None:
    args = tuple(torch.randn(3, 2, 2, tokens, 32).to(getattr(torch, dtype)))
    assert_function(torch.nn.functional.scaled_dot_product_attention, plain_attention, args, gradients=True)


@pytest.mark.parametrize(
    ("backward", "is_right"),
    [
        (lambda x, upstream: upstream * x.cos(), True),
        (lambda x, upstream: upstream.mul_(x.cos()), True),
        (lambda x, upstream: 0 * x, False),
        (lambda x, upstream: None, False),
        (lambda x, upstream: x.cos(), False),
    ],
    ids=["right", "overwrites the upstream gradient", "zeros", "none", "ignores the upstream gradient"],
)
def test_a_backward_pass_is_judged_apart_from_the_forward_pass(torch: Any, backward: Function, is_right: bool) -> None:
    found = verdicts(sine_with(torch, backward), torch.sin, torch.randn(32, 64))
    assert found == {"result": True, "gradient of args[0]": is_right}


def test_only_arguments_that_require_a_gradient_get_one_and_they_stay_untouched(torch: Any) -> None:
    x, table = torch.randn(32, 64, requires_grad=True), torch.randn(64)
    with torch.no_grad():
        found = verdicts(lambda x, table: x.mul_(table.detach()), lambda x, table: x * table, x, table=table)
    assert found == {"result": True, "gradient of args[0]": True}
    assert x.grad is None


def test_every_output_of_floats_sends_a_gradient_back(torch: Any) -> None:
    def reference(x: Array) -> Any:
        return x.sin(), x.logsumexp(-1), x.argmax(-1)

    found = verdicts(lambda x: (x.sin(), x.logsumexp(-1).detach(), x.argmax(-1)), reference, torch.randn(32, 64))
    assert found == {"result[0]": True, "result[1]": True, "result[2]": True, "gradient of args[0]": False}


def test_a_reference_without_a_backward_pass_is_noted(torch: Any) -> None:
    for reference, is_noted in (torch.no_grad()(torch.sin), True), (torch.sin, False):
        report = ulpbench.check(reference, reference, (torch.randn(8, 8),), gradients=True)
        assert ("gradients are zero" in str(report)) == is_noted


def test_a_result_of_another_shape_is_a_fault(torch: Any) -> None:
    assert not verdicts(lambda x: x.sin()[1:], torch.sin, torch.randn(8, 8))["result"]


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_jax(dtype: str) -> None:
    jax = pytest.importorskip("jax")
    x, w = jax.random.normal(jax.random.key(0), (2, 32, 64), dtype)

    def plain(x: Array, w: Array) -> Any:
        return jax.numpy.tanh(x) * w, x.argmax(-1)

    assert_function(jax.jit(plain), plain, (x, w), gradients=True)
    found = verdicts(lambda x, w: plain(x, jax.lax.stop_gradient(w)), plain, x, w)
    assert [name for name, passed in found.items() if not passed] == ["gradient of args[1]"]


def test_race_fails_a_wrong_backward_pass_and_times_the_right_one(torch: Any) -> None:
    passes = []

    def counted(x: Array, upstream: Array) -> Array:
        passes.append(1)
        return upstream * x.cos()

    entrants = {"right": sine_with(torch, counted), "zeros": sine_with(torch, lambda x, upstream: 0 * x)}
    results = ulpbench.race(entrants, torch.sin, (torch.randn(32, 64),), gradients=True, benchmark_repetitions=5)
    assert [row["status"] for row in results.rows] == ["ok", "failed"]
    assert len(passes) > 5


def test_what_has_no_gradient_is_refused(torch: Any) -> None:
    with pytest.raises(TypeError, match=r"gradients: args\[0\] is an array of numpy"):
        ulpbench.check(np.sin, np.sin, (np.ones(4),), gradients=True)
    with pytest.raises(ValueError, match="gradients: there is no array of floats"):
        ulpbench.check(torch.sin, torch.sin, (torch.arange(4),), gradients=True)
    with pytest.raises(ValueError, match="gradients: the reference returns no array of floats"):
        ulpbench.check(torch.argmax, torch.argmax, (torch.randn(4),), gradients=True)
