"""Checks of plain keyword arguments, with errors that name them."""

import numbers
import operator
from collections.abc import Iterable, Sequence
from typing import Any

_MOST_AXES = 64  # NumPy's limit. It also keeps an axis within a C++ int.


def text(value: object, argument: str) -> str:
    """A name, or the empty text for None."""
    if not isinstance(value, str | None):
        raise TypeError(f"{argument}: expected a name, but got {type(value).__name__}")
    return value or ""


def axes(axis: Any, argument: str = "axis") -> list[int]:
    """From an integer or several. Empty for None, which means all."""
    if axis is None:
        return []
    try:
        indices = [operator.index(one) for one in (axis if is_several(axis) else [axis])]
    except TypeError:
        raise TypeError(f"{argument}: expected integers, but got {axis!r}") from None
    if not indices or max(map(abs, indices)) > _MOST_AXES:
        raise ValueError(f"{argument}: {axis!r} names no axis")
    return indices


def one_of(value: object, choices: Sequence[str], argument: str) -> None:
    if text(value, argument) not in choices:
        raise ValueError(f"{argument}: {value!r} is not one of {', '.join(choices)}")


def refuse_unused(operation: str, **keywords: object) -> None:
    """For the keywords that this operation does not have."""
    for name, value in keywords.items():
        if value is not None and value is not False:
            raise TypeError(f"{name}: {operation} has no such option")


def is_several(values: object) -> bool:
    """Whether it is a list, set, generator or array of values, and not a text or an array of no axes."""
    return isinstance(values, Iterable) and not isinstance(values, str) and getattr(values, "ndim", 1) != 0


def listed(values: Any) -> list[Any]:
    """From None, one value, several, or text with commas as on the command line."""
    if isinstance(values, str):
        return values.split(",")
    return [] if values is None else list(values) if is_several(values) else [values]


def texts(values: Any, argument: str) -> list[str]:
    return [text(value, argument) for value in listed(values)]


def integer(value: Any, argument: str, least: int, most: int) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        raise TypeError(f"{argument}: expected an integer, but got {value!r}") from None
    if not least <= number <= most:
        raise ValueError(f"{argument}: {number} is not between {least} and {most}")
    return number


def count(value: Any, argument: str) -> int:
    return integer(value, argument, 0, 2**63 - 1)


def seconds(value: Any) -> float | None:
    if not isinstance(value, numbers.Real | None):
        raise TypeError(f"seconds: expected a number, but got {value!r}")
    return None if value is None else float(value)


def repetitions(value: Any) -> int | None:
    return None if value is None else integer(value, "benchmark_repetitions", 1, 100_000)
