"""`audit`: a kernel's faults, found with no tolerance, and its arithmetic."""

from collections.abc import Callable, Sequence
from typing import Any

from . import _core, _keywords
from ._audit_subject import Subject, place_for
from ._autotuning import Turn, in_turns
from ._report import Report
from ._types import Array, DType, type_name

Shape = str | Sequence[int]
"""Such as "256x256x4096" or (256, 256, 4096)."""


class Arithmetic(Report):
    """What a kernel computes at one shape. `replay(..., arithmetic=this)` gives its bits on the CPU."""

    def __init__(self, core: _core.Arithmetic) -> None:
        super().__init__(core.to_text(), core.to_json())
        self._core = core

    @property
    def operation(self) -> str:
        return self._core.operation


class Reading(Report):
    """What the probes saw at one shape. `arithmetic` is None if no replay gave the kernel's bits."""

    def __init__(self, core: _core.Reading) -> None:
        super().__init__(core.to_text(), core.to_json())
        found = core.arithmetic()
        self.arithmetic = None if found is None else Arithmetic(found)


class AuditReport(Report):
    """What an audit found.

    verdict        "sound", "fault", or "inconclusive" if it found no fault but tried too little
    passed, sound  whether the verdict is "sound"
    arithmetic     at the shape that the report names; None if no replay gave the kernel's bits there
    """

    def __init__(self, core: _core.Audit, subject: Subject, turn: Turn) -> None:
        super().__init__(core.to_text(), core.to_json())
        self._core = core
        self._subject = subject
        self._turn = turn
        self.verdict = core.verdict
        self.passed = self.sound = core.passed
        found = core.arithmetic()
        self.arithmetic = None if found is None else Arithmetic(found)

    def read_at(self, shape: Shape, layout: str | None = None) -> Reading:
        """Reads the order at another shape, in a few dozen calls of the kernel.

        layout  "nn" for row-major operands, or "nt" if the last one is the transpose of a row-major array
        """
        if layout is not None:
            _keywords.one_of(layout, ["nn", "nt"], "layout")
        transposed = None if layout is None else layout == "nt"
        with self._turn.pinned():
            return Reading(self._core.read_at(self._subject, _extents(shape, "shape"), transposed))

    def arithmetic_at(self, shape: Shape, layout: str | None = None) -> Arithmetic:
        """As `read_at`, but raises LookupError, with what the probes saw, if no replay gave the kernel's bits."""
        reading = self.read_at(shape, layout)
        if reading.arithmetic is None:
            raise LookupError(repr(reading))
        return reading.arithmetic


def audit(
    operation: str,
    kernel: Callable[..., Array],
    *,
    dtype: DType = "fp32",
    array: str | None = None,
    device: Any = None,
    max_shape: Shape | None = None,
    shape: Shape | None = None,
    seconds: float | None = None,
    calls: int | None = None,
    seed: int = 1,
    views: bool = True,
    batched: bool = False,
    stop_at_fault: bool = False,
    progress: bool | None = None,
) -> AuditReport:
    """Finds a kernel's faults with no tolerance, and reads its arithmetic, by choosing its inputs.

        audit("gemm", triton_mm, dtype="fp16", array="torch")

    kernel         f(a, b) for A of M×K and B of K×N, or f(x) for the sum of each row. If it raises, it has declined.
                   One that sums all of x, as `x.sum()` does, is given one row at a time.
    array          "numpy", "torch", "jax" or "cupy". By default the one that `dtype` or the kernel names.
    device         where the operands go; by default the framework's GPU, if it has one
    max_shape      no call is larger along any axis: M, N and K, or rows and length
    shape          where the arithmetic is read
    seconds, calls the audit ends at the first of these. With neither it takes 50 s. A verdict needs up to 300 calls.
    seed           with the report's number of calls, it repeats an audit
    views          whether operands may be transposed, strided or unaligned
    batched        whether operands may have a batch axis in front
    stop_at_fault  end once a fault is diagnosed and shrunk
    progress       by default, shown in a terminal or a notebook

    Each configuration of an autotuned Triton kernel is audited in turn. They share `seconds`, and each gets `calls`.
    """
    _keywords.one_of(operation, ["gemm", "sum"], "operation")
    if not callable(kernel):
        raise TypeError(f"kernel: expected a function, but got {type(kernel).__name__}")
    name = type_name(dtype)
    place = place_for(_framework_for(kernel, dtype) if array is None else array, device)

    def run(share: float | None, turn: Turn) -> AuditReport:
        subject = Subject(kernel, place, views=bool(views), batched=bool(batched))
        core = _core.audit(
            operation,
            subject,
            name,
            max_shape=[] if max_shape is None else _extents(max_shape, "max_shape"),
            shape=[] if shape is None else _extents(shape, "shape"),
            seconds=share,
            calls=None if calls is None else _keywords.count(calls, "calls"),
            seed=_keywords.count(seed, "seed"),
            stop_at_fault=bool(stop_at_fault),
            progress=None if progress is None else bool(progress),
        )
        return AuditReport(core, subject, turn)

    return in_turns(run, _keywords.seconds(seconds), calls is not None, bool(stop_at_fault))


def assert_sound(operation: str, kernel: Callable[..., Array], **options: Any) -> AuditReport:
    """Fails with the audit's page unless the kernel is sound. It takes the keywords of `audit`, and returns the report.

    Unless `calls` or `seconds` is given it makes 2000 calls, so that every run of the test does the same.
    """
    __tracebackhide__ = True
    if options.get("seconds") is None and options.get("calls") is None:
        options["calls"] = 2000
    report = audit(operation, kernel, **{"stop_at_fault": True, **options})
    if not report.passed:
        raise AssertionError(repr(report))
    return report


def _framework_for(kernel: Callable[..., Array], dtype: DType) -> str:
    """That of a type such as torch.float16, or of the kernel itself, or else the only one that the kernel names."""
    names = ("torch", "jax", "cupy")
    for owner in (type(dtype).__module__, getattr(dtype, "__module__", ""), getattr(kernel, "__module__", "")):
        if (package := str(owner).partition(".")[0]) in names:
            return package
    used = getattr(getattr(kernel, "__code__", None), "co_names", ())
    scope = getattr(kernel, "__globals__", {})
    modules = {str(getattr(scope.get(name), "__name__", "")).partition(".")[0] for name in used}
    found = [name for name in names if name in modules or (name == "torch" and "triton" in modules)]
    return found[0] if len(found) == 1 else "numpy"


def _extents(shape: Shape, argument: str) -> list[int]:
    if isinstance(shape, str):
        if not all(part.isdecimal() for part in shape.split("x")):
            raise ValueError(f'{argument}: expected extents joined by x, such as "256x256x4096", but got {shape!r}')
        shape = [int(part) for part in shape.split("x")]
    if not isinstance(shape, Sequence) or not shape:
        raise TypeError(f"{argument}: expected extents, such as (256, 256, 4096), but got {shape!r}")
    return [_keywords.count(extent, argument) for extent in shape]
