"""`check` on the frameworks' own kernels, on the host and on a GPU."""

import subprocess
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import pytest

import ulpbench
from samples import normal, put
from ulpbench._arrays import Place, cast
from ulpbench._types import Array
from ulpbench.testing import assert_function

Function = Callable[..., Any]
in_16_bits = pytest.mark.parametrize("dtype", ["bf16", "fp16"])


@pytest.fixture
def torch() -> Any:
    return pytest.importorskip("torch")


def with_fp32_inside(reference: Function) -> Function:
    """The usual way to write a reference, which shows nothing of what narrow intermediate values cost."""
    return lambda *args: reference(*(x.float() for x in args)).to(args[0].dtype)


def assert_right(function: Function, reference: Function, *args: Array) -> None:
    assert_function(function, reference, args)
    assert_function(function, with_fp32_inside(reference), args)


def attention(q: Array, k: Array, v: Array, causal: bool) -> Array:
    scores = q @ k.mT * q.shape[-1] ** -0.5
    if causal:
        scores = scores.masked_fill(scores.new_ones(scores.shape[-2:]).triu(1).bool(), -float("inf"))
    return scores.softmax(-1) @ v


def test_every_framework_is_judged_in_fp64(place: Place) -> None:
    def plain(x: Array) -> Array:
        return x / (x * x).sum(-1)[:, None] ** 0.5

    x = put(place, normal(32, 128), "fp16")
    report = ulpbench.check(lambda x: cast(plain(cast(x, "fp32")), "fp16"), plain, (x,))
    assert (report.verdict, report.to_dict()["notes"]) == ("arithmetic", [])
    assert ulpbench.check(lambda x: plain(x) * 1.01, plain, (x,)).verdict == "fault"


def test_copies_keep_their_strides(place: Place) -> None:
    if place.framework.name == "jax":
        pytest.skip("JAX has no views")

    def with_strides(x: Array) -> Any:
        return x, ulpbench._core.BorrowedArray(x, "x").strides

    view = put(place, normal(8, 64), "fp16")[1::2, 3:40].T
    assert ulpbench.check(with_strides, lambda x: (x, [1, 128]), (view,)).verdict == "exact"


def test_jax_may_donate_its_arguments_and_keeps_its_32_bit_mode() -> None:
    jax = pytest.importorskip("jax")
    x = jax.numpy.asarray(normal(16, 64), "bfloat16")
    kernel = jax.jit(lambda x, key: jax.nn.softmax(x), donate_argnums=0)
    assert_function(kernel, lambda x, key: jax.nn.softmax(x), (x, jax.random.key(0)))
    assert not x.is_deleted()
    assert jax.numpy.ones(1).dtype == "float32"


@in_16_bits
@pytest.mark.parametrize("causal", [False, True])
@pytest.mark.parametrize("back_end", ["FLASH_ATTENTION", "CUDNN_ATTENTION", "EFFICIENT_ATTENTION"])
def test_pytorchs_attention_passes(torch: Any, torch_place: Place, back_end: str, causal: bool, dtype: str) -> None:
    if torch_place.gpu is None and back_end != "FLASH_ATTENTION":
        pytest.skip("this back end needs a GPU")
    kernels = pytest.importorskip("torch.nn.attention")

    def kernel(q: Array, k: Array, v: Array) -> Array:
        with kernels.sdpa_kernel(getattr(kernels.SDPBackend, back_end)):
            return torch.nn.functional.scaled_dot_product_attention(q, k, v, is_causal=causal)

    shape = (1, 2, 128, 64) if torch_place.gpu is None else (2, 4, 1024, 128)
    q, k, v = (put(torch_place, normal(*shape, seed=seed), dtype) for seed in range(3))
    assert_right(kernel, partial(attention, causal=causal), q, k, v)
    assert not ulpbench.check(kernel, partial(attention, causal=not causal), (q, k, v)).passed


@in_16_bits
def test_gradients_of_attention_pass(torch: Any, torch_place: Place, dtype: str) -> None:
    def gradients_of(function: Function) -> Function:
        return lambda q, k, v, upstream: torch.autograd.grad(function(q, k, v), (q, k, v), upstream)

    args = [put(torch_place, normal(1, 4, 128, 64, seed=seed), dtype).requires_grad_() for seed in range(4)]
    assert_function(
        gradients_of(lambda *qkv: torch.nn.functional.scaled_dot_product_attention(*qkv, is_causal=True)),
        gradients_of(partial(attention, causal=True)),
        args,
    )


