"""`check` on NumPy stand-ins for fused kernels, each right or wrong by construction."""

from collections.abc import Callable
from typing import Any

import ml_dtypes
import numpy as np
import pytest

import ulpbench
from samples import normal
from ulpbench._check import Baseline
from ulpbench._types import Array

Function = Callable[..., Any]
f16, f32 = np.float16, np.float32


def softmax(x: Array) -> Array:
    e = np.exp(x - x.max(-1, keepdims=True))
    return e / e.sum(-1, keepdims=True)


def layer_norm(x: Array) -> Array:
    centred = x - x.mean(-1, keepdims=True)
    return centred / np.sqrt((centred * centred).mean(-1, keepdims=True) + 1e-5)


def silu_gate(x: Array) -> Array:
    return x / (1 + np.exp(-x)) * x[:, ::-1]


def gram(x: Array) -> Array:
    return x @ x.T


def scan(x: Array) -> Array:
    return np.cumsum(x, -1)


def log_sum_exp(x: Array) -> Array:
    return np.log(np.exp(x).sum(-1))


def mean_square(x: Array) -> Array:
    return (x * x).mean()


def fused(function: Function) -> Function:
    """As a kernel does it: all in fp32, and rounded once."""
    return lambda x, *others: function(x.astype(f32), *others).astype(x.dtype)


def changed(function: Function, where: Any, change: Function) -> Function:
    def kernel(x: Array) -> Array:
        y = function(x)
        y[where] = change(y[where])
        return y

    return kernel


def first_output(function: Function, reference: Function, *args: Any) -> dict[str, Any]:
    output: dict[str, Any] = ulpbench.check(function, reference, args).to_dict()["outputs"][0]
    return output | {"tags": [cause["tag"] for cause in output["causes"]]}


@pytest.mark.parametrize("dtype", [f16, ml_dtypes.bfloat16, f32, np.float64])
@pytest.mark.parametrize("plain", [softmax, layer_norm, silu_gate, gram, scan, log_sum_exp, mean_square])
def test_honest_kernels_pass_at_any_shape(plain: Function, dtype: type) -> None:
    random = np.random.default_rng(1)
    kernel = plain if dtype is np.float64 else fused(plain)
    for seed in range(8):
        x = normal(int(random.choice([1, 2, 7, 40])), int(random.choice([3, 16, 100, 250])), seed=seed).astype(dtype)
        report = ulpbench.check(kernel, plain, (x,))
        assert report.passed, report


@pytest.mark.parametrize("dtype", [f16, f32])
@pytest.mark.parametrize("plain", [softmax, layer_norm, silu_gate, gram])
def test_one_wrong_element_is_found(plain: Function, dtype: type) -> None:
    x = normal(200, 96).astype(dtype)
    row = fused(plain)(x)[150]
    output = first_output(changed(fused(plain), (150, 9), lambda y: y + np.abs(row).max() / 16), plain, x)
    assert (output["verdict"], output["tags"], output["where"]) == ("fault", ["local-error"], "element [150, 9]")


def test_the_place_of_a_fault_is_given_along_each_axis() -> None:
    kernel = changed(fused(softmax), np.s_[2, :, 48:], np.zeros_like)
    output = first_output(kernel, softmax, normal(4, 20, 50).astype(f16))
    assert (output["tags"], output["where"]) == (["zeros"], "columns 48 to 49 at position 2 of axis 0")


def test_a_small_row_is_judged_by_its_own_size() -> None:
    x = normal(64, 128).astype(f16)
    x[5] /= 16
    output = first_output(changed(fused(silu_gate), 5, np.flip), silu_gate, x)
    assert output["verdict"] == "fault"
    assert output["where"].endswith("row 5")
    assert output["whole"]["ratio"] < output["whole"]["limit"]


def test_a_cast_that_cuts_is_named() -> None:
    def kernel(x: Array) -> Array:
        return (silu_gate(x.astype(f32)).view(np.uint32) >> 16).astype(np.uint16).view(ml_dtypes.bfloat16)

    assert first_output(kernel, silu_gate, normal(1, 500).astype(ml_dtypes.bfloat16))["tags"] == ["truncated-result"]


