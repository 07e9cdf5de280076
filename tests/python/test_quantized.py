"""`quantize` and `Quantized`, and fp4 and e8m0 in arrays."""

import ml_dtypes
import numpy as np
import pytest

import ulpbench
from quantisers import BF16, E2M1, E4M3, mx, nvfp4, symmetric
from ulpbench import Quantized, _core, quantize
from ulpbench._arrays import common_place

W = (np.random.default_rng(1).standard_normal((6, 301)) * np.logspace(-3, 1, 6)[:, None]).astype(BF16)
RULES = {
    "int8": lambda w: symmetric(w, w.shape[-1], 8),
    "int4": lambda w: symmetric(w, 128, 4, 7.5, w.dtype, w.dtype),
    "mxfp8": lambda w: mx(w, E4M3),
    "mxfp4": lambda w: mx(w, E2M1),
    "nvfp4": nvfp4,
}
# 0.5, 1, -6, 3 under a scale of 4, and a second row under one of 1/2.
PAIRS, SCALES = np.array([[0x21, 0x5F], [0x07, 0x90]], np.uint8), np.array([[129], [126]], np.uint8)
CODES = np.array([[0.5, 1, -6, 3], [6, 0, 0, -0.5]], np.float32)
VALUES = CODES * [[4], [0.5]]


@pytest.mark.parametrize("dtype", [BF16, np.float16, np.float32])
@pytest.mark.parametrize("name", RULES)
def test_each_format_follows_its_rule_with_a_short_last_block(name, dtype):
    w = W.astype(dtype).reshape(2, 3, -1)
    q = quantize(w, name)
    assert q.shape == w.shape and q.T.shape == (2, 301, 3)
    np.testing.assert_array_equal(q.dequantize(), RULES[name](w), strict=True)
    np.testing.assert_array_equal(q.T.dequantize(), RULES[name](w).swapaxes(1, 2))


@pytest.mark.parametrize("name", RULES)
def test_zeros_and_empty_weights_stay_as_they_are(name):
    for shape in (2, 40), (0, 32), (3, 0):
        np.testing.assert_array_equal(quantize(np.zeros(shape, "f2"), name).dequantize(), np.zeros(shape))


@pytest.mark.parametrize("name", RULES)
def test_parts_and_values_come_back_to_the_weight_s_framework_and_device(name, place):
    q = quantize(place.put(_core.Tensor(W, "w")), name)
    assert common_place(data=q.data, scales=q.scales, values=q.dequantize()) == place
    np.testing.assert_array_equal(place.framework.to_host(q.dequantize()), RULES[name](W))


def test_fp4_and_e8m0_are_read_packed_or_not():
    single, own_scales = CODES.astype(E2M1), SCALES.view(ml_dtypes.float8_e8m0fnu)
    for data, scales in (PAIRS, SCALES), (single, own_scales):
        np.testing.assert_array_equal(Quantized("mxfp4", data, scales).dequantize(), VALUES)
    np.testing.assert_array_equal(Quantized("mxfp4", single.view("u1"), SCALES, k=4).dequantize(), VALUES)
    assert ulpbench.explain("gemm", single, np.eye(4), VALUES, scale_a=own_scales).passed


def test_int4_is_read_from_codes_and_from_packed_words():
    codes, scales = np.array([[-8, 7, 0, 1, -1, 2, 3, 4]], np.int8), np.array([[0.5]], np.float16)
    pairs = np.array([[0xF0, 0x98, 0xA7, 0xCB]], np.uint8)
    for data in codes, codes.astype(ml_dtypes.int4), pairs, pairs.view(np.int32):
        np.testing.assert_array_equal(Quantized("int4", data, scales).dequantize(), codes / 2)


def test_pytorch_s_own_types_are_read_even_transposed():
    torch = pytest.importorskip("torch")
    if not hasattr(torch, "float4_e2m1fn_x2"):
        pytest.skip("this PyTorch has no fp4")
    data, scales = torch.tensor(PAIRS).view(torch.float4_e2m1fn_x2), torch.tensor(SCALES).view(torch.float8_e8m0fnu)
    np.testing.assert_array_equal(Quantized("mxfp4", data, scales).dequantize(), VALUES)
    np.testing.assert_array_equal(Quantized("mxfp4", data.T.contiguous().T, scales).dequantize(), VALUES)
    assert ulpbench.explain("gemm", np.eye(4), data.T, VALUES.T, scale_b=scales.T).passed


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: quantize(W, "fp3"), "unknown format 'fp3'; choose from int8, int4"),
        (lambda: quantize(np.array([[1, np.nan]]), "int4"), "w: it holds NaN at row 0, column 1"),
        (lambda: quantize(np.array([[1], [np.inf]]), "nvfp4"), "w: it holds an infinity at row 1"),
        (lambda: quantize(W[0], "int8"), "w: expected NxK"),
        (lambda: quantize(PAIRS, "int8"), "w: expected floats"),
        (lambda: Quantized("mxfp4", PAIRS, SCALES.T), "scales: its shape is 1x2, but 2x4 codes of mxfp4 need 2x1"),
        (lambda: Quantized("mxfp4", PAIRS, SCALES.astype("f4")), "scales: its type is float32"),
        (lambda: Quantized("int4", PAIRS, SCALES), "scales: its type is uint8"),
        (lambda: Quantized("mxfp4", PAIRS, SCALES | 255), "scales: it holds NaN"),
        (lambda: Quantized("mxfp8", PAIRS | 127, SCALES), "data: it holds NaN"),
        (lambda: Quantized("mxfp4", CODES, SCALES), "data: its type is float32"),
        (lambda: Quantized("int4", PAIRS.view("i1"), np.ones((2, 1))), "data: int4 has codes from -8 to 7"),
        (lambda: Quantized("mxfp4", PAIRS, SCALES, k=9), "k: it is 9"),
        (lambda: Quantized("nvfp4", PAIRS, SCALES), "tensor_scale: nvfp4 needs one"),
        (lambda: Quantized("nvfp4", PAIRS, SCALES, [1, 2]), "tensor_scale: expected one number"),
        (lambda: Quantized("mxfp4", PAIRS, SCALES, 1), "tensor_scale: mxfp4 has none"),
        (lambda: ulpbench.explain("gemm", W, quantize(W, "int4"), W), r"b: .* as q\.T"),
    ],
)
def test_bad_input_names_the_argument_and_the_cause(call, message):
    with pytest.raises(ValueError, match=message):
        call()
