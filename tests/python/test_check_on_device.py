"""`check` on arrays that stay on their device. With smaller thresholds, tensors on the host take the same path."""

from collections.abc import Callable
from typing import Any

import pytest

import ulpbench
from ulpbench import _on_device
from ulpbench._arrays import Place
from ulpbench._types import Array

torch = pytest.importorskip("torch")


@pytest.fixture
def args(torch_place: Place, monkeypatch: pytest.MonkeyPatch) -> tuple[Array, Array]:
    for name, value in {"_DEVICE_TYPE": torch_place.device.type, "_LARGE": 1 << 16, "_EXCERPT": 1 << 14}.items():
        monkeypatch.setattr(_on_device, name, value)
    monkeypatch.setattr(_on_device, "_CHUNK", 50_000)
    if torch_place.gpu is None:
        monkeypatch.setattr(_on_device, "free_bytes", lambda _: 2**36)
    torch.manual_seed(0)
    return torch.randn(4, 600, 64).to(torch_place.device).bfloat16(), torch.randn(64).to(torch_place.device).bfloat16()


def rms_norm(x: Array, w: Array, epsilon: float = 1e-6) -> Array:
    return x * ((x * x).mean(-1, keepdim=True) + epsilon).rsqrt() * w


def fused(x: Array, w: Array, epsilon: float = 1e-6) -> Array:
    return rms_norm(x.float(), w.float(), epsilon).to(x.dtype)


def spoiled(index: Any, factor: float) -> Callable[[Array, Array], Array]:
    def function(x: Array, w: Array) -> Array:
        y = fused(x, w)
        y[index] *= factor
        return y

    return function


FUNCTIONS = {
    "right": (fused, None),
    "element": (spoiled((2, 431, 7), -3), "element [2, 431, 7]"),
    "nan": (spoiled((3, 599, 63), torch.nan), "element [3, 599, 63]"),
    "row": (spoiled((1, 77), 1.1), "row 77 "),
    "factor": (spoiled(..., 1.01), "the whole"),
    "epsilon": (lambda x, w: fused(x, w, 1e-3), ""),
    "shape": (lambda x, w: fused(x, w)[1:], None),
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_an_excerpt_gives_the_verdict_of_the_whole(args: Any, name: str, monkeypatch: pytest.MonkeyPatch) -> None:
    function, where = FUNCTIONS[name]
    report = ulpbench.check(function, rms_norm, args)
    monkeypatch.setattr(_on_device, "_LARGE", 1 << 30)
    whole = ulpbench.check(function, rms_norm, args)
    print(report, whole, sep="\n\n")
    assert "on the device" in str(report) and "on the device" not in str(whole)
    assert report.passed == whole.passed == (name == "right")
    found, wanted = (one.to_dict()["outputs"][0] for one in (report, whole))
    assert [cause["tag"] for cause in found["causes"]] == [cause["tag"] for cause in wanted["causes"]]
    assert where is None or where in found["where"]
    if name != "shape":  # The device moves the arguments as far as the host does.
        assert found["honest_rel_error"] == pytest.approx(wanted["honest_rel_error"], rel=0.1)


@pytest.mark.parametrize("batch_axis", [None, (1, None)])
def test_gradients_are_judged_there_too(args: Any, batch_axis: Any) -> None:
    def forgetful(x: Array, w: Array) -> Array:
        mask = torch.zeros_like(x, dtype=torch.bool)
        mask[2, 300] = True
        return fused(torch.where(mask, x.detach(), x), w)

    ulpbench.testing.assert_function(fused, rms_norm, args, gradients=True, batch_axis=batch_axis)
    outputs = ulpbench.check(forgetful, rms_norm, args, gradients=True, batch_axis=batch_axis).to_dict()["outputs"]
    assert [output["verdict"] for output in outputs] == ["arithmetic", "fault", "arithmetic"]
    assert outputs[1]["where"].startswith("row 300 ") and outputs[1]["where"].endswith("position 2 of axis 0")


def test_a_function_that_writes_its_argument_is_judged_there(args: Any) -> None:
    def triple(x: Array) -> None:
        x *= 3

    assert ulpbench.check(triple, triple, args[:1]).verdict == "arithmetic"
    assert ulpbench.check(lambda x: None, triple, args[:1]).verdict == "fault"
    assert ulpbench.check(lambda x: None, lambda x: None, args[:1]).verdict == "inconclusive"


def test_ties_among_indices_still_break_either_way(args: Any) -> None:
    x = (args[0] * 2).round() / 2
    assert ulpbench.check(lambda x: 63 - x.flip(-1).argmax(-1), lambda x: x.argmax(-1), (x,)).passed


def test_the_worst_rows_do_not_raise_the_error_of_the_whole(args: Any, monkeypatch: pytest.MonkeyPatch) -> None:
    ratios = []
    for large in 1 << 16, 1 << 30:
        monkeypatch.setattr(_on_device, "_LARGE", large)
        ratios.append(ulpbench.check(FUNCTIONS["row"][0], rms_norm, args).to_dict()["outputs"][0]["whole"]["ratio"])
    assert ratios[0] == pytest.approx(ratios[1], rel=0.15)


def test_what_cannot_fit_on_the_device_is_refused_with_its_size(args: Any) -> None:
    def never(x: Array) -> Array:
        raise AssertionError

    with pytest.raises(ValueError, match=r"^args: the check is too large: it needs 1.23e\+04 GiB of the GPU's memory"):
        ulpbench.check(never, never, (args[1][:1].expand(1 << 20, 1 << 20),))
