"""Audits each configuration of an autotuned Triton kernel in turn, in place of the one that wins a timing."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, TypeVar

from ._report import Report

Audited = TypeVar("Audited", bound=Report)

# Without a limit, the configurations share a minute. But each needs time to be compiled and then judged.
_SHARED_SECONDS = 60
_LEAST_SECONDS = 15
_LEAST_SHARE = 1e-3  # An audit refuses a limit of zero.
_GRAVEST_FIRST = ("fault", "inconclusive", "unstable", "sound")
# The errors for which Triton's own tuning passes over a configuration.
_UNUSABLE = ("OutOfResources", "CompileTimeAssertionFailure", "PTXASError")


class _MoreConfigurations(BaseException):
    """Starts an audit again with its share of the time. It is no Exception, which an audit takes for a refusal."""


@dataclass
class Turn:
    """Every autotuned kernel runs its configuration of this number, or the next one that it can use."""

    number: int = 0
    planned: int | None = None
    """How many turns the time was shared among."""
    used: dict[str, None] = field(default_factory=dict)
    """The kernels and configurations that ran, in order."""

    @contextmanager
    def pinned(self) -> Iterator[None]:
        module = sys.modules.get("triton.runtime.autotuner")
        if module is None:
            yield
            return
        original = module.Autotuner.run
        module.Autotuner.run = lambda tuner, /, *args, **kwargs: self._launch(original, tuner, args, kwargs)
        try:
            yield
        finally:
            module.Autotuner.run = original

    def _launch(self, run: Callable[..., Any], tuner: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """A tuner with one configuration neither times it nor remembers it."""
        configs = tuner.configs
        if len(configs) < 2:
            return run(tuner, *args, **kwargs)
        if self.planned is not None and len(configs) > self.planned:
            raise _MoreConfigurations(len(configs))
        tuner.nargs = dict(zip(tuner.arg_names, args, strict=False))
        allowed = list(tuner.prune_configs(kwargs))
        first = self.number % len(configs)
        # A pruning function may also make configurations of its own.
        order = [one for one in configs[first:] + configs[:first] if one in allowed]
        order = order or allowed[first % len(allowed) :] + allowed[: first % len(allowed)]
        try:
            for config in order:
                tuner.configs = [config]
                try:
                    launched = run(tuner, *args, **kwargs)
                except Exception as error:
                    if type(error).__name__ in _UNUSABLE and config is not order[-1]:
                        continue
                    self._note(tuner, config)
                    raise
                self._note(tuner, config)
                return launched
        finally:
            tuner.configs = configs

    def _note(self, tuner: Any, config: Any) -> None:
        settings = ", ".join(f"{name}={value}" for name, value in config.all_kwargs().items())
        self.used[f"{tuner.base_fn.__name__}({settings})"] = None


def in_turns(
    audit: Callable[[float | None, Turn], Audited], seconds: float | None, limits_calls: bool, stop_at_fault: bool
) -> Audited:
    """Runs `audit(seconds, turn)` for each configuration. Returns the gravest report, which then lists them all."""
    start, count = time.monotonic(), 1
    done: list[tuple[Turn, Audited]] = []
    while len(done) < count:
        share = seconds
        if count > 1 and seconds is not None:
            share = max((start + seconds - time.monotonic()) / (count - len(done)), _LEAST_SHARE)
        elif count > 1 and not limits_calls:
            share = max(_SHARED_SECONDS / count, _LEAST_SECONDS)
        turn = Turn(len(done), count)
        try:
            with turn.pinned():
                done.append((turn, audit(share, turn)))
        except _MoreConfigurations as more:
            count = more.args[0]
            continue
        turn.planned = None
        if (report := done[-1][1]).to_dict()["verdict"] == "fault" and (stop_at_fault or _has_crashed(report)):
            break
    verdicts = [report.to_dict()["verdict"] for _, report in done]
    gravest = min(range(len(done)), key=lambda number: _GRAVEST_FIRST.index(verdicts[number]))
    if count > 1:
        tried = [{"verdict": verdicts[turn.number], "ran": list(turn.used)} for turn, _ in done]
        lines = [f"Autotuned: {len(done)} of {count} configurations were audited. The page above is of {gravest + 1}."]
        lines += [f"  {i + 1:<3} {one['verdict']:<13} {'; '.join(one['ran'])}" for i, one in enumerate(tried)]
        done[gravest][1]._append("\n".join(lines), {"configurations": tried})
    return done[gravest][1]


def _has_crashed(report: Report) -> bool:
    return any("crash" in (fault.get("tag"), fault.get("symptom")) for fault in report.to_dict()["faults"])
