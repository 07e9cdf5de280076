import re
from typing import Any

import ml_dtypes
import numpy as np
import pytest

import ulpbench
from samples import normal, put
from ulpbench._arrays import Place
from ulpbench._types import Array
from ulpbench.testing import assert_matmul, assert_sum

f16, f32 = np.float16, np.float32
A, B = normal(48, 100).astype(f32), normal(100, 40).astype(f32)


def tags(report: ulpbench.ExplainReport, result: int = 0) -> list[str]:
    return [cause["tag"] for cause in report.to_dict()["results"][result]["causes"]]


def cut_to_tf32(x: Array) -> Array:
    return (x.view(np.uint32) & 0xFFFFE000).view(f32)


def test_each_result_gets_its_verdict(place: Place) -> None:
    a, b, c, short = (put(place, x, "fp32") for x in (A, B, A @ B, A[:, :96] @ B[:96]))
    report = ulpbench.explain("gemm", a, b, c, short)
    assert [result["verdict"] for result in report.to_dict()["results"]] == ["arithmetic", "fault"]
    assert tags(report, 1) == ["missing-terms"]
    assert not report.passed
    assert "result 2: fault" in str(report)


def test_the_keywords_are_the_commands_flags() -> None:
    bias, scales = normal(40).astype(f32), np.exp(normal(48, 1)).astype(f32)
    c = A @ B * scales * f32(0.5) + bias
    assert ulpbench.explain("gemm", A, B, c, scale_a=scales, scale_b=0.5, add=bias).passed
    assert not ulpbench.explain("gemm", A, B, c, scale_a=scales, scale_b=0.5).passed
    assert ulpbench.explain("gemm", A, B, (A @ B)[:8, :8], corner=True, arch="ampere", expect="fp32-fma").passed
    x = normal(6, 50, 7).astype(f32)
    assert ulpbench.explain("sum", x, x.mean((0, 1)), axis=(0, 1), mean=True).passed
    matrices, vectors = normal(64, 3, 4).astype(f32), normal(64, 3).astype(f32)
    y = (matrices[..., :3] * vectors[:, None]).sum(-1) + matrices[..., 3]
    assert ulpbench.explain("affine", matrices, vectors, y).passed


@pytest.mark.parametrize("dtype", ["fp64", "fp32", "fp16", "bf16"])
def test_a_frameworks_own_product_and_sum_pass(place: Place, dtype: str) -> None:
    a, b = put(place, normal(64, 256), dtype), put(place, normal(48, 256), dtype)
    with place.framework.wide_types():
        if place.framework.name == "jax":
            c = pytest.importorskip("jax.numpy").matmul(a, b.T, precision="highest")
        else:
            c = a @ b.T
        y = a.sum(1, dtype="float32") if place.framework.name != "torch" and a.itemsize == 2 else a.sum(1)
    assert_matmul(c, a, b.T)
    assert_sum(y, a, axis=1)


@pytest.mark.parametrize("dtype", [f16, ml_dtypes.bfloat16, ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2, f32])
@pytest.mark.parametrize("k", [3, 32, 1000])
def test_an_fp32_accumulator_passes_in_any_order(dtype: type, k: int) -> None:
    a, b = normal(24, k).astype(dtype), normal(k, 16).astype(dtype)
    terms = a.astype(f32)[:, :, None] * b.astype(f32)
    assert_matmul(np.cumsum(terms, 1)[:, -1], a, b)
    assert_matmul(a.astype(f32) @ b.astype(f32), a, b)
    assert_sum(np.cumsum(a.astype(f32), 1)[:, -1], a, axis=1)


def test_integers_must_be_exact() -> None:
    a, b = (20 * A).astype(np.int8), (20 * B).astype(np.int8)
    c = a.astype(np.int32) @ b
    assert_matmul(c, a, b)
    assert_sum(int(a.sum()), a)
    c[3, 4] += 1
    with pytest.raises(AssertionError, match="fault"):
        assert_matmul(c, a, b)


