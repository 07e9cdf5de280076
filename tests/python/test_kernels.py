"""`matmul` and `sum` in every framework. On a GPU the replay is the independent answer; on the host, NumPy is."""

import math
import warnings

import numpy as np
import pytest

import ulpbench
from samples import normal, put, values_of
from ulpbench._arrays import Place, type_of

SHAPES = [
    ((70, 200), (200, 48)),
    ((200,), (200,)),
    ((200,), (3, 200, 16)),
    ((2, 3, 40, 64), (64,)),
    ((5, 24, 3000), (3000, 32)),
    ((24, 64), (5, 64, 32)),
    ((3, 1, 17, 2100), (4, 2100, 9)),
    ((2, 0, 8), (8, 4)),
    ((4, 0), (0, 5)),
]


def assert_same_bits(result, expected):
    assert tuple(result.shape) == tuple(expected.shape)
    np.testing.assert_array_equal(values_of(result), values_of(expected))


def stored_transposed(place, values, dtype):
    return put(place, values.swapaxes(-1, -2), dtype).swapaxes(-1, -2) if values.ndim > 1 else put(place, values, dtype)


@pytest.mark.parametrize(("a_shape", "b_shape"), SHAPES)
@pytest.mark.parametrize(
    ("variant", "dtype"), [("fp16x3", "fp32"), ("fp32-fma", "fp32"), ("fp16", "fp16"), ("exact", "fp32")]
)
def test_a_product_has_numpys_shape_and_the_replays_bits_however_its_operands_lie(
    place, a_shape, b_shape, variant, dtype
):
    a, b = normal(*a_shape), normal(*b_shape, seed=1)
    dense = put(place, a, dtype), put(place, b, dtype)
    expected = ulpbench.replay("gemm", *dense, variant=variant)
    np.testing.assert_allclose(values_of(expected), values_of(dense[0]) @ values_of(dense[1]), atol=2e-3)
    for left in (dense[0], stored_transposed(place, a, dtype)):
        for right in (dense[1], stored_transposed(place, b, dtype)):
            result = ulpbench.matmul(left, right, variant)
            assert Place.of(result, "result") == place
            assert_same_bits(result, expected)


@pytest.mark.parametrize("dtype", ["fp32", "fp16"])
def test_slices_with_gaps_and_odd_addresses_give_the_same_bits(place, dtype):
    a, b = put(place, normal(6, 4, 41, 136), dtype), put(place, normal(4, 136, 72), dtype)
    heads = put(place, normal(2, 48, 4, 64), dtype).swapaxes(1, 2)
    for left, right in [
        (a[:, :, 1:, 8:72], b[:, :64, 8:]),
        (a[::2, :, :, 1:66], b[:, 3:68, 1:]),
        (a[0, 0, :, ::2], b[0, ::2, ::3]),
        (heads, heads.swapaxes(-1, -2)),
    ]:
        variant = "tf32-rne" if dtype == "fp32" else "fp16"
        assert_same_bits(ulpbench.matmul(left, right, variant), ulpbench.replay("gemm", left, right, variant=variant))


@pytest.mark.parametrize(("dtype", "variant"), [("fp32", "fp32-fma"), ("bf16", "bf16"), ("e4m3", "e4m3")])
def test_the_default_variant_multiplies_the_operands_as_they_are_stored(place, dtype, variant):
    a, b = put(place, normal(32, 256), dtype), put(place, normal(256, 16), dtype)
    result = ulpbench.matmul(a, b, result_dtype="fp16")
    assert type_of(result, "result") == "fp16"
    assert_same_bits(result, ulpbench.replay("gemm", a, b, variant=variant, result_dtype="fp16"))


def test_a_rows_bits_depend_on_m_unless_the_split_is_invariant(place):
    a, b = put(place, normal(1500, 1024), "fp32"), put(place, normal(1024, 384), "fp32")
    for split_k, is_same in [("auto", False), ("invariant", True)]:
        alone, among = (values_of(ulpbench.matmul(rows, b, split_k=split_k))[0] for rows in (a[:1], a))
        assert np.array_equal(alone, among) == is_same


