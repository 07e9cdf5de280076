"""`audit_function` on functions whose faults are known by construction, and on right ones."""

import itertools
import pickle

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided

import ulpbench
from ulpbench import _core, _function_subject
from ulpbench.testing import assert_sound_function

SIZES = {"rows": 12, "columns": 300}


def matrix(rows, columns):
    return (np.random.randn(rows, columns).astype(np.float16),)


def softmax(x):
    e = np.exp(x - x.max(-1, keepdims=True))
    return e / e.sum(-1, keepdims=True)


def layer_norm(x):
    x = x - x.mean(-1, keepdims=True)
    return x / np.sqrt((x * x).mean(-1, keepdims=True) + 1e-5)


def widened(function):
    return lambda x, *others: function(x.astype(np.float32), *others).astype(x.dtype)


right = widened(softmax)


def audit(function, reference=softmax, arguments=matrix, **options):
    defaults = {"sizes": SIZES, "calls": 400, "stop_at_fault": True}
    return ulpbench.audit_function(function, reference, arguments, **defaults | options)


def only_fault(report):
    assert report.verdict == "fault" and not report.passed, report
    (fault,) = report.to_dict()["faults"]
    return fault


def test_a_right_function_is_sound_within_its_calls():
    made = []
    report = audit(lambda x: made.append(x.shape) or right(x), calls=301)
    assert report.verdict == "sound" and report.passed
    assert len(made) == report.to_dict()["calls"] == 301
    assert {(1, 1), (12, 300)} <= set(made) and all(rows <= 12 and columns <= 300 for rows, columns in made)
    assert report.to_dict()["bits_repeat"] is True


def test_a_seed_repeats_the_calls_and_leaves_the_global_generator_alone():
    def calls_with(seed):
        made = []
        audit(lambda x: made.append((x.tobytes(), x.strides)) or right(x), calls=50, seed=seed)
        return made

    np.random.seed(5)
    assert calls_with(2) == calls_with(2) != calls_with(3)
    assert np.random.rand() == np.random.RandomState(5).rand()


def test_a_fault_of_sizes_is_shrunk_and_its_condition_named():
    def drops_a_lone_column(x):
        y = right(x)
        y[:, -1] *= x.shape[1] % 64 != 1 or x.shape[1] == 1
        return y

    fault = only_fault(audit(drops_a_lone_column, calls=800))
    assert fault["sizes"] == {"rows": 1, "columns": 65}
    assert fault["condition"].startswith("only where columns mod 64 is 1")
    assert fault["views"] == fault["values"] == []


def test_a_fault_of_views_can_be_saved_and_rerun():
    def ignores_strides(x):
        return right(x.ravel("K").reshape(x.shape))

    report = audit(ignores_strides)
    assert only_fault(report)["views"] == ["x is transposed"]
    case = pickle.loads(pickle.dumps(report.faults[0]))
    assert case.sizes == {"rows": 2, "columns": 2} and case.args[0].flags.f_contiguous
    assert case.check(ignores_strides, softmax).verdict == "fault"
    assert case.check(right, softmax).passed
    assert audit(ignores_strides, views=False).verdict == "sound"


def test_an_unaligned_argument_is_tried():
    fault = only_fault(audit(lambda x: right(x) * (x.ctypes.data % 16 == 0)))
    assert fault["views"] == ["x is not aligned"]


def test_nan_on_changed_values_is_a_fault_unless_the_reference_has_it_too():
    def naive(x):
        return np.exp(x) / np.exp(x).sum(-1, keepdims=True)

    fault = only_fault(audit(widened(naive)))
    assert fault["symptom"] == "not-finite" and len(fault["values"]) == 1
    assert audit(widened(naive), naive).passed
    assert audit(widened(naive), keep="x").verdict == "sound"