@pytest.mark.parametrize("expect", [None, "any"])
def test_a_wrap_passes_only_in_the_results_own_type(expect: str | None) -> None:
    a, b = (40 * A).astype(np.int8), (40 * B).astype(np.int8)
    wrapped = a.astype(np.int16) @ b.astype(np.int16)
    assert_matmul(wrapped, a, b, expect=expect)
    with pytest.raises(AssertionError, match="(?s)^c: does not pass.*wraps around in int16"):
        assert_matmul(wrapped.astype(np.int32), a, b, expect=expect)
    x = np.arange(200, dtype=np.uint8)
    assert_sum(x.sum(dtype=np.uint8), x, expect=expect)
    with pytest.raises(AssertionError, match="wraps around in uint8"):
        assert_sum(np.uint16(x.sum(dtype=np.uint8)), x, expect=expect)


def test_uint64_is_judged_or_refused_but_never_wrapped() -> None:
    x = np.array([2**62, 2**61, 1], np.uint64)
    assert_sum(x.sum(), x)
    with pytest.raises(AssertionError):
        assert_sum(x.sum() - np.uint64(1), x)
    with pytest.raises(ValueError, match="^x: .*does not fit int64"):
        assert_sum(-1, np.array([2**64 - 1], np.uint64))
    with pytest.raises(ValueError, match="^y: .*does not fit int64"):
        assert_sum(np.uint64(2**64 - 1), np.array([-1]))


def test_infinities_that_the_types_do_not_call_for_fail() -> None:
    a, b = (100 * A).astype(f16), (100 * B).astype(f16)
    with np.errstate(over="ignore"):
        c = (a.astype(f32) @ b.astype(f32)).astype(f16)
    assert_matmul(c, a, b)
    report = ulpbench.explain("gemm", a, b, c.astype(f32))
    assert tags(report)[0] == "overflow"
    assert not report.passed


def test_nothing_to_compare_fails() -> None:
    nan = np.full((8, 8), np.nan, f32)
    with pytest.raises(AssertionError, match="^c: inconclusive"):
        assert_matmul(nan, nan, nan)


def test_a_long_sum_passes_whole_and_fails_without_some_terms() -> None:
    x = normal(2**21).astype(f32) ** 2
    for y in x.sum(), np.cumsum(x)[-1], np.cumsum(x[::-1])[-1], x @ np.ones_like(x):
        assert_sum(y, x)
    with pytest.raises(AssertionError):
        assert_sum(x[:-2048].sum(), x)


@pytest.mark.parametrize("dtype", [f32, np.float64])
@pytest.mark.parametrize("length", [13, 1000, 20011])
def test_numpys_own_sum_is_replayed_bit_for_bit(dtype: type, length: int) -> None:
    x = normal(40, length).astype(dtype)
    report = str(ulpbench.explain("sum", x, x.sum(1), axis=1))
    assert re.search(r"Replaying NumPy's (buffered )?pairwise sum in fp(32|64) gives every element bit for bit", report)
    assert "NumPy" not in str(ulpbench.explain("sum", x, np.cumsum(x, 1)[:, -1], axis=1))


def test_one_element_passes_with_a_rounding_after_each_step() -> None:
    for a, b, bias in zip(A.astype(f16), B.T.astype(f16), normal(40).astype(f16), strict=False):
        product = (a.astype(f32) @ b.astype(f32)).astype(f16)
        assert_matmul(product + bias, a, b, add=bias)
        assert_sum(np.cumsum(a[::-1].astype(f32) / 3)[-1], a.astype(f32) / 3)


def test_tf32_fails_on_fp32_operands_unless_it_is_expected() -> None:
    c = cut_to_tf32(A) @ cut_to_tf32(B)
    with pytest.raises(AssertionError, match="(?s)^c: does not pass.*tf32.*NOT met"):
        assert_matmul(c, A, B)
    assert_matmul(c, A, B, expect="tf32-trunc")
    assert_matmul(c, A, B, expect="any")


def test_a_16_bit_accumulator_fails() -> None:
    a, b = normal(16, 512).astype(f16), normal(512, 16).astype(f16)
    with pytest.raises(AssertionError):
        assert_matmul(np.cumsum(a[:, :, None] * b, 1)[:, -1], a, b)
    with pytest.raises(AssertionError):
        assert_sum(np.cumsum(b, 0)[-1], b, axis=0)