def test_a_variance_over_one_term_too_few_shows_as_a_bias() -> None:
    def kernel(x: Array) -> Array:
        return (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, ddof=1, keepdims=True) + 1e-5)

    output = first_output(fused(kernel), layer_norm, normal(64, 1024).astype(f16))
    assert output["tags"] == ["bias"]
    assert output["bias"] == pytest.approx(-1 / 2048, rel=0.1)


def test_a_wrong_denominator_shows_as_a_factor_for_each_row() -> None:
    def kernel(x: Array) -> Array:
        return np.exp(x) / np.exp(x[:, :-4]).sum(-1, keepdims=True)

    assert first_output(fused(kernel), softmax, normal(32, 200).astype(f16))["tags"] == ["row-factors"]


def test_a_plain_pass_prints_no_limits() -> None:
    report = ulpbench.check(np.tanh, np.tanh, (normal(32, 200).astype(f32),))
    assert report.passed and "limit" not in str(report) and "limit" in report.to_dict()["outputs"][0]["evidence"][-1]


def test_in_fp32_any_order_passes_and_fp16_operands_do_not() -> None:
    x = normal(32, 8192).astype(f32)
    assert ulpbench.check(lambda x: np.cumsum(x * x, -1)[:, -1], lambda x: (x * x).sum(-1), (x,)).passed
    report = ulpbench.check(lambda x: gram(x.astype(f16).astype(f32)), gram, (x[:, :64],))
    assert report.verdict == "fault"
    assert "tf32" in str(report)


def test_fp32_arithmetic_is_a_fault_in_fp64() -> None:
    x = normal(16, 64)
    assert ulpbench.check(lambda x: np.exp(x) / np.exp(x).sum(-1, keepdims=True), softmax, (x,)).verdict == "arithmetic"
    assert ulpbench.check(fused(softmax), softmax, (x,)).verdict == "fault"
    assert ulpbench.check(lambda x: x / 3e-200 * 1.001, lambda x: x / 3e-200, (x,)).verdict == "fault"
    assert ulpbench.check(lambda x: (x, x * 1.001e-200), lambda x: (x, x * 1e-200), (x,)).verdict == "fault"


def test_a_copy_is_exact() -> None:
    assert ulpbench.check(np.flip, lambda x: x[::-1, ::-1], (normal(5, 6).astype(f16),)).verdict == "exact"
    assert ulpbench.check(lambda x: (x, x[:0]), lambda x: (x, x[:0]), (normal(5, 6),)).verdict == "exact"


@pytest.mark.parametrize(
    ("function", "reference", "x"),
    [
        (np.exp, np.exp, np.ones((0, 3), f16)),
        (np.zeros_like, lambda x: np.sqrt(-1 - x * x), normal(4, 8)),
        (lambda x: (x, x * np.nan), lambda x: (x, x * np.nan), normal(4, 8)),
        (lambda x: np.full_like(x, np.inf), lambda x: 1e6 + x, normal(4, 8).astype(f16)),
        (lambda x: None, lambda x: None, normal(4, 8).astype(f16)),
    ],
    ids=["empty", "NaN", "NaN beside numbers", "out of range", "no return"],
)
def test_a_comparison_of_nothing_is_inconclusive(function: Function, reference: Function, x: Array) -> None:
    report = ulpbench.check(function, reference, (x,))
    assert report.to_dict()["diagnosis"].startswith("inconclusive: nothing-compared")
    assert not report.passed


def test_where_zeros_would_pass_the_verdict_is_inconclusive() -> None:
    def cancels(x: Array) -> Array:
        return (x - x.mean(-1, keepdims=True)).sum(-1)

    report = ulpbench.check(fused(cancels), cancels, (normal(16, 100).astype(f16),))
    assert (report.verdict, report.passed) == ("inconclusive", False)


def test_a_reference_that_overflows_in_fp16_excuses_nothing() -> None:
    x = (300 * normal(16, 256)).astype(f16)
    assert ulpbench.check(fused(layer_norm), layer_norm, (x,)).passed
    assert ulpbench.check(lambda x: fused(layer_norm)(x) * f16(1.02), layer_norm, (x,)).verdict == "fault"
    assert first_output(np.zeros_like, layer_norm, x)["tags"] == ["zeros"]


