"""`check_model`: which operator or module of a model is wrong."""

import json
import textwrap
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from .._progress import Progress
from .._report import Report
from .findings import NOT_JUDGED, Finding

_MOST_LISTED = 8


class ModelReport(Report):
    """The verdict on a model: "arithmetic" or "unstable", which have `passed`; "fault"; or "inconclusive"."""

    def __init__(self, text: str, fields: dict[str, Any]) -> None:
        super().__init__(text, json.dumps(fields))
        self.verdict: str = fields["verdict"]
        self.passed: bool = fields["passed"]


def check_model(
    model: Any,
    args: Sequence[Any],
    kwargs: Mapping[str, Any] | None = None,
    *,
    reference: Any = None,
    expect: str | None = None,
    gradients: bool = False,
    progress: bool | None = None,
) -> ModelReport:
    """Runs `model(*args, **kwargs)` in PyTorch, and has `check` judge each step on the inputs that it really gets.

        check_model(model, (ids,))                   # each operator, against itself in fp64
        check_model(fused, (ids,), reference=plain)  # each module, against its namesake

    reference  a plain model with the same weights, on the same device. It covers what operators do not show: a
               module's own formula, kernels in Triton or CUDA, custom backward passes and compiled modules
    expect     the narrowest format that the model means to use inside, as for `check`
    gradients  also judge each step's backward pass, for a random upstream gradient

    `to_dict()["faults"][0]["module"]` is the first and innermost module at fault, and `["not_judged"]` lists the rest.
    """
    import torch

    from . import running
    from .each_module import EachModule
    from .each_operator import EachOperator

    running.require_module(model, "model")
    arguments = running.call_arguments(args, kwargs)
    if reference is not None:
        running.require_module(reference, "reference")
        if reference is model:
            raise ValueError("reference: it is the model itself; leave it out to judge each operator")
    if not isinstance(gradients, bool):
        raise TypeError(f"gradients: expected True or False, but got {type(gradients).__name__}")
    tensors = [*model.parameters(), *running.tensors_in(arguments).values()]
    if gradients and (torch.is_inference_mode_enabled() or not any(tensor.requires_grad for tensor in tensors)):
        raise ValueError("gradients: no parameter or argument requires one, or PyTorch is in inference mode")
    running.require_format(expect)

    tally = _Tally("operator" if reference is None else "module", Progress("check_model", progress))
    try:
        with running.history_without_values(gradients):
            if reference is None:
                EachOperator(tally.record, expect, gradients).run(lambda: model(*arguments[0], **arguments[1]))
            else:
                tally.is_whole = EachModule(model, reference, tally.record, expect, gradients).run(*arguments)
    finally:
        tally.progress.close()
    return ModelReport(tally.to_text(), tally.to_dict())


class _Tally:
    def __init__(self, unit: str, progress: Progress) -> None:
        self.unit, self.progress = unit, progress
        self.is_whole = True
        self.backward_raises = False
        self.judged: Counter[str] = Counter()
        self.faults: list[tuple[str, str, Finding]] = []
        self.unstable: list[tuple[str, str, Finding]] = []
        self.not_judged: Counter[tuple[str, str, str]] = Counter()

    def record(self, module: str, operator: str, finding: Finding) -> None:
        self.backward_raises |= finding.verdict == "inconclusive"
        if finding.verdict in (NOT_JUDGED, "inconclusive"):
            self.not_judged[module, operator, "backward: " * finding.in_backward + finding.diagnosis] += 1
        else:
            self.judged[operator] += 1
        if finding.verdict in ("fault", "unstable"):
            (self.unstable if finding.passed else self.faults).append((module, operator, finding))
        self.progress.update(-1, module)

    @property
    def verdict(self) -> str:
        if self.faults:
            return "fault"
        if self.backward_raises or not (self.judged and self.is_whole):
            return "inconclusive"
        return "unstable" if self.unstable else "arithmetic"

    def to_dict(self) -> dict[str, Any]:
        return {
            "schema": 1,
            "verdict": self.verdict,
            "passed": self.verdict in ("arithmetic", "unstable"),
            "judged": dict(self.judged),
            "faults": [{"module": module, "operator": name, **one.to_dict()} for module, name, one in self.faults],
            "unstable": [{"module": module, "operator": name, **one.to_dict()} for module, name, one in self.unstable],
            "not_judged": [
                {"module": module, "operator": name, "reason": reason, "calls": calls}
                for (module, name, reason), calls in self.not_judged.items()
            ],
        }

    def to_text(self) -> str:
        from .running import shown_name

        def listed(findings: list[tuple[str, str, Finding]]) -> list[str]:
            return [f"{shown_name(module)} ({name}): {one.diagnosis}" for module, name, one in findings]

        calls = f"{self.judged.total()} {self.unit} call{'s' * (self.judged.total() != 1)}"
        if self.faults:
            module, name, first = self.faults[0]
            in_pass = ", in its backward pass" * first.in_backward
            rank = "the only one" if len(self.faults) == 1 else f"the first of {len(self.faults)}"
            lines = [f"fault in {shown_name(module)} ({name}){in_pass}. It is {rank} in {calls}."]
            lines.append(textwrap.indent(first.text, "  "))
            lines += _section("Further faults", listed(self.faults[1:]))
        elif not self.is_whole:
            lines = [f"inconclusive. There is no fault in {calls}, but the top level does not match the reference's."]
        elif self.backward_raises:
            lines = [f"inconclusive. There is no fault in {calls}, but a backward pass raises, as its reference does."]
        elif self.unstable:
            lines = [f"unstable. There is no fault in {calls}, but some lose digits."]
        elif self.judged:
            lines = [f"arithmetic. Honest rounding gives the results of {calls}."]
        else:
            lines = [f"inconclusive. No {self.unit} could be judged."]
        places: dict[tuple[str, str], list[str]] = defaultdict(list)
        for module, name, reason in self.not_judged:
            places[name, reason].append(shown_name(module))
        skipped = [
            f"{modules[0]}{f' and {len(modules) - 1} more' * (len(modules) > 1)} ({name}): {reason}"
            for (name, reason), modules in places.items()
        ]
        return "\n".join(lines + _section("Unstable", listed(self.unstable)) + _section("Not judged", skipped))


def _section(title: str, entries: list[str]) -> list[str]:
    if len(entries) > _MOST_LISTED:
        entries = [*entries[:_MOST_LISTED], f"{len(entries) - _MOST_LISTED} more are in to_dict()"]
    wrapped = [textwrap.fill(entry, 100, initial_indent="  ", subsequent_indent="    ") for entry in entries]
    return [f"{title}:", *wrapped] if entries else []