def test_a_failures_message_is_the_diagnosis() -> None:
    with pytest.raises(AssertionError, match="(?s)^c: fault.*missing-terms.*96 to 99"):
        assert_matmul(A[:, :96] @ B[:96], A, B, expect="any")


@pytest.mark.parametrize(
    ("arrays", "advice"),
    [
        (("gemm", A, B, np.maximum(A @ B, 0)), 'say so with activation="relu".'),
        (("gemm", A, B, 3 * A @ B), "give it with the keyword scale_a."),
        (("gemm", A, B, normal(48, 40).astype(f32)), "a bias (add), a scale (scale_a)"),
        (("gemm", A[:40], B, (A[:40] @ B).T), ""),
        (("gemm", A[:40, :40], B[:40], A[:40, :40] @ B[:40].T), ""),
        (("sum", A, A.mean()), "say so with mean=True."),
    ],
)
def test_advice_names_keywords_and_no_flags_or_files(arrays: Any, advice: str) -> None:
    report = ulpbench.explain(*arrays)
    assert not report.passed
    assert advice in report.to_dict()["results"][0]["causes"][0]["advice"]
    assert "--" not in str(report)
    assert ":T" not in str(report)


@pytest.mark.parametrize(
    ("arrays", "keywords", "error", "message"),
    [
        (("conv", A, B, A), {}, ValueError, "^operation: 'conv' is not one of gemm"),
        (("gemm", A, B), {}, TypeError, "^arrays: gemm takes a, b and then"),
        (("gemm", A, "b.npy", A), {}, TypeError, "^b: expected an array"),
        (("gemm", A, B[:7], A @ B), {}, ValueError, "48x100.*7x40.*KxN or NxK$"),
        (("gemm", A, B, A), {}, ValueError, "^result.*must be 48x40. corner=True takes a top-left part$"),
        (("gemm", A, B, (A @ B).ravel()), {}, ValueError, "is flat, and the result must be 48x40$"),
        (("gemm", A, B, A @ B), {"add": A}, ValueError, "^add "),
        (("gemm", A, B, A @ B), {"scale_a": A[0, :7]}, ValueError, "^scale_a .*the operand's$"),
        (("gemm", A, B, A @ B), {"expect": "fp12"}, ValueError, "^expect: unknown gemm variant"),
        (("gemm", A, B, A @ B), {"arch": 90}, TypeError, "^arch: expected a name"),
        (("gemm", A, B, A @ B), {"axis": 0}, TypeError, "^axis: gemm has no such option"),
        (("gemm", A, B, A @ B), {"bias": 0}, TypeError, "^bias: no such option"),
        (("sum", A, 1.0), {"axis": 2}, ValueError, "axis"),
        (("sum", A, 1.0), {"axis": 0.5}, TypeError, "^axis: expected integers"),
    ],
)
def test_bad_input_is_refused_by_name(arrays: Any, keywords: Any, error: type[Exception], message: str) -> None:
    with pytest.raises(error, match=message):
        ulpbench.explain(*arrays, **keywords)


def test_expecting_exact_demands_every_element() -> None:
    c = ulpbench.matmul(A, B, "exact")
    assert_matmul(c, A, B, expect="exact")
    c[:2, :4] = np.nextafter(np.nextafter(c[:2, :4], f32(np.inf)), f32(np.inf))
    with pytest.raises(AssertionError, match="8 of the 1920 elements"):
        assert_matmul(c, A, B, expect="exact")
    a, b = A.astype(np.float64) / 3, B.astype(np.float64) / 3
    with pytest.raises(AssertionError, match="more than half an ulp"):
        assert_matmul(a @ b, a, b, expect="exact")


@pytest.mark.parametrize("meant", ["columns", "blocks"])
def test_scales_that_fit_columns_and_blocks_are_read_as_the_result_shows(meant):
    a, b, scales = normal(24, 1024), normal(1024, 8, seed=1), np.exp(normal(8, 1, seed=2))
    scaled = b * (scales.T if meant == "columns" else scales.repeat(128, axis=0))
    assert ulpbench.explain("gemm", a, b, a @ scaled, scale_b=scales).passed
    assert not ulpbench.explain("gemm", a, b, a[:, :-32] @ scaled[:-32], scale_b=scales).passed
