"""`matmul` and `sum` under JAX's transformations. The replay gives the bits, and JAX's own product the gradients."""

import ctypes
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest

import ulpbench
from conftest import find_place
from samples import normal, put, relative_error, values_of

jax = pytest.importorskip("jax")
jnp = jax.numpy


@pytest.fixture(params=["jax", pytest.param("jax-gpu", marks=pytest.mark.gpu)])
def place(request):
    return find_place(request.param)


def assert_same_bits(result, expected):
    assert (result.shape, result.dtype) == (expected.shape, expected.dtype)
    np.testing.assert_array_equal(values_of(result), values_of(expected))


@pytest.mark.parametrize(
    ("a_shape", "b_shape", "dtype", "variant"),
    [
        ((3, 24, 2100), (2100, 16), "fp32", "fp16x3"),
        ((200,), (3, 200, 16), "bf16", "bf16"),
        ((2, 1, 9, 64), (4, 64, 8), "e4m3", "e4m3"),
        ((5, 0), (0,), "fp32", "fp32-fma"),
        ((0, 5), (5, 2), "fp32", "fp32-fma"),
    ],
)
def test_a_product_under_jit_has_the_replays_bits(place, a_shape, b_shape, dtype, variant):
    a, b = put(place, normal(*a_shape), dtype), put(place, normal(*b_shape), dtype)
    result = jax.jit(partial(ulpbench.matmul, variant=variant))(a, b)
    assert_same_bits(result, ulpbench.replay("gemm", a, b, variant=variant))


def test_a_product_with_scales_works_under_jit(place):
    a, b = put(place, normal(2, 8, 256), "e4m3"), put(place, normal(256, 144), "e4m3")
    scales = {"scale_a": put(place, normal(2, 8, 2) ** 2, "fp32"), "scale_b": put(place, normal(2, 2) ** 2, "fp32")}
    result = jax.jit(partial(ulpbench.matmul, variant="e4m3-block"))(a, b, **scales)
    assert_same_bits(result, ulpbench.replay("gemm", a, b, variant="e4m3-block", **scales))


def test_a_quantised_weight_works_under_jit_and_vmap(place):
    x, w = put(place, normal(3, 5, 128), "bf16"), ulpbench.quantize(put(place, normal(16, 128), "bf16"), "nvfp4")
    assert_same_bits(jax.jit(jax.vmap(lambda x: ulpbench.matmul(x, w.T)))(x), ulpbench.replay("gemm", x, w.T))


@pytest.mark.parametrize(
    ("format", "x_shape", "w_shape", "dtype"),
    [
        ("nvfp4", (3, 5, 150), (19, 150), "bf16"),
        ("int4", (151,), (19, 151), "fp16"),
        ("mxfp4", (2, 5, 64), (2, 8, 64), "fp32"),
        ("mxfp8", (5, 40), (1, 8, 40), "bf16"),
        ("int8", (5, 40), (8, 40), "fp32"),
    ],
)
def test_the_activations_of_a_quantised_weight_get_a_gradient(place, format, x_shape, w_shape, dtype):
    x, w = put(place, normal(*x_shape), dtype), ulpbench.quantize(put(place, normal(*w_shape), dtype), format)
    upstream = put(place, normal(*x_shape[:-1], w_shape[-2]), "fp32")
    gradient = jax.grad(lambda x: (ulpbench.matmul(x, w.T) * upstream).sum())
    truth = values_of(upstream) @ values_of(w.dequantize())
    for result in (gradient(x), jax.jit(gradient)(x), jax.vmap(gradient)(jnp.stack([x, x]))[1]):
        assert (result.shape, result.dtype) == (x.shape, x.dtype)
        assert relative_error(result, truth) < 2**-7


def test_sums_under_jit_and_vmap_have_the_replays_bits(place):
    x = put(place, normal(3, 40_000), "fp32")
    for _ in range(2):  # The second call gets the first one's workspace.
        assert_same_bits(jax.jit(ulpbench.sum)(x), ulpbench.replay("sum", x, variant="shuffle"))
    assert_same_bits(jax.vmap(ulpbench.sum, 1)(x.T), ulpbench.replay("sum", x, variant="shuffle", axis=1))
    assert_same_bits(jax.jit(ulpbench.sum)(x > 0), (x > 0).sum())


@pytest.mark.parametrize("axes", [(0, None), (None, 2), (1, 0)], ids=str)
def test_vmap_is_a_loop_over_the_mapped_axis(place, axes):
    a, b = normal(4, 5, 40), normal(4, 2, 40, 6)
    operands = [x[0] if axis is None else np.moveaxis(x, 0, axis) for x, axis in zip((a, b), axes, strict=True)]
    result = jax.vmap(partial(ulpbench.matmul, variant="bf16"), axes)(*(put(place, x, "fp32") for x in operands))
    for index in range(4):
        pair = [x[0 if axis is None else index].astype(np.float32) for x, axis in zip((a, b), axes, strict=True)]
        assert_same_bits(result[index], ulpbench.replay("gemm", *pair, variant="bf16"))


def ours(a, b):
    return ulpbench.sum(jnp.sin(ulpbench.sum(ulpbench.matmul(a, b, "fp16x3"), -1) / 4))


def theirs(a, b):
    return jnp.sum(jnp.sin(jnp.matmul(a, b, precision="highest").sum(-1) / 4))


def squared_gradient(loss):
    return lambda a, b: sum(jnp.square(each).sum() for each in jax.grad(loss, (0, 1))(a, b))