@pytest.mark.parametrize("head", [32, 64, 128])
@pytest.mark.parametrize(("tokens", "size"), [(1, 1), (1, 4), (128, 1), (128, 4), (1024, 1)])
def test_pytorchs_default_attention_passes_in_fp32(
    torch: Any, torch_place: Place, tokens: int, size: int, head: int
) -> None:
    """On an H100 it makes each product from three in tf32, and those are cut toward zero."""
    if tokens > 128 and torch_place.gpu is None:
        pytest.skip("it is slow on the host")

    def with_gradients(function: Function) -> Function:
        def both_passes(q: Array, k: Array, v: Array, upstream: Array) -> Any:
            y = function(q, k, v)
            return y, torch.autograd.grad(y, (q, k, v), upstream)

        return both_passes

    kernel = with_gradients(partial(torch.nn.functional.scaled_dot_product_attention, is_causal=True))
    for mean in 0, 2:
        q, k, v, upstream = normal(4, 1, 2, tokens, head, seed=mean)
        args = [put(torch_place, x, "fp32").requires_grad_() for x in (size * q, size * k, v + mean, upstream)]
        assert_function(kernel, with_gradients(partial(attention, causal=True)), args)


def test_jaxs_default_precision_hides_no_fault(place: Place) -> None:
    """On a GPU, JAX multiplies fp32 in tf32 unless told otherwise."""
    if place.framework.name != "jax":
        pytest.skip("it is about JAX")
    jax = sys.modules["jax"]
    seen = set()

    def plain(a: Array, b: Array) -> Array:
        seen.add(jax.config.jax_default_matmul_precision)
        return a @ b

    def full(a: Array, b: Array) -> Array:
        return jax.numpy.matmul(a, b, precision="highest")

    args = put(place, normal(256, 512), "fp32"), put(place, normal(512, 256), "fp32")
    assert_function(full, plain, args)
    assert ulpbench.check(lambda a, b: full(a, b) * 1.0002, plain, args).verdict == "fault"
    assert ulpbench.check(jax.numpy.matmul, plain, args).passed == (place.gpu is None)
    assert_function(jax.numpy.matmul, plain, args, expect="tf32")
    assert (seen, jax.config.jax_default_matmul_precision) == ({"highest"}, None)


def test_the_reference_runs_without_autocast_and_the_function_with_it(torch: Any, torch_place: Place) -> None:
    seen = set()

    def plain(a: Array, b: Array) -> Array:
        y = a @ b
        seen.add(y.dtype)
        return y

    args = put(torch_place, normal(64, 256), "fp32"), put(torch_place, normal(256, 64), "fp32")
    with torch.autocast(args[0].device.type, torch.bfloat16):
        assert_function(torch.matmul, plain, args)
        assert ulpbench.check(lambda a, b: (a @ b).float(), plain, args).verdict == "fault"
        assert torch.matmul(*args).dtype == torch.bfloat16
    assert seen == {torch.float32, torch.float64}


@pytest.mark.gpu
def test_cudnns_default_tf32_does_not_excuse_itself(torch: Any) -> None:
    if not torch.cuda.is_available():
        pytest.skip("torch has no GPU here")
    place, convolve = Place.named("torch"), torch.nn.functional.conv2d
    args = put(place, normal(8, 64, 32, 32), "fp32"), put(place, normal(64, 64, 3, 3), "fp32")
    assert ulpbench.check(convolve, convolve, args).verdict == "fault"
    assert_function(convolve, convolve, args, expect="tf32")


SWITCHES = """
import torch, ulpbench
b = torch.backends

def switches():
    def read(name):
        try:
            return eval(name)
        except (AttributeError, RuntimeError) as error:
            return type(error).__name__
    newer = "b b.cuda.matmul b.cudnn b.cudnn.conv b.cudnn.rnn b.mkldnn b.mkldnn.matmul b.mkldnn.conv".split()
    older = ["torch.get_float32_matmul_precision()", "b.cuda.matmul.allow_tf32", "b.cudnn.allow_tf32"]
    return [read(name) for name in older + [f"{name}.fp32_precision" for name in newer]]

def reference(x):
    inside.append(switches())
    return x * 3

for setting in SETTINGS:
    exec(setting)
    before, inside = switches(), []
    if CHECKS:
        assert ulpbench.check(lambda x: x * 3, reference, (torch.rand(8),)).passed
        for seen in inside:
            assert seen[:3] == ["highest", False, False] and not {"tf32", "bf16"} & set(seen), seen
    print(before, switches())
"""


