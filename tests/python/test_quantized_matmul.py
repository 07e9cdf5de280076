"""`matmul` and `replay` with the formats of 8 and 4 bits, on the host and on a GPU."""

import copy

import numpy as np
import pytest

import ulpbench
from quantisers import BF16
from samples import normal, put, relative_error, values_of
from ulpbench import Quantized, matmul, quantize, replay
from ulpbench._arrays import Place, common_place, type_of

FORMATS = ["int8", "int4", "mxfp8", "mxfp4", "nvfp4"]
HOST = Place.named("numpy")
X, W = normal(2, 5, 301), normal(19, 301) * np.logspace(-2, 1, 19)[:, None]


def assert_same(got, expected):
    np.testing.assert_array_equal(values_of(got), values_of(expected), strict=True)


@pytest.mark.parametrize("dtype", ["bf16", "fp16", "fp32"])
@pytest.mark.parametrize("name", FORMATS)
def test_a_weight_is_decoded_to_16_bits_and_x_stays(name, dtype):
    x, w = put(HOST, X, dtype), put(HOST, W, dtype)
    q, narrow = quantize(w, name), "fp16" if dtype == "fp16" else "bf16"
    plain = Quantized(name, q.data, q.scales, q.tensor_scale and 1, k=301).dequantize()
    expected = matmul(put(HOST, x, narrow), put(HOST, plain, narrow).T) * np.float32(q.tensor_scale or 1)
    for y in matmul(x, q.T), replay("gemm", x, q.T), matmul(x, w.T, f"{name}-weights"):
        assert_same(y, expected)
    if dtype != "fp32":
        ulpbench.testing.assert_matmul(expected, x, q.T)


@pytest.mark.parametrize("name", ["int8", "mxfp8", "mxfp4", "nvfp4"])
def test_a_variant_of_the_format_s_name_quantises_both(name):
    x, w = X.astype(BF16), W.astype(BF16)
    q = quantize(w, name)
    y = matmul(x, w.T, name)
    assert relative_error(y, values_of(quantize(x, name).dequantize()) @ values_of(q.dequantize()).T) < 1e-6
    assert_same(matmul(x, q.T, name), y)
    assert_same(replay("gemm", x, w.T, variant=name), y)


@pytest.mark.parametrize("name", ["int8", "int4-weights", "mxfp4", "nvfp4"])
@pytest.mark.parametrize("special", [np.nan, np.inf])
def test_a_value_that_is_not_finite_spoils_its_line_and_no_other(name, special, place):
    w = W.copy()
    w[3, 300] = special
    y = values_of(matmul(put(place, X, "fp32"), put(place, w.T, "fp32"), name))
    np.testing.assert_array_equal(np.isnan(y), np.broadcast_to(np.arange(19) == 3, y.shape))


def test_int8_operands_give_the_exact_product_or_take_scales(place):
    rng = np.random.default_rng(1)
    a, b = rng.integers(100, 128, (9, 3001)), rng.integers(-128, -100, (3001, 7))
    sa, sb = rng.uniform(1, 2, 9).astype("f4"), rng.uniform(3, 4, 7).astype("f4")
    operands = put(place, a, "int8"), put(place, b, "int8")
    y = matmul(*operands)
    assert type_of(y, "y") == "int32"
    assert_same(y, a @ b)
    assert_same(replay("gemm", *operands, variant="int8"), a @ b)
    y = matmul(*operands, scale_a=put(place, sa, "fp32"), scale_b=put(place, sb, "fp32"))
    assert_same(y, (a @ b).astype("f4") * sa[:, None] * sb)


@pytest.mark.parametrize("name", FORMATS)
def test_every_framework_and_device_gives_the_host_s_parts_and_bits(name, place):
    for dtype in "fp16", "fp32":
        x, w = put(place, X, dtype), put(place, W, dtype)
        q, on_host = quantize(w, name), quantize(put(HOST, W, dtype), name)
        for got, expected in (q.data, on_host.data), (q.scales, on_host.scales):
            assert_same(got, expected)
        assert q.tensor_scale == on_host.tensor_scale
        y = matmul(x, Quantized(name, q.data, q.scales, q.tensor_scale, k=301).T)
        assert common_place(y=y) == place
        assert_same(y, replay("gemm", x, q.T))
        assert_same(y, matmul(put(HOST, X, dtype), on_host.T))


