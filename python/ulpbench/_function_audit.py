"""`audit_function`: the faults of any function, over sizes, views and values. The search is in judge/function_audit."""

import inspect
import operator
from collections.abc import Iterable, Mapping
from typing import Any, cast

from . import _core, _keywords
from ._autotuning import Turn, in_turns
from ._batch import BatchAxis
from ._calls import name_of
from ._check import require_callable
from ._function_case import FunctionCase
from ._function_subject import Subject
from ._report import Report
from ._types import Function

Sizes = Mapping[str, int | Iterable[int]]
Marks = str | int | Iterable[str | int]
"""Arguments, by the reference's names for them or by position."""

_LARGEST_SIZE = 2**48  # No array is so long, and arithmetic on sizes stays within int64.


class FunctionAuditReport(Report):
    """What the audit of a function found.

    verdict   "sound"; "unstable" if it only loses digits on changed values; "inconclusive"; or "fault"
    passed    whether the verdict is "sound" or "unstable"
    faults    the smallest failing call of each fault, in the page's order
    unstable  a call for each change of values on which it loses digits
    """

    def __init__(self, core: _core.FunctionAudit) -> None:
        super().__init__(core.to_text(), core.to_json())
        self.verdict = core.verdict
        self.passed = core.passed
        fields = self.to_dict()
        self.faults = [cast(FunctionCase, core.fault(index)) for index in range(len(fields["faults"]))]
        self.unstable = [cast(FunctionCase, core.unstable(index)) for index in range(len(fields["unstable"]))]


def audit_function(
    function: Function,
    reference: Function,
    arguments: Function,
    *,
    sizes: Sizes,
    expect: str | None = None,
    gradients: bool = False,
    batch_axis: BatchAxis = None,
    keep: Marks = (),
    read_only: Marks = (),
    views: bool = True,
    seconds: float | None = None,
    calls: int | None = None,
    seed: int = 1,
    stop_at_fault: bool = False,
    progress: bool | None = None,
) -> FunctionAuditReport:
    """Searches for sizes, views and values at which `function` is wrong. `check` judges each call.

        audit_function(my_softmax, plain_softmax, lambda rows, columns: (torch.randn(rows, columns),),
                       sizes={"rows": 64, "columns": 5000})

    function           if it raises, it has declined that call
    reference          a plain version, as for `check`
    arguments          takes the sizes by name, and returns a tuple of arguments or a dictionary of keywords
    sizes              for each name, the largest value or a list of choices
    expect, gradients  as in `check`, and so is `batch_axis`
    keep               arguments whose values and strides the audit must not change, by name or position
    read_only          arguments that the function must not write to
    views              whether arrays may be transposed, strided or unaligned
    seconds, calls     the audit ends at the first of these. With neither it takes a minute.
    seed               with `calls`, it repeats an audit. It also seeds the global generators for `arguments`.
    stop_at_fault      end once a fault is shrunk and described
    progress           by default, shown in a terminal or a notebook

    Each configuration of an autotuned Triton kernel is audited in turn. They share `seconds`, and each gets `calls`.
    """
    for name, value in {"function": function, "reference": reference, "arguments": arguments}.items():
        require_callable(value, name)
    ranges = _ranges(sizes, arguments)
    marks = {"keep": _marks(keep, "keep"), "read_only": _marks(read_only, "read_only")}
    options = {"expect": expect, "gradients": gradients, "batch_axis": batch_axis}

    def run(share: float | None, turn: Turn) -> FunctionAuditReport:
        core = _core.audit_function(
            Subject(function, reference, arguments, list(sizes), marks, options, turn.number),
            name_of(function),
            ranges,
            seconds=share,
            calls=None if calls is None else _keywords.count(calls, "calls"),
            seed=_keywords.count(seed, "seed"),
            views=bool(views),
            declares_format=bool(expect),
            stop_at_fault=bool(stop_at_fault),
            progress=None if progress is None else bool(progress),
        )
        return FunctionAuditReport(core)

    return in_turns(run, _keywords.seconds(seconds), calls is not None, bool(stop_at_fault))


def assert_sound_function(
    function: Function, reference: Function, arguments: Function, *, strict: bool = False, **options: Any
) -> FunctionAuditReport:
    """Fails with the page of `audit_function` unless it passes. It takes those keywords, and returns the report.

    With `strict`, an unstable function fails too. Unless `calls` or `seconds` is given it makes 600 calls, so that
    every run of the test does the same.
    """
    __tracebackhide__ = True
    if options.get("seconds") is None and options.get("calls") is None:
        options["calls"] = 600
    report = audit_function(function, reference, arguments, **{"stop_at_fault": True, **options})
    if not report.passed or (strict and report.verdict == "unstable"):
        raise AssertionError(repr(report))
    return report


def _ranges(sizes: Sizes, arguments: Function) -> list[tuple[str, int, list[int]]]:
    """Each size's name, its largest value and its choices."""
    if not (isinstance(sizes, Mapping) and all(isinstance(name, str) for name in sizes)):
        raise TypeError(f'sizes: expected a dictionary such as {{"tokens": 512, "head": [64, 128]}}, but got {sizes!r}')
    try:
        inspect.signature(arguments).bind(**sizes)
    except ValueError:  # It has no signature.
        pass
    except TypeError as error:
        raise TypeError(f"sizes: `arguments` cannot be called with these names: {error}") from None
    ranges = []
    for name, size in sizes.items():
        several = _keywords.is_several(size)
        values = _keywords.listed(size) if several else [size]
        numbers = [_keywords.integer(value, f"sizes[{name!r}]", 0 if several else 1, _LARGEST_SIZE) for value in values]
        ranges.append((name, 0, numbers) if several else (name, numbers[0], []))
    return ranges


def _marks(marks: Marks, argument: str) -> list[str | int]:
    try:
        return [mark if isinstance(mark, str) else operator.index(mark) for mark in _keywords.listed(marks)]
    except TypeError:
        raise TypeError(f"{argument}: expected names or positions of arguments, but got {marks!r}") from None