def test_a_clamp_is_a_fault_and_lost_digits_are_not():
    assert only_fault(audit(widened(lambda x: softmax(x.clip(-30, 30)))))["symptom"] == "wrong-values"

    def one_pass(x):
        mean = x.mean(-1, keepdims=True)
        return (x - mean) / np.sqrt(np.maximum((x * x).mean(-1, keepdims=True) - mean * mean, 0) + np.float32(1e-5))

    def wide(rows, columns):
        return (np.random.randn(rows, columns).astype(np.float32),)

    report = assert_sound_function(one_pass, layer_norm, wide, sizes=SIZES, calls=300)
    assert report.verdict == "unstable" and ["x + 256"] in [one["values"] for one in report.to_dict()["unstable"]]
    assert not report.unstable[0].check(one_pass, layer_norm).passed
    with pytest.raises(AssertionError, match="loses digits"):
        assert_sound_function(one_pass, layer_norm, wide, sizes=SIZES, calls=300, strict=True)


def rms_norm(x, epsilon=1e-6, squares=None):
    return x / np.sqrt((x * x).astype(squares or x.dtype).mean(-1, keepdims=True) + epsilon)


@pytest.mark.parametrize(
    ("wrong", "reference"),
    [
        pytest.param(lambda x: softmax(x.clip(-30, 30)), softmax, id="clamp"),
        pytest.param(lambda x: rms_norm(x, epsilon=1e-4), rms_norm, id="epsilon"),
        pytest.param(lambda x: rms_norm(x, squares=np.float16), rms_norm, id="overflow"),
    ],
)
@pytest.mark.parametrize("others", [0, 5])
def test_a_fault_only_in_bf16_is_no_loss_of_digits(wrong, reference, others):
    bf16 = pytest.importorskip("ml_dtypes").bfloat16

    def function(x, *_):
        return widened(wrong if x.dtype == bf16 else reference)(x)

    def arguments(rows, columns):
        return tuple(np.random.randn(1 + others, rows, columns).astype(bf16))

    report = audit(function, lambda x, *_: reference(x), arguments, calls=600)
    fault = only_fault(report)
    assert fault["symptom"] == "wrong-values" and len(fault["values"]) == 1
    assert str(report).index("fault 1") < str(report).index("tried")


def test_a_variance_in_one_pass_of_fp16_only_loses_digits():
    def one_pass(x):
        wide = x.astype(np.float32)
        mean, squares = ((one / 4).mean(-1, keepdims=True).astype(x.dtype) for one in (wide, wide * wide / 4))
        variance = 16 * np.maximum(squares - mean * mean, 0).astype(np.float32)
        return ((wide - 4 * mean) / np.sqrt(variance + 1e-5)).astype(x.dtype)

    report = audit(one_pass, layer_norm, sizes={"rows": [12], "columns": [64, 300]}, calls=600)
    assert report.verdict == "unstable" and ["x + 256"] in [one["values"] for one in report.to_dict()["unstable"]]


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_flash_attention_only_loses_digits(seed):
    torch = pytest.importorskip("torch")

    def plain(q, k, v):
        return (q @ k.mT / q.shape[-1] ** 0.5).softmax(-1) @ v

    def arguments(tokens):
        return tuple(torch.randn(3, 1, 2, tokens, 32).bfloat16())

    flash = torch.nn.functional.scaled_dot_product_attention
    report = audit(flash, plain, arguments, sizes={"tokens": 40}, calls=600, seed=seed, gradients=True, views=False)
    assert report.verdict == "unstable", report