def test_a_product_refuses_what_it_cannot_do_and_names_the_argument(place):
    a, b = put(place, normal(4, 8), "fp32"), put(place, normal(8, 6), "fp32")
    for error, words, arguments, keywords in [
        (ValueError, "a has 8 columns and b has 6 rows", (a, b.swapaxes(0, 1)), {}),
        (
            ValueError,
            "batch axes differ",
            (put(place, normal(2, 4, 8), "fp32"), put(place, normal(3, 8, 6), "fp32")),
            {},
        ),
        (TypeError, "b: it holds fp16, but a holds fp32", (a, put(place, normal(8, 6), "fp16")), {}),
        (TypeError, "a: it holds int32", (put(place, normal(4, 8), "int32"), b), {}),
        (TypeError, "b: expected an array", (a, None), {}),
        (ValueError, "variant: unknown gemm variant 'fp17'", (a, b, "fp17"), {}),
        (ValueError, "variant: cublas-fp32 is the vendor's", (a, b, "cublas-fp32"), {}),
        (ValueError, "fp8 kernels need wgmma", (a, b, "e4m3"), {"path": "mma"}),
        (ValueError, "into fp64", (a, b), {"result_dtype": "fp64"}),
        (TypeError, "fp64-fma and fp64-int8 also take fp64", (np.eye(2), np.eye(2), "exact"), {}),
        (ValueError, "split_k '0'", (a, b), {"split_k": 0}),
    ]:
        with pytest.raises(error, match=words):
            ulpbench.matmul(*arguments, **keywords)


def test_operands_on_different_devices_are_refused(gpu_place):
    with pytest.raises((TypeError, ValueError), match="b: it is an array of numpy on the host"):
        ulpbench.matmul(put(gpu_place, normal(4, 4), "fp32"), np.eye(4, dtype=np.float32))


@pytest.mark.parametrize("dtype", ["fp32", "fp16"])
def test_the_exact_product_is_fsum_of_each_elements_terms(place, dtype):
    a = put(place, normal(9, 300) * 10.0 ** normal(9, 300, seed=1).clip(-3, 3), dtype)
    b = put(place, normal(300, 7, seed=2), dtype)
    expected = [[math.fsum(row * column) for column in values_of(b).T] for row in values_of(a)]
    with place.framework.wide_types():
        np.testing.assert_array_equal(values_of(ulpbench.matmul(a, b, "exact", result_dtype="fp64")), expected)


def test_doubles_are_multiplied_in_true_fp64_into_doubles(place):
    rng = np.random.default_rng(0)
    left, right = rng.standard_normal((20, 500)), rng.standard_normal((500, 30))
    truth = left.astype(np.longdouble) @ right.astype(np.longdouble)
    with place.framework.wide_types():
        a, b = put(place, left, "fp64"), put(place, right, "fp64")
        assert_same_bits(ulpbench.matmul(a, b), ulpbench.replay("gemm", a, b, variant="fp64-fma"))
        assert_same_bits(ulpbench.matmul(a, put(place, np.eye(500), "fp64")), a)
        for variant, least, most in [(None, 1e-16, 1e-15), ("fp64-int8x8", 1e-9, 1e-8), ("fp64-int8x16", 0, 6e-17)]:
            result = ulpbench.matmul(a, b, variant)
            assert type_of(result, "result") == "fp64"
            assert least < np.linalg.norm(values_of(result) - truth) / np.linalg.norm(truth) < most


def test_the_exact_sum_is_fsum_rounded_once(place):
    x = put(place, normal(300_000) * 10.0 ** (normal(300_000, seed=1) * 3), "fp32")
    for _ in range(2):
        total = ulpbench.sum(x, variant="exact")
        assert total.shape == ()
        assert values_of(total) == np.float32(math.fsum(values_of(x)))


def test_the_exact_sum_of_doubles_is_fsum(place):
    values = normal(3, 100_000) * 10.0 ** (normal(3, 100_000, seed=1) * 3)
    values[:, 0], values[:, -1] = 1e300, -1e300
    with place.framework.wide_types():
        x = put(place, values, "fp64")
        total = ulpbench.sum(x, variant="exact")
        assert type_of(total, "total") == "fp64"
        assert values_of(total) == math.fsum(values.ravel())
        assert list(values_of(ulpbench.sum(x.T, 0, "exact"))) == [math.fsum(row) for row in values]
        assert_same_bits(ulpbench.sum(x, 0, "kahan"), ulpbench.replay("sum", x, variant="kahan", axis=0))


