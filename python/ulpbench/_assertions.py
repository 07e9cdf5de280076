"""The assertions of ulpbench.testing that rest on `explain` and `check`."""

from collections.abc import Mapping, Sequence
from typing import Any, Unpack

from . import _keywords
from ._batch import BatchAxis
from ._check import check
from ._explain import Options, explain_named
from ._types import Array, Function

__tracebackhide__ = True  # pytest then shows the test's own line, and none of this file.


def assert_matmul(c: Array, a: Array, b: Array, *, expect: str | None = None, **options: Unpack[Options]) -> None:
    """Fails, with the diagnosis, unless `c` is an honest `a @ b`.

    By default it expects the operands' own precision and an fp32 accumulator, so tf32 fails on fp32 operands. `expect`
    names another variant, such as "tf32-trunc", or is "any" for any honest arithmetic. The options are `explain`'s.
    """
    report = explain_named("gemm", {"a": a, "b": b}, {"c": c}, _expectation(expect), options)
    if not report.passed:
        raise AssertionError(str(report))


def assert_sum(y: Array, x: Array, *, expect: str | None = None, **options: Unpack[Options]) -> None:
    """Fails, with the diagnosis, unless `y` is an honest sum of `x`, whole or over `axis`.

    By default it expects an accumulator of at least fp32 that has not stalled. `expect` names a variant, such as
    "kahan", or is "any" for any honest arithmetic. The options are `explain`'s.
    """
    report = explain_named("sum", {"x": x}, {"y": y}, _expectation(expect), options)
    if not report.passed:
        raise AssertionError(str(report))


def assert_function(
    function: Function,
    reference: Function,
    args: Sequence[Any],
    kwargs: Mapping[str, Any] | None = None,
    *,
    expect: str | None = None,
    gradients: bool = False,
    batch_axis: BatchAxis = None,
) -> None:
    """Fails, with the diagnosis, unless `ulpbench.check` finds the function right. An inconclusive check fails too."""
    report = check(function, reference, args, kwargs, expect=expect, gradients=gradients, batch_axis=batch_axis)
    if not report.passed:
        raise AssertionError(str(report))


def _expectation(expect: str | None) -> str | None:
    return "" if expect == "any" else _keywords.text(expect, "expect") or None
