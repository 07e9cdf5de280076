"""`audit` on Python callables, in each framework."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pytest

import ulpbench
from ulpbench._arrays import Place
from ulpbench.testing import assert_sound

SMALL: dict[str, Any] = {"max_shape": (48, 48, 256), "calls": 400}


def product(a: Any, b: Any) -> Any:
    return (np.asarray(a, np.float64) @ np.asarray(b, np.float64)).astype(a.dtype)


def in_blocks(a: Any, b: Any) -> Any:
    total = np.zeros((len(a), b.shape[1]), np.float32)
    for k in range(0, len(b), 32):
        total = (total + a[:, k : k + 32].astype(np.float64) @ b[k : k + 32].astype(np.float64)).astype(np.float32)
    return total


def drops_odd_term(a: Any, b: Any) -> Any:
    k = max(a.shape[-1] // 2 * 2, 1)
    return a[..., :k] @ b[..., :k, :]


def ignores_strides(a: Any, b: Any) -> Any:
    return product(a, np.lib.stride_tricks.as_strided(b, strides=(b.shape[1] * b.itemsize, b.itemsize)))


def reads_past_the_end(a: Any, b: Any) -> Any:
    one_more = np.lib.stride_tricks.as_strided(a, (len(a), a.shape[1] + 1))
    return product(one_more, np.vstack([b, np.zeros((1, b.shape[1]))]))


def leaves_a_row_unwritten(a: Any, b: Any) -> Any:
    c = np.empty((len(a), b.shape[1]), a.dtype)
    rows = len(a) - (len(a) % 16 == 1)
    c[:rows] = product(a, b)[:rows]
    return c


def changes_b(a: Any, b: Any) -> Any:
    c = product(a, b)
    if len(a) > 16:
        b[0] = 0
    return c


def transposes_its_result(a: Any, b: Any) -> Any:
    return product(a, b).T


def takes_a_neighbours_scale(a: Any, b: Any) -> Any:
    scales = np.abs(a[:, :32]).max(1, keepdims=True, initial=1)
    return product(a / scales, b) * (np.roll(scales, 1) if len(a) % 16 == 1 else scales)


def adds_one_percent(a: Any, b: Any) -> Any:
    return product(a, b) * np.float32(1.01)


def adds_an_epsilon(a: Any, b: Any) -> Any:
    return product(a, b) + np.float32(1e-6)


def rounds_to_integers(a: Any, b: Any) -> Any:
    return product(np.rint(a), np.rint(b))


def reproduces(fault: dict[str, Any], kernel: Callable[..., Any]) -> bool:
    assert "ulpbench" not in fault["reproduction"]
    try:
        exec(fault["reproduction"], {"kernel": kernel})
    except AssertionError:
        return True
    return False


@pytest.mark.parametrize(
    ("kernel", "tag"),
    [
        (drops_odd_term, "missing-terms"),
        (ignores_strides, "operand-stride"),
        (reads_past_the_end, "read-out-of-bounds"),
        (changes_b, "changed-operand"),
        (transposes_its_result, "transposed-result"),
        (adds_one_percent, "scaled"),
        (adds_an_epsilon, "offset"),
        (rounds_to_integers, "value-dependent"),
        (leaves_a_row_unwritten, None),
        (takes_a_neighbours_scale, None),
    ],
)
def test_a_fault_comes_with_lines_that_show_it(kernel: Callable[..., Any], tag: str | None) -> None:
    faults = ulpbench.audit("gemm", kernel, max_shape=(48, 48, 256), calls=1000).to_dict()["faults"]
    named = [fault for fault in faults if tag in (None, fault["tag"])]
    assert named, faults
    assert reproduces(named[0], kernel)
    assert not reproduces(named[0], product)


@pytest.mark.parametrize("dtype", ["fp32", "bf16"])
def test_each_framework_gets_its_own_arrays_and_lines(place: Place, dtype: str) -> None:
    def kernel(a: Any, b: Any) -> Any:
        assert Place.of(a, "a") == Place.of(b, "b") == place
        return drops_odd_term(a, b)

    report = ulpbench.audit(
        "gemm", kernel, dtype=dtype, array=place.framework.name, device=place.device, stop_at_fault=True, **SMALL
    )
    (fault,) = report.to_dict()["faults"]
    assert (fault["tag"], fault["shape"]) == ("missing-terms", "1x1x3")
    assert reproduces(fault, drops_odd_term)
    assert not reproduces(fault, lambda a, b: a @ b)


def test_torch_gets_views_and_batches(torch_place: Place) -> None:
    def contiguous_only(a: Any, b: Any) -> Any:
        return a @ b if a.dim() < 3 or b.is_contiguous() else a @ (b * 2)

    report = ulpbench.audit("gemm", contiguous_only, array="torch", device=torch_place.device, batched=True, **SMALL)
    fault = report.to_dict()["faults"][0]
    assert fault["views"].startswith("B ")
    assert reproduces(fault, contiguous_only)
    assert not reproduces(fault, lambda a, b: a @ b)


def test_the_framework_follows_from_the_kernel_or_the_type() -> None:
    torch = pytest.importorskip("torch")
    assert ulpbench.audit("gemm", torch.matmul, **SMALL).sound
    assert ulpbench.audit("sum", lambda x: x.sum(dim=-1), dtype=torch.float16, max_shape="8x64", calls=300).sound


def test_the_arithmetic_that_was_read_replays_the_kernels_bits() -> None:
    report = assert_sound("gemm", in_blocks, **SMALL)
    assert report.arithmetic is not None
    assert report.arithmetic.to_dict()["levels"][0]["length"] == 32
    rng = np.random.default_rng(1)
    a, b = rng.standard_normal((5, 777), np.float32), rng.standard_normal((777, 9), np.float32)
    for arithmetic in (report.arithmetic, report.arithmetic_at((5, 9, 777), layout="nt")):
        assert ulpbench.replay("gemm", a, b, arithmetic=arithmetic).tobytes() == in_blocks(a, b).tobytes()
    with pytest.raises(ValueError, match="^arithmetic: it is that of a gemm"):
        ulpbench.replay("sum", a, arithmetic=report.arithmetic)
    with pytest.raises(TypeError, match="^variant: "):
        ulpbench.replay("gemm", a, b, variant="fp16", arithmetic=report.arithmetic)


def test_a_sum_replays_too() -> None:
    def running(x: Any) -> Any:
        return np.add.accumulate(x, -1)[..., -1]

    report = assert_sound("sum", running, dtype="fp16", max_shape=(64, 512), calls=300)
    x = np.random.default_rng(1).standard_normal((2, 3, 999)).astype(np.float16)
    assert ulpbench.replay("sum", x, arithmetic=report.arithmetic).tobytes() == running(x).tobytes()


@pytest.mark.parametrize(("dtype", "accumulator"), [("float32", None), ("float16", None), ("float32", "float64")])
def test_numpys_own_sum_replays_at_any_length(dtype: str, accumulator: str | None) -> None:
    def row_sums(x: Any) -> Any:
        return x.sum(-1, dtype=accumulator)

    report = assert_sound("sum", row_sums, dtype=dtype, max_shape=(64, 512), calls=300)
    assert "as in NumPy" in repr(report.arithmetic)
    for length in (7, 100, 331, 4104, 20011):
        x = np.random.default_rng(length).standard_normal((16, length)).astype(dtype)
        arithmetic = report.arithmetic if length < np.getbufsize() else report.arithmetic_at(x.shape)
        assert ulpbench.replay("sum", x, arithmetic=arithmetic).tobytes() == row_sums(x).tobytes(), length


def test_a_sum_of_everything_is_audited_row_by_row() -> None:
    limits: dict[str, Any] = {"max_shape": (64, 512), "calls": 1000, "batched": True}
    report = assert_sound("sum", lambda x: x.sum(), **limits)
    assert "several rows, since it adds them all into one number" in " ".join(repr(report).split())
    assert "as in NumPy" in repr(report.arithmetic)

    (fault, *_) = ulpbench.audit("sum", lambda x: x[..., :300].sum(), **limits).to_dict()["faults"]
    assert (fault["tag"], fault["shape"]) == ("missing-terms", "1x301")
    (fault, *_) = ulpbench.audit("sum", lambda x: x[0].sum(), **limits).to_dict()["faults"]
    assert "the result's shape" in fault["detail"]


def test_an_order_that_has_no_replay_says_what_was_seen() -> None:
    def by_size(x: Any) -> Any:
        return np.add.accumulate(np.sort(x, -1), -1)[..., -1]

    report = assert_sound("sum", by_size, max_shape=(64, 512), calls=300)
    assert report.arithmetic is None
    with pytest.raises(LookupError, match="No replay gave its bits"):
        report.arithmetic_at("16x200")


def test_assert_sound_fails_with_the_page() -> None:
    with pytest.raises(AssertionError, match="At 1x1x3, the last term of K is missing"):
        assert_sound("gemm", drops_odd_term)


def test_too_few_calls_do_not_pass() -> None:
    report = ulpbench.audit("gemm", product, calls=12)
    assert (report.verdict, report.passed, report.sound) == ("inconclusive", False, False)
    assert report.to_dict()["verdict"] == "inconclusive"
    with pytest.raises(AssertionError, match="(?s)inconclusive.*calls=300"):
        assert_sound("gemm", product, calls=12)


def test_a_kernel_that_always_raises_is_an_error() -> None:
    with pytest.raises(ValueError, match="declined all .* ZeroDivisionError"):
        ulpbench.audit("gemm", lambda a, b: 1 // 0, **SMALL)


def test_an_interrupt_in_the_kernel_reaches_the_caller() -> None:
    def interrupted(x: Any) -> Any:
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        ulpbench.audit("sum", interrupted)


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"operation": "affine"}, ValueError, "operation"),
        ({"kernel": 3}, TypeError, "kernel"),
        ({"kernel": lambda a, b: None}, TypeError, "kernel's result"),
        ({"dtype": "fp12"}, ValueError, "dtype"),
        ({"array": "pandas"}, ValueError, "array"),
        ({"device": "cuda"}, ValueError, "device"),
        ({"max_shape": (8, 8)}, ValueError, "max_shape"),
        ({"max_shape": (8, 0, 8)}, ValueError, "max_shape: N is 0"),
        ({"max_shape": 8}, TypeError, "max_shape"),
        ({"shape": "8by8"}, ValueError, "shape"),
        ({"calls": 0}, ValueError, "calls"),
        ({"calls": 1.5}, TypeError, "calls"),
        ({"seconds": float("nan")}, ValueError, "seconds"),
        ({"seed": -1}, ValueError, "seed"),
    ],
)
def test_bad_input_names_the_argument(options: dict[str, Any], error: type[Exception], words: str) -> None:
    with pytest.raises(error, match=f"^{words}"):
        ulpbench.audit(**{"operation": "gemm", "kernel": product, **options})
