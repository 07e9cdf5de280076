"""`check` where the plain version's own error would mislead: poor references, cancellation, narrow formats, indices."""

from collections.abc import Callable
from typing import Any

import ml_dtypes
import numpy as np
import pytest

import ulpbench
from samples import normal
from ulpbench._types import Array

Function = Callable[..., Any]
f16, bf16, f32, e4m3 = np.float16, ml_dtypes.bfloat16, np.float32, ml_dtypes.float8_e4m3fn
in_16_bits = pytest.mark.parametrize("dtype", [f16, bf16])


def kernel_for(dtype: type, function: Function) -> Function:
    """It takes only this type, computes in fp32 and rounds once."""

    def kernel(x: Array, *others: Array) -> Array:
        assert x.dtype == dtype
        return function(*(a if a.dtype.kind == "i" else a.astype(f32) for a in (x, *others))).astype(dtype)

    return kernel


def diagnosis(function: Function, reference: Function, *args: Any, expect: str | None = None) -> str:
    """Such as "fault: bias", without the details."""
    line: str = ulpbench.check(function, reference, args, expect=expect).to_dict()["diagnosis"]
    return line.partition(" (")[0]


def layer_norm(x: Array, padding: int = 0) -> Array:
    mean = x.mean(-1, keepdims=True)
    squares = ((x - mean) ** 2).sum(-1, keepdims=True) + padding * mean * mean
    return (x - mean) / np.sqrt(squares / x.shape[-1])


def weights(q: Array, k: Array, multiply: Function = np.matmul) -> Array:
    scores = np.where(np.tri(len(q), dtype=bool), multiply(q, k.T) * q.dtype.type(q.shape[1] ** -0.5), -np.inf)
    e = np.exp(scores - scores.max(-1, keepdims=True)).astype(q.dtype)
    return e / e.sum(-1, keepdims=True)


def attention(q: Array, k: Array, v: Array, multiply: Function = np.matmul) -> Array:
    return multiply(weights(q, k, multiply), v)


def gradients(q: Array, k: Array, v: Array, dy: Array) -> Any:
    p, dp = weights(q, k), dy @ v.T
    ds = p * (dp - (p * dp).sum(-1, keepdims=True)) * q.dtype.type(q.shape[1] ** -0.5)
    return ds @ k, ds.T @ q, p.T @ dy


def flash_gradients(*args: Array, multiply: Function = np.matmul) -> Any:
    """Each row's correction comes from the stored output, so it does not cancel as the plain version's does."""
    dtype = args[0].dtype
    q, k, v, dy = (x.astype(f32) for x in args)
    p = weights(q, k, multiply)
    y = multiply(p, v).astype(dtype).astype(f32)
    ds = p * (multiply(dy, v.T) - (dy * y).sum(-1, keepdims=True)) * f32(q.shape[1] ** -0.5)
    return tuple(x.astype(dtype) for x in (multiply(ds, k), multiply(ds.T, q), multiply(p.T, dy)))


def heads(tokens: int, size: float, dtype: type, seed: int = 0) -> list[Array]:
    q, k, v, dy = normal(4, tokens, 64, seed=seed)
    return [x.astype(dtype) for x in (size * q, size * k, v, dy)]


def three_tf32_products(a: Array, b: Array) -> Array:
    return ulpbench.replay("gemm", a, b, variant="tf32x3") * f32(1 - 5e-7)


def test_a_reference_that_is_poor_in_bf16_excuses_nothing() -> None:
    def norm(x: Array, terms: int | None = None) -> Array:
        return x / np.sqrt(np.cumsum(x * x, -1)[:, :terms][:, -1:])

    x = normal(32, 2048).astype(bf16)
    assert diagnosis(kernel_for(bf16, norm), norm, x) == "arithmetic"
    assert diagnosis(kernel_for(bf16, lambda x: norm(x, 1990)), norm, x) == "fault: bias"
    assert diagnosis(norm, norm, x) == "fault: narrow-type-fails"