def test_a_reference_that_raises_in_one_type_is_noted() -> None:
    def only_in(*types: type) -> Function:
        def reference(x: Array) -> Array:
            if x.dtype not in types:
                raise NotImplementedError("not for this type")
            return softmax(x)

        return reference

    args = (normal(8, 64).astype(f16),)
    assert ulpbench.check(fused(softmax), only_in(np.float64), args).passed
    report = ulpbench.check(fused(softmax), only_in(f16, f32), args)
    assert report.passed
    assert "NotImplementedError: not for this type" in report.to_dict()["notes"][0]
    with pytest.raises(ValueError, match="^reference: it must run on arguments in fp64 or fp32"):
        ulpbench.check(softmax, only_in(f16), args)


def test_a_reference_may_cast_inside() -> None:
    def reference(x: Array) -> Array:
        return layer_norm(x.astype(f32)).astype(f16)

    x = normal(32, 256).astype(f16)
    assert ulpbench.check(layer_norm, reference, (x,)).passed
    assert ulpbench.check(lambda x: reference(x) * f16(1.002), reference, (x,)).verdict == "fault"


@pytest.mark.parametrize("fill", [-np.inf, -1e4, -1e9])
def test_a_masks_fill_hides_no_error(fill: float) -> None:
    def scores(x: Array, keep: Array) -> Array:
        return np.where(keep, gram(x), fill)

    args = (normal(32, 16).astype(f16), np.tri(32, dtype=bool))
    with np.errstate(over="ignore"):
        assert ulpbench.check(fused(scores), scores, args).passed
        assert not ulpbench.check(fused(lambda x, keep: scores(x * 1.01, keep)), scores, args).passed
        assert not ulpbench.check(
            fused(lambda x, keep: scores(x, keep | np.eye(32, k=1, dtype=bool))), scores, args
        ).passed


def test_a_row_that_is_masked_whole_may_be_zero_but_a_given_nan_must_stay() -> None:
    def kernel(x: Array) -> Array:
        with np.errstate(invalid="ignore"):
            return np.nan_to_num(fused(softmax)(x))

    x = normal(8, 32).astype(f16)
    x[3] = -np.inf
    assert ulpbench.check(kernel, softmax, (x,)).passed
    x[3] = np.nan
    assert first_output(kernel, softmax, x)["tags"] == ["lost-special-value"]


def test_a_nan_in_the_result_is_a_fault() -> None:
    output = first_output(changed(softmax, 2, lambda y: np.nan), softmax, normal(8, 32).astype(f16))
    assert (output["tags"], output["where"]) == (["not-finite"], "row 2")


def test_each_of_several_outputs_is_judged() -> None:
    def reference(x: Array) -> Any:
        return softmax(x), {"lse": log_sum_exp(x), "unused": None, "rows": len(x)}

    def kernel(x: Array) -> Any:
        return [fused(softmax)(x), {"rows": len(x), "lse": np.log2(np.exp(x.astype(f32)).sum(-1))}]

    outputs = ulpbench.check(kernel, reference, (normal(16, 64).astype(f16),)).to_dict()["outputs"]
    assert {output["name"]: output["verdict"] for output in outputs} == {
        "result[0]": "arithmetic",
        "result[1]['lse']": "fault",
        "result[1]['rows']": "exact",
    }


@pytest.mark.parametrize(
    ("kernel", "tag"),
    [
        (lambda x: softmax(x).T, "wrong-shape"),
        (lambda x: softmax(x).astype(np.int32), "wrong-type"),
        (lambda x: (softmax(x), x), "wrong-outputs"),
        (lambda x: None, "wrong-outputs"),
    ],
)
def test_another_form_of_result_is_a_fault(kernel: Function, tag: str) -> None:
    assert first_output(kernel, softmax, normal(4, 8).astype(f16))["tags"] == [tag]


def test_other_arguments_stay_as_they_are() -> None:
    token = object()

    def lookup(tables: dict[str, Array], index: Array, marker: object, *, power: int) -> Array:
        assert (index.dtype, marker, power) == (np.uint8, token, 2)
        return tables["words"][index] ** power

    args = ({"words": normal(9, 16).astype(f16)}, np.array([3, 0, 8], np.uint8), token)
    assert ulpbench.check(lookup, lookup, args, {"power": 2}).to_dict()["outputs"][0]["honest_rel_error"] > 1e-4