def test_codes_in_other_forms_and_a_batch_of_weights_multiply_alike(place):
    x, w = put(place, X, "fp16"), put(place, np.stack([W, -3 * W]), "fp16")
    q = quantize(w, "int4")
    codes = np.rint(values_of(q.dequantize()) / values_of(q.scales).repeat(128, -1)[..., :301])
    assert_same(
        matmul(x, Quantized("int4", put(place, codes, "int8"), q.scales).T), matmul(x, w.swapaxes(1, 2), "int4-weights")
    )
    assert_same(matmul(x[0, 0], quantize(w[0], "int4").T), matmul(x, copy.deepcopy(q).T)[0, 0])


def test_an_invariant_row_has_the_same_bits_in_any_batch(place):
    x, q = put(place, normal(70, 2048), "fp16"), quantize(put(place, normal(24, 2048), "fp16"), "nvfp4")
    assert_same(matmul(x[:1], q.T, split_k="invariant"), matmul(x, q.T, split_k="invariant")[:1])


@pytest.mark.parametrize("compiled", [False, True])
def test_pytorch_gives_the_activations_a_gradient(torch_place, compiled):
    torch = pytest.importorskip("torch")
    x, q = put(torch_place, X, "bf16").requires_grad_(), quantize(put(torch_place, W, "bf16"), "nvfp4")
    upstream = put(torch_place, normal(2, 5, 19), "bf16")

    def layer(x):
        return matmul(x, q.T, result_dtype="bf16")

    y = (torch.compile(layer, fullgraph=True, backend="aot_eager") if compiled else layer)(x)
    assert_same(y, replay("gemm", x, q.T, result_dtype="bf16"))
    y.backward(upstream)
    assert relative_error(x.grad, values_of(upstream) @ values_of(q.dequantize())) < 2**-8


@pytest.mark.gpu
@pytest.mark.parametrize("variant", ["int4-weights", "nvfp4-weights", "nvfp4", "int8"])
def test_a_cuda_graph_holds_the_product(variant):
    torch = pytest.importorskip("torch")
    if not torch.cuda.is_available():
        pytest.skip("torch has no GPU here")
    place = Place.named("torch")
    x, q = put(place, X, "bf16"), quantize(put(place, W, "bf16"), variant.removesuffix("-weights"))
    results = []
    launch = place.framework.capture(place.device, *[lambda: results.append(matmul(x, q.T, variant))] * 2)
    x.mul_(3)
    launch()
    assert_same(results[-1], replay("gemm", x, q.T, variant=variant))


Q, X16, CODES = quantize(W, "int4"), X.astype(BF16), np.ones((2, 2), np.int8)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: matmul(X16, Q), ValueError, r"b: .* as q\.T"),
        (lambda: matmul(Q, X16), TypeError, "a: only b may be Quantized"),
        (lambda: matmul(X, Q.T), TypeError, "a: it holds fp64"),
        (lambda: matmul(X16[..., :300], Q.T), ValueError, "a has 300 columns and b has 301 rows"),
        (lambda: matmul(X16, Q.T, "nvfp4"), ValueError, "variant: nvfp4 takes no weight in int4; choose int4-weights"),
        (lambda: replay("gemm", X16, Q.T, variant="bf16"), ValueError, "variant: bf16 takes no weight in int4"),
        (lambda: matmul(X16, Q.T, scale_a=X16), TypeError, "scale_a: b is Quantized"),
        (lambda: matmul(X16[0], quantize(X, "int4").T), ValueError, "b: a quantised weight must be one matrix or"),
        (lambda: matmul(CODES, CODES, result_dtype="fp32"), ValueError, "without scales give int32"),
        (lambda: matmul(np.ones(2**17, "i1"), np.ones(2**17, "i1")), ValueError, "at most 131071 products"),
    ],
)
def test_bad_input_names_the_argument_and_the_cause(call, error, message):
    with pytest.raises(error, match=message):
        call()