@pytest.mark.parametrize("dtype", [f16, bf16, f32])
def test_angles_may_be_rounded_to_fp32_but_not_to_16_bits(dtype: type) -> None:
    def rotate(x: Array, positions: Array) -> Array:
        return x * np.cos(positions.astype(x.dtype)[:, None] * (1e4 ** -np.linspace(0, 1, 64)).astype(x.dtype))

    x, positions = normal(256, 64).astype(dtype), 3000 + np.arange(256)
    assert diagnosis(kernel_for(dtype, rotate), rotate, x, positions) == "arithmetic"
    assert diagnosis(lambda x, p: kernel_for(dtype, rotate)(x, p.clip(max=3254)), rotate, x, positions) != "arithmetic"
    if dtype is not f32:
        assert diagnosis(rotate, rotate, x, positions) == "fault: narrow-type-fails"


def test_an_fp32_result_is_held_to_more_than_its_16_bit_arguments() -> None:
    def log_sum_exp(x: Array, first: int = 0) -> Array:
        return np.log(np.exp(x[:, first:]).sum(-1))

    x = normal(64, 3000).astype(bf16)
    assert diagnosis(lambda x: log_sum_exp(x.astype(f32)), log_sum_exp, x) == "arithmetic"
    assert diagnosis(lambda x: log_sum_exp(x.astype(f32), 8), log_sum_exp, x).startswith("fault")


@in_16_bits
def test_an_error_that_repeats_is_a_fault_even_under_the_sensitivity(dtype: type) -> None:
    q, k, v, _ = heads(64, 4, dtype)
    step = float(ml_dtypes.finfo(dtype).eps)
    assert diagnosis(kernel_for(dtype, attention), attention, q, k, v) == "arithmetic"
    wrong = kernel_for(dtype, lambda q, k, v: attention(q * (1 + 4 * step), k, v))
    (output,) = ulpbench.check(wrong, attention, (q, k, v)).to_dict()["outputs"]
    assert output["whole"]["ratio"] < output["whole"]["limit"]
    assert (output["verdict"], output["causes"][0]["tag"]) == ("fault", "systematic-error")


@in_16_bits
def test_a_few_wrong_elements_do_not_hide_in_large_noise(dtype: type) -> None:
    def add_and_norm(x: Array, residual: Array) -> Any:
        return layer_norm(x + residual), x + residual

    def kernel(factor: float, *args: Array) -> Any:
        assert args[0].dtype == dtype
        y, total = add_and_norm(*(x.astype(f32) for x in args))
        y[:, -1] *= factor
        return y.astype(dtype), total.astype(dtype)

    x, residual = normal(2, 8, 2048)
    wrong = 1 + 16 * float(ml_dtypes.finfo(dtype).eps)
    args = x.astype(dtype), (100 * residual).astype(dtype)
    assert diagnosis(lambda *x: kernel(1, *x), add_and_norm, *args) == "arithmetic"
    assert diagnosis(lambda *x: kernel(wrong, *x), add_and_norm, *args).startswith("fault")


def test_a_fault_in_fp32_is_not_excused_by_a_reference_that_errs_alike_in_bf16() -> None:
    def mean(x: Array, terms: int | None = None) -> Array:
        return np.cumsum(x[:terms])[-1:] / x.dtype.type(len(x))

    x = np.r_[np.full(256, 1), np.full(8, 0.3)].astype(bf16)  # In bf16 the sum stalls at 256.
    assert diagnosis(lambda x: mean(x.astype(f32)), mean, x) == "arithmetic"
    assert diagnosis(lambda x: mean(x.astype(f32), 256), mean, x).startswith("fault")


def test_a_fault_that_hides_in_bf16_shows_in_fp32() -> None:
    x = normal(32, 768).astype(bf16)
    assert diagnosis(lambda x: layer_norm(x.astype(f32), 256).astype(x.dtype), layer_norm, x) == "fault: row-factors"
    assert diagnosis(lambda x: layer_norm(x.astype(f32)).astype(x.dtype), layer_norm, x) == "arithmetic"


def test_what_a_kernel_does_with_fp32_is_not_held_against_it_unless_it_repeats() -> None:
    def rounds_its_weights(q: Array, k: Array, v: Array) -> Array:
        return (weights(q.astype(f32), k.astype(f32)).astype(bf16).astype(f32) @ v.astype(f32)).astype(q.dtype)

    def misreads_fp32(q: Array, k: Array, v: Array) -> Array:
        return rounds_its_weights(q, k, v) if q.dtype == bf16 else np.zeros_like(q)

    for kernel in rounds_its_weights, misreads_fp32:
        assert diagnosis(kernel, attention, *heads(64, 1, bf16)[:3]) == "arithmetic"