@pytest.mark.parametrize("axis", [None, 0, 1, -1])
def test_a_sum_has_the_replays_bits(place, axis):
    x = put(place, normal(7, 30_000, 3), "fp16")
    for variant in ("shuffle", "kahan"):
        assert_same_bits(ulpbench.sum(x, axis, variant), ulpbench.replay("sum", x, variant=variant, axis=axis))


@pytest.mark.parametrize("axis", [None, 0, 1, 2])
def test_a_sum_of_any_view_of_integers_is_numpys(place, axis):
    x = put(place, normal(6, 50, 40) * 40, "int8")
    for view in (x, x.swapaxes(0, 2), x.swapaxes(1, 2), x[:, 1::2, 3:]):
        total = ulpbench.sum(view, axis)
        assert type_of(total, "total") == "int64"
        np.testing.assert_array_equal(values_of(total), values_of(view).sum(axis))


def test_a_sum_refuses_what_it_cannot_do():
    x = np.ones((2, 3), np.float32)
    with pytest.raises(ValueError, match="axis"):
        ulpbench.sum(x, 2)
    with pytest.raises(TypeError, match="axis: expected an integer"):
        ulpbench.sum(x, (0, 1))
    with pytest.raises(TypeError, match="x: it holds e4m3"):
        ulpbench.sum(put(Place.named("numpy"), np.ones(3), "e4m3"))
    with pytest.raises(ValueError, match="into fp64"):
        ulpbench.sum(x, result_dtype="fp64")
    with pytest.raises(ValueError, match="variant: unknown sum variant"):
        ulpbench.sum(x, variant="fp16x3")


@pytest.mark.parametrize("repeats", [1, 50_000])
def test_the_exact_sum_of_int64_is_true_or_refused(place, repeats):
    def exact(*terms):
        x = put(place, np.array([terms[:-1] * repeats + terms[-1:]] * 2, np.int64), "int64")
        sums = [ulpbench.sum(x, 1, "exact")[1], ulpbench.sum(place.framework.dense(x.T), 0, "exact")[1]]
        return [int(total) for total in sums]

    largest = 2**63 - 1
    with place.framework.wide_types():
        assert exact(largest, largest, -largest, -largest, largest) == [largest] * 2
        assert exact(-largest, largest, -(2**63)) == [-(2**63)] * 2
        for terms in [(largest, 1), (-largest, -2), (2**62,) * 4 + (0,)]:
            with pytest.raises(ValueError, match="the true sum does not fit int64"):
                exact(*terms)


def test_the_exact_sum_refuses_a_result_that_its_terms_might_overflow(place):
    assert values_of(ulpbench.sum(put(place, [-128] * 256, "int8"), None, "exact", result_dtype="int16")) == -32768
    with pytest.raises(ValueError, match="ask for int64"):
        ulpbench.sum(put(place, [-128] * 257, "int8"), None, "exact", result_dtype="int16")


def test_arrays_on_the_host_get_hoppers_bits_on_any_machine():
    a, b = normal(16, 256).astype(np.float16), normal(256, 24).astype(np.float16)
    hopper, ampere = (ulpbench.replay("gemm", a, b, variant="fp16", arch=arch) for arch in ("hopper", "ampere"))
    assert_same_bits(ulpbench.matmul(a, b), hopper)
    assert not np.array_equal(hopper, ampere)


def test_cupys_workspace_is_zeroed_on_the_arrays_own_device(gpu_place):
    cupy = pytest.importorskip("cupy")
    if gpu_place.framework.name != "cupy" or cupy.cuda.runtime.getDeviceCount() < 2:
        pytest.skip("it needs CuPy and two GPUs")
    with cupy.cuda.Device(1):
        x = cupy.ones(1 << 22, cupy.float32)
        cupy.full(1 << 22, -1, cupy.int8)  # The pool hands this memory out again.
    with warnings.catch_warnings(), cupy.cuda.Device(0):
        warnings.simplefilter("error")  # CuPy warns when it reaches into another device.
        assert ulpbench.sum(x).get() == 1 << 22
        assert cupy.cuda.Device().id == 0
