# The types of the extension, in one section for each file of python/bindings.
from os import PathLike
from typing import Any

version: str

# arrays.cpp

def has_default_float_mode() -> bool: ...

class Tensor:
    def __init__(self, array: object, argument: str) -> None: ...
    @property
    def dtype(self) -> str: ...
    @property
    def shape(self) -> list[int]: ...
    def bits(self) -> Any: ...
    def cast(self, dtype: object, /) -> Tensor: ...

class BorrowedArray:
    def __init__(self, array: object, argument: str) -> None: ...
    @property
    def address(self) -> int: ...
    @property
    def dtype(self) -> str: ...
    @property
    def shape(self) -> list[int]: ...
    @property
    def strides(self) -> list[int]: ...
    @property
    def gpu(self) -> int | None: ...

# audit.cpp

class Arithmetic:
    @property
    def operation(self) -> str: ...
    def to_text(self) -> str: ...
    def to_json(self) -> str: ...
    def replay(self, operands: dict[str, Any], /) -> Tensor: ...

class Reading:
    def arithmetic(self) -> Arithmetic | None: ...
    def to_text(self) -> str: ...
    def to_json(self) -> str: ...

class Audit:
    @property
    def passed(self) -> bool: ...
    @property
    def verdict(self) -> str: ...
    def arithmetic(self) -> Arithmetic | None: ...
    def to_text(self) -> str: ...
    def to_json(self) -> str: ...
    def read_at(self, subject: object, shape: list[int], transposed: bool | None) -> Reading: ...

def audit(
    operation: str,
    subject: object,
    dtype: str,
    max_shape: list[int],
    shape: list[int],
    seconds: float | None,
    calls: int | None,
    seed: int,
    stop_at_fault: bool,
    progress: bool | None,
) -> Audit: ...

# check.cpp

class Judgement:
    @property
    def verdict(self) -> str: ...
    @property
    def passed(self) -> bool: ...
    @property
    def rel_error(self) -> float: ...
    def one_line(self) -> str: ...
    def to_text(self) -> str: ...
    def to_json(self) -> str: ...

class Baseline:
    def __init__(
        self,
        truth: dict[str, tuple[Tensor, bool]],
        in_fp32: dict[str, tuple[Tensor, bool]],
        arguments: list[Tensor],
        expect: str,
        does_nothing: bool,
        notes: list[str],
    ) -> None: ...
    def judge(self, outputs: dict[str, tuple[Tensor, bool]], further: object) -> Judgement: ...

# explain.cpp

def explain(
    operation: str,
    operands: dict[str, Any],
    results: dict[str, Any],
    axes: list[int],
    mean: bool,
    add: object,
    scale_a: object,
    scale_b: object,
    activation: str,
    corner: bool,
    arch: str,
    expect: str,
    unsigned_bits: list[int],
) -> tuple[str, str, bool]: ...

# launch.cpp

_Geometry = tuple[str, tuple[int, ...], tuple[int, ...], int]

class Plan:
    @property
    def result_shape(self) -> list[int]: ...
    @property
    def result_dtype(self) -> str: ...
    @property
    def to_copy(self) -> list[int]: ...
    @property
    def scale_shapes(self) -> list[list[int]]: ...
    @property
    def needs_zeroed_workspace(self) -> bool: ...
    @property
    def variant(self) -> str: ...
    @property
    def workspace_bytes(self) -> int: ...
    def launch(self, first: int, second: int, result: int, workspace: int, stream: int, /) -> None: ...
    def launch_with_scales(
        self, first: int, second: int, result: int, workspace: int, stream: int, scales_a: int, scales_b: int, /
    ) -> None: ...
    def wait(self, stream: int, /) -> None: ...

def plan_matmul(
    a: _Geometry,
    b: _Geometry,
    variant: str,
    result_dtype: str,
    path: str,
    split_k: str,
    gpu: int | None,
    scale_shapes: tuple[tuple[int, ...], ...] = ...,
) -> Plan: ...
def plan_gradient(variant: str, operand_dtype: str, gradient_dtype: str, /) -> tuple[str, str]: ...
def plan_sum(x: _Geometry, variant: str, axis: int | None, result_dtype: str, gpu: int | None) -> Plan: ...
def sum_on_host(x: object, variant: str, axis: int | None, result_dtype: str) -> Tensor: ...

# replay.cpp

def replay_gemm(
    a: object,
    b: object,
    add: object,
    variant: str,
    dtype: str,
    result_dtype: str,
    arch: str,
    path: str,
    split_k: str,
    scale_a: object,
    scale_b: object,
) -> tuple[Tensor, list[str]]: ...
def replay_sum(x: object, variant: str, axis: int | None, result_dtype: str) -> Tensor: ...

# results.cpp

class Run:
    def to_text(self) -> str: ...
    def to_json(self) -> str: ...
    def save(self, file: str | PathLike[str], /) -> str: ...
    def report(self, file: str | PathLike[str], /) -> None: ...

# run.cpp

def run(
    entrants: list[Any], inputs: dict[str, Any], progress: bool | None, **keywords: Any
) -> tuple[Run, list[str]]: ...
def race(
    entrants: list[Any],
    function: str,
    arguments: dict[str, Any],
    gpu: int | None,
    repetitions: int | None,
    command: str,
    progress: bool | None,
) -> Run: ...