def test_being_right_in_fp32_does_not_excuse_other_code_for_16_bits() -> None:
    def kernel(x: Array) -> Array:
        return (layer_norm(x.astype(f32)) * (1.005 if x.dtype == f16 else 1)).astype(x.dtype)

    assert diagnosis(kernel, layer_norm, normal(32, 256).astype(f16)) == "fault: narrow-type-fails"


@in_16_bits
def test_a_constant_may_be_rounded_to_the_arguments_type(dtype: type) -> None:
    def plain(x: Array) -> Array:
        return np.exp(x * x.dtype.type(1.0117))

    assert diagnosis(plain, plain, (2 * normal(64, 256)).astype(dtype)) == "arithmetic"


@pytest.mark.parametrize("dtype", [f16, bf16, f32])
@pytest.mark.parametrize(("tokens", "size"), [(1, 1), (1, 4), (3, 1), (96, 1), (96, 4)])
def test_attentions_backward_pass_may_hold_noise_where_it_cancels(tokens: int, size: int, dtype: type) -> None:
    multiply = three_tf32_products if dtype is f32 else np.matmul
    for seed in range(4):
        args = heads(tokens, size, dtype, seed)
        ulpbench.testing.assert_function(lambda *x: flash_gradients(*x, multiply=multiply), gradients, args)


@pytest.mark.parametrize(
    ("tokens", "dq"), [(1, lambda dq, k: k / 8), (8, lambda dq, k: 0 * dq), (96, lambda dq, k: dq * 1.05)]
)
def test_cancellation_excuses_no_wrong_gradient(tokens: int, dq: Function) -> None:
    def kernel(*args: Array) -> Any:
        right = flash_gradients(*args)
        return dq(right[0], args[1]).astype(args[0].dtype), *right[1:]

    assert diagnosis(kernel, gradients, *heads(tokens, 1, bf16)).startswith("fault")


def test_fp32_may_be_a_little_small_as_from_tensor_cores() -> None:
    q, k, v, _ = heads(96, 1, f32)
    for values in v, v + 3:
        assert diagnosis(lambda *x: attention(*x, three_tf32_products), attention, q, k, values) == "arithmetic"
        assert diagnosis(lambda *x: attention(*x) * f32(1 - 2e-5), attention, q, k, values) == "fault: bias"


def test_a_long_running_sum_passes_in_fp32_and_one_that_stalls_does_not() -> None:
    for seed in range(4):
        x = np.abs(normal(100_000, seed=seed)).astype(f32)
        assert diagnosis(np.cumsum, lambda x: np.cumsum(x, dtype=float), x) == "arithmetic"
    assert diagnosis(np.cumsum, np.cumsum, np.r_[2**24, np.full(2**19, 0.75)].astype(f32)).startswith("fault")


def int8(x: Array) -> Array:
    step = np.abs(x).max() / 127
    return np.rint(x / step) * step


ROUNDINGS: dict[str, Function] = {
    "tf32": lambda x: (x.view(np.uint32) & 0xFFFFE000).view(f32),
    "bf16": lambda x: x.astype(bf16).astype(f32),
    "int8": int8,
    "e4m3": lambda x: x.astype(e4m3).astype(f32),
}


@pytest.mark.parametrize("used", ROUNDINGS)
def test_a_narrow_format_passes_only_if_it_or_a_narrower_one_is_declared(used: str) -> None:
    def product(a: Array, b: Array) -> Array:
        return ROUNDINGS[used](a) @ ROUNDINGS[used](b)

    args, formats = (normal(48, 256).astype(f32), normal(256, 40).astype(f32)), [None, *ROUNDINGS]
    passed = [ulpbench.check(product, np.matmul, args, expect=expect).passed for expect in formats]
    assert passed == [place >= formats.index(used) for place in range(len(formats))]
    assert diagnosis(lambda a, b: product(a, b) * f32(1.1), np.matmul, *args, expect=used) == "fault: bias"
    ulpbench.testing.assert_function(product, np.matmul, args, expect=used)