def test_integers_must_be_equal_unless_rounding_changes_the_references_too() -> None:
    def quantise(x: Array, rounding: Function = np.rint) -> Array:
        return rounding(x / np.abs(x).max(-1, keepdims=True) * 127).astype(np.int8)

    x = normal(32, 128).astype(f16)
    assert ulpbench.check(lambda x: quantise(x.astype(f32)), quantise, (x,)).passed
    assert ulpbench.check(quantise, quantise, (x,)).verdict == "arithmetic"
    assert first_output(lambda x: quantise(x, np.trunc), quantise, x)["tags"] == ["wrong-integers"]
    large = np.array([2**60, 1])
    assert ulpbench.check(lambda n: n + [1, 0], lambda n: n, (large,)).verdict == "fault"


def test_uint64_never_wraps() -> None:
    n = np.array([2**64 - 1, 2**63, 5], np.uint64)
    assert ulpbench.check(np.copy, np.copy, (n,)).verdict == "exact"
    assert ulpbench.check(lambda n: int(n[0]), lambda n: n[0], (n,)).verdict == "exact"
    (cause,) = first_output(lambda n: n.astype(np.int64), np.copy, n)["causes"]
    assert "is -1 for 18446744073709551615" in cause["detail"]
    assert ulpbench.check(lambda n: n - np.uint64(1), np.copy, (n,)).verdict == "fault"


def test_a_function_may_overwrite_its_arguments() -> None:
    def in_place(x: Array, factor: float = 3) -> None:
        x *= factor

    x = normal(8, 64).astype(f16)
    before = x.copy()
    assert ulpbench.check(in_place, in_place, (x,)).verdict == "arithmetic"
    assert ulpbench.check(lambda x: in_place(x, 3.1), in_place, (x,)).verdict == "fault"
    assert np.array_equal(x, before)


def test_the_function_sees_the_callers_strides() -> None:
    view = normal(8, 64).astype(f16)[::-2, :40]
    assert ulpbench.check(lambda x: (x, x.strides), lambda x: (x, view.strides), (view,)).verdict == "exact"


def test_one_baseline_judges_many_functions() -> None:
    calls = []

    def reference(x: Array) -> Array:
        calls.append(x.dtype)
        return softmax(x)

    baseline = Baseline(reference, (normal(16, 64).astype(f16),))
    assert baseline.judge(fused(softmax)).rel_error < baseline.judge(softmax).rel_error
    assert baseline.judge(np.zeros_like).one_line().startswith("fault: zeros (every element: ")
    assert calls.count(f32) == 1
    before = len(calls)
    assert baseline.judge(fused(softmax)).passed
    assert len(calls) == before


def test_the_assertion_fails_with_the_report() -> None:
    args = (normal(16, 64).astype(f16),)
    ulpbench.testing.assert_function(fused(softmax), softmax, args)
    with pytest.raises(AssertionError) as failure:
        ulpbench.testing.assert_function(np.zeros_like, softmax, args)
    assert str(failure.value) == str(ulpbench.check(np.zeros_like, softmax, args))


def test_bad_input_is_refused_by_name() -> None:
    x: Any = normal(4, 4)
    for argument, call in {
        "args": lambda: ulpbench.check(softmax, softmax, x),
        "function": lambda: ulpbench.check(x, softmax, (x,)),
        "reference": lambda: ulpbench.check(softmax, x, (x,)),
        "function's result": lambda: ulpbench.check(str, softmax, (x,)),
    }.items():
        with pytest.raises(TypeError, match=f"^{argument}: expected"):
            call()  # type: ignore[no-untyped-call]
    with pytest.raises(ValueError, match="^expect: unknown format 'fp12'; choose from .*e4m3"):
        ulpbench.check(softmax, softmax, (x,), expect="fp12")
    with pytest.raises(TypeError, match="^expect: expected a name"):
        ulpbench.check(softmax, softmax, (x,), expect=x)
    with pytest.raises(ZeroDivisionError):
        ulpbench.check(lambda x: 1 // 0, softmax, (x,))


def test_an_array_that_is_given_twice_stays_one_array() -> None:
    def reverse_in_a_loop(x: Any, out: Any) -> None:
        for i in range(len(x)):
            out[i] = x[-1 - i]

    def reverse(x: Any, out: Any) -> None:
        out[:] = x[::-1].copy()

    x = np.arange(64, dtype=np.float32)
    assert ulpbench.check(reverse_in_a_loop, reverse, (x, x.copy())).passed
    assert ulpbench.check(reverse_in_a_loop, reverse, (x, x)).verdict == "fault"
