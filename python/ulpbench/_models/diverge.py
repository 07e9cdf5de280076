"""`diverge`: where two calls that should agree first differ."""

import json
import textwrap
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

from .._check import require_callable
from .._report import Report
from .findings import Finding, not_judged

_SIDES = ("first", "second")
_MEANINGS = {
    "same-operator": "The same operator gives other results on equal inputs.",
    "other-operators": "The two calls run different operators there.",
    "other-arguments": "Its arguments differ already: a setting, a weight, an input, or a foreign kernel's result.",
    "unseen": "No operator shows why: an input differs, or a kernel outside PyTorch does.",
    "compiled": "They agree while they are watched, which runs them uncompiled and unfused. Try check_model with a "
    "reference.",
}


class DivergenceReport(Report):
    """`passed` is true if the two calls agree in all rows that they share."""

    def __init__(self, text: str, fields: dict[str, Any]) -> None:
        super().__init__(text, json.dumps({"schema": 1, **fields}))
        self.passed: bool = fields["passed"]


def diverge(first: Callable[[], Any], second: Callable[[], Any], *, expect: str | None = None) -> DivergenceReport:
    """Runs two calls in PyTorch, and names the first operator whose results differ in the rows that they share.

        diverge(lambda: model(ids[:1]), lambda: model(ids))
        diverge(lambda: on_cpu(ids), lambda: on_gpu(ids.cuda()))

    Each side gets the verdict of `check`, for which `expect` is the narrowest format that it means to use. Where the
    two run different operators, all those are named that lead from equal values to the difference.

    Each call runs twice, from the same random state, so it must not depend on what an earlier one changed.
    """
    from . import running, traces
    from .shared_rows import first_difference

    calls = first, second
    for side, call in zip(_SIDES, calls, strict=True):
        require_callable(call, side)
    running.require_format(expect)
    steps = traces.Trace(first).steps, traces.Trace(second).steps
    for side, own in zip(_SIDES, steps, strict=True):
        if not any(step.outputs for step in own):
            raise ValueError(f"{side}: it runs no operator of PyTorch on floats, and returns no tensor")
    counts = [sum(not step.is_boundary for step in own) for own in steps]
    fields: dict[str, Any] = {"passed": False, "operator_calls": counts, "module": None, "operator": None}

    if not (parting := traces.find_parting(*steps)):
        unwatched = []
        for call in calls:
            with running.same_random_numbers():
                unwatched.append(traces.returned_values(call()))
        for side, values in zip(_SIDES, unwatched, strict=True):
            if not any(value.numel() for value in values) and not traces.agree_throughout(*steps):
                raise ValueError(f"{side}: it returns no values; return those that should agree, such as the gradients")
        if not (found := first_difference(*unwatched)):
            text = f"same. The two calls agree in all shared rows, over {counts[0]} and {counts[1]} operator calls."
            return DivergenceReport(text, fields | {"passed": True, "kind": None})
        text = _wrapped(f"The results differ. {_MEANINGS['compiled']}")
        return DivergenceReport(text, fields | {"kind": "compiled", "difference": asdict(found)})

    found = parting.difference
    names = [own[index].name for own, indices in zip(steps, parting.steps, strict=True) for index in indices]
    fields |= {"kind": parting.kind, "module": parting.module, "operator": next(iter(names), None)}
    lines = [
        f"The calls first differ in {running.shown_name(parting.module)}{f' ({names[0]})' if names else ''}.",
        _wrapped(_MEANINGS[parting.kind], "  "),
        f"  {found.rows} of {found.shared_rows} shared rows differ, the first ones by {found.relative:.2g} relative.",
    ]
    if parting.kind == "other-arguments":
        pair = (own[indices[0]] for own, indices in zip(steps, parting.steps, strict=True))
        lines += [f"  {setting}." for setting in traces.other_settings(*pair)]
    for side, call, own, indices in zip(_SIDES, calls, steps, parting.steps, strict=True):
        findings = traces.Verdicts(call, own, indices, expect).findings
        judged = [(own[index], findings[index]) for index in indices]
        fields[side] = _side_as_dict(judged)
        lines += _side_as_text(side, judged)
    return DivergenceReport("\n".join(lines), fields | {"difference": asdict(found)})


def _side_as_dict(judged: list[tuple[Any, Finding]]) -> dict[str, Any]:
    findings = [finding for _, finding in judged] or [not_judged("it runs no operator of its own there")]
    gravest = max(findings, key=lambda finding: finding.gravity)
    operators = [
        {"module": step.module, "operator": step.name, "kernels": step.kernels, **finding.to_dict()}
        for step, finding in judged
    ]
    return {"verdict": gravest.verdict, "diagnosis": gravest.diagnosis, "operators": operators}


def _side_as_text(side: str, judged: list[tuple[Any, Finding]]) -> list[str]:
    lines = [f"{side}: {_side_as_dict(judged)['verdict'] if judged else 'it runs no operator of its own there'}."]
    for step, finding in judged:
        shapes = ", ".join("×".join(map(str, tensor.shape)) or "1" for tensor in step.inputs) or "nothing"
        diagnosis = finding.diagnosis if finding.details else f"not judged: {finding.diagnosis}"
        lines.append(_wrapped(f"{step.name} of {shapes}, by {', '.join(step.kernels)}: {diagnosis}", "  "))
    return lines


def _wrapped(text: str, indent: str = "") -> str:
    return textwrap.fill(text, 100, initial_indent=indent, subsequent_indent=indent + "  ")