def test_a_value_near_a_jump_may_fall_on_either_side() -> None:
    def gated(x: Array, w: Array) -> Array:
        return np.where(x * w + x[::-1] > 0, w, 0 * w)

    x, w = normal(2, 128, 256).astype(bf16)
    assert (gated(x, w) != gated(x.astype(float), w.astype(float))).any()
    assert diagnosis(gated, gated, x, w) == "arithmetic"


def best(scores: Array, count: int = 4) -> Array:
    return np.argsort(-scores.astype(float), kind="stable")[:, :count]


@pytest.mark.parametrize("count", [1, 4, 200])
def test_ties_may_break_either_way(count: int) -> None:
    def last_wins(scores: Array) -> Array:
        return 199 - best(scores[:, ::-1], count)

    assert diagnosis(last_wins, lambda x: best(x, count), normal(300, 200).astype(bf16)) == "arithmetic"


TIED: dict[str, Function] = {
    "zeros": lambda x: np.maximum(x - 2, 0),
    "masked": lambda x: np.where(x < 2, -np.inf, x),
    "clamped": lambda x: x.clip(-0.5, 0.5),
    "few values": np.rint,
}


@pytest.mark.parametrize("dtype", [bf16, f32, np.float64])
@pytest.mark.parametrize("count", [1, 8])
@pytest.mark.parametrize("kind", TIED)
def test_ties_of_many_values_may_break_in_any_order(kind: str, count: int, dtype: type) -> None:
    order = np.argsort(normal(100))

    def shuffled(scores: Array, is_wrong: bool = False) -> Array:
        chosen = order[best(scores[:, order], count)]
        chosen[0, 0] = scores[0].argmin() if is_wrong else chosen[0, 0]
        return chosen

    scores = TIED[kind](np.vstack([np.linspace(-3, 3, 100), normal(200, 100)])).astype(dtype)
    assert diagnosis(shuffled, lambda x: best(x, count), scores) == "arithmetic"
    assert diagnosis(lambda x: shuffled(x, True), lambda x: best(x, count), scores) == "fault: wrong-integers"


def test_a_zero_is_no_tie_with_a_positive_value() -> None:
    x = np.maximum(normal(64, 32), 0).astype(f16)
    for use in lambda mask: mask, lambda mask: mask.argmax(-1), lambda mask: mask.sum(-1):
        assert diagnosis(lambda x: use(x >= 0), lambda x: use(x > 0), x) == "fault: wrong-integers"  # noqa: B023


def test_ties_in_some_rows_excuse_no_wrong_index_in_another() -> None:
    scores = normal(300, 200).astype(bf16)
    scores[7, :5] = 9, 8, 7, 6, 5
    scores[8, :2] = 9

    def with_row(row: int, indices: list[int]) -> str:
        def kernel(scores: Array) -> Array:
            chosen = 199 - best(scores[:, ::-1])
            chosen[row, : len(indices)] = indices
            return chosen

        return str(ulpbench.check(kernel, best, (scores,)).to_dict()["outputs"][0]["where"])

    assert with_row(7, [0, 1, 2, 3]) == "None"
    assert with_row(7, [0, 1, 2, 4]) == "element [7, 3]"
    assert with_row(7, [1, 0]) == "row 7 of columns 0 to 1"
    assert with_row(8, [1, 1]) == "element [8, 1]"


def test_labels_and_probabilities_stay_valid_when_arguments_move() -> None:
    def pick(p: Array, labels: Array) -> Array:
        assert ((p >= 0) & (p <= 1)).all()
        return np.sqrt(p[np.arange(len(p)), labels.astype(int)])

    args = normal(64, 8).clip(0, 1).astype(f16), (np.arange(64) % 8).astype(f16)
    (output,) = ulpbench.check(pick, pick, args).to_dict()["outputs"]
    assert output["verdict"] == "arithmetic" and output["honest_rel_error"] < 1e-3


def test_a_reference_that_refuses_moved_arguments_condemns_nothing() -> None:
    x = normal(16, 64).astype(f32)

    def reference(values: Array) -> Array:
        assert (values == x).all()
        return values.astype(float).sum(-1)

    assert diagnosis(lambda x: x.sum(-1) + f32(1e-3), reference, x) == "inconclusive: no-sensitivity"