TRANSFORMS = {
    "grad": lambda loss: jax.grad(loss, (0, 1)),
    "second order": lambda loss: jax.grad(squared_gradient(loss), (0, 1)),
    "vmap of grad": lambda loss: jax.vmap(jax.grad(loss, (0, 1)), (0, None)),
    "grad of vmap": lambda loss: jax.grad(lambda a, b: jax.vmap(loss, (0, None))(a, b).sum(), (0, 1)),
    "scan and checkpoint": lambda loss: jax.grad(
        lambda a, b: jax.lax.map(lambda row: jax.checkpoint(loss)(row, b), a).sum(), (0, 1)
    ),
}


@pytest.mark.parametrize(
    ("name", "a_shape", "b_shape"),
    [(name, (2, 1, 5, 8), (3, 8, 4)) for name in TRANSFORMS] + [("grad", (2, 5, 8), (8,)), ("grad", (8,), (2, 8, 3))],
    ids=str,
)
def test_gradients_are_those_of_jaxs_own_product(place, name, a_shape, b_shape):
    a, b = put(place, normal(*a_shape), "fp32"), put(place, normal(*b_shape), "fp32")
    results, truths = (jax.jit(TRANSFORMS[name](loss))(a, b) for loss in (ours, theirs))
    for result, truth in zip(results, truths, strict=True):
        np.testing.assert_allclose(result, truth, atol=1e-5 * np.abs(truth).max())


def test_small_gradients_survive_a_narrow_variant(place):
    a, b = put(place, normal(5, 8), "fp32"), put(place, normal(8, 4), "fp32")
    gradient = jax.grad(lambda a: 1e-12 * ulpbench.matmul(a, b, "fp16").sum())(a)
    assert_same_bits(
        gradient, ulpbench.replay("gemm", np.full((5, 4), 1e-12, "f"), np.asarray(b).T, variant="tf32-rne")
    )


def test_bad_input_is_named_while_tracing(place):
    a = put(place, normal(4, 8), "fp32")
    for kind, words, function in [
        (ValueError, "a has 8 columns and b has 4 rows", lambda a: ulpbench.matmul(a, a)),
        (ValueError, "variant: unknown", lambda a: ulpbench.matmul(a, a.T, "fp17")),
        (TypeError, "b: it is an array of numpy", lambda a: ulpbench.matmul(a, np.ones((8, 2), "f"))),
        (ValueError, "jax_enable_x64", lambda a: ulpbench.matmul(a, a.T, "exact", result_dtype="fp64")),
        (ValueError, "axis", lambda a: ulpbench.sum(a, 2)),
        (ValueError, "stored in e4m3", jax.grad(lambda a: ours_in_fp8(a.astype(jnp.float8_e4m3fn)))),
    ]:
        with pytest.raises(kind, match=words):
            jax.jit(function)(a)


def ours_in_fp8(a):
    return ulpbench.matmul(a, a.T).sum()


@pytest.mark.parametrize("dtype", ["fp32", "bf16", "e4m3", "bool"])
def test_a_gpu_launch_gets_xlas_own_buffers_and_an_aligned_workspace(monkeypatch, dtype):
    """The buffers are on the host, and pass for those of GPU 3."""
    from jax.experimental import buffer_callback as callbacks

    from ulpbench._jax_kernels import custom_call

    x, real, seen = put(find_place("jax"), np.abs(normal(16)), dtype), callbacks.buffer_callback, []

    def as_on_gpu(run, *arguments, **keywords):
        def disguised(context, outputs, *buffers):
            result = SimpleNamespace(__dlpack__=outputs[0].__dlpack__, __dlpack_device__=lambda: (2, 3))
            run(SimpleNamespace(stream=77), (result, outputs[1]), *buffers)

        return real(disguised, *arguments, **keywords)

    def launch(first, second, result, workspace, *rest):
        seen.append((first == second, workspace % 256, ctypes.string_at(workspace, 1000), rest))
        ctypes.memmove(result, first, x.nbytes)

    plan = SimpleNamespace(result_shape=[16], result_dtype=dtype, launch_with_scales=launch)
    plan.workspace_bytes, plan.needs_zeroed_workspace = 1000, True
    monkeypatch.setattr(callbacks, "buffer_callback", as_on_gpu)
    assert_same_bits(jax.jit(lambda x: custom_call(lambda gpu: plan, None, (x,)))(x), x)
    assert seen == [(True, 0, bytes(1000), (77, 0, 0))]


@pytest.mark.parametrize(("variant", "axes"), [("nvfp4", (0, None)), ("nvfp4-weights", (None, 0))])
def test_under_vmap_each_entry_has_its_own_tensor_scale(variant, axes):
    sizes = np.array([1, 3.3]).reshape(2, 1, 1)
    a, b = (put(find_place("jax"), sizes * normal(2, *shape), "fp32") for shape in ((4, 64), (64, 8)))
    multiply = partial(ulpbench.matmul, variant=variant)
    result = jax.vmap(multiply, axes)(*(x if axis == 0 else x[1] for x, axis in zip((a, b), axes, strict=True)))
    assert_same_bits(result[0], multiply(*(x[0 if axis == 0 else 1] for x, axis in zip((a, b), axes, strict=True))))


def test_gradients_pass_through_shard_map():
    mesh, spec = jax.sharding.Mesh(np.array(jax.devices("cpu")[:1]), ("rows",)), jax.sharding.PartitionSpec
    a, b = put(find_place("jax"), normal(4, 8), "fp32"), put(find_place("jax"), normal(8, 4), "fp32")

    def gradients(loss):
        specs = {"in_specs": (spec("rows"), spec()), "out_specs": spec()}
        sharded = jax.shard_map(lambda a, b: jax.lax.psum(loss(a, b), "rows"), mesh=mesh, **specs)
        return jax.jit(jax.grad(sharded, (0, 1)))(a, b)

    for result, truth in zip(gradients(ours), gradients(theirs), strict=True):
        np.testing.assert_allclose(result, truth, atol=1e-5 * np.abs(truth).max())