def test_the_reference_runs_without_tf32_and_pytorchs_switches_come_back(torch: Any) -> None:
    """Each setting builds on those before it, so a switch that came back only in part would show later."""
    settings = ["", "torch.set_float32_matmul_precision('high')", "b.cuda.matmul.allow_tf32 = False"]
    if hasattr(torch.backends, "fp32_precision"):
        settings.insert(1, "b.fp32_precision = 'tf32'")
        settings += ["b.fp32_precision = 'ieee'", "b.cudnn.conv.fp32_precision = 'ieee'", "b.cudnn.allow_tf32 = False"]
        settings += ["b.cudnn.fp32_precision = 'tf32'", "b.cudnn.fp32_precision = 'none'"]
    settings += ["torch.set_float32_matmul_precision('medium')"]

    def printed(checks: bool) -> str:
        code = f"SETTINGS, CHECKS = {settings}, {checks}\n{SWITCHES}"
        return subprocess.run([sys.executable, "-c", code], stdout=subprocess.PIPE, text=True, check=True).stdout

    assert printed(True) == printed(False)


@in_16_bits
def test_pytorchs_softmax_passes(torch_place: Place, dtype: str) -> None:
    def plain(x: Array) -> Array:
        e = (x - x.amax(-1, keepdim=True)).exp()
        return e / e.sum(-1, keepdim=True)

    assert_right(lambda x: x.softmax(-1), plain, put(torch_place, 3 * normal(64, 4096), dtype))


@in_16_bits
def test_pytorchs_rms_norm_passes(torch: Any, torch_place: Place, dtype: str) -> None:
    def plain(x: Array, weight: Array) -> Array:
        return x * ((x * x).mean(-1, keepdim=True) + 1e-6).rsqrt() * weight

    args = put(torch_place, normal(64, 4096), dtype), put(torch_place, 1 + normal(4096) / 8, dtype)
    assert_right(lambda x, weight: torch.nn.functional.rms_norm(x, [4096], weight, 1e-6), plain, *args)


@in_16_bits
@pytest.mark.parametrize("shape", [(64, 4096), (512, 300), (50_000,)])
def test_pytorchs_cumsum_passes(torch_place: Place, shape: tuple[int, ...], dtype: str) -> None:
    def cumsum(x: Array) -> Array:
        return x.cumsum(-1)

    assert_right(cumsum, cumsum, put(torch_place, normal(*shape), dtype))


def scan_in_a_tree(x: Array, block: int = 256) -> Array:
    """As PyTorch's CUDA cumsum: Sklansky's tree in each block, in x's own type, with the total so far added first."""
    blocks: list[Array] = []
    for part in x.split(block, -1):
        part = part.clone()
        if blocks:
            part[:, 0] += blocks[-1][:, -1]
        for level in range(block.bit_length() - 1):
            pairs = part.view(len(x), -1, 2, 2**level)
            pairs[:, :, 1] += pairs[:, :, 0, -1:]
        blocks.append(part)
    return sys.modules["torch"].cat(blocks, -1)


@in_16_bits
def test_a_scan_that_adds_in_16_bits_passes_and_one_that_loses_a_term_does_not(torch: Any, dtype: str) -> None:
    def loses_a_term(x: Array) -> Array:
        x[:, 256] = 0
        return scan_in_a_tree(x)

    # On the host, cumsum adds in fp32, and so does not show what the tree costs.
    x = put(Place(Place.named("torch").framework, torch.device("cpu")), normal(64, 4096), dtype)
    report = ulpbench.check(scan_in_a_tree, lambda x: x.cumsum(-1), (x,))
    assert report.passed, report
    assert "narrow-intermediates" in str(report)
    assert ulpbench.check(loses_a_term, lambda x: x.cumsum(-1), (x,)).verdict == "fault"