def test_a_read_past_the_end_meets_nan():
    def masks_by_multiplying(x):
        lanes = np.arange(-(-x.shape[1] // 8) * 8)
        return (as_strided(x, (len(x), len(lanes)), x.strides) * (lanes < x.shape[1])).sum(-1, np.float32)

    fault = only_fault(audit(masks_by_multiplying, lambda x: x.sum(-1), views=False))
    assert fault["needs_nan_around"]


def test_writes_are_noted_and_are_faults_where_they_are_forbidden():
    def in_place(x):
        x[...] = right(x)
        return x

    def past_the_end(x):
        as_strided(x[-1], (x.shape[1] + 1,), x.strides[1:])[-1] = 0
        return right(x)

    report = audit(in_place)
    assert report.verdict == "sound" and report.to_dict()["changed_arguments"] == ["x"]
    assert only_fault(audit(in_place, read_only=0))["symptom"] == "wrote-read-only"
    assert only_fault(audit(past_the_end))["symptom"] == "wrote-outside"


def test_a_result_that_is_not_cleared_meets_nan():
    def scales_old_contents_by_zero(x):
        return np.empty(x.shape, x.dtype) * 0 + right(x)

    assert only_fault(audit(scales_old_contents_by_zero))["symptom"] == "not-finite"


def test_a_race_and_stale_state_are_faults():
    turns, cache = itertools.count(1), {}
    assert only_fault(audit(lambda x: right(x) * (next(turns) % 23 != 0)))["intermittent"]
    assert only_fault(audit(lambda x: cache.setdefault((x.shape, x.dtype), right(x))))["symptom"] == "wrong-values"


def test_bits_that_vary_honestly_are_noted():
    random = np.random.default_rng(0)
    report = audit(lambda x: random.permutation(x, 1).sum(-1, np.float32), lambda x: x.sum(-1))
    assert report.passed and report.to_dict()["bits_repeat"] is False


@pytest.mark.parametrize(
    ("takes", "verdict"),
    [
        (lambda columns: columns % 32 == 0, "sound"),
        (lambda columns: columns == 64, "inconclusive"),
        (lambda columns: columns < 20, "inconclusive"),
        (lambda columns: False, "inconclusive"),
    ],
)
def test_a_function_may_decline_but_not_nearly_everything(takes, verdict):
    def function(x):
        if not takes(x.shape[1]):
            raise ValueError("no such width")
        return right(x)

    report = audit(function)
    assert report.verdict == verdict and report.passed == (verdict == "sound")
    assert "no such width" in report.to_dict()["declined"]["first"]


def test_empty_results_of_the_right_shape_pass():
    assert audit(np.tanh, np.tanh, sizes={"rows": [0, 3], "columns": 20}, calls=150).verdict == "sound"


@pytest.mark.parametrize("function", [np.tanh, np.sum, np.prod])
def test_empty_arrays_alone_are_inconclusive(function):
    report = audit(function, function, sizes={"rows": [0], "columns": 20}, calls=150)
    assert report.verdict == "inconclusive" and "empty arrays" in str(report)


def test_a_sum_of_no_terms_beside_a_weight_is_inconclusive():
    def function(x, w):
        return x.sum(0) * w

    report = audit(function, function, lambda rows: (np.ones((rows, 8)), np.random.randn(8)), sizes={"rows": [0]})
    assert report.verdict == "inconclusive"


def test_too_few_calls_fail_the_assertion():
    with pytest.raises(AssertionError, match="inconclusive"):
        assert_sound_function(right, softmax, matrix, sizes=SIZES, calls=20)


def test_outputs_among_keyword_arguments_are_judged():
    def arguments(rows, columns):
        return {"x": matrix(rows, columns)[0], "out": np.zeros((rows, columns), np.float16)}

    def writing(function, columns=None):
        return lambda x, out: np.copyto(out[:, :columns], function(x)[:, :columns])

    assert audit(writing(right), writing(softmax), arguments).verdict == "sound"
    assert only_fault(audit(writing(right, 256), writing(softmax), arguments))["sizes"]["columns"] == 257


def test_an_argument_of_one_sign_keeps_it():
    lowest = []
    audit(
        lambda v: lowest.append(v.min()) or np.sqrt(v),
        np.sqrt,
        lambda rows, columns: (np.random.rand(rows, columns).astype(np.float32),),
    )
    assert min(lowest) >= 0 and max(lowest) >= 256


def test_every_framework_is_audited(place):
    def arguments(columns):
        return (place.put(_core.Tensor(np.random.randn(4, columns).astype(np.float32), "x")),)

    options = {"sizes": {"columns": [7, 33]}, "calls": 60}
    assert audit(lambda x: x + x, lambda x: 2 * x, arguments, **options).verdict == "sound"
    fault = only_fault(audit(lambda x: x * (2 + (x.shape[1] == 33)), lambda x: 2 * x, arguments, **options))
    assert fault["sizes"] == {"columns": 33}


def test_a_backward_pass_is_audited_on_views(torch_place):
    import torch

    class Square(torch.autograd.Function):
        @staticmethod
        def forward(context, x):
            context.save_for_backward(x)
            return x * x

        @staticmethod
        def backward(context, dy):
            (x,) = context.saved_tensors
            return 2 * dy * x.as_strided(x.shape, (x.shape[1], 1))

    def arguments(rows, columns):
        return (torch.randn(rows, columns, device=torch_place.device),)

    assert audit(Square.apply, torch.square, arguments, calls=200).verdict == "sound"
    assert only_fault(audit(Square.apply, torch.square, arguments, gradients=True, calls=200))["views"]


def test_an_upstream_gradient_is_a_view_where_arguments_are(torch_place):
    import torch

    class Double(torch.autograd.Function):
        @staticmethod
        def forward(context, x):
            return 2 * x

        @staticmethod
        def backward(context, dy):
            return 2 * dy.as_strided(dy.shape, (dy.shape[1], 1))

    def arguments(rows, columns):
        return (torch.randn(rows, columns, device=torch_place.device),)

    options = {"gradients": True, "calls": 200}
    assert only_fault(audit(Double.apply, lambda x: 2 * x, arguments, **options))["views"]
    assert audit(Double.apply, lambda x: 2 * x, arguments, views=False, **options).verdict == "sound"


def test_a_gradient_that_cancels_at_two_columns_is_no_fault():
    torch = pytest.importorskip("torch")

    def plain(x):
        x = x - x.mean(-1, keepdim=True)
        return x / ((x * x).mean(-1, keepdim=True) + 1e-5).sqrt()

    def arguments(columns):
        return (torch.randn(8, columns).half(),)

    def fused(x):
        return torch.nn.functional.layer_norm(x, x.shape[-1:])

    assert audit(fused, plain, arguments, sizes={"columns": 16}, gradients=True).passed


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"sizes": [3]}, TypeError, "sizes: expected a dictionary"),
        ({"sizes": {"rows": 3}}, TypeError, "sizes: .*columns"),
        ({"sizes": {"rows": 0, "columns": 3}}, ValueError, r"sizes\['rows'\]"),
        ({"sizes": {"rows": [], "columns": 3}}, ValueError, "sizes: rows"),
        ({"calls": 0}, ValueError, "calls"),
        ({"seconds": "long"}, TypeError, "seconds"),
        ({"expect": "fp3"}, ValueError, "expect"),
        ({"keep": "y"}, ValueError, "keep: 'y' names no array .* x"),
        ({"gradients": True}, TypeError, "gradients"),
        ({"arguments": lambda rows, columns: np.ones(3)}, TypeError, "arguments: it must return a tuple"),
        ({"arguments": lambda rows, columns: 1 / 0}, ValueError, "arguments: it raised ZeroDivisionError"),
        ({"reference": lambda x: 1 / 0}, ValueError, "reference: .*ZeroDivisionError"),
    ],
)
def test_bad_input_is_named(options, error, message):
    with pytest.raises(error, match=message):
        audit(right, **options)


