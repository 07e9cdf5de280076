"""Assertions for pytest that need no tolerance. The message of a failure is the diagnosis."""

from ._assertions import assert_function, assert_matmul, assert_sum
from ._audit import assert_sound
from ._function_audit import assert_sound_function

__all__ = [
    "assert_function",
    "assert_matmul",
    "assert_sound",
    "assert_sound_function",
    "assert_sum",
]
