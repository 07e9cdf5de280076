"""`explain` on quantised operands: honest quantisers that it must find, and faults that it must name."""

import numpy as np
import pytest

import quantisers
import ulpbench
from quantisers import BF16, E2M1, E4M3, F32, absmax, asymmetric, mx, nvfp4, scaled_float, symmetric, through
from ulpbench import Quantized, quantize
from ulpbench.testing import assert_matmul

RNG = np.random.default_rng(2)
X, W = RNG.standard_normal((24, 256)).astype(BF16), RNG.standard_normal((128, 256)).astype(BF16)


def product(a, w, dtype=F32):
    return (a.astype(float) @ w.astype(float).T).astype(dtype)


def explained(a, b, c):
    result = ulpbench.explain("gemm", a, b, c).to_dict()["results"][0]
    causes = "; ".join(f"{cause['tag']}: {cause['detail']}" for cause in result["causes"])
    return f"{result['verdict']}. {causes}. {' '.join(result['evidence'])}"


@pytest.mark.parametrize(
    ("a", "w", "dtype", "words"),
    [
        (X, nvfp4(W), BF16, "A is used as stored, and B is scaled in blocks of 16 by absmax / 6 in e4m3"),
        (mx(X, E4M3), mx(W, E2M1), F32, "the MX standard gives and rounded to e4m3, and B"),
        (mx(X, E2M1, up=True), mx(W, E2M1, up=True), F32, "B are scaled in blocks of 32 by absmax / 6 rounded up"),
        (symmetric(X, 64, 8, scale_type="f2"), W, F32, "A is scaled in blocks of 64 by absmax / 127 in fp16"),
        (symmetric(X, 256, 8), symmetric(W, 128, 4, 7.5, BF16, BF16), F32, "int8, and B is scaled in blocks of 128"),
        (X, through(asymmetric(W, 32, 4, BF16), BF16), F32, "zero point and rounded to int4, then decoded to bf16"),
        (X, scaled_float(W, absmax(W, 128) / F32(448), E4M3), F32, "in blocks of 128 by absmax / 448"),
    ],
    ids=["nvfp4", "mx", "mx-up", "q8", "w4a8", "zero-points", "fp8"],
)
def test_each_operand_s_quantiser_is_found_but_is_not_the_usual_accuracy(a, w, dtype, words):
    c = product(a, w, dtype)
    found = explained(X, W.T, c)
    assert found.startswith("arithmetic") and "block-quantised-operands" in found and words in found
    with pytest.raises(AssertionError):
        assert_matmul(c, X, W.T)


WIDE = (W * np.logspace(0, -6, 16).repeat(16)).astype(BF16)
SMALL = (W * np.logspace(0, -2, 128)[:, None]).astype(BF16)
SKEWED = np.exp(W)
TIED = np.hstack([W.reshape(-1, 16), -W.reshape(-1, 16)])[:1024].reshape(W.shape)  # Each block holds m and -m.


@pytest.mark.parametrize(
    ("w", "quantiser", "words"),
    [
        (W, lambda w: quantisers.in_bf16(w, 32, 4, zero_point=False, reciprocal=True), "absmax / 7.5 in bf16"),
        (W, lambda w: quantisers.in_bf16(w, 64, 4, zero_point=True, reciprocal=True), "bf16 with a zero point"),
        (W, lambda w: quantisers.in_bf16(w, 128, 4, zero_point=True, reciprocal=False), "bf16 with a zero point"),
        (W, lambda w: quantisers.in_bf16(w, 128, 8, zero_point=False, reciprocal=False), "127.5 in bf16"),
        (W, lambda w: quantisers.in_bf16(w, 32, 8, zero_point=False, reciprocal=True), "127.5 in bf16"),
        (W, quantisers.mxfp4_of_rounded_absmax, "absmax / 7 rounded up to a power of two"),
        (W, lambda w: quantisers.nvfp4_with_global_scale(w, BF16), "global scale in bf16"),
        (WIDE, lambda w: quantisers.nvfp4_with_global_scale(w, F32), "global scale in fp32"),
        (SMALL, lambda w: scaled_float(w, through(np.maximum(absmax(w, 16) / 6, 2**-6), E4M3), E2M1), "6 in e4m3"),
        (TIED, lambda w: quantisers.signed(w, 32), "the signed absmax"),
        (W, lambda w: quantisers.with_offset(w, 32), "15 in fp16 with an offset"),
        (SKEWED, lambda w: quantisers.with_middle_offset(w, 128, F32), "15 in bf16 with an offset"),
        (W, lambda w: quantisers.with_middle_offset(w, 32, BF16), "15 in bf16 with an offset"),
    ],
    ids="""reciprocal zero zero-first int8 int8-reciprocal mx-rounded global subnormal one-level signed offset
        middle-offset middle-offset-twice""".split(),
)
def test_the_libraries_own_spellings_are_honest(w, quantiser, words):
    found = explained(X, w.T, product(X, quantiser(w)))
    assert found.startswith("arithmetic") and words in found