def test_a_batch_axis_runs_the_reference_in_pieces() -> None:
    lengths, sizes = set(), {"rows": [600]}

    def reference(x):
        lengths.add(len(x))
        return x + x

    def arguments(rows):
        return (np.random.rand(rows, 1024).astype(np.float32),)

    report = ulpbench.audit_function(lambda x: 2 * x, reference, arguments, sizes=sizes, batch_axis=0, calls=2)
    assert not report.faults
    assert lengths == {512, 88}


@pytest.mark.parametrize("failing_call", [3, 4, 7])
def test_a_device_that_fails_in_any_call_gives_a_crash(failing_call: int, monkeypatch: pytest.MonkeyPatch) -> None:
    """Calls 3 and 4 only ask whether the bits repeat."""
    calls = []
    monkeypatch.setattr(_function_subject, "device_works", lambda _: len(calls) < failing_call)

    def double(x):
        calls.append(x)
        if len(calls) >= failing_call:
            raise RuntimeError("illegal access")
        return 2 * x

    report = ulpbench.audit_function(double, lambda x: x + x, lambda n: (np.random.rand(n),), sizes={"n": 99}, calls=50)
    assert [fault["symptom"] for fault in report.to_dict()["faults"]] == ["crash"]
    assert "the GPU failed" in report.to_dict()["faults"][0]["message"]
    assert len(calls) == failing_call
    assert np.array_equal(report.faults[0].args[0], calls[-1])
