"""`explain`: why a product, a sum or an affine map is off."""

from collections.abc import Sequence
from typing import TypedDict, Unpack

from . import _core, _keywords
from ._quantized import Quantized, codes_and_scales
from ._report import Report
from ._types import Array

_OPERANDS = {"gemm": ("a", "b"), "sum": ("x",), "affine": ("a", "b")}


class Options(TypedDict, total=False):
    """The flags of `ulpbench explain`, apart from --expect."""

    add: Array
    scale_a: Array
    scale_b: Array
    activation: str | None
    axis: int | Sequence[int] | None
    mean: bool
    corner: bool
    arch: str | None


class ExplainReport(Report):
    """`passed` is true if every result is exact or honest, lost nothing to a narrow range, and meets `expect`."""

    def __init__(self, text: str, json_text: str, passed: bool) -> None:
        super().__init__(text, json_text)
        self.passed = passed


def explain(operation: str, *arrays: Array, expect: str | None = None, **options: Unpack[Options]) -> ExplainReport:
    """Says why each result differs from the true answer: honest arithmetic, and which, or a fault, and which.

        explain("gemm", a, b, c, other_c, add=bias)
        explain("sum", x, y, axis=0)

    The operands come first, then one or more results. They may be of any framework and on any device. An operand of a
    product may be `Quantized`, and B then comes as `q.T`.

    expect            the variant whose accuracy each result should have, or "usual" for what the assertions ask
    add               a bias: a number, or an array that broadcasts to the result
    scale_a, scale_b  factors of a product's operands: a number, or one for each row of A, column of B, or block
    activation        "relu", "gelu", "gelu-tanh" or "silu", applied after the bias
    axis, mean        the axes of a sum, by default all, and whether it is divided by its number of terms
    corner            the results hold only the top-left corner
    arch              the only architecture to replay, such as "ampere"
    """
    _keywords.one_of(operation, list(_OPERANDS), "operation")
    names = _OPERANDS[operation]
    results = arrays[len(names) :]
    if not results:
        raise TypeError(f"arrays: {operation} takes {', '.join(names)} and then at least one result")
    named = {"result": results[0]} if len(results) == 1 else {f"result {n}": y for n, y in enumerate(results, 1)}
    return explain_named(
        operation, dict(zip(names, arrays, strict=False)), named, _keywords.text(expect, "expect"), options
    )


def explain_named(
    operation: str, operands: dict[str, Array], results: dict[str, Array], expect: str | None, options: Options
) -> ExplainReport:
    """An empty `expect` asks for nothing, and None for the operands' own precision and an fp32 accumulator."""
    if unknown := options.keys() - Options.__optional_keys__:
        raise TypeError(f"{min(unknown)}: no such option; choose from expect, {', '.join(Options.__annotations__)}")
    if operation != "sum":
        _keywords.refuse_unused(operation, axis=options.get("axis"), mean=options.get("mean"))
    if operation != "gemm":
        _keywords.refuse_unused(operation, **{name: options.get(name) for name in ("scale_a", "scale_b", "activation")})
    operands, scales = dict(operands), {"a": options.get("scale_a"), "b": options.get("scale_b")}
    for name, operand in operands.items():
        if operation == "gemm" and isinstance(operand, Quantized):
            if scales[name] is not None:
                raise TypeError(f"scale_{name}: {name} is Quantized, and has its own scales")
            operands[name], scales[name] = codes_and_scales(operand, name)
    return ExplainReport(
        *_core.explain(
            operation,
            operands,
            results,
            axes=_keywords.axes(options.get("axis")),
            mean=bool(options.get("mean")),
            add=options.get("add"),
            scale_a=scales["a"],
            scale_b=scales["b"],
            activation=_keywords.text(options.get("activation"), "activation"),
            corner=bool(options.get("corner")),
            arch=_keywords.text(options.get("arch"), "arch"),
            expect="usual" if expect is None else expect,
            unsigned_bits=[_unsigned_bits(result) for result in results.values()],
        )
    )


def _unsigned_bits(array: Array) -> int:
    """The width of an unsigned type, which is widened on its way to the library. Zero for any other."""
    _, is_unsigned, bits = str(getattr(array, "dtype", "")).partition("uint")
    return int(bits) if is_unsigned and bits.isdigit() else 0