@pytest.mark.parametrize("name", ["int8", "int4"])
def test_decoding_to_16_bits_is_not_taken_for_a_16_bit_accumulator(name):
    q = quantize(W[:, :128], name)
    found = explained(X[:, :128], q.T, product(X[:, :128], through(q.dequantize(), BF16), BF16))
    assert "each code of B times its scale is rounded to bf16" in found and "accumulator" not in found


def test_a_fault_is_named_where_a_row_s_scale_is_applied_in_decoding():
    q, x = quantize(W, "int8"), X.astype("f2")
    assert "zero-point" in explained(x, q.T, product(x, through(q.dequantize() + q.scales, "f2")))


def test_an_offset_excuses_no_fault():
    w = quantisers.with_middle_offset(W, 128, F32)
    assert "missing-terms: terms 224 to 255" in explained(X, W.T, product(X[:, :224], w[:, :224]))
    steps = (quantisers.of_blocks(W, 128, np.maximum) - quantisers.of_blocks(W, 128, np.minimum)) / 15
    assert explained(X, W.T, product(X, w + steps / 2)).startswith("fault")


def test_a_quantiser_in_fp64_breaks_ties_its_own_way():
    scale = absmax(W, 64).astype(float) / 7
    assert explained(X, W.T, product(X, np.rint(W.astype(float) / scale) * scale)).startswith("arithmetic")


def test_ties_do_not_excuse_one_wrong_element():
    c = product(X, symmetric(W, 32, 4))
    c[5, 7] += 0.05
    assert "fault. isolated-elements: 1 of" in explained(X, W.T, c)


def test_blocks_that_differ_in_one_line_are_told_apart():
    w = np.random.default_rng(4).uniform(1, 1.7, (48, 128)).astype(BF16)
    w[:, ::16] = 1.75
    w[1, :16], w[1, 16] = 1.97, 2  # In a block of their own, the first 16 would saturate.
    assert "arithmetic. e4m3-operands" in explained(X[:, :128], w.T, product(X[:, :128], mx(w, E4M3)))


def test_a_row_of_int8_may_have_a_scale_of_zero():
    q = quantize(W, "int8")
    q.scales[3] = 0
    assert_matmul(product(X, q.dequantize()), X, q.T)


def test_a_fault_is_named_on_top_of_a_quantiser():
    w = mx(W, E2M1)
    assert "missing-terms: terms 224 to 255" in explained(X, W.T, product(X[:, :224], w[:, :224]))
    c = product(X, w)
    c[5, 7] += 0.1
    assert "fault. isolated-elements: 1 of" in explained(X, W.T, c)


@pytest.mark.parametrize("name", ["int8", "int4", "mxfp8", "mxfp4", "nvfp4"])
def test_the_assertion_allows_decoding_to_the_other_operand_s_type_and_no_more(name):
    q = quantize(W, name)
    for w in q.dequantize(), through(q.dequantize(), BF16):
        assert_matmul(product(X, w), X, q.T)
        assert_matmul(product(X, w, BF16).T, q, X.T)
    with pytest.raises(AssertionError):
        assert_matmul(product(through(X, E4M3), q.dequantize()), X, q.T)


@pytest.mark.parametrize("dtype", [F32, BF16])
def test_faults_of_decoding_are_named(dtype):
    int8, int4, fp4 = (quantize(W, name) for name in ("int8", "int4", "nvfp4"))
    steps = int4.scales.astype(F32).repeat(128, 1)
    tiled = fp4.scales.reshape(4, 32, 4, 4).transpose(2, 1, 0, 3).reshape(128, 16)
    for q, w, words in [
        (int4, int4.dequantize() + int4.scales.astype(F32).repeat(128, 1), "zero-point: .* 1 more"),
        (int8, int8.dequantize() - int8.scales, "zero-point: .* 1 less"),
        (int4, np.rint(int4.dequantize() / steps) % 16 * steps, "zero-point: .* read as unsigned"),
        (fp4, fp4.dequantize()[:, np.arange(256) ^ 1], "misaligned-terms: the two halves of each byte of B"),
        (fp4, Quantized("nvfp4", fp4.data, tiled, fp4.tensor_scale).dequantize(), "scale-index: .* in tiles of 128x4"),
        (int4, Quantized("int4", int4.data, np.roll(int4.scales, 1, 0)).dequantize(), "scale-index: .* previous col"),
        (int8, int8.data * int8.scales[np.arange(128) % 32], "scale-index: .* i mod 32"),
    ]:
        with pytest.raises(AssertionError, match=words.replace(" ", r"\s+").replace(".*", "(?s:.*)")):
            assert_matmul(product(X, w, dtype), X, q.T)


def test_a_coarse_accumulator_does_not_call_the_smaller_errors_honest():
    w = W.astype(F32) * np.random.default_rng(3).uniform(0.7, 1.3, (128, 16)).repeat(16, 1)
    found = explained(X, W.T, product(X, w, BF16))
    assert found.startswith("fault") and "honest" not in found
